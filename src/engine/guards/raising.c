/* Which pages get a guard, and when a flag under one may have been read. */
#include "src/engine/guards/lowering.h"
#include "src/engine/page_guards.h"
#include "src/output/counters.h"

/* A kernel may use all of the allocation that it is given, but protecting pages takes about 10
 * microseconds for each MiB. So a large allocation is guarded only so far from the pointer, and one
 * that is used in parts, as a pool is, less far still. */
enum { KERNEL_REACH = 64 << 20, KERNEL_REACH_IN_PARTS = 4 << 20, KERNEL_REACH_IN_POOL = 4 << 10 };

/* How many of a lane's guards on one address are looked at for one that a new guard replaces. */
enum { REPLACEMENT_LOOKS = 4 };

static PER_THREAD int early_thread; /* this thread's id, while its call has early guards */

static bool is_guardable(const struct allocation *holder)
{
    const struct allocation *whole = allocation_root(holder);
    /* NVIDIA's libraries poll their own memory. Pinned memory that we did not see being allocated
     * may be any sort of mapping; such managed memory is a __managed__ variable. */
    return !whole->is_freed && !whole->vendor &&
           (whole->kind == MEMORY_MANAGED || (whole->kind == MEMORY_PINNED && !whole->discovered));
}

static struct address_range kernel_reach(const struct allocation *owner, uintptr_t pointer)
{
    size_t size = owner->range.end - owner->range.start;
    if (size <= (owner->used_in_parts ? KERNEL_REACH_IN_PARTS : KERNEL_REACH))
        return (struct address_range){owner->range.start, owner->range.end};
    size_t reach = !owner->used_in_parts ? KERNEL_REACH
                   : engine_records()    ? KERNEL_REACH_IN_PARTS
                                         : KERNEL_REACH_IN_POOL;
    return (struct address_range){pointer, owner->range.end - pointer < reach ? owner->range.end
                                                                              : pointer + reach};
}

/* Fills in where the guard lies. Returns whether that is all which the work may use. */
static bool place(struct guard *guard, struct allocation *holder, const struct region *region)
{
    struct allocation *owner = memory_owner(holder, region->address);
    owner = owner->is_freed ? allocation_root(owner) : owner;
    struct address_range all = {region->address, region_end(region)}, wanted = all;
    owner->used_in_parts |= region->address != owner->range.start && !guard->party.use.basis;
    if (guard->party.use.basis && all.end - all.start > KERNEL_REACH)
        wanted.end = all.start + KERNEL_REACH;
    if (!guard_has_extent(guard)) {
        all = (struct address_range){owner->range.start, owner->range.end};
        wanted = kernel_reach(owner, region->address);
    }
    struct address_range part = engine.backend->guards->guardable(allocation_root(holder));
    guard->allocation = owner;
    guard->region = *region;
    guard->range.start = wanted.start > part.start ? wanted.start : part.start;
    guard->range.end = wanted.end < part.end ? wanted.end : part.end;
    return guard->range.start == all.start && guard->range.end == all.end;
}

static bool put_up(struct guard *guard)
{
    const struct page_guards *pages = engine.backend->guards;
    guard->exposures = pages->exposures();
    guard->is_up =
        pages->raise((struct address_range){guard->range.start, guard->range.end},
                     guard_device_writes(guard), guard->allocation->kind == MEMORY_MANAGED);
    return guard->is_up;
}

static bool was_exposed(const struct guard *guard)
{
    const struct page_guards *pages = engine.backend->guards;
    return pages->exposures() != guard->exposures &&
           pages->last_exposure((struct address_range){guard->range.start, guard->range.end}) >
               guard->exposures;
}

static void retire_oldest(struct turn *turn)
{
    const struct lane_guards *lane =
        CONTAINER(turn->model->guards.used_lanes.first, struct lane_guards, link);
    struct guard *oldest = guard_at(lane->list.first);
    if (oldest->is_flag)
        order_maybe_learn(&turn->model->order, oldest->point);
    counter_add(COUNTER_UNGUARDED_BUFFERS, 1);
    lowering_retire(turn, oldest);
}

