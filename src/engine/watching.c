#include "src/engine/watching.h"

#include "src/checks/host_buffer.h"
#include "src/engine/lock.h"
#include "src/model/order/unconfirmed.h"

#include <string.h>

/* Each comparison may hash 64 KiB. Those left out are compared when their copies are done. */
enum { COMPARISONS_PER_REUSE = 2 };

/* How far back to look for a loop's previous upload of one source. */
enum { UPLOADS_PER_LAP = 16 };

static enum change change_of(const struct model *model, const struct region *region, bool in_place,
                             uint64_t hash)
{
    uint64_t now;
    if (!checksum_take(&model->reader, region, in_place, &now))
        return UNMAPPED;
    return now == hash ? UNCHANGED : CHANGED;
}

/* Whether a change can be blamed on the program: no host function or download may be running that
 * the model takes for done. */
static bool is_trusted(const struct model *model)
{
    return !(model->order.context_doubts & DOUBT_LIMIT) && !model->late_host_calls;
}

static doubt_set doubts_about(const struct model *model, const struct watch *watch)
{
    bool flagged = watch->stamp <= model->order.known.maybe_done[stamp_lane(watch->stamp)];
    return watch->doubts | watch->party.doubts | (flagged ? DOUBT_FLAG : 0U) |
           (model->opaque_serial >= watch->party.serial ? DOUBT_KERNEL_WRITE : 0U) |
           (model->order.context_doubts & DOUBT_UNKNOWN_CALL);
}

/* Reports a change, if there is one. */
static bool has_changed(struct model *model, struct outbox *outbox, const struct watch *watch)
{
    if (!watch->taken || !is_trusted(model))
        return false;
    enum change change = change_of(model, &watch->region, watch->in_place, watch->hash);
    if (change)
        host_buffer_draft_change(outbox, watch, change, doubts_about(model, watch));
    return change;
}

static void drop(struct model *model, struct watch *watch)
{
    watches_drop(&model->watches, &model->memory, watch);
}

/* Takes the checksums that no host function holds up any more. */
static void take_ungated(struct model *model, struct lane_watches *lane)
{
    for (struct watch *watch;
         (watch = lane->first_untaken) && !gates_are_closed(&model->order.known, watch->gates);) {
        lane->first_untaken = watch_at(watch->link.next);
        watch->taken = is_trusted(model) &&
                       checksum_take(&model->reader, &watch->region, watch->in_place, &watch->hash);
    }
}

void watching_before_learning(struct model *model, struct outbox *outbox, struct point point)
{
    for (size_t i = 0; i < point_size(point); i++) {
        stamp upto = point_stamp(point, i);
        const struct list *lane = &model->watches.lanes[stamp_lane(upto)].list;
        for (struct watch *watch; (watch = watch_at(lane->first)) && watch->stamp <= upto;) {
            has_changed(model, outbox, watch);
            drop(model, watch);
            engine_give_way();
        }
    }
}

void watching_after_learning(struct model *model, struct outbox *outbox)
{
    for (struct link *link = model->watches.used_lanes.first, *next; link; link = next) {
        next = link->next;
        struct lane_watches *lane = CONTAINER(link, struct lane_watches, link);
        for (struct watch *watch; (watch = watch_at(lane->list.first)) &&
                                  stamp_is_done(&model->order.known, watch->stamp);) {
            has_changed(model, outbox, watch);
            drop(model, watch);
        }
        take_ungated(model, lane);
    }
}

void watching_before_flag(struct model *model, struct outbox *outbox, struct point point)
{
    watching_after_learning(model, outbox);
    for (size_t i = 0; i < point_size(point); i++) {
        stamp upto = point_stamp(point, i);
        stamp flagged = model->order.known.maybe_done[stamp_lane(upto)];
        for (struct watch *watch = watch_at(model->watches.lanes[stamp_lane(upto)].list.last),
                          *previous;
             watch && watch->stamp > flagged; watch = previous) {
            previous = watch_at(watch->link.previous);
            if (watch->stamp <= upto && has_changed(model, outbox, watch))
                drop(model, watch);
        }
    }
}

