#include "src/engine/step.h"

#include "src/checks/capture.h"
#include "src/checks/host_buffer.h"
#include "src/checks/use_after_free.h"
#include "src/engine/recordings.h"
#include "src/output/counters.h"
#include "src/stack/capture/stack.h"

void step_begin(struct step *step, struct turn *turn, struct stream *stream, struct point point,
                size_t members, bool compare_members)
{
    const struct order *order = &turn->model->order;
    step->turn = turn;
    step->stream = stream;
    step->point = point;
    step->first = point.own;
    /* Asked first, so that the party is written in place and not copied from the stack. */
    bool vendor = stack_in_vendor_library(turn->op->site.stack);
    bool behind_wait = order->any_unseen_wait && order_behind_unseen_wait(order, point);
    step->party = (struct party){
        .actor = turn_actor(turn, stream),
        .serial = turn->outbox.serial,
        .vendor = vendor,
        .behind_wait = behind_wait,
        .recorded = turn->op->type == OP_KERNEL && turn->op->recording,
    };
    step->finished = step->freed_checked = false;
    step->collects = compare_members || engine.options->exact;
    if (UNLIKELY(step->collects)) {
        step->footprint = (struct footprint){0};
        step->collects = footprint_start(&step->footprint, members);
        step_select(step, 0);
    }
}

void step_select(struct step *step, uint32_t member)
{
    step->member = member;
    if (step->collects)
        step->footprint.parties[member] = step->party;
}

static void collect(struct step *step, struct allocation *allocation, const struct region *region)
{
    if (UNLIKELY(step->collects))
        footprint_add(&step->footprint, step->member, step->party.role, region, ALL_BYTES,
                      allocation);
}

const struct site *step_empty_event(const struct step *step, uint64_t earlier)
{
    const struct model *model = step->turn->model;
    if (step->stream && !stamp_is_done(&model->order.known, step->stream->empty_wait))
        return &step->stream->empty_wait_site;
    if (model->empty_query_serial > earlier &&
        model->empty_query_site.thread == step->party.actor.site.thread)
        return &model->empty_query_site;
    return NULL;
}

/* Whether operation number `serial` only seems to come first. */
static bool was_overtaken_by(const struct step *step, uint64_t serial)
{
    return serial > turn_submitted_at(step->turn) && serial < step->party.serial;
}

/* Checks `region` against the unfinished accesses that `holder` keeps. */
static void search(struct step *step, struct allocation *holder, const struct region *region)
{
    struct model *model = step->turn->model;
    const struct knowledge *known = &model->order.known;
    for (const struct access *access = NULL;
         (access = accesses_next_unordered(&model->accesses, known, holder, region, step->point,
                                           access));) {
        if (access->party.recorded ||
            (!role_may_write(access->party.role) && !role_may_write(step->party.role)))
            continue;
        uintptr_t address = access_meets(access, region);
        if (!address)
            continue;
        struct conflict conflict = {
            .earlier = access->party,
            .later = step->party,
            .address = address,
            .allocation = memory_owner(holder, address),
            .doubt = was_overtaken_by(step, access->party.serial)
                         ? DOUBT_FLAG
                         : order_doubt(&model->order, access->stamp, step->point),
            .empty_event = step_empty_event(step, access->party.serial),
        };
        conflict_judge(&step->turn->outbox, &conflict);
    }
}

static void search_aliases(struct step *step, struct allocation *mapping,
                           const struct region *region)
{
    for (struct allocation *alias = mapping->next_alias; alias != mapping;
         alias = alias->next_alias) {
        struct region shifted = *region;
        shifted.address += alias->range.start - mapping->range.start;
        search(step, alias, &shifted);
    }
}

static void check_begun(struct step *step, const struct allocation *owner, uintptr_t address)
{
    const struct order *order = &step->turn->model->order;
    if (UNLIKELY(owner->begins && !point_follows(&order->known, step->point, owner->begins)) &&
        !was_overtaken_by(step, owner->made.serial))
        use_after_free_early(&step->turn->outbox, &step->party, owner, address,
                             order_doubt(order, owner->begins, step->point));
}

