/* Allocations and frees. A free is applied before the call is forwarded, since another thread may
 * be given the same address at once. */
#include "src/checks/judge.h"
#include "src/engine/episodes.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"
#include "src/stack/capture/stack.h"

enum { ERROR_INVALID_VALUE = 1 };

static struct milestone milestone_of(const struct turn *turn, const struct stream *stream)
{
    struct actor actor = turn_actor(turn, stream);
    return (struct milestone){actor.site, actor.stream, turn->outbox.serial};
}

static struct allocation *add(struct turn *turn, const struct stream *stream, uintptr_t address,
                              size_t size, enum memory_kind kind, enum allocator allocator)
{
    struct allocation *allocation =
        memory_add(&turn->model->memory, address, size, kind, allocator);
    if (allocation) {
        allocation->made = milestone_of(turn, stream);
        allocation->context = turn->op->context;
        allocation->vendor = stack_in_vendor_library(turn->op->site.stack);
    }
    return allocation;
}

static void allocated(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct stream *stream = turn_stream(turn);
    struct allocation *allocation =
        add(turn, stream, op->address, op->size, op->memory, op->allocator);
    if (!allocation)
        return;
    allocation->touched |= (op->flags & OP_SHARED) != 0;
    if (op->allocator == ALLOCATOR_MAPPED && op->backing)
        memory_set_backing(&turn->model->memory, allocation, op->backing);
    if (!stream)
        return;
    order_enqueue(&turn->model->order, stream);
    if (!turn_is_ignored(turn))
        allocation->begins = stream->point.own;
}

const struct handler alloc_handler = {
    .succeeded = allocated, .needs_stack = true, .can_be_captured = true};

void lifetime_begin_in_graph(struct submission *submission, uintptr_t address, size_t size)
{
    struct allocation *allocation =
        add(submission->turn, submission->stream, address, size, MEMORY_DEVICE, ALLOCATOR_POOL);
    if (!allocation)
        return;
    allocation->by_graph = true;
    submission_allocate(submission, allocation);
}

/* What an ignored call frees is in no later finding. */
static void finish_free(struct turn *turn, struct allocation *allocation)
{
    memory_finish_free(&turn->model->memory, allocation);
    if (turn_is_ignored(turn))
        memory_forget(&turn->model->memory, allocation);
}

void lifetime_end_in_graph(struct submission *submission, uintptr_t address)
{
    struct turn *turn = submission->turn;
    struct memory *memory = &turn->model->memory;
    struct allocation *allocation = memory_find(memory, address);
    if (!allocation || allocation->is_freed)
        return;
    submission_free(submission, allocation);
    memory_begin_free(memory, allocation, milestone_of(turn, submission->stream));
    finish_free(turn, allocation);
}

static void begin_free(struct turn *turn, struct allocation *allocation)
{
    struct model *model = turn->model;
    allocation->freed_with = turn->carried->freeing;
    turn->carried->freeing = memory_retain(allocation);
    if (allocation_is_on_host(allocation)) {
        struct region bytes = allocation_region(allocation);
        watching_act(model, &turn->outbox, &bytes, WATCH_COMPARE | WATCH_DROP);
    }
    if (engine_guards() && allocation->kind != MEMORY_DEVICE)
        guarding_before_free(turn, allocation);
    memory_begin_free(&model->memory, allocation, milestone_of(turn, turn_stream(turn)));
}

/* cudaFree and cudaFreeHost wait for the device, but not when the memory is from a pool. */
static bool waits_for_device(const struct operation *op, const struct allocation *allocation)
{
    return !op->stream && op->address && op->allocator == ALLOCATOR_PLAIN &&
           (!allocation || allocation->allocator == ALLOCATOR_PLAIN);
}

static void cover_contexts(struct turn *turn, const struct allocation *allocation)
{
    struct point *covered = &turn->carried->covered;
    *covered = context_point(turn, turn->op->context);
    if (allocation && allocation->context != turn->op->context) {
        struct point other = context_point(turn, allocation->context);
        point_join(&turn->model->order.known, covered, other);
        point_release(&other);
    }
    turn->carried->completion = COMPLETES_EARLIER_WORK;
}