void watching_act(struct model *model, struct outbox *outbox, const struct region *region,
                  unsigned actions)
{
    struct region_search search = {.index = &model->watches.index, .region = region};
    for (struct watch *watch; (watch = watch_of(region_search_next(&search)));) {
        if (!region_meets(&watch->region, region))
            continue;
        if (((actions & WATCH_COMPARE) && has_changed(model, outbox, watch)) ||
            (actions & WATCH_DROP))
            drop(model, watch);
        else if (actions & WATCH_DOUBT)
            watch->doubts |= DOUBT_KERNEL_WRITE;
    }
}

void watching_end_context(struct model *model, struct outbox *outbox, handle context)
{
    const struct region everything = region_everything();
    struct region_search search = {.index = &model->watches.index, .region = &everything};
    for (struct watch *watch; (watch = watch_of(region_search_next(&search)));) {
        if (watch->allocation->context == context) {
            has_changed(model, outbox, watch);
            drop(model, watch);
        }
    }
}

/* The driver may have shut down unseen, and taken its memory with it. */
void watching_finish(struct model *model, struct outbox *outbox)
{
    for (struct watch *watch; (watch = watch_of(region_index_any(&model->watches.index)));) {
        char byte;
        if (model->reader.read(&byte, watch->region.address, 1) &&
            model->reader.read(&byte, region_end(&watch->region) - 1, 1))
            has_changed(model, outbox, watch);
        drop(model, watch);
    }
}

/* A kernel is taken to write from the address that it is given to the end of the allocation. */
void watching_kernel_writes(struct model *model, struct outbox *outbox,
                            const struct allocation *owner, uintptr_t address, unsigned actions)
{
    struct region onward = region_linear(address, owner->range.end - address);
    struct region before = region_linear(owner->range.start, address - owner->range.start);
    watching_act(model, outbox, &onward, actions | WATCH_DROP);
    if (before.width)
        watching_act(model, outbox, &before, WATCH_DOUBT);
}

static bool is_unfinished(const struct model *model, struct point frontier)
{
    return !frontier_is_done(&model->order.known, frontier);
}

static bool has_unfinished_write(struct model *model, struct allocation *allocation,
                                 const struct region *source)
{
    struct unordered_search writes = {
        .allocation = allocation, .region = source, .writes_only = true};
    return is_unfinished(model, allocation->all_writes) &&
           accesses_next_unordered(&model->accesses, &model->order.known, &writes);
}

/* Whether an unfinished kernel was given a writable pointer in front of the source's end. If one
 * was given any other in the same allocation, sets `*opaque`. */
static bool kernel_may_write(const struct model *model, const struct allocation *owner,
                             const struct region *source, bool *opaque)
{
    if (!is_unfinished(model, owner->kernel_writes))
        return false;
    *opaque = true;
    return owner->lowest_kernel_write < region_end(source);
}

/* Another copy reuses the bytes. It takes the place of one from the same source on its stream. */
static void compare_on_reuse(struct model *model, struct outbox *outbox, const struct watch *fresh,
                             const struct interval *after)
{
    struct region_search search = {&model->watches.index, &fresh->region, .last = after,
                                   .in_tiles = after && fresh->extent.tile};
    for (int i = 0; i < COMPARISONS_PER_REUSE; i++) {
        struct watch *old = watch_of(region_search_next(&search));
        if (!old)
            return;
        if (old->party.serial == fresh->party.serial || !old->taken)
            continue;
        bool same = old->in_place == fresh->in_place && region_equals(&old->region, &fresh->region);
        if ((!(same && old->hash == fresh->hash) && has_changed(model, outbox, old)) ||
            (same && stamp_lane(old->stamp) == stamp_lane(fresh->stamp)))
            drop(model, old);
    }
}