static void check_freed(struct step *step, const struct allocation *owner, uintptr_t address)
{
    /* A recording cannot tell which of a graph's nodes came before one of its frees. */
    bool by_this_graph = owner->freed.serial == step->party.serial;
    bool reported = step->freed_checked && !owner->parent;
    if (!reported && (!step->party.recorded || by_this_graph) &&
        !was_overtaken_by(step, owner->freed.serial))
        use_after_free_late(&step->turn->outbox, &step->party, owner, address, LATE_USE);
}

/* Only what lies within one block is held to its lifetime: a pool may clear or copy all of its
 * memory at once. */
static void touch_blocks(struct step *step, const struct allocation *parent,
                         const struct region *region)
{
    uintptr_t end = region_end(region);
    FOR_EACH_OVERLAP(range, parent->blocks, region->address, end)
    {
        struct allocation *block = allocation_of(range);
        block->touched = true;
        if (range->start > region->address || range->end < end)
            continue;
        if (block->is_freed)
            check_freed(step, block, region->address);
        else if (!step->party.recorded)
            check_begun(step, block, region->address);
    }
}

/* The host's fingerprints must know of every device write, checked or not. */
static void touch_host(struct step *step, const struct region *region)
{
    struct turn *turn = step->turn;
    if (!step->finished)
        step->stream->lane->last_host_write = step->point.own;
    if (watches_count(&turn->model->watches))
        host_buffer_act(turn->model, &turn->outbox, region, WATCH_DROP);
}

static void touch(struct step *step, struct allocation *allocation, const struct region *region,
                  enum role role)
{
    struct model *model = step->turn->model;
    const struct knowledge *known = &model->order.known;
    bool writes = role_may_write(role);
    step->party.role = UNLIKELY(turn_is_ignored(step->turn)) ? ROLE_QUIET_WRITE : role;
    allocation->touched = true;
    collect(step, allocation, region);
    if (UNLIKELY(allocation->is_freed)) {
        check_freed(step, allocation, region->address);
        return;
    }
    if (UNLIKELY(allocation->blocks))
        touch_blocks(step, allocation, region);
    if (UNLIKELY(allocation_is_on_host(allocation)) && writes)
        touch_host(step, region);

    /* Pageable memory may have been freed and allocated again unseen, so it is in no race. */
    if (UNLIKELY(allocation->kind == MEMORY_PAGEABLE || step->party.role == ROLE_QUIET_WRITE)) {
        step->party.role = ROLE_QUIET_WRITE;
        if (!writes || !allocation_is_on_host(allocation))
            return;
    } else if (LIKELY(!step->party.recorded)) {
        check_begun(step, allocation, region->address);
        if (!frontier_precedes(known, writes ? allocation->all_uses : allocation->all_writes,
                               step->point))
            search(step, allocation, region);
        if (UNLIKELY(allocation->next_alias))
            search_aliases(step, allocation, region);
    }
    if (step->finished)
        return;
    accesses_add(&model->accesses, known, allocation, *region, &step->party, step->party.role,
                 step->point);
    step->stream->lane->last_access = step->point.own;
}

void step_touch_region(struct step *step, const struct region *region, enum role role)
{
    struct memory *memory = &step->turn->model->memory;
    if (!region->width)
        return;
    struct allocation *first = memory_holder(memory, region->address);
    uintptr_t end = region_end(region);
    touch(step, first, region, role);
    if (end <= first->range.end || first->allocator != ALLOCATOR_MAPPED)
        return;
    FOR_EACH_OVERLAP(range, memory->index, first->range.end, end)
    if (region_meets_range(region, range->start, range->end))
        touch(step, allocation_of(range), region, role);
}

static void note_kernel_write(struct step *step, const struct argument *argument)
{
    const struct knowledge *known = &step->turn->model->order.known;
    struct allocation *owner = memory_owner(argument->allocation, argument->address);
    if (argument->address < owner->lowest_kernel_write ||
        frontier_precedes(known, owner->kernel_writes, (struct point){0}))
        owner->lowest_kernel_write = argument->address;
    frontier_add(known, &owner->kernel_writes, step->point);
    host_buffer_kernel_writes(step->turn->model, &step->turn->outbox, owner, argument->address, 0);
}

/* The usual case, in which touch() would find nothing to check: live device memory whose allocation
 * and accesses are all on this lane. */
static inline bool is_private(const struct allocation *allocation, uint32_t lane)
{
    return allocation->kind == MEMORY_DEVICE && !allocation->is_freed && !allocation->blocks &&
           !allocation->next_alias && !allocation->all_uses.past &&
           stamp_lane(allocation->all_uses.own) == lane &&
           (!allocation->begins || stamp_lane(allocation->begins) == lane);
}

