/* News of a pool's blocks. It is no CUDA call, so it takes at most one turn, makes no stream wait
 * for another, and is welcome in a host function. */
#include "src/model/memory/blocks.h"
#include "src/checks/judge.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"
#include "src/model/memory/past_owners.h"
#include "src/stack/capture/stack.h"

enum { POOL_ALIGNMENT = 256 }; /* to which RMM rounds a block's size up */

/* The news takes a place on its stream, so that an event recorded before it does not cover it. Real
 * work on the legacy stream would also join the blocking streams; this must not. */
static void take_place(struct order *order, struct stream *stream)
{
    if (stream != context_root(stream->context)->legacy)
        order_note_work(stream);
    order_tick(order, stream);
}

/* A pool's call makes no node, so nothing says when in a graph's launch such a block lives. */
static bool is_captured(struct turn *turn)
{
    const struct operation *op = turn->op;
    if (LIKELY(!turn->model->captures.open.count))
        return false;
    if (!op->stream || engine_in_host_call())
        return true;
    engine_unlock();
    bool capturing = engine.backend->capture_state(op->stream).status != CAPTURE_NONE;
    engine_lock();
    return capturing;
}

/* The block of that pool, live or freed, that starts at the address. */
static inline struct allocation *block_named(struct memory *memory, enum pool pool,
                                             uintptr_t address)
{
    struct allocation *block = memory_keeper(memory, address);
    if (UNLIKELY(!block || !block->parent))
        block = memory_block(block ? block : &memory->pageable, address);
    return block && block->base == address && block->pool == pool ? block : NULL;
}

/* The allocation to cut a block from, or NULL if it gets no block. */
static inline struct allocation *parent_for(struct memory *memory, enum pool pool,
                                            uintptr_t address, size_t size, bool is_above_pool)
{
    struct allocation *keeper = memory_keeper(memory, address);
    struct allocation *parent = keeper ? allocation_root(keeper) : &memory->pageable;
    if (UNLIKELY(!allocation_holds(parent, address)))
        parent = memory_holder(memory, address);
    if (pool == POOL_ANNOTATED)
        return parent;
    /* Uploads from host memory are watched by their bytes, whoever owns those. */
    if (UNLIKELY(allocation_is_on_host(parent) || parent->is_freed))
        return NULL;
    /* With no pool of its own, a library takes each buffer straight from the driver. */
    bool may_be_whole = is_above_pool || parent->allocator == ALLOCATOR_POOL;
    if (UNLIKELY(may_be_whole) && parent->base == address && parent->size == size &&
        !parent->blocks) {
        parent->pool = pool;
        return NULL;
    }
    return parent;
}

/* NULL at a limit. */
static inline struct allocation *cut_block(struct model *model, struct allocation *parent,
                                           enum pool pool, uintptr_t address, size_t size,
                                           const struct milestone *made)
{
    struct allocation *block =
        blocks_add(&model->memory, &model->order.known, parent, address, size, pool);
    if (UNLIKELY(!block))
        return NULL;
    block->made = *made;
    block->vendor = stack_in_vendor_library(made->site.stack);
    if (UNLIKELY(model->captures.open.count))
        parent->serves_graphs = true;
    return block;
}

static struct allocation *new_block(struct turn *turn)
{
    struct memory *memory = &turn->model->memory;
    const struct operation *op = turn->op;
    bool is_above_pool = op->flags & OP_ABOVE_POOL;
    struct allocation *parent = parent_for(memory, op->pool, op->address, op->size, is_above_pool);
    if (parent && UNLIKELY(is_above_pool)) {
        turn_take_stack(turn);
        parent = parent_for(memory, op->pool, op->address, op->size, true);
    }
    struct allocation *block =
        parent ? cut_block(turn->model, parent, op->pool, op->address, op->size,
                           &(struct milestone){.site = op->site, .serial = turn->outbox.serial})
               : NULL;
    if (block)
        block->has_unseen_neighbours = is_above_pool;
    return block;
}

static struct allocation *allocated(struct turn *turn)
{
    const struct operation *op = turn->op;
    /* The pool itself may just have told of the block, with no stream and a rounded size. A larger
     * one belongs to a resource in between, which cuts it up unseen. */
    struct allocation *block =
        op->flags & OP_ABOVE_POOL ? block_named(&turn->model->memory, op->pool, op->address) : NULL;
    if (block && !block->is_freed && block->size >= op->size &&
        block->size - op->size < POOL_ALIGNMENT) {
        block->size = op->size;
        block->made.site.api = op->site.api;
    } else {
        block = new_block(turn);
    }
    struct stream *stream = block && op->stream ? turn_stream(turn) : NULL;
    if (stream) {
        block->made.stream = stream->label;
        take_place(&turn->model->order, stream);
        block->begins = turn_is_ignored(turn) ? 0 : stream->point.own;
    }
    return block;
}

