/* What an intrusive mode gives the checker. Its functions are called after checker_enter, on any
 * thread, with no lock held; CUDA calls that they make pass the hooks unseen. */
#pragma once

#include "src/engine/backend.h"
#include "src/options/options.h"

/* Whether a mode may put work of its own beside a call's. */
struct placement {
    /* The call adds to a stream that is not being captured, and that stream's context is current.
     * It is only worked out if some mode that is on has an open_context. */
    bool on_stream;
    void *tools; /* then, what the mode's open_context gave for that context */
};

/* All but `start` may be NULL. */
struct mode {
    /* At the first CUDA call, before it is forwarded and before the engine starts. Returns whether
     * the options turn the mode on; if not, it is never called again. Both pointers stay valid. */
    bool (*start)(const struct options *options, struct backend *backend);

    /* Makes what the mode needs in the current context, before that context's first work: loading
     * a module waits for running kernels, and those may be waiting for the host. May give NULL. */
    void *(*open_context)(void);
    void (*close_context)(void *tools); /* the context is already gone */

    /* Between engine_before and the forwarding, but not inside a host function, where every CUDA
     * call fails. Every mode's `prepare` comes before any mode's `before` adds to the stream. */
    void (*prepare)(const struct operation *op);
    void (*before)(struct operation *op, struct placement placement);

    /* After engine_after, for failed calls too. An operation that is no call of its own
     * (translate/submit.h) gets only this one. */
    void (*after)(const struct operation *op, struct placement placement);

    /* At exit, after engine_finish. */
    void (*finish)(void);
};

enum mode_id {
#define MODE(name) MODE_##name,
#include "interpose/intrusive/modes.def"
#undef MODE
    MODE_COUNT
};

#define MODE(name) extern const struct mode name##_mode;
#include "interpose/intrusive/modes.def"
#undef MODE

static inline bool operation_is_launch(const struct operation *op)
{
    return op->type == OP_KERNEL || op->type == OP_GRAPH_LAUNCH;
}

/* Whether it takes time on its stream, as opposed to ordering it or managing memory. */
static inline bool operation_is_work(const struct operation *op)
{
    return operation_is_launch(op) || op->type == OP_COPY || op->type == OP_MEMSET ||
           op->type == OP_HOST_FUNCTION;
}