static void begin_unmap(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct memory *memory = &turn->model->memory;
    memory_release_backing(memory, op->backing);
    FOR_EACH_OVERLAP(range, memory->index, op->address, op->address + op->size)
    if (allocation_of(range)->allocator == ALLOCATOR_MAPPED && !allocation_of(range)->is_freed)
        begin_free(turn, allocation_of(range));
}

static void begin_free_of_address(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct memory *memory = &turn->model->memory;
    struct allocation *allocation = memory_find(memory, op->address);
    if (allocation && allocation->range.start != op->address)
        allocation = NULL;
    if (waits_for_device(op, allocation))
        cover_contexts(turn, allocation);
    if (allocation && allocation->is_freed) {
        turn->carried->freeing = memory_retain(allocation);
        turn->carried->refreed = true;
    } else if (allocation) {
        begin_free(turn, allocation);
    }
}

static void before_free(struct turn *turn)
{
    if (turn->op->allocator == ALLOCATOR_MAPPED)
        begin_unmap(turn);
    else
        begin_free_of_address(turn);
    if (engine_records() && turn->carried->freeing && !turn->carried->refreed)
        episodes_open_free(turn);
}

/* The serial of the turn that began the free, or 0. */
static uint64_t begun_at(const struct carried *carried)
{
    return carried->freeing ? carried->freeing->freed.serial : 0;
}

/* If the driver accepts a second free of its own memory, something new had the address. */
static void end_second_free(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct allocation *allocation = turn->carried->freeing;
    struct party party = {.actor = turn_actor(turn, turn_stream(turn)),
                          .serial = turn->outbox.serial,
                          .use = use_observed(ACCESS_FREE)};
    if (op->result == ERROR_INVALID_VALUE && allocation->is_freed && !turn_is_ignored(turn))
        judge_late_use(&turn->outbox, &party, allocation, op->address, LATE_USE);
    memory_release(&turn->model->memory, allocation);
    turn->carried->freeing = NULL;
}

static void freed(struct turn *turn)
{
    struct model *model = turn->model;
    const struct operation *op = turn->op;
    struct carried *carried = turn->carried;
    if (carried->refreed)
        end_second_free(turn);
    uint64_t begun = begun_at(carried);
    if (carried->completion)
        turn_learn(turn, carried->covered);
    struct stream *stream = turn_stream(turn);
    if (stream)
        order_enqueue(&model->order, stream);
    bool can_check = !carried->completion && (stream || !op->stream);
    struct submission submission;
    submission_begin(&submission, turn, stream, stream ? stream->point : (struct point){0}, 1,
                     false);
    for (struct allocation *allocation = carried->freeing, *next; allocation; allocation = next) {
        next = allocation->freed_with;
        if (can_check)
            submission_free(&submission, allocation);
        finish_free(turn, allocation);
        memory_release(&model->memory, allocation);
    }
    submission_end(&submission, NULL);
    if (begun)
        episodes_close_free(turn, begun);
}

static void not_freed(struct turn *turn)
{
    if (turn->carried->refreed)
        end_second_free(turn);
    if (turn->carried->freeing)
        episodes_close_free(turn, begun_at(turn->carried));
    for (struct allocation *allocation = turn->carried->freeing, *next; allocation;
         allocation = next) {
        next = allocation->freed_with;
        memory_undo_free(&turn->model->memory, allocation);
        memory_release(&turn->model->memory, allocation);
    }
}

const struct handler free_handler = {before_free, freed, not_freed, .needs_stack = true,
                                     .can_be_captured = true};

void lifetime_end_context(struct turn *turn, uint64_t serial)
{
    struct memory *memory = &turn->model->memory;
    FOR_EACH_OVERLAP(range, memory->index, 0, UINTPTR_MAX)
    {
        struct allocation *allocation = allocation_of(range);
        if (allocation->context != turn->op->context || allocation->is_freed ||
            allocation->made.serial > serial || allocation->allocator == ALLOCATOR_POOL ||
            allocation->allocator == ALLOCATOR_MAPPED)
            continue;
        memory_begin_free(memory, allocation, milestone_of(turn, NULL));
        finish_free(turn, allocation);
    }
}
