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
    return phrase("the captured {%zu} in {%zu}", account->mentions[index].capture, index);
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

const char *use_verb(struct use use)
{
    switch (use.mode) {
    case ACCESS_READ:
    case ACCESS_ATOMIC_READ:
        return use_is_observed(use) ? "reads" : "may read";
    case ACCESS_ATOMIC:
        return use_is_observed(use) ? "atomically updates" : "may atomically update";
    case ACCESS_FREE:
        return "frees";
    case ACCESS_UNKNOWN:
        return "may use";
    default:
        return use_is_observed(use) ? "writes" : "may write";
    }
}

void word_caveats(struct text *text, const struct draft *draft)
{
    const char *doubt = certainty_doubt(draft->certainty);
    if (draft->certainty.evidence != EVIDENCE_OBSERVED)
        text_puts(text, " (inferred from kernel arguments)");
    if (doubt)
        text_printf(text, ". It is harmless if %s.", doubt);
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