/* The latest upload of the same source by the same thread, behind the same host functions. */
static const struct watch *earlier_behind_gates(const struct watch *fresh)
{
    const struct watch *old = fresh;
    for (int i = 0; i < UPLOADS_PER_LAP && (old = watch_at(old->link.previous)); i++) {
        if (memcmp(old->gates, fresh->gates, sizeof old->gates) != 0)
            break;
        if (!old->taken && region_equals(&old->region, &fresh->region) &&
            old->party.actor.site.thread == fresh->party.actor.site.thread)
            return old;
    }
    return NULL;
}

/* A host function in front of an upload may fill its source, so one change proves nothing. But
 * uploads behind the same host functions will all read the same bytes. If the source has new bytes
 * at each of them, the program refills it for each. */
static void count_refills(struct model *model, struct outbox *outbox, struct watch *fresh)
{
    const struct watch *old = earlier_behind_gates(fresh);
    if (!checksum_take(&model->reader, &fresh->region, fresh->in_place, &fresh->hash) || !old ||
        old->hash == fresh->hash || !is_trusted(model))
        return;
    fresh->refills = old->refills + 1;
    if (old->refills)
        host_buffer_draft_change(outbox, old, CHANGED, doubts_about(model, old) | DOUBT_HELD_BACK);
}

bool watching_start(struct model *model, struct outbox *outbox, const struct party *party,
                    struct point point, struct allocation *allocation, const struct region *source)
{
    stamp gates[WATCH_GATES] = {0};
    bool opaque = is_unfinished(model, model->opaque_launches);
    if (allocation->is_freed || allocation->unwatchable ||
        order_host_work_before(&model->order, point, gates, WATCH_GATES) > WATCH_GATES ||
        kernel_may_write(model, allocation, source, &opaque) ||
        kernel_may_write(model, memory_owner(allocation, source->address), source, &opaque) ||
        has_unfinished_write(model, allocation, source))
        return false;
    struct watch *watch =
        watches_add(&model->watches, &model->memory, allocation, source, point.own);
    if (!watch)
        return false;
    watch->party = *party;
    watch->doubts = opaque ? DOUBT_KERNEL_WRITE : 0;
    if (allocation->all_writes.own || (model->order.context_doubts & DOUBT_UNKNOWN_CALL))
        watch->doubts |= unconfirmed_writes_to(
            &model->order, (struct address_range){source->address, region_end(source)});
    watch->in_place = allocation->kind == MEMORY_PINNED && !allocation->discovered &&
                      allocation->allocator == ALLOCATOR_PLAIN &&
                      region_end(source) <= allocation->range.end;
    for (size_t i = 0; i < WATCH_GATES; i++)
        watch->gates[i] = gates[i];
    take_ungated(model, &model->watches.lanes[stamp_lane(point.own)]);
    if (watch->taken) {
        /* First those that start at the same byte on the same stream, and then any. */
        const struct interval own = {.start = source->address, .key = watch_key(point.own, 0)};
        compare_on_reuse(model, outbox, watch, &own);
        compare_on_reuse(model, outbox, watch, NULL);
    } else if (gates_are_closed(&model->order.known, gates)) {
        count_refills(model, outbox, watch);
    }
    return checksum_is_sampled(source, watch->in_place);
}

static bool is_unmapped(struct model *model, uintptr_t address)
{
    char byte;
    return !memory_find(&model->memory, address) && !model->reader.read(&byte, address, 1);
}

void watching_check_node(struct model *model, struct outbox *outbox, const struct party *party,
                         struct node *node)
{
    const struct transfer *transfer = &node->work.transfer;
    enum change change = UNCHANGED;
    if (node->source_hashed)
        change = change_of(model, &transfer->source, false, node->source_hash);
    else if (node->unowned_source && is_unmapped(model, transfer->source.address))
        change = UNMAPPED;
    node->source_hashed = false;
    if (change)
        host_buffer_draft_captured(outbox, *party, ACCESS_READ, change);
    if (node->unowned_destination && is_unmapped(model, transfer->destination.address))
        host_buffer_draft_captured(outbox, *party, ACCESS_WRITE, UNMAPPED);
}
