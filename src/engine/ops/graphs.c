/* Executable graphs. A launch puts the nodes on its stream in an order that respects their edges.
 * That orders parallel branches, so those are checked against each other separately. */
#include "src/checks/judge.h"
#include "src/engine/discovery.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"
#include "src/model/order/unconfirmed.h"
#include "src/stack/capture/stack.h"

static struct graph *graph_of(const struct turn *turn)
{
    return map_get(&turn->model->graphs.by_handle, turn->op->graph);
}

static void discover_nodes(struct turn *turn)
{
    const struct operation *op = turn->op;
    for (const struct graph_node *node = op->nodes; node < op->nodes + op->node_count; node++) {
        if (node->type == OP_KERNEL) {
            discover_arguments(turn, &node->launch);
        } else if (node->type == OP_COPY || node->type == OP_MEMSET) {
            struct region destination = region_normalize(&node->transfer.destination);
            struct region source = region_normalize(&node->transfer.source);
            discover_region(turn, &destination);
            discover_region(turn, &source);
        }
    }
}

static void graph_set(struct turn *turn)
{
    struct model *model = turn->model;
    discover_nodes(turn);
    /* An update lets go of the objects that the last source had. */
    user_objects_release_all(&model->user_objects, turn->op->graph);
    user_objects_share(&model->user_objects, turn->op->graph, turn->op->source_graph);
    graphs_set(&model->graphs, &model->memory, &model->captures, turn->op);
}

const struct handler graph_set_handler = {.succeeded = graph_set};

/* A graph that has changed in a way that the model cannot follow is better unknown. */
static void forget_graph(struct turn *turn)
{
    user_objects_release_all(&turn->model->user_objects, turn->op->graph);
    graphs_remove(&turn->model->graphs, &turn->model->memory, turn->op->graph);
}

const struct handler exec_destroy_handler = {.before = forget_graph};

static void node_set(struct turn *turn)
{
    const struct operation *op = turn->op;
    discover_nodes(turn);
    struct graph *graph = graph_of(turn);
    struct node *node = graph && op->node_count ? map_get(&graph->by_id, op->nodes[0].id) : NULL;
    if (node)
        graph_set_node(graph, &turn->model->memory, &turn->model->captures, node, &op->nodes[0]);
    else
        forget_graph(turn);
}

const struct handler node_set_handler = {.succeeded = node_set};

static void node_enabled(struct turn *turn)
{
    struct graph *graph = graph_of(turn);
    struct node *node = graph ? map_get(&graph->by_id, turn->op->node) : NULL;
    if (!node) {
        forget_graph(turn);
        return;
    }
    node->disabled = turn->op->flags & OP_DISABLED;
    graph->branches_checked = false;
}

const struct handler node_enable_handler = {.succeeded = node_enabled};

/* A node's work belongs to whoever made the captured call, not to whoever launches the graph. */
static void describe_node(const struct turn *turn, struct party *party, const struct node *node)
{
    party->actor.kernel = node->work.type == OP_KERNEL ? node->work.launch.kernel : NULL;
    party->actor.node_api = node->api;
    party->actor.node_stack = node->stack;
    party->vendor = stack_in_vendor_library(node->stack ? node->stack : turn->op->site.stack);
}

/* torch.compile's graph trees allocate from their private pool outside any capture too. They drop
 * such a tensor, and then fill its memory through a raw pointer before each replay. */
static bool is_managed_by_program(struct memory *memory, const struct node_address *kept)
{
    const struct allocation *block = kept->allocation;
    return !block->parent->is_freed && (block->freed_in_capture || block->used_after_free ||
                                        memory_holder(memory, kept->address)->serves_graphs);
}

/* If another allocation has the address, the program may have meant that; and a word in a struct
 * may be stale. Under --exact, the recording judges a kernel's use of memory that is still free. */
