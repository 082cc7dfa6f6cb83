#include "src/checks/pool_hints.h"

#include "src/checks/wording.h"

static struct phrase stream_of(const struct draft *draft, size_t mention)
{
    return stream_words(&draft->mentions[mention].actor);
}

bool pool_hint_race(const struct draft *draft, struct text *hint)
{
    if (draft->pool != POOL_PYTORCH)
        return false;
    text_printf(hint, "Call b.wait_stream(a) between the two, where a is %s and b is %s.",
                stream_of(draft, 1).words, stream_of(draft, 0).words);
    return true;
}

bool pool_hint_freed_in_use(const struct draft *draft, struct text *hint)
{
    if (draft->pool != POOL_RMM || !draft->mentions[0].actor.stream.number)
        return false;
    text_printf(hint,
                "RMM gives a buffer back to its resource on the buffer's own stream. Make %s wait "
                "for %s before the buffer is destroyed, or move it there with set_stream.",
                stream_of(draft, 0).words, stream_of(draft, 1).words);
    return true;
}

bool pool_hint_early_use(const struct draft *draft, struct text *hint)
{
    if (draft->pool != POOL_RMM)
        return false;
    text_printf(hint,
                "An RMM buffer is ready only on the stream that its resource was given. Allocate "
                "it on %s, or make that wait for %s after the allocation.",
                stream_of(draft, 0).words, stream_of(draft, 1).words);
    return true;
}

bool pool_hint_late_use(const struct draft *draft, struct text *hint)
{
    bool in_graph = draft->mentions[0].actor.node_api;
    if (draft->pool == POOL_PYTORCH && in_graph)
        text_puts(hint, "A graph keeps addresses, not tensors. Keep a reference to the tensor for "
                        "as long as the graph is replayed, and copy_ new values into it.");
    else if (draft->pool == POOL_RMM && !in_graph && draft->uses[0].mode != ACCESS_FREE)
        text_puts(hint, "A view or a pointer does not keep an RMM buffer alive. Destroy the buffer "
                        "only after its last use has been submitted.");
    else
        return false;
    return true;
}

void pool_hint_reuse(const struct draft *draft, struct text *hint)
{
    struct phrase later = stream_of(draft, 0), earlier = stream_of(draft, 1);
    if (draft->pool == POOL_PYTORCH)
        text_printf(hint,
                    "Call record_stream(a) on the old tensor before it is dropped, or "
                    "b.wait_stream(a) before the new one is used, where a is %s and b is %s.",
                    earlier.words, later.words);
    else if (draft->pool == POOL_CACHE)
        text_printf(hint,
                    "The pool hands a freed block out again at once. Keep the old buffer until %s "
                    "has finished with it, or make %s wait for that before the buffer is dropped.",
                    earlier.words, later.words);
    else
        text_printf(hint,
                    "Give the block back to its %s on the stream that uses it last, %s, or make %s "
                    "wait for that stream before the new owner's first use.",
                    draft->pool == POOL_RMM ? "resource" : "pool", earlier.words, later.words);
}
