#include "src/checks/capture.h"

#include "src/checks/wording.h"
#include "src/support/common.h"

enum { FIRST_CAPTURE_ERROR = 900, ERROR_INVALIDATED = 901 };

/* By CUresult, from 900. */
static const char *const hints[] = {
    "A capture allows no synchronizing or querying of its streams, events or context, and in "
    "global or thread-local mode no call such as cudaMalloc or cudaFree either. Move the call "
    "before or after the capture, or skip it when cudaStreamIsCapturing says so.",
    "A call that the checker does not see broke the capture between these two.",
    "It would merge two captures. A stream may wait only for events of its own capture.",
    "End a capture on the stream that began it.",
    "Every stream that joined the capture must be joined back: record an event on it, and make "
    "the first stream wait for that before the capture ends.",
    "A capturing stream may wait only for events recorded in the same capture. Wait before the "
    "capture begins, or pass cudaEventWaitExternal.",
    "The legacy default stream would have to wait for the capturing stream. Give the call the "
    "capturing stream, or capture on a non-blocking stream.",
    "An event that was recorded in a capture cannot be queried or synchronized.",
    "End a capture on the thread that began it, or begin it in relaxed mode.",
};

static void word_invalidation(const struct draft *draft, struct account *account)
{
    struct phrase origin = stream_words(&draft->mentions[1].actor);
    if (draft->variant == ERROR_INVALIDATED)
        text_printf(&account->message, "{0} found the capture of %s invalidated", origin.words);
    else
        text_printf(&account->message, "{0} failed with error %d and invalidated the capture of %s",
                    draft->variant, origin.words);
    size_t index = (size_t)draft->variant - FIRST_CAPTURE_ERROR;
    text_puts(&account->hint, index < COUNT_OF(hints) ? hints[index]
                                                      : "Any call that fails on a capturing stream "
                                                        "breaks the capture. Fix that failure.");
}

void capture_invalidated(struct outbox *outbox, const struct capture *capture,
                         const struct actor *actor, int result)
{
    bool by_suspect = result == ERROR_INVALIDATED && capture->suspect.site.api;
    struct draft draft = {.kind = KIND_CAPTURE,
                          .rule = "invalidated",
                          .word = word_invalidation,
                          .variant = by_suspect ? capture->suspect_result : result};
    draft_mention(&draft, "failed call", by_suspect ? &capture->suspect : actor, !by_suspect);
    draft_mention(&draft, "capture began", &capture->began, false);
    outbox_add(outbox, &draft);
}

static void word_escape(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message,
                " runs at once while this thread is capturing %s, so the graph will lack it",
                stream_words(&draft->mentions[1].actor).words);
    text_puts(&account->hint, "Give it the capturing stream. If it is meant to run outside the "
                              "graph, do it before the capture or on a stream of its own.");
}

void capture_check_escape(const struct model *model, struct outbox *outbox,
                          const struct actor *actor)
{
    if (actor->stream.number > STREAM_PER_THREAD)
        return;
    FOR_EACH_CAPTURE(capture, &model->captures)
    {
        if (capture->began.site.thread != actor->site.thread || capture->invalidated)
            continue;
        struct draft draft = {.kind = KIND_CAPTURE,
                              .certainty.doubts = DOUBT_MEANT_TO_ESCAPE,
                              .rule = "escaped",
                              .word = word_escape};
        draft_mention(&draft, "uncaptured work", actor, true);
        draft_mention(&draft, "capture began", &capture->began, false);
        outbox_add(outbox, &draft);
    }
}
