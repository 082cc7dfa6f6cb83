#include "interpose/intrusive/contexts.h"

#include "interpose/driver/driver.h"
#include "src/support/map.h"

#include <pthread.h>
#include <stdlib.h>

static const struct mode *modes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map tools_by_context;
static struct map parents; /* a green context shares its primary context's memory and modules */
static atomic_bool used;

void contexts_start(const struct mode chosen[MODE_COUNT])
{
    modes = chosen;
}

bool contexts_used(void)
{
    return used;
}

CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode)
{
    DRIVER_ASK(exchange_capture_mode, &mode);
    return mode;
}

static void open_tools(struct context_tools *tools)
{
    CUstreamCaptureMode mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    for (size_t id = 0; id < MODE_COUNT; id++)
        if (modes[id].open_context)
            tools->of_mode[id] = modes[id].open_context();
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

void contexts_follow(const struct operation *op)
{
    if (op->type != OP_CONTEXT_CREATE && op->type != OP_CONTEXT_DESTROY)
        return;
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
    for (size_t id = 0; id < MODE_COUNT; id++)
        if (ended->of_mode[id] && modes[id].close_context)
            modes[id].close_context(ended->of_mode[id]);
    free(ended);
}