/* NULL if it cannot be raised. */
static struct guard *raise_like(struct turn *turn, const struct guard *like)
{
    struct guards *guards = &turn->model->guards;
    if (like->range.start >= like->range.end)
        return NULL;
    if (limit_is_full(LIMIT_GUARDS, guards->count))
        retire_oldest(turn);
    struct guard *guard = guards_add(guards, like);
    if (!guard || put_up(guard))
        return guard;
    lowering_retire(turn, guard);
    return NULL;
}

bool guarding_expect_flag(struct turn *turn, struct allocation *holder, const struct region *region,
                          bool is_kernel)
{
    struct guard like = {
        .party = {.actor = turn_actor(turn, NULL),
                  .use = {.mode = ACCESS_WRITE,
                          .evidence = is_kernel ? EVIDENCE_INFERRED : EVIDENCE_OBSERVED}},
        .is_early = true};
    struct stream *stream = turn_stream(turn);
    /* Another process, or a network card, may poll registered memory. */
    if (!stream || !is_guardable(holder) || holder->allocator == ALLOCATOR_REGISTERED ||
        turn_is_ignored(turn) || !place(&like, holder, region))
        return false;
    like.has_old_value = guard_is_one_word(&like) && holder->kind == MEMORY_PINNED &&
                         engine.backend->read_host(&like.old_value, region->address, region->width);
    early_thread = turn->op->site.thread;
    like.point = order_next_point(&turn->model->order, stream);
    bool raised = raise_like(turn, &like);
    point_release(&like.point);
    return raised;
}

static struct guard *early_guard(const struct guards *guards, const struct guard *guard)
{
    for (struct guard *early = guard_at(guards->lanes[0].list.last); early;
         early = guard_at(early->link.previous))
        if (early->party.actor.site.thread == guard->party.actor.site.thread &&
            early->region.address == guard->region.address)
            return early;
    return NULL;
}

HOT_CODE void engine_end_guarded_call(void)
{
    if (!early_thread)
        return;
    struct turn turn;
    turn_begin(&turn, NULL);
    for (struct guard *early = guard_at(turn.model->guards.lanes[0].list.first), *next; early;
         early = next) {
        next = guard_at(early->link.next);
        if (early->party.actor.site.thread == early_thread)
            lowering_retire(&turn, early);
    }
    early_thread = 0;
    turn_end(&turn);
}

/* A stream's later use of the same bytes outlasts its earlier one. But each recorded launch is
 * judged by its own bytes, and a glimpse may yet turn out to be a poll. */
static void replace_earlier(struct turn *turn, struct guard *fresh)
{
    const struct interval first = {.start = fresh->range.start,
                                   .key = watch_key(fresh->point.own, 0)};
    struct guard *old = guards_next(&turn->model->guards, &first, first.start, first.start + 1);
    for (int i = 0; i < REPLACEMENT_LOOKS && old && old != fresh; i++) {
        if (!old->is_early && old->range.end == fresh->range.end && !old->glimpse.is_alone &&
            region_equals(&old->region, &fresh->region) && !old->party.recorded &&
            old->party.use.mode == fresh->party.use.mode &&
            old->party.use.evidence == fresh->party.use.evidence) {
            fresh->follows_fill =
                old->was_filled && gates_are_closed(&turn->model->order.known, old->gates);
            lowering_retire(turn, old);
            return;
        }
        old = guards_next(&turn->model->guards, &old->range, first.start, first.start + 1);
    }
}

