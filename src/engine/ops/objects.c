/* The creation and destruction of streams, events and contexts. A destruction is applied before the
 * call is forwarded, since another thread may be given the same handle at once. */
#include "src/engine/guards/guarding.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"
#include "src/stack/capture/stack.h"

static void stream_created(struct turn *turn)
{
    struct model *model = turn->model;
    const struct operation *op = turn->op;
    struct context *context = order_context(&model->order, op->context);
    struct handle_entry *entry = handles_add(&model->handles, &model->order, HANDLE_STREAM,
                                             op->stream, op->context, last_serial());
    if (!context || !entry)
        return;
    entry->created = op->site;
    entry->stream = order_new_stream(&model->order, context, !(op->flags & OP_NON_BLOCKING));
    if (!entry->stream)
        return;
    entry->stream->label.vendor = stack_in_vendor_library(op->site.stack);
    entry->label = entry->stream->label;
}

const struct handler stream_create_handler = {.succeeded = stream_created, .needs_stack = true};

static void event_created(struct turn *turn)
{
    struct model *model = turn->model;
    const struct operation *op = turn->op;
    struct handle_entry *entry = handles_add(&model->handles, &model->order, HANDLE_EVENT,
                                             op->event, op->context, last_serial());
    if (entry)
        entry->event.shared = op->flags & OP_SHARED;
}

const struct handler event_create_handler = {.succeeded = event_created};

static struct handle_entry *destroyed_entry(const struct turn *turn)
{
    const struct operation *op = turn->op;
    return op->type == OP_STREAM_DESTROY
               ? handles_find(&turn->model->handles, HANDLE_STREAM, op->stream)
               : handles_find(&turn->model->handles, HANDLE_EVENT, op->event);
}

static void before_destroy(struct turn *turn)
{
    struct handle_entry *entry = destroyed_entry(turn);
    if (!entry || entry->dead)
        return;
    entry->dead = true;
    entry->destroyed = turn->op->site;
    turn->carried->serial = entry->serial;
    if (entry->type == HANDLE_STREAM)
        engine.destroyed_streams++;
}

/* NULL if the handle has a new owner already. */
static struct handle_entry *entry_being_destroyed(const struct turn *turn)
{
    struct handle_entry *entry = destroyed_entry(turn);
    return entry && entry->serial == turn->carried->serial && !entry->buried ? entry : NULL;
}

static void destroyed(struct turn *turn)
{
    struct handle_entry *entry = entry_being_destroyed(turn);
    if (!entry)
        return;
    if (entry->type == HANDLE_STREAM)
        capturing_abandon(turn, entry->id);
    handles_bury(&turn->model->handles, &turn->model->order, entry);
}

static void not_destroyed(struct turn *turn)
{
    struct handle_entry *entry = entry_being_destroyed(turn);
    if (entry)
        entry->dead = false;
}

const struct handler destroy_handler = {before_destroy, destroyed, not_destroyed,
                                        .needs_stack = true};

static void context_created(struct turn *turn)
{
    struct order *order = &turn->model->order;
    struct context *context = order_context(order, turn->op->context);
    handle parent = turn->op->parent_context;
    if (context)
        context->parent = parent && parent != context->id ? order_context(order, parent) : NULL;
}

const struct handler context_create_handler = {.succeeded = context_created};

static void before_context_destroy(struct turn *turn)
{
    guarding_before_free(turn, NULL);
    watching_end_context(turn->model, &turn->outbox, turn->op->context);
    turn->carried->serial = turn->outbox.serial;
}

static void context_destroyed(struct turn *turn)
{
    struct model *model = turn->model;
    handle id = turn->op->context;
    struct context *context = order_context(&model->order, id);
    if (!context || context->parent)
        return; /* a green context's streams and memory outlive it */
    engine.destroyed_streams++;
    capturing_abandon(turn, 0);
    handles_bury_context(&model->handles, &model->order, id, turn->carried->serial, turn->op->site);
    struct point all = order_context_point(&model->order, context);
    turn_learn(turn, all);
    point_release(&all);
    lifetime_end_context(turn, turn->carried->serial);
    if ((context = map_get(&model->order.contexts, id))) /* unless another thread has ended it */
        order_end_context(&model->order, context);
}

const struct handler context_destroy_handler = {before_context_destroy, context_destroyed,
                                                .needs_stack = true};