/* As cudaFreeAsync, the free must follow every use of the block. */
static void check_free(struct turn *turn, struct allocation *block, struct stream *stream)
{
    struct model *model = turn->model;
    take_place(&model->order, stream);
    struct point point = order_next_point(&model->order, stream);
    struct submission submission;
    submission_begin(&submission, turn, stream, point, 1, false);
    submission_free(&submission, block);
    submission_end(&submission, NULL);
    /* A use that was reported here is not reported again for the block's next owner. */
    if (turn->outbox.count)
        accesses_drop_all(&model->accesses, block);
    point_release(&point);
}

static void freed_twice(struct turn *turn, const struct allocation *block)
{
    struct party party = {.actor = turn_actor(turn, turn_stream(turn)),
                          .serial = turn->outbox.serial,
                          .use = use_observed(ACCESS_FREE)};
    if (block->pool == POOL_ANNOTATED && !turn_is_ignored(turn))
        judge_late_use(&turn->outbox, &party, block, block->base, LATE_USE);
}

static inline void finish_free(struct model *model, struct allocation *block, bool ignored)
{
    block->freed_in_capture = model->captures.open.count > 0;
    if (UNLIKELY(model->history.episodes.count))
        past_owners_add(&model->memory, block);
    if (UNLIKELY(block->has_unseen_neighbours || ignored))
        memory_forget(&model->memory, block);
}

static void freed(struct turn *turn)
{
    struct model *model = turn->model;
    const struct operation *op = turn->op;
    struct allocation *block = block_named(&model->memory, op->pool, op->address);
    if (!block)
        return;
    if (UNLIKELY(block->is_freed)) {
        freed_twice(turn, block);
        return;
    }
    if (UNLIKELY(allocation_is_on_host(block))) {
        /* It stays mapped, and its next owner may overwrite it too soon. */
        struct region bytes = allocation_region(block);
        watching_act(model, &turn->outbox, &bytes, WATCH_COMPARE);
    }
    struct stream *stream = op->stream ? turn_stream(turn) : NULL;
    blocks_free(&model->memory, block,
                &(struct milestone){op->site, stream ? stream->label : (struct stream_label){0},
                                    turn->outbox.serial});
    if (stream)
        check_free(turn, block, stream);
    finish_free(model, block, turn_is_ignored(turn));
}

static bool is_valid_news(enum op_type type, uintptr_t address, size_t size)
{
    return address && size <= UINTPTR_MAX - address && (type != OP_ALLOC || size);
}

/* It is on no stream and gives no finding, so a serial is all that it needs of a turn. */
void blocks_apply_news(struct model *model, const struct deferred_call *call)
{
    const struct cache_news *news = &call->news;
    struct memory *memory = &model->memory;
    if (UNLIKELY(!is_valid_news(call->type, news->address, news->size)))
        return;
    const struct milestone when = {.site = call->site, .serial = call->serial};
    if (call->type == OP_ALLOC) {
        struct allocation *parent =
            parent_for(memory, news->pool, news->address, news->size, false);
        if (LIKELY(parent))
            cut_block(model, parent, news->pool, news->address, news->size, &when);
        return;
    }
    struct allocation *block = block_named(memory, news->pool, news->address);
    if (LIKELY(block && !block->is_freed)) {
        blocks_free(memory, block, &when);
        finish_free(model, block, news->ignored);
    }
}

bool engine_block(struct operation *op)
{
    if (engine_has_stopped() || !is_valid_news(op->type, op->address, op->size))
        return false;
    blocks_prefetch(&engine.model->memory, op->address); /* while the backtrace is taken */
    if (op->type == OP_FREE || !(op->flags & OP_ABOVE_POOL))
        op->site.stack = stack_capture();
    struct turn turn;
    turn_begin(&turn, op);
    deferral_stop(&turn);
    struct memory *memory = &turn.model->memory;
    const struct allocation *block = NULL;
    if (is_captured(&turn))
        blocks_forget(memory, memory_holder(memory, op->address), op->address,
                      op->address + (op->size ? op->size : 1));
    else if (op->type == OP_ALLOC)
        block = allocated(&turn);
    else
        freed(&turn);
    bool in_unseen_pool = block && block->has_unseen_neighbours;
    turn_end(&turn);
    return in_unseen_pool;
}