void guarding_add(struct submission *submission, struct allocation *holder,
                  const struct region *region)
{
    struct turn *turn = submission->turn;
    struct order *order = &turn->model->order;
    const struct party *party = &submission->party;
    /* A quiet kernel is in no finding, but the CPU may poll what it writes. */
    bool may_signal = !use_is_observed(party->use) && use_may_write(party->use);
    if (submission->finished || turn_is_ignored(turn) || (party->quiet && !may_signal) ||
        !is_guardable(holder))
        return;
    struct guard like = {.point = submission->point, .party = *party};
    /* Whether an atomic access is part of a handshake, only a recording can tell. */
    if (party->use.basis &&
        (party->use.mode == ACCESS_ATOMIC || party->use.mode == ACCESS_ATOMIC_READ))
        like.party.use.basis = BASIS_BOUND;
    bool whole = place(&like, holder, region);
    const struct guard *early = party->use.basis ? NULL : early_guard(&turn->model->guards, &like);
    if (early && early->is_over) {
        order_maybe_learn(order, like.point);
        return;
    }
    if (!early && !party->recorded && party->use.evidence == EVIDENCE_UNDECIDED)
        return;
    like.is_flag = guard_device_writes(&like) && (guard_is_one_word(&like) || early);
    like.has_old_value = early && early->has_old_value;
    like.old_value = early ? early->old_value : 0;
    bool sees_polls = whole && early && !was_exposed(early);
    bool has_gates =
        order_host_work_before(order, like.point, like.gates, WATCH_GATES) <= WATCH_GATES;
    struct guard *guard = has_gates ? raise_like(turn, &like) : NULL;
    if (!guard || (!whole && guard_is_observed(&like)))
        counter_add(COUNTER_UNGUARDED_BUFFERS, 1);
    if (like.is_flag && !(guard && sees_polls))
        order_maybe_learn(order, like.point);
    if (guard)
        replace_earlier(turn, guard);
}

static void raise_ungated(struct model *model)
{
    model->guards.any_down = false;
    FOR_EACH_GUARD(guard, &model->guards, 0, UINTPTR_MAX)
    {
        if (guard->is_up || guard->is_over || (guard->party.doubts & DOUBT_UNSEEN_WAIT))
            continue;
        if (gates_are_closed(&model->order.known, guard->gates))
            model->guards.any_down = true;
        else
            put_up(guard);
    }
}

void guarding_after_learning(struct turn *turn)
{
    struct model *model = turn->model;
    for (struct link *link = model->guards.used_lanes.first, *next; link; link = next) {
        next = link->next;
        const struct lane_guards *lane = CONTAINER(link, struct lane_guards, link);
        for (struct guard *guard; (guard = guard_at(lane->list.first)) && !guard->is_early &&
                                  stamp_is_done(&model->order.known, guard->point.own);)
            lowering_retire(turn, guard);
    }
    if (model->guards.any_down)
        raise_ungated(model);
}

/* Where a copy only may have waited, an upload's checksum would still give a warning, and the guard
 * adds the writer's line to it. Memory that a kernel polls or sets is judged with the doubt. */
void guarding_after_signal(struct turn *turn, struct point point)
{
    enum op_type type = turn->op ? turn->op->type : OP_OTHER;
    if (type != OP_KERNEL)
        lowering_excuse(turn, point,
                        type == OP_COPY || type == OP_MEMSET ? EXCUSE_SIGNAL_BUT_UPLOADS
                                                             : EXCUSE_SIGNAL);
}

void guarding_catch_up(struct turn *turn)
{
    struct guards *guards = &turn->model->guards;
    uint64_t exposures = engine.backend->guards->exposures();
    bool exposed = exposures != guards->exposures, glimpsed = guards->any_new_glimpse && turn->op;
    if (!exposed && !glimpsed)
        return;
    guards->exposures = exposures;
    guards->any_new_glimpse &= !glimpsed;
    FOR_EACH_GUARD(guard, guards, 0, UINTPTR_MAX)
    {
        if ((glimpsed && lowering_may_have_told(guard)) ||
            (exposed && (guard->is_flag || guard->is_early) && guard->is_up && was_exposed(guard)))
            order_maybe_learn(&turn->model->order, guard->point);
    }
}
