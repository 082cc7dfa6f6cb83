#include "src/engine/engine.h"

void engine_start(const struct options *options, const struct backend *backend)
{
    (void)options;
    (void)backend;
}

void engine_before(struct operation *op)
{
    (void)op;
}

void engine_after(struct operation *op)
{
    (void)op;
}

void engine_host_call_begin(struct host_call *call)
{
    (void)call;
}

void engine_host_call_end(struct host_call *call)
{
    (void)call;
}

bool engine_in_host_call(void)
{
    return false;
}

void engine_finish(void)
{
}

void engine_before_fork(void)
{
}

void engine_after_fork(bool in_child)
{
    (void)in_child;
}