/* Returns whether the host may poll what it points to. */
static __attribute__((noinline)) bool touch_argument(struct step *step,
                                                     const struct argument *argument)
{
    struct region byte = region_linear(argument->address, 1);
    touch(step, argument->allocation, &byte, argument->role);
    bool writes_pinned = argument->allocation->kind == MEMORY_PINNED &&
                         !argument->allocation->is_freed && role_may_write(argument->role);
    if (writes_pinned)
        note_kernel_write(step, argument);
    return writes_pinned;
}

bool step_touch_arguments(struct step *step, const struct argument *arguments, size_t count)
{
    struct model *model = step->turn->model;
    const struct point point = step->point;
    bool plain = !step->collects && !turn_is_ignored(step->turn), signals = false;
    for (const struct argument *each = arguments; each < arguments + count; each++) {
        if (LIKELY(plain && is_private(each->allocation, stamp_lane(point.own))))
            accesses_add(&model->accesses, &model->order.known, each->allocation,
                         region_linear(each->address, 1), &step->party, each->role, point);
        else
            signals |= touch_argument(step, each);
    }
    if (count)
        step->stream->lane->last_access = point.own;
    return signals;
}

void step_touch_unknown(struct step *step)
{
    struct model *model = step->turn->model;
    counter_add(COUNTER_UNCHECKED_LAUNCHES, 1);
    model->opaque_serial = step->party.serial;
    frontier_add(&model->order.known, &model->opaque_launches, step->point);
}

void step_watch(struct step *step, const struct region *source)
{
    struct turn *turn = step->turn;
    if (!source->width || step->finished || turn_is_ignored(turn) ||
        !options_check(engine.options, KIND_HOST_BUFFER))
        return;
    struct allocation *holder = memory_holder(&turn->model->memory, source->address);
    step->party.role = ROLE_READ;
    if (allocation_is_on_host(holder) &&
        host_buffer_watch(turn->model, &turn->outbox, &step->party, step->point, holder, source))
        counter_add(COUNTER_SAMPLED_BUFFERS, 1);
}

void step_allocate(struct step *step, struct allocation *allocation)
{
    struct region region = allocation_region(allocation);
    if (turn_is_ignored(step->turn))
        return;
    allocation->begins = step->point.own;
    step->party.role = ROLE_ALLOCATE;
    collect(step, allocation, &region);
}

void step_free(struct step *step, struct allocation *allocation)
{
    struct region region = allocation_region(allocation);
    struct allocation *holder = allocation->parent ? allocation->parent : allocation;
    step->party.role = ROLE_FREE;
    collect(step, allocation, &region);
    if (turn_is_ignored(step->turn))
        return;
    if (step->stream)
        check_begun(step, allocation, region.address);
    if (!frontier_precedes(&step->turn->model->order.known, holder->all_uses, step->point))
        search(step, holder, &region);
}

void step_compare_members(struct step *step, const struct topology *topology)
{
    if (step->collects && !turn_is_ignored(step->turn))
        conflict_judge_members(&step->turn->outbox, &step->footprint, topology, false);
}

void step_end(struct step *step, struct graph *graph)
{
    if (LIKELY(!step->collects))
        return;
    if (engine.options->exact)
        exact_add(step, graph);
    footprint_free(&step->footprint, &step->turn->model->memory);
}

void step_log(struct step *step)
{
    struct turn *turn = step->turn;
    struct model *model = turn->model;
    struct operation *op = turn->op;
    if (UNLIKELY(model->captures.open.count) && !turn_is_ignored(turn)) {
        struct actor actor = turn_actor(turn, step->stream);
        capture_check_escape(model, &turn->outbox, &actor);
    }
    if (step->finished)
        return;
    op->lane = stamp_lane(step->point.own);
    op->tick = (uint32_t)step->point.own;
    struct work *work = worklog_add(&model->log, &model->order.known, step->point.own);
    if (!work)
        return;
    work->site = op->site;
    work->kernel = turn_kernel(turn);
    work->stream = step->stream->label;
    work->type = op->type;
    if (UNLIKELY(engine.options->blame))
        worklog_describe(work, op, step->party.serial);
}
