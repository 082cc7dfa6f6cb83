#include "tests/unit/looper.h"

static void take(const struct loop *loop, size_t index)
{
    loop->ids[index] = loop->capture();
}

void *run_loop(void *argument)
{
    const struct loop *loop = argument;
    for (size_t i = 0; i < loop->at_first; i++)
        take(loop, i);
    for (size_t i = loop->at_first; i < loop->count; i++)
        take(loop, i);
    return NULL;
}
