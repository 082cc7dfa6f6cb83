/* wrong-stream: a call's stream is not the expected one. */
#pragma once

#include "src/finding/finding.h"
#include "src/model/operation.h"

/* A call that enqueues on a stream or waits for it. */
struct stream_use {
    struct call_site site;
    const char *kernel;
    handle stream;
    bool was_zero;   /* the program passed 0, or no stream */
    bool implicit;   /* the function has no stream parameter */
    bool lacks_twin; /* its 0 is the legacy stream in every build */
    bool in_vendor_library;
    bool direct; /* no runtime made the call */
};

enum { ANY_CREATED_STREAM = 0 };

struct expectation {
    handle stream; /* a default stream, a created one, or ANY_CREATED_STREAM */
    bool alone;    /* else created streams are fine too */
};

static inline bool stream_is_default(handle stream)
{
    return stream == STREAM_LEGACY || stream == STREAM_PER_THREAD;
}

static inline bool wrong_stream(struct expectation expected, handle stream)
{
    return stream != expected.stream && (expected.alone || stream_is_default(stream));
}

/* A finding, and what it points to. */
struct wrong_stream_finding {
    struct finding finding;
    struct finding_operation operations[2];
    char message[200];
};

/* All but the words, which is enough to recognize a repeat. */
void wrong_stream_outline(struct wrong_stream_finding *out, const struct stream_use *use,
                          enum severity severity);
void wrong_stream_word(struct wrong_stream_finding *out, const struct stream_use *use,
                       struct expectation expected);

/* Stream 0 meant legacy in one call and per-thread in the other. */
void wrong_stream_mixed(struct wrong_stream_finding *out, const struct stream_use *legacy,
                        const struct stream_use *per_thread);
