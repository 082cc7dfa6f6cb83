#include "src/model/kernel/plausibility.h"

enum { WORD = sizeof(uintptr_t), LONGEST_OPERAND_RUN = 8, FARTHEST_RANGE_START = 8 };

static bool is_live(const struct argument *argument)
{
    return !argument->allocation->is_freed;
}

/* Whether the launch has good reason to be given the block: it is a new result of this thread, or
 * this stream used it last, or it is scratch memory of a graph. */
static bool is_at_home(const struct allocation *block, uint32_t lane, int thread)
{
    if (allocation_root(block)->serves_graphs)
        return true;
    return block->parent && !block->is_freed &&
           (block->last_lane ? block->last_lane == lane : block->made.site.thread == thread);
}

/* A kernel's operands lie side by side in its struct, as a short run of pointers. A stale run, left
 * on the stack by a launch on another stream, holds no block that is at home here. */
static void vouch_for_run(struct argument *run, size_t length, uint32_t lane, int thread)
{
    bool at_home = false;
    for (size_t i = 0; i < length && length > 1 && length <= LONGEST_OPERAND_RUN; i++)
        at_home = at_home || is_at_home(run[i].allocation, lane, thread);
    for (size_t i = 0; at_home && i < length; i++)
        run[i].use.vouched = true;
}

static size_t run_length(const struct argument *first, const struct argument *end)
{
    const struct argument *last = first;
    while (last + 1 < end && last[1].slot->offset == last->slot->offset + WORD &&
           last[1].slot->in_large_struct && !last[1].slot->is_first_word)
        last++;
    return (size_t)(last - first) + 1;
}

/* Whether `last` may close a range that `first` opens. */
static bool may_close(const struct argument *first, const struct argument *last)
{
    const struct allocation *allocation = first->allocation;
    if (first->slot->is_const != last->slot->is_const || first->use.evidence != EVIDENCE_INFERRED ||
        first->address >= last->address || !is_live(first))
        return false;
    if (last->address == allocation->base + allocation->size)
        return true;
    /* Where no pool tells of its blocks, a range may end anywhere in the allocation. */
    return first + 1 == last && last->allocation == allocation &&
           last->slot->offset == first->slot->offset + WORD;
}

/* An end pointer holds the address of whatever comes next, which the kernel never touches. A slot
 * passes for one until a launch shows otherwise. PyTorch's tensors often lie end to end, and its
 * kernels take no ranges. */
static bool closes_range(const struct argument *arguments, const struct argument *last)
{
    if (last->allocation->pool == POOL_PYTORCH)
        return false;
    for (const struct argument *first = last;
         first > arguments && last - first < FARTHEST_RANGE_START;) {
        if (may_close(--first, last))
            return true;
        if (first->address == last->address && first + 1 == last)
            return last->slot->closed_a_range; /* an empty one */
    }
    last->slot->never_closes = true;
    return false;
}

/* A reverse iterator holds only the end of its range. */
static bool is_lone_end(const struct argument *argument, uint32_t lane)
{
    const struct allocation *block = argument->allocation;
    if (argument->slot->is_parameter || !block->parent || pool_caches(block->pool) ||
        argument->address != block->range.start || (is_live(argument) && block->last_lane == lane))
        return false;
    const struct allocation *before = memory_block(block->parent, argument->address - 1);
    return before && !before->is_freed && before->base + before->size == argument->address &&
           before->last_lane == lane && (!is_live(argument) || block->last_lane);
}

void plausibility_weigh(struct argument *arguments, size_t count, uint32_t lane, int thread)
{
    for (struct argument *each = arguments, *end = each + count; each < end; each++) {
        struct slot *slot = each->slot;
        if (slot->in_large_struct) {
            size_t length = slot->in_list ? 1 : run_length(each, end);
            each->use.vouched = slot->is_first_word;
            vouch_for_run(each, length, lane, thread);
            each += length - 1;
        } else if (!slot->never_closes && closes_range(arguments, each)) {
            slot->closed_a_range = true;
            each->use.evidence = EVIDENCE_UNDECIDED;
        } else if (is_lone_end(each, lane)) {
            each->use.evidence = EVIDENCE_UNDECIDED;
        }
    }
}
