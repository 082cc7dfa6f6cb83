// Graph launches: their nodes' memory is checked at each launch, as the nodes then stand.
#include "scenario.h"

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

static cudaGraph_t clearing(int *memory)
{
    return captured(c, [=] { clear(memory, c); });
}

static cudaGraphNode_t only_node(cudaGraph_t graph)
{
    cudaGraphNode_t node;
    size_t count = 1;
    CHECK(cudaGraphGetNodes(graph, &node, &count));
    return node;
}

static void launch(cudaGraphExec_t exec, cudaStream_t stream)
{
    CALL(cudaGraphLaunch(exec, stream));
}

// what: A capture forks before the write that the side branch reads.
// kind: race
// severity: error
SCENARIO(branches_of_a_graph_race)
{
    launch(instantiated(captured(a,
                                 [] {
                                     if (bug)
                                         order(a, b);
                                     clear(x, a);
                                     if (!bug)
                                         order(a, b);
                                     copy(y, x, b);
                                     order(b, a);
                                 })),
           c);
}

// what: Only edges order nodes; this one is added late, through an empty node, against creation
// order.
// kind: race
// severity: error
SCENARIO(built_graph_lacks_an_edge)
{
    cudaGraph_t graph;
    cudaGraphNode_t reader, writer, between;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&reader, graph, nullptr, 0, y, x, BYTES, cudaMemcpyDefault));
    CHECK(cudaGraphAddMemcpyNode1D(&writer, graph, nullptr, 0, x, z, BYTES, cudaMemcpyDefault));
    CHECK(cudaGraphAddEmptyNode(&between, graph, &writer, 1));
    if (!bug)
        CHECK(cudaGraphAddDependencies(graph, &between, &reader, nullptr, 1));
    launch(instantiated(graph), a);
}

// what: A graph is ordered with the stream of its launch, not that of its capture.
// kind: race
// severity: error
SCENARIO(graph_runs_on_its_launch_stream)
{
    launch(instantiated(clearing(x)), a);
    copy(y, x, bug ? c : a);
}

// what: The first launches are fine, and a later one races.
// kind: race
// severity: error
SCENARIO(later_launch_races)
{
    cudaGraphExec_t exec = instantiated(clearing(x));
    for (int i = 0; i < 3; i++) {
        launch(exec, a);
        finish(a);
    }
    copy(y, x, b);
    if (!bug)
        order(b, a);
    launch(exec, a);
}

// what: Launches of one executable graph are ordered on any streams; those of two are not.
// kind: race
// severity: error
SCENARIO(two_instances_are_unordered)
{
    cudaGraph_t graph = clearing(x);
    cudaGraphExec_t first = instantiated(graph), second = instantiated(graph);
    launch(first, a);
    launch(bug ? second : first, b);
}

// what: A record and a wait in a capture leave the two streams' real work unordered.
// kind: race
// severity: error
SCENARIO(captured_wait_orders_nothing_outside)
{
    clear(x, a);
    captured(a, [] {
        order(a, b);
        clear(z, b);
        order(b, a);
    });
    if (!bug)
        order(a, b);
    copy(y, x, b);
}

// what: Destroying an executable graph does not wait for its launch.
// kind: race
// severity: error
SCENARIO(destroyed_graph_still_runs)
{
    cudaGraphExec_t exec = instantiated(clearing(x));
    launch(exec, a);
    CHECK(cudaGraphExecDestroy(exec));
    copy(y, x, bug ? b : a);
}

// what: The write is in a child graph.
// kind: race
// severity: error
SCENARIO(child_graph_races)
{
    cudaGraph_t parent;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, clearing(x)));
    launch(instantiated(parent), a);
    copy(y, x, bug ? b : a);
}

// what: An external record acts at each launch, and covers the nodes before it.
// kind: race
// severity: error
SCENARIO(record_node_covers_earlier_nodes)
{
    launch(instantiated(captured(a,
                                 [] {
                                     clear(x, a);
                                     CHECK(cudaEventRecordWithFlags(event, a,
                                                                    cudaEventRecordExternal));
                                     clear(y, a);
                                 })),
           a);
    CHECK(cudaStreamWaitEvent(b, event));
    copy(z, bug ? y : x, b);
}

// what: An external record covers nothing on a parallel branch.
// kind: race
// severity: error
SCENARIO(record_node_skips_a_parallel_branch)
{
    cudaEvent_t ready = new_event();
    launch(instantiated(captured(a,
                                 [=] {
                                     order(a, b);
                                     clear(x, b);
                                     clear(y, a);
                                     clear(y, a);
                                     if (!bug)
                                         order(b, a);
                                     CHECK(cudaEventRecordWithFlags(ready, a,
                                                                    cudaEventRecordExternal));
                                     if (bug)
                                         order(b, a);
                                 })),
           a);
    CHECK(cudaStreamWaitEvent(c, ready));
    copy(z, x, c);
}

// what: An external wait takes the event as it is at the launch.
// kind: race
// severity: error
SCENARIO(wait_node_acts_at_the_launch)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] {
        CHECK(cudaStreamWaitEvent(a, event, cudaEventWaitExternal));
        copy(y, x, a);
    }));
    clear(x, b);
    if (!bug)
        CHECK(cudaEventRecord(event, b));
    launch(exec, a);
    CHECK(cudaEventRecord(event, b));
}

// what: A copy node is rewritten thousands of times, and only its last target counts.
// kind: race
// severity: error
SCENARIO(copy_node_is_rewritten)
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, bug ? y : x, z, BYTES,
                                   cudaMemcpyDeviceToDevice));
    cudaGraphExec_t exec = instantiated(graph);
    for (int i = 0; i < 3000 + bug; i++)
        CHECK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, i % 2 ? y : x, z, BYTES,
                                                 cudaMemcpyDeviceToDevice));
    clear(x, b);
    launch(exec, a);
}

