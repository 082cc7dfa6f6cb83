/* User objects. Graphs, their clones and their unfinished launches each hold a reference. */
#include "tests/standin/driver/driver.h"

struct CUuserObject_st {
    CUhostFn destructor;
    void *data;
    unsigned references;
};

struct holding {
    CUuserObject object;
    struct holding *next;
};

/* The destructor runs on the driver's thread, in a lane of its own. */
static void release(CUuserObject object, unsigned count)
{
    static struct CUctx_st nowhere;
    object->references -= count;
    if (object->references)
        return;
    queue_push((struct lane){.id = next_id(), .context = &nowhere},
               (struct work){.job = {.type = CU_GRAPH_NODE_TYPE_HOST,
                                     .host = {object->destructor, object->data}},
                             .staged = object});
}

static void hold(struct holding **holdings, CUuserObject object)
{
    object->references++;
    *holdings = duplicate(&(struct holding){object, *holdings}, sizeof **holdings);
}

struct holding *holdings_copy(const struct holding *holdings)
{
    struct holding *copy = NULL;
    for (; holdings; holdings = holdings->next)
        hold(&copy, holdings->object);
    return copy;
}

void holdings_free(struct holding *holdings)
{
    for (struct holding *next; holdings; holdings = next) {
        next = holdings->next;
        release(holdings->object, 1);
        free(holdings);
    }
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destructor,
                            unsigned references, unsigned flags)
{
    ENTER(DRIVER);
    REQUIRE(object && destructor && references && flags, INVALID_VALUE);
    *object = duplicate(&(struct CUuserObject_st){destructor, data, references}, sizeof **object);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    ENTER(DRIVER);
    REQUIRE(handle_live(GRAPHS, graph) && object && count, INVALID_VALUE);
    hold(&graph->holdings, object);
    if (flags & CU_GRAPH_USER_OBJECT_MOVE)
        release(object, count);
    return CUDA_SUCCESS;
}
