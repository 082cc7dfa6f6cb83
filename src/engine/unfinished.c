#include "src/engine/unfinished.h"

#include "src/engine/turn.h"

static bool is_among(handle context, const handle *contexts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (contexts[i] == context)
            return true;
    return false;
}

size_t engine_contexts_to_wait_for(handle *contexts, size_t capacity)
{
    if (engine.stopped || captures_are_open(&engine.model->captures))
        return 0;
    size_t count = 0;
    engine_lock();
    FOR_EACH_BUSY_LANE(lane, &engine.model->order)
    {
        handle context = lane->stream->context->id;
        if (count < capacity && !is_among(context, contexts, count))
            contexts[count++] = context;
    }
    engine_unlock();
    return count;
}
