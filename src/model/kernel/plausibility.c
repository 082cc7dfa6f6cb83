#include "src/model/kernel/plausibility.h"

enum { LONGEST_OPERAND_RUN = 8 };

static bool is_live(const struct argument *argument)
{
    return !argument->allocation->is_freed;
}

static bool is_in_graph_pool(const struct argument *argument)
{
    return allocation_root(argument->allocation)->serves_graphs;
}

/* Whether the launch has good reason to be given the block: it is a new result of this thread, or
 * this stream used it last, or it is scratch memory of a graph. */
static bool is_at_home(const struct argument *argument, const struct launcher *launcher)
{
    const struct allocation *block = argument->allocation;
    if (!block->parent || block->is_freed)
        return is_in_graph_pool(argument);
    return (block->last_lane ? block->last_lane == launcher->lane
                             : block->made.site.thread == launcher->thread) ||
           is_in_graph_pool(argument);
}

/* It writes only a change, so that the program's threads can keep the slot's cache line. */
static void note_if_stale(const struct argument *argument)
{
    if (!argument->slot->was_stale && (!is_live(argument) || argument->allocation->blocks) &&
        !is_in_graph_pool(argument))
        argument->slot->was_stale = true;
}

/* A kernel's operands lie side by side in its struct, as a short run of pointers. A stale run, left
 * on the stack by a launch on another stream, holds no block that is at home here; and sooner or
 * later its slots point to a block that is gone. */
static void vouch_for_run(struct argument *run, size_t length, const struct launcher *launcher)
{
    bool at_home = false;
    for (struct argument *each = run; each < run + length; each++) {
        note_if_stale(each);
        at_home = at_home || (!each->slot->was_stale && is_at_home(each, launcher));
    }
    for (struct argument *each = run; each < run + length; each++)
        each->use.vouched =
            each->slot->is_first_word ||
            (at_home && !each->slot->was_stale && length > 1 && length <= LONGEST_OPERAND_RUN);
}

static bool is_beside(const struct argument *first, const struct argument *next)
{
    return next->slot->offset == first->slot->offset + WORD && !next->slot->is_first_word;
}

static size_t run_length(const struct argument *first, const struct argument *end)
{
    const struct argument *last = first;
    while (last + 1 < end && is_beside(last, last + 1))
        last++;
    return (size_t)(last - first) + 1;
}

/* Returns how many arguments it has seen to. cuBLAS and cuDNN clear their structs; NCCL does not
 * clear its buffer. A list holds as many tensors as it was given, which is at least one. */
static size_t weigh_struct_words(struct argument *first, const struct argument *end,
                                 const struct launcher *launcher)
{
    enum holder holder = first->slot->holder;
    if (launcher->vendor || holder != IN_LARGE_STRUCT) {
        first->use.vouched =
            first->slot->is_first_word || (launcher->vendor && holder != IN_BUFFER);
        return 1;
    }
    size_t length = run_length(first, end);
    vouch_for_run(first, length, launcher);
    return length;
}

static bool is_new_result(const struct argument *argument, const struct launcher *launcher)
{
    const struct allocation *block = argument->allocation;
    return argument->address == block->base && !block->touched && is_at_home(argument, launcher);
}

/* PyTorch describes a tensor with arrays for 25 dimensions, and sets only those that it has. So its
 * structs keep old pointers at a few hundred bytes already. A word there counts if it is in the run
 * of pointers that opens the struct, or in one with the launch's own result. */
static bool may_be_unset_size(struct argument *word, const struct argument *arguments,
                              const struct argument *end, const struct launcher *launcher)
{
    struct slot *slot = word->slot;
    if (!slot->is_by_arrays || word->allocation->pool != POOL_PYTORCH || launcher->vendor)
        return false;
    const struct argument *run = word;
    while (run > arguments && is_beside(run - 1, run))
        run--;
    if (run->slot->is_first_word)
        return false;
    size_t length = run_length(run, end);
    for (const struct argument *each = run; each < run + length; each++)
        if (is_new_result(each, launcher))
            return false;
    note_if_stale(word);
    word->use.vouched = length > 1 && !slot->was_stale;
    return true;
}

/* Whether `last` may close a range that `first` opens. Where no pool tells of its blocks, a range
 * may end anywhere in the allocation. */
static bool may_close(const struct argument *first, const struct argument *last)
{
    const struct allocation *allocation = first->allocation;
    if (first->slot->is_const != last->slot->is_const || first->use.evidence != EVIDENCE_INFERRED ||
        last->slot->offset != first->slot->offset + WORD || !is_live(first))
        return false;
    if (first->address == last->address)
        return last->slot->closed_a_range; /* an empty one */
    return first->address < last->address && last->address <= allocation->base + allocation->size;
}