static bool is_late_use(struct memory *memory, const struct node_address *kept, bool replaced)
{
    if (kept->allocation->parent && pool_caches(kept->allocation->pool))
        return !is_managed_by_program(memory, kept);
    return replaced ? kept->use.mode != ACCESS_UNKNOWN
                    : !engine_records() || use_is_observed(kept->use);
}

static void check_addresses(struct turn *turn, struct party *party, struct node *node)
{
    node->freed_checked = false;
    for (size_t i = 0; i < node->address_count; i++) {
        const struct node_address *kept = &node->addresses[i];
        if (LIKELY(!kept->allocation->is_freed))
            continue;
        /* A block leaves the index with its parent, and then nothing need have its address. */
        const struct allocation *root = allocation_root(kept->allocation);
        const struct allocation *holder = root->is_freed ? root : kept->allocation;
        bool replaced = !holder->indexed || !allocation_holds(holder, kept->address);
        if (!is_late_use(&turn->model->memory, kept, replaced))
            continue;
        party->use = kept->use;
        judge_late_use(&turn->outbox, party, kept->allocation, kept->address,
                       replaced ? LATE_USE_REPLACED : LATE_USE);
        node->freed_checked = true;
    }
}

/* Returns whether the node signals (see turn_expect_signal). */
static bool prepare_node(struct turn *turn, struct party *party, struct node *node)
{
    if (!turn_is_ignored(turn)) {
        describe_node(turn, party, node);
        check_addresses(turn, party, node);
        if ((node->unowned_source || node->unowned_destination) &&
            options_check(engine.options, KIND_HOST_BUFFER))
            watching_check_node(turn->model, &turn->outbox, party, node);
    }
    const struct handle_entry *event;
    switch (node->work.type) {
    case OP_KERNEL:
        turn->op->wants_recording |= launch_wants_recording(turn, &node->work.launch, node->stack);
        return launch_prepare(turn, &node->work.launch);
    case OP_COPY:
    case OP_MEMSET:
        return transfer_prepare(turn, &node->work.transfer);
    case OP_EVENT_RECORD:
        event = turn_event(turn, node->work.event);
        return event && event->event.shared;
    case OP_HOST_FUNCTION:
    case OP_SIGNAL:
    case OP_OTHER:
        return true;
    default:
        return false;
    }
}

/* Before the call, since the driver may crash on memory that is gone. */
static void before_launch(struct turn *turn)
{
    struct stream *stream = turn_stream(turn);
    struct graph *graph = graph_of(turn);
    if (!stream)
        return;
    struct party party = {.actor = turn_actor(turn, stream), .serial = turn->outbox.serial};
    turn->carried->may_signal = !graph;
    for (size_t i = 0; graph && i < graph->node_count; i++)
        if (!graph->nodes[i].disabled)
            turn->carried->may_signal |= prepare_node(turn, &party, &graph->nodes[i]);
    if (turn->carried->may_signal)
        turn_expect_signal(turn, stream);
}

static bool has_record_node(const struct graph *graph, handle event)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].work.type == OP_EVENT_RECORD && graph->nodes[i].work.event == event)
            return true;
    return false;
}

/* Host nodes may write any host memory. Hidden work may do that too, and wait for anything; so may
 * one node for another through an event. These hold for the whole launch. */
static void mark_unknowns(struct turn *turn, struct stream *stream, const struct graph *graph)
{
    bool hidden = !graph, has_host_node = false, has_unseen_wait = false;
    for (size_t i = 0; graph && i < graph->node_count; i++) {
        const struct graph_node *work = &graph->nodes[i].work;
        hidden |= work->type == OP_OTHER;
        has_host_node |= work->type == OP_HOST_FUNCTION;
        has_unseen_wait |= work->type == OP_WAIT_UNSEEN ||
                           (work->type == OP_EVENT_WAIT && has_record_node(graph, work->event));
    }
    if (hidden || has_host_node)
        order_mark_host_work(&turn->model->order, stream);
    if (hidden || has_unseen_wait)
        order_mark_unseen_wait(&turn->model->order, stream);
}