// what: A memset node is pointed at a busy buffer, or away from it.
// kind: race
// severity: error
SCENARIO(memset_node_is_rewritten)
{
    cudaGraph_t graph = clearing(bug ? y : x);
    cudaGraphExec_t exec = instantiated(graph);
    const cudaMemsetParams set{bug ? x : y, 0, 0, 1, BYTES, 1};
    CHECK(cudaGraphExecMemsetNodeSetParams(exec, only_node(graph), &set));
    clear(x, b);
    launch(exec, a);
}

// what: A kernel node is pointed at memory that is then freed, or away from it.
// kind: use-after-free
// severity: warning
// exact: warning or error
SCENARIO(kernel_node_is_rewritten)
{
    int *before = bug ? x : y, *after = bug ? y : x;
    cudaGraph_t graph = captured(a, [=] { fill<<<1, N, 0, a>>>(before); });
    cudaGraphExec_t exec = instantiated(graph);
    void *arguments[] = {&after};
    const cudaKernelNodeParams kernel{reinterpret_cast<void *>(fill), 1, N, 0, arguments, nullptr};
    CHECK(cudaGraphExecKernelNodeSetParams(exec, only_node(graph), &kernel));
    CHECK(cudaFree(y));
    launch(exec, a);
}

// what: An update points the graph at a busy buffer, or away from it.
// kind: race
// severity: error
SCENARIO(whole_graph_is_updated)
{
    cudaGraphExec_t exec = instantiated(clearing(bug ? y : x));
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaGraphExecUpdate(exec, clearing(bug ? x : y), &info));
    clear(x, b);
    launch(exec, a);
}

// what: The racing node is disabled, or enabled again.
// kind: race
// severity: error
SCENARIO(disabled_node_touches_nothing)
{
    cudaGraph_t graph = clearing(x);
    cudaGraphExec_t exec = instantiated(graph);
    CHECK(cudaGraphNodeSetEnabled(exec, only_node(graph), 0));
    if (bug)
        CHECK(cudaGraphNodeSetEnabled(exec, only_node(graph), 1));
    clear(x, b);
    launch(exec, a);
}

// what: A copy node's source is freed between launches.
// kind: use-after-free
// severity: error
SCENARIO(replayed_copy_reads_freed_memory)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] { copy(x, y, a); }));
    launch(exec, a);
    CHECK(cudaFree(bug ? y : z));
    launch(exec, a);
}

// what: A graph's own allocation lives on after the launch only if the graph does not free it.
// kind: use-after-free
// severity: error
// alone: the bug ends the process
SCENARIO(graph_frees_its_allocation)
{
    int *block;
    launch(instantiated(captured(a,
                                 [&] {
                                     CHECK(cudaMallocAsync(&block, BYTES, a));
                                     clear(block, a);
                                     if (bug)
                                         CHECK(cudaFreeAsync(block, a));
                                 })),
           a);
    last_act([=] { copy(x, block, a); });
}

// what: A graph allocates and frees its scratch at one address, launch after launch.
SCENARIO(graph_scratch_is_reused_by_each_launch)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] {
        int *scratch;
        CHECK(cudaMallocAsync(&scratch, BYTES, a));
        clear(scratch, a);
        copy(x, scratch, a);
        CHECK(cudaFreeAsync(scratch, a));
    }));
    for (cudaStream_t stream : {a, a, b})
        launch(exec, stream);
}

// what: Each launch allocates a result, which the program frees before or after its use.
// kind: use-after-free
// severity: error
// alone: the bug ends the process
SCENARIO(graph_allocation_is_freed_outside)
{
    int *block;
    cudaGraphExec_t exec = instantiated(captured(a, [&] {
        CHECK(cudaMallocAsync(&block, BYTES, a));
        clear(block, a);
    }));
    for (int i = 0; i < 3; i++) {
        launch(exec, a);
        if (!bug || i < 2)
            copy(x, block, a);
        CHECK(cudaFreeAsync(block, a));
    }
    if (bug)
        last_act([=] { copy(x, block, a); });
}

// what: A stream-ordered free does not wait for a graph on another stream.
// kind: use-after-free
// severity: error
SCENARIO(free_overtakes_a_graph_launch)
{
    launch(instantiated(clearing(x)), a);
    CHECK(cudaFreeAsync(x, bug ? b : a));
}

// what: A new executable graph with a destroyed one's handle does not follow that one's launches.
// kind: race
// severity: error
SCENARIO(new_graph_has_the_old_handle)
{
    cudaGraph_t graph = clearing(x);
    cudaGraphExec_t old = instantiated(graph);
    launch(old, a);
    CHECK(cudaGraphExecDestroy(old));
    launch(instantiated(graph), bug ? b : a);
}

// what: Changing a graph leaves its executable form as it was, and a rewrite leaves earlier
// launches.
SCENARIO(graph_changes_after_instantiation)
{
    cudaGraph_t graph = clearing(y);
    cudaGraphExec_t exec = instantiated(graph);
    cudaGraphNode_t first = only_node(graph), added;
    CHECK(cudaGraphAddMemcpyNode1D(&added, graph, nullptr, 0, x, z, BYTES, cudaMemcpyDefault));
    launch(exec, a);
    const cudaMemsetParams set{x, 0, 0, 1, BYTES, 1};
    CHECK(cudaGraphExecMemsetNodeSetParams(exec, first, &set));
    clear(x, b);
}