/* An end pointer holds the address of whatever comes next, which the kernel never touches. A slot
 * passes for one until a launch shows otherwise. PyTorch's tensors often lie end to end, and its
 * kernels take no ranges. */
static bool closes_range(const struct argument *arguments, const struct argument *last)
{
    struct slot *slot = last->slot;
    if (slot->never_closes)
        return false;
    slot->closed_a_range =
        last > arguments && last->allocation->pool != POOL_PYTORCH && may_close(last - 1, last);
    slot->never_closes = !slot->closed_a_range;
    return slot->closed_a_range;
}

/* Whether the word points to a stream-ordered pool's buffer that is freed, or is another stream's.
 */
static bool is_foreign_buffer(const struct argument *argument, uint32_t lane)
{
    const struct allocation *buffer = argument->allocation;
    if (!buffer->pool || pool_caches(buffer->pool) || buffer->blocks)
        return false;
    return buffer->is_freed ||
           (buffer->last_lane ? buffer->last_lane : stamp_lane(buffer->begins)) != lane;
}

/* Some end pointers come with no start beside them: a reverse iterator, or an empty last part of
 * CUB's scratch memory. Such a word points just behind a block that this stream is using. */
static bool is_lone_end(const struct argument *arguments, const struct argument *argument,
                        uint32_t lane)
{
    const struct allocation *block = argument->allocation;
    if (!block->parent || argument->address != block->range.start)
        return false;
    const struct allocation *before = memory_block(block->parent, argument->address - 1);
    if (!before || before->is_freed)
        return false;
    if (argument->address != block->base)
        return true; /* it is only what `before` has left of a freed block */
    if (!argument->slot->is_parameter && before->last_lane == lane &&
        (block->is_freed || block->last_lane))
        return true;
    for (const struct argument *each = arguments; each < argument; each++)
        if (each->allocation == before && each->slot->is_const == argument->slot->is_const)
            return true;
    return false;
}

/* A struct's padding and unset members keep what was on the stack. Behind a bool or an int, that
 * makes a word which is part of an old pointer; and nearly all of RMM's addresses are in some
 * buffer, live or freed. So only a buffer's start counts, and a freed one's only in a span. */
static bool may_be_padding(const struct argument *argument)
{
    const struct allocation *buffer = argument->allocation;
    struct slot *slot = argument->slot;
    if (slot->is_parameter || buffer->pool != POOL_RMM)
        return false;
    bool inside = argument->address != buffer->base;
    if (!slot->was_stale && buffer->is_freed && (inside || !slot->is_in_span))
        slot->was_stale = true;
    return inside || slot->was_stale;
}

/* Padding may also keep the whole address of a buffer that its thread has freed. If another thread
 * has been given that address since, nothing else shows the word to be stale. */
static bool is_left_over(const struct memory *memory, const struct argument *argument,
                         const struct launcher *launcher)
{
    const struct allocation *buffer = argument->allocation;
    if (argument->slot->is_parameter || pool_caches(buffer->pool) || !launcher->thread ||
        buffer->last_lane == launcher->lane || buffer->made.site.thread == launcher->thread ||
        (buffer->is_freed && buffer->freed.site.thread == launcher->thread))
        return false;
    return argument->address == buffer->base &&
           memory_was_freed_by(memory, buffer->base, launcher->thread);
}

/* Before 26.6 RMM's pools hide their blocks. What lies between the buffers may be anyone's. */
static bool is_between_buffers(const struct argument *argument)
{
    return argument->allocation->pool == POOL_RMM && argument->allocation->blocks;
}

void plausibility_weigh(const struct memory *memory, struct argument *arguments, size_t count,
                        const struct launcher *launcher)
{
    for (struct argument *each = arguments, *end = each + count; each < end; each++) {
        if (each->slot->holder != IN_SMALL_PARAMETER)
            each += weigh_struct_words(each, end, launcher) - 1;
        else if (may_be_unset_size(each, arguments, end, launcher) ||
                 closes_range(arguments, each) || is_between_buffers(each) ||
                 (is_foreign_buffer(each, launcher->lane) &&
                  (may_be_padding(each) || is_lone_end(arguments, each, launcher->lane))) ||
                 is_left_over(memory, each, launcher))
            each->use.evidence = EVIDENCE_UNDECIDED;
    }
}
