#include "src/checks/wording.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static struct phrase phrase(const char *format, ...)
{
    struct phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.words, sizeof result.words, format, arguments);
    va_end(arguments);
    return result;
}

struct phrase stream_key(struct stream_label stream)
{
    if (stream.number > STREAM_PER_THREAD)
        return phrase("stream %d", stream.number - STREAM_PER_THREAD);
    return phrase(stream.number == STREAM_LEGACY ? "legacy" : "per-thread");
}

struct phrase stream_words(const struct actor *actor)
{
    if (actor->stream.number == STREAM_LEGACY)
        return phrase("the legacy default stream");
    if (actor->stream.number == STREAM_PER_THREAD)
        return phrase("thread %d's per-thread default stream", actor->site.thread);
    return stream_key(actor->stream);
}

struct phrase actor_words(const struct account *account, size_t index)
{
    const struct actor *actor = &account->mentions[index].actor;
    if (!actor->node_api)
        return phrase("{%zu}", index);
    if (actor->kernel)
        return phrase("{%zu} in a graph", index);
    if (!actor->node_stack)
        return phrase("a %s in {%zu}", actor->node_api, index);
    /* Each captured node's own call is listed behind all the mentions. */
    size_t captured = account->mention_count;
    for (size_t i = 0; i < index; i++)
        captured += account->mentions[i].actor.node_stack != 0;
    return phrase("the captured {%zu} in {%zu}", captured, index);
}

void word_actor(struct text *text, const struct account *account, size_t index)
{
    const struct actor *actor = &account->mentions[index].actor;
    text_puts(text, actor_words(account, index).words);
    if (actor->stream.number)
        text_printf(text, " on %s", stream_words(actor).words);
}

const char *memory_words(enum memory_kind kind)
{
    switch (kind) {
    case MEMORY_PAGEABLE:
        return "pageable host memory";
    case MEMORY_PINNED:
        return "pinned host memory";
    case MEMORY_DEVICE:
        return "device memory";
    case MEMORY_MANAGED:
        return "managed memory";
    default:
        return "memory";
    }
}

const char *role_verb(enum role role)
{
    switch (role) {
    case ROLE_READ:
    case ROLE_ATOMIC_READ:
        return "reads";
    case ROLE_ATOMIC:
        return "atomically updates";
    case ROLE_FREE:
        return "frees";
    case ROLE_CONST_POINTER:
        return "may read";
    case ROLE_WORD:
    case ROLE_LOOSE_WORD:
        return "may use";
    case ROLE_POINTER:
    case ROLE_OUTPUT:
        return "may write";
    default:
        return "writes";
    }
}

void word_caveats(struct text *text, const struct draft *draft)
{
    static const char *const harmless_if[] = {
        [DOUBT_FLAG] = "the host has polled a flag that the stream wrote since",
        [DOUBT_UNSEEN_WAIT] = "a wait for a value, a semaphore or another process gives the order",
        [DOUBT_HOST_WORK] = "the streams' host functions wait for each other",
        [DOUBT_DEVICE_FLAG] = "a kernel waits for the other side through a flag that it polls",
        [DOUBT_DOWNLOAD] = "an earlier download made the change",
        [DOUBT_LIMIT] = "work that was forgotten at a limit gives the order",
    };
    if (role_is_inferred(draft->roles[0]) || role_is_inferred(draft->roles[1]))
        text_puts(text, " (inferred from kernel arguments; --exact checks the real accesses)");
    if (draft->doubt)
        text_printf(text, ". It is harmless if %s.", harmless_if[draft->doubt]);
}

void word_missing_edge(struct text *text, const struct account *account, size_t first, size_t then)
{
    const struct actor *one = &account->mentions[first].actor,
                       *other = &account->mentions[then].actor;
    /* Two calls, or two kernels, often print alike. */
    bool alike = !one->node_api && !other->node_api && !one->kernel == !other->kernel;
    text_printf(text, "Record an event on %s after %s%s and make %s wait for it before %s%s",
                stream_words(one).words, alike ? "the earlier " : "",
                actor_words(account, first).words, stream_words(other).words,
                alike ? "the later " : "", actor_words(account, then).words);
}
