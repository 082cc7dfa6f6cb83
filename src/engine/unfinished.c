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
    struct turn turn;
    turn_begin(&turn, NULL);
    FOR_EACH_BUSY_LANE(lane, &turn.model->order)
    {
        handle context = lane->stream->context->id;
        if (count < capacity && !is_among(context, contexts, count))
            contexts[count++] = context;
    }
    turn_end(&turn);
    return count;
}
