#include "interpose/intrusive/contexts.h"

#include "interpose/intrusive/blame/blame.h"
#include "interpose/intrusive/exact/exact.h"
#include "interpose/intrusive/shake/shake.h"
#include "src/support/map.h"

#include <pthread.h>
#include <stdlib.h>

static const struct options *chosen;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map tools_by_context;
static struct map parents; /* a green context shares its primary context's memory and modules */
static atomic_bool used;

void contexts_start(const struct options *options)
{
    chosen = options;
}

bool contexts_used(void)
{
    return used;
}

/* Unless the mode is relaxed, our own calls may invalidate a capture that is under way elsewhere.
 */
static CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode)
{
    DRIVER_ASK(exchange_capture_mode, &mode);
    return mode;
}

static void open_tools(struct context_tools *tools)
{
    CUstreamCaptureMode mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (chosen->blame)
        tools->markers = blame_open();
    if (chosen->shake)
        tools->delay_kernel = shake_open();
    if (chosen->exact)
        tools->exact = exact_open();
    exchange_capture_mode(mode);
}

const struct context_tools *contexts_tools(handle context)
{
    static const struct context_tools none;
    used = true;
    pthread_mutex_lock(&lock);
    void *parent = map_get(&parents, context);
    handle key = parent ? (handle)parent : context;
    struct context_tools *tools = map_get(&tools_by_context, key);
    if (!tools) {
        tools = calloc(1, sizeof *tools);
        if (tools && map_put(&tools_by_context, key, tools)) {
            open_tools(tools);
        } else {
            free(tools);
            tools = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    return tools ? tools : &none;
}

static void follow_context(const struct operation *op)
{
    struct context_tools *ended = NULL;
    pthread_mutex_lock(&lock);
    map_remove(&parents, op->context);
    if (op->type == OP_CONTEXT_DESTROY)
        ended = map_remove(&tools_by_context, op->context);
    else if (op->parent_context)
        map_put(&parents, op->context, (void *)op->parent_context);
    pthread_mutex_unlock(&lock);
    if (!ended)
        return;
    blame_close(ended->markers);
    exact_close(ended->exact);
    free(ended);
}

void contexts_follow(const struct operation *op)
{
    if (op->type == OP_CONTEXT_CREATE || op->type == OP_CONTEXT_DESTROY) {
        follow_context(op);
    } else if (op->type == OP_GRAPH_INSTANTIATE && chosen->exact && op->context) {
        CUstreamCaptureMode mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
        exact_learn_graph(contexts_tools(op->context)->exact, op);
        exchange_capture_mode(mode);
    }
}
