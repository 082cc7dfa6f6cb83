/* Stream capture. The driver is asked which streams are capturing, so only a capture's start and
 * end are followed here. */
#include "src/checks/capture.h"
#include "src/engine/discovery.h"
#include "src/engine/ops/handlers.h"

enum { ERROR_CAPTURE_UNSUPPORTED = 900, ERROR_CAPTURE_IMPLICIT = 906 };

static struct capture_state ask_state(handle stream)
{
    engine_unlock();
    struct capture_state state = engine.backend->capture_state(stream);
    engine_lock();
    return state;
}

static void capture_began(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct capture_state state = ask_state(op->stream);
    captures_open(&turn->model->captures,
                  &(struct capture){.serial = turn->outbox.serial,
                                    .origin = op->stream,
                                    .context = op->context,
                                    .graph = state.graph,
                                    .began = turn_actor(turn, turn_stream(turn))});
}

const struct handler capture_begin_handler = {.succeeded = capture_began, .needs_stack = true};

/* Another thread's per-thread stream has no handle here. */
static bool can_name(const struct operation *op, const struct capture *capture)
{
    return capture->origin != STREAM_PER_THREAD ||
           (capture->began.site.thread == op->site.thread && capture->context == op->context);
}

static void close_capture(struct turn *turn, struct capture *capture, bool keep_nodes)
{
    if (!keep_nodes)
        captures_forget_graph(&turn->model->captures, capture->graph);
    captures_close(&turn->model->captures, capture);
}

static void capture_ended(struct turn *turn)
{
    FOR_EACH_CAPTURE(capture, &turn->model->captures)
    {
        if (capture->origin == turn->op->stream && can_name(turn->op, capture)) {
            close_capture(turn, capture, true);
            return;
        }
    }
}

const struct handler capture_end_handler = {.succeeded = capture_ended};

void capturing_abandon(struct turn *turn, handle stream)
{
    for (struct capture *capture = capture_at(turn->model->captures.open.first), *next; capture;
         capture = next) {
        next = capture_at(capture->link.next);
        if (stream ? capture->origin == stream : capture->context == turn->op->context)
            close_capture(turn, capture, false);
    }
}

static void graph_destroyed(struct turn *turn)
{
    captures_forget_graph(&turn->model->captures, turn->op->graph);
    user_objects_release_all(&turn->model->user_objects, turn->op->graph);
}

const struct handler graph_destroy_handler = {.before = graph_destroyed};

/* A graph reads a pageable source at each launch, when it has often gone out of scope. */
static void hash_source(struct turn *turn, struct captured_node *node, const struct region *source)
{
    struct model *model = turn->model;
    if (source->width && !memory_find(&model->memory, source->address) &&
        checksum_take(&model->reader, source, false, &node->hash))
        node->source = source->address;
}

void capturing_note_node(struct turn *turn)
{
    const struct operation *op = turn->op;
    bool is_copy = op->type == OP_COPY && op->transfer_count == 1;
    if (op->type == OP_ALLOC)
        memory_reserve(&turn->model->memory, op->address, op->size);
    if (!op->site.stack)
        return;
    struct region source =
        is_copy ? region_normalize(&op->transfers[0].source) : region_linear(0, 0);
    discover_region(turn, &source);
    struct capture_state state = ask_state(op->stream);
    struct captured_node *node =
        state.last_node ? captures_add_node(&turn->model->captures, state.graph, state.last_node)
                        : NULL;
    if (!node)
        return;
    node->site = op->site;
    captures_note_turn(&turn->model->captures, op->site.stack,
                       (struct captured_turn){turn->outbox.serial, op->stream});
    if (!turn_is_ignored(turn) && options_check(engine.options, KIND_HOST_BUFFER))
        hash_source(turn, node, &source);
}

/* The open capture with the least serial from `serial` on. */
static struct capture *capture_from(const struct turn *turn, uint64_t serial)
{
    struct capture *found = NULL;
    FOR_EACH_CAPTURE(capture, &turn->model->captures)
    if (capture->serial >= serial && (!found || capture->serial < found->serial))
        found = capture;
    return found;
}

static void judge_capture(struct turn *turn, struct capture *capture, struct capture_state state)
{
    const struct operation *op = turn->op;
    bool is_over = state.status == CAPTURE_NONE;
    /* Its own thread may just have ended it. */
    if (state.status == CAPTURE_ACTIVE || (is_over && op->type != OP_CAPTURE_END))
        return;
    if (is_over && capture->origin != op->stream && capture->began.site.thread != op->site.thread)
        return;
    if (!capture->invalidated && !turn_is_ignored(turn)) {
        struct actor actor = turn_actor(turn, turn_stream(turn));
        capture_invalidated(&turn->outbox, capture, &actor, op->result);
    }
    capture->invalidated = true;
    if (is_over)
        close_capture(turn, capture, false);
}

static void suspect(struct turn *turn, struct capture *capture)
{
    int result = turn->op->result;
    if (capture->suspect.site.api ||
        (result != ERROR_CAPTURE_UNSUPPORTED && result != ERROR_CAPTURE_IMPLICIT))
        return;
    capture->suspect = turn_actor(turn, turn_stream(turn));
    capture->suspect_result = result;
}

void capturing_check_failure(struct turn *turn)
{
    turn_take_stack(turn);
    for (uint64_t serial = 0; capture_from(turn, serial); serial++) {
        struct capture *capture = capture_from(turn, serial);
        serial = capture->serial;
        if (!can_name(turn->op, capture)) {
            suspect(turn, capture);
            continue;
        }
        const struct handle_entry *origin =
            handles_find(&turn->model->handles, HANDLE_STREAM, capture->origin);
        if (origin && origin->dead)
            continue;
        struct capture_state state = ask_state(capture->origin);
        capture = capture_from(turn, serial);
        if (capture && capture->serial == serial)
            judge_capture(turn, capture, state);
    }
}
