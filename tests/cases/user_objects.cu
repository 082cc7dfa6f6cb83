// Graphs' user objects: a destructor runs once every launch that holds its object is over.
#include "scenario.h"

static Signal destroyed;

static cudaGraph_t uploading(cudaStream_t stream, int *to, const int *from)
{
    return captured(stream, [=] { copy(to, from, stream); });
}

static cudaGraph_t with_object(cudaGraph_t graph)
{
    cudaUserObject_t object;
    CALL(cuUserObjectCreate(&object, &destroyed, Signal::raise, 1,
                            CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CALL(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    return graph;
}

static void launch_once(cudaGraph_t graph, cudaStream_t stream)
{
    cudaGraphExec_t exec = instantiated(graph);
    CALL(cudaGraphDestroy(graph));
    CALL(cudaGraphLaunch(exec, stream));
    CALL(cudaGraphExecDestroy(exec));
}

// what: The destructor tells the host that the graph's upload is over.
// kind: host-buffer
// severity: error
SCENARIO(destructor_releases_the_source)
{
    cudaGraph_t graph = with_object(uploading(a, x, host));
    cudaGraphExec_t exec = instantiated(graph);
    CALL(cudaGraphLaunch(exec, a));
    if (bug)
        scribble(host);
    CALL(cudaGraphExecDestroy(exec));
    CALL(cudaGraphDestroy(graph));
    Signal::await(&destroyed);
    if (!bug)
        scribble(host);
}

// what: The destructor says nothing of a graph that does not hold its object.
// kind: race
// severity: error
SCENARIO(destructor_of_another_graph)
{
    cudaGraph_t holder = with_object(uploading(a, x, host));
    launch_once(uploading(c, y, host2), c);
    launch_once(holder, a);
    Signal::await(&destroyed);
    clear(bug ? y : x, b);
}

// what: Nor does it cover what follows the launch on its stream.
// kind: race
// severity: error
SCENARIO(destructor_and_later_work)
{
    launch_once(with_object(uploading(a, x, host)), a);
    clear(y, a);
    Signal::await(&destroyed);
    clear(bug ? y : x, b);
}

// what: A clone holds the objects of its source.
SCENARIO(clone_holds_the_object)
{
    cudaGraph_t source = with_object(uploading(a, x, host)), clone;
    CALL(cuGraphClone(&clone, source));
    CALL(cudaGraphDestroy(source));
    launch_once(clone, a);
    Signal::await(&destroyed);
    scribble(host);
    clear(x, b);
}

// what: A graph holds the objects of its child.
SCENARIO(parent_holds_the_object)
{
    cudaGraph_t child = with_object(uploading(a, x, host)), parent;
    cudaGraphNode_t node;
    CALL(cuGraphCreate(&parent, 0));
    CALL(cuGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
    CALL(cudaGraphDestroy(child));
    launch_once(parent, a);
    Signal::await(&destroyed);
    clear(x, b);
}

// what: An update lets go of the old source's objects, which thus cover only the earlier launches.
// kind: race
// severity: error
SCENARIO(update_lets_go_of_the_object)
{
    cudaGraph_t first = with_object(uploading(a, x, host)), second = uploading(a, y, host);
    cudaGraphExec_t exec = instantiated(first);
    CUgraphExecUpdateResultInfo outcome;
    CALL(cudaGraphLaunch(exec, a));
    CALL(cuGraphExecUpdate(exec, second, &outcome));
    CALL(cudaGraphLaunch(exec, a));
    CALL(cudaGraphDestroy(first));
    Signal::await(&destroyed);
    clear(bug ? y : x, b);
}