static void run_event_node(struct submission *submission, const struct node *node)
{
    struct turn *turn = submission->turn;
    if (node->work.type == OP_EVENT_WAIT) {
        const struct handle_entry *entry = turn_event(turn, node->work.event);
        event_wait(turn, submission->stream, entry ? &entry->event : &(struct event){0});
        if (entry && entry->event.shared)
            submission->party.doubts |= DOUBT_UNSEEN_WAIT;
    } else {
        event_record(turn, node->work.event, submission->stream->point, false);
        order_enqueue(&turn->model->order, submission->stream);
    }
    submission->point = submission->stream->point;
}

static void run_node(struct submission *submission, const struct node *node)
{
    const struct graph_node *work = &node->work;
    if (work->type == OP_EVENT_RECORD || work->type == OP_EVENT_WAIT)
        run_event_node(submission, node);
    else if (!engine.checks_memory)
        return;
    else if (work->type == OP_KERNEL)
        launch_touch(submission, &work->launch);
    else if (work->type == OP_COPY || work->type == OP_MEMSET)
        transfer_touch(submission, &work->transfer);
    else if (work->type == OP_ALLOC)
        lifetime_begin_in_graph(submission, work->address, work->size);
    else if (work->type == OP_FREE)
        lifetime_end_in_graph(submission, work->address);
    else if (work->type == OP_OTHER)
        submission_touch_unknown(submission);
}

/* The nodes run here in one line, so an event record seems to follow parallel branches too. Only a
 * graph's first record is sorted ahead of them. A wait for a later one may thus pass a branch's
 * download for done. */
static void doubt_later_record(struct submission *submission, const struct graph *graph)
{
    if (topology_forks(&graph->topology) && submission->point.own != submission->first &&
        submission->stream->lane->last_host_write >= submission->first)
        unconfirmed_doubt_writes(&submission->turn->model->order, submission->stream->lane,
                                 submission->point.own + 1);
}

static void run_nodes(struct submission *submission, struct graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        uint32_t index = graph->topology.sorted[i];
        const struct node *node = &graph->nodes[index];
        if (node->disabled)
            continue;
        describe_node(submission->turn, &submission->party, node);
        submission->party.recorded =
            submission->turn->op->recording && node->work.type == OP_KERNEL;
        submission->freed_checked = node->freed_checked;
        submission_select(submission, index);
        if (node->work.type == OP_EVENT_RECORD)
            doubt_later_record(submission, graph);
        run_node(submission, node);
    }
}

static void launched(struct turn *turn)
{
    struct order *order = &turn->model->order;
    struct stream *stream = turn_stream(turn);
    struct graph *graph = graph_of(turn);
    if (!stream)
        return;
    order_wait(order, stream, graph ? graph->last_launch : (struct point){0});
    order_run_code(order, stream);
    mark_unknowns(turn, stream, graph);

    /* The member behind the nodes is the launch itself. */
    size_t node_count = graph ? graph->node_count : 0;
    bool compare = graph && !graph->branches_checked && topology_forks(&graph->topology);
    struct submission submission;
    submission_begin(&submission, turn, stream, stream->point, node_count + 1, compare);
    submission.party.recorded = turn->op->recording;
    submission_select(&submission, (uint32_t)node_count);
    if (graph) {
        run_nodes(&submission, graph);
        point_release(&graph->last_launch);
        graph->last_launch = point_retain(stream->point);
        graph->branches_checked = true;
        if (UNLIKELY(turn->model->user_objects.launches.count))
            user_objects_note_launch(turn, graph);
    } else {
        submission_touch_unknown(&submission);
    }
    if (compare)
        submission_compare_members(&submission, &graph->topology);
    if (submission.first != stream->point.own)
        mark_unknowns(turn, stream, graph);
    if (turn->carried->may_signal)
        turn_signal(turn, stream);
    submission_log(&submission);
    submission_end(&submission, graph);
}

const struct handler graph_launch_handler = {before_launch, launched, .needs_stack = true,
                                             .can_be_captured = true};
