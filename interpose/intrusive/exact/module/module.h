/* Between the checker and libstreamsan-exact.so, which alone links NVIDIA's Sanitizer API. */
#pragma once

#include "interpose/driver/driver.h"
#include "src/engine/backend.h"

/* What the module may use of the checker. */
struct exact_services {
    const char *version; /* stays first */
    const struct driver_functions *driver;

    /* As in shared_memory.h. */
    void *(*share_memory)(size_t size, CUdeviceptr *on_device);
    void (*drop_memory)(void *memory, size_t size);

    /* A launch is not covered. Any lock may be held; `kernel` is static, and may be mangled. */
    void (*uncovered)(const char *reason, const char *kernel);

    bool (*is_capturing)(void); /* whether any stream is */
    size_t (*list_buffers)(const struct launch *launch, struct argument_buffer *buffers,
                           size_t room);
    bool is_api_13_5; /* or later */
    bool on_demand;   /* record only the launches that ask for it */
};

struct exact_context;

/* Whether the call fixes, or begins to fix, how a graph's kernels will be launched. */
static inline bool operation_shapes_graph(const struct operation *op)
{
    return op->type == OP_CAPTURE_BEGIN || op->flags & OP_SHAPES_GRAPH;
}

struct exact_module {
    /* With the context current. NULL on failure, which the functions below accept. */
    struct exact_context *(*open_context)(void);
    void (*close_context)(struct exact_context *context);

    /* Before any call is forwarded, and before anything is added to its stream. */
    void (*prepare)(const struct operation *op);

    /* With `on_demand`: around the forwarding of every call, outside the pair below. */
    void (*begin_call)(struct exact_context *context, struct operation *op);
    void (*end_call)(struct exact_context *context, const struct operation *op);

    /* Around the forwarding of a kernel or graph launch that is not being captured. */
    void (*begin_launch)(struct exact_context *context, struct operation *op);
    void (*end_launch)(struct exact_context *context, const struct operation *op);

    /* After an OP_GRAPH_INSTANTIATE, in relaxed capture mode. */
    void (*learn_graph)(struct exact_context *context, const struct operation *op);

    enum recording_status (*take_recording)(uint64_t recording, struct recorded *recorded);

    /* At exit, once the engine has taken what it could. */
    void (*finish)(bool after_fault);
};

/* The one export. Keeps `services`. On failure returns NULL, with a static text in `problem`. */
typedef const struct exact_module *exact_start_function(const struct exact_services *services,
                                                        const char **problem);
EXPORT exact_start_function streamsan_exact_start;
