/* One CUDA call, in plain terms. The hooks fill it in; it lives on the caller's stack and borrows
 * all that it points to. Handles and addresses are numbers here, never dereferenced. */
#pragma once

#include "src/finding/call_site.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t handle;

/* The two default streams, by CUDA's own numbers. A 0 is resolved before anything here sees it. */
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };

enum op_type {
    OP_OTHER,   /* orders nothing, but may name a stream or event, and may fail */
    OP_UNKNOWN, /* the call table lacks it: it may order any work, and write any memory */

    /* Work put on `stream`. */
    OP_KERNEL,        /* see backend.describe_launch */
    OP_COPY,          /* `transfers`; several for a batch, whose members are unordered */
    OP_MEMSET,        /* one transfer, with no source */
    OP_HOST_FUNCTION, /* the engine sets `host_call` */
    OP_SIGNAL,        /* write-value or semaphore signal: others may learn of it unseen */
    OP_WAIT_UNSEEN,   /* wait-value, semaphore wait or graphics map: the other end is unknown */
    OP_ENQUEUE,       /* any other work: prefetch, attach, graph upload, ... */
    OP_GRAPH_LAUNCH,  /* `graph` is the executable */

    OP_STREAM_CREATE, /* `stream` is known after the call */
    OP_STREAM_SYNC,
    OP_STREAM_QUERY,
    OP_STREAM_DESTROY,

    OP_EVENT_CREATE, /* `event` is known after the call */
    OP_EVENT_RECORD,
    OP_EVENT_WAIT,
    OP_EVENT_SYNC,
    OP_EVENT_QUERY,
    OP_EVENT_ELAPSED, /* success proves `event` and `second_event` complete */
    OP_EVENT_DESTROY,

    /* `context` is the one acted on. */
    OP_CONTEXT_SYNC,
    OP_CONTEXT_RECORD,  /* `event` takes a snapshot of all its work */
    OP_CONTEXT_WAIT,    /* all its future work waits for `event` */
    OP_CONTEXT_CREATE,  /* after the call. A green context has a `parent_context`. */
    OP_CONTEXT_DESTROY, /* or a reset: the same handle may come back with no OP_CONTEXT_CREATE */

    /* Stream-ordered if `stream` is set. Mappings, registrations and pools' blocks too. */
    OP_ALLOC, /* `address` and `size` are known after the call */
    OP_FREE,  /* `size` is 0 unless the call names it; an unmap may span several mappings */

    OP_CAPTURE_BEGIN,
    OP_CAPTURE_END,

    OP_GRAPH_INSTANTIATE, /* after the call: executable `graph` is made of `nodes` */
    OP_GRAPH_UPDATE,      /* the same, but its nodes keep their ids, in order */
    OP_GRAPH_SET_NODE,    /* nodes[0] replaces the work of the node with its id */
    OP_GRAPH_ENABLE_NODE, /* `node` is switched on, or off with OP_DISABLED */
    OP_GRAPH_EXEC_DESTROY,
    OP_GRAPH_DESTROY,       /* `graph` is no executable: forget what was captured into it */
    OP_GRAPH_RETAIN,        /* `graph` holds `user_object` */
    OP_GRAPH_INCLUDE,       /* `graph` is a clone of `source_graph`, or has taken it as a child */
    OP_USER_OBJECT_DESTROY, /* no call: the destructor of `user_object` is about to run */

    OP_TYPE_COUNT
};

enum op_flag {
    OP_BLOCKING = 1 << 0,     /* a copy or memset without Async */
    OP_PEER = 1 << 1,         /* cuMemcpyPeer and its kin, also tied to `peer_contexts` */
    OP_NON_BLOCKING = 1 << 2, /* the created stream ignores the legacy stream */
    OP_SHARED = 1 << 3,       /* an interprocess event or memory: others use it unseen */
    OP_DISABLED = 1 << 4,
    OP_RUNS_AFTER_FAULT = 1 << 5, /* a stream callback; host functions do not */
    OP_IGNORED = 1 << 6,          /* streamsan_ignore_begin: it orders, but is in no finding */
    OP_ABOVE_POOL = 1 << 7,   /* a container tells of its block, and not the pool that gave it */
    OP_SHAPES_GRAPH = 1 << 8, /* it instantiates or updates one: see OP_GRAPH_INSTANTIATE */
    OP_UNLOADS_CODE = 1 << 9,
};

enum memory_kind {
    MEMORY_UNKNOWN, /* not said by the call: classify by address */
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_ARRAY, /* opaque: it has no address */
};

/* What an operation does to memory. A write conflicts with every mode, and ACCESS_ATOMIC with
 * ACCESS_READ. A kernel's volatile, acquire, release and relaxed accesses count as atomic. */
enum access_mode {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC,
    ACCESS_ATOMIC_READ,

    /* A recording holds none of the following. */
    ACCESS_WRITABLE, /* a kernel's parameter is a pointer to non-const */
    ACCESS_UNKNOWN,  /* a kernel was given the address in a struct, or in a word of unknown type */
    ACCESS_ALLOCATE,
    ACCESS_FREE,
};

/* Which family of calls made or ends an allocation. */
enum allocator {
    ALLOCATOR_PLAIN,      /* cuMemAlloc, cuMemHostAlloc, ...; cuMemFree, cuMemFreeAsync, ... */
    ALLOCATOR_POOL,       /* cuMemAllocAsync, cuMemAllocFromPoolAsync */
    ALLOCATOR_REGISTERED, /* cuMemHostRegister, cuMemHostUnregister */
    ALLOCATOR_MAPPED,     /* cuMemMap, cuMemUnmap; `backing` tells aliases, until freed */
    ALLOCATOR_BLOCK,      /* a pool, inside another allocation */
};

/* Who hands out a block. */
enum pool {
    POOL_NONE,
    POOL_ANNOTATED, /* streamsan_pool_alloc and streamsan_pool_free */
    POOL_RMM,
    POOL_PYTORCH,
    POOL_CACHE, /* any other caching pool, such as CuPy's */
};

/* A caching pool's free is on no stream and proves nothing: PyTorch reports one at once, even when
 * record_stream holds the block back. Only the block's reuse can be judged. */
static inline bool pool_caches(enum pool pool)
{
    return pool == POOL_PYTORCH || pool == POOL_CACHE;
}

/* Such a pool has handed out a block, or is about to take it back. */
struct cache_news {
    uintptr_t address;
    size_t size; /* of a new block */
    enum pool pool;
    bool ignored;
};

/* `slices` x `rows` runs of `width` bytes. A linear range has one row and one slice. */
struct region {
    uintptr_t address;
    size_t width, rows, row_pitch, slices, slice_pitch;
    enum memory_kind kind; /* MEMORY_UNKNOWN or MEMORY_ARRAY */
};

/* When a batch copy reads its source (CUmemcpySrcAccessOrder). */
enum source_order { SOURCE_CLASSIC, SOURCE_IN_STREAM, SOURCE_DURING_CALL, SOURCE_ANY_TIME };

struct transfer {
    struct region destination, source; /* a width of 0: no such side */
    enum source_order source_order;
};

enum { MOST_ARGUMENT_BYTES = 32764 }; /* CUDA's limit, for all of a kernel's */

struct kernel_parameter {
    uint32_t offset, size;
};

/* One per kernel name and layout, never freed. */
struct kernel {
    const char *name; /* mangled; NULL if the driver cannot say */
    bool described;   /* the driver gave the parameters */
    uint32_t parameter_count, argument_bytes;
    const struct kernel_parameter *parameters;
    void *facts; /* the engine's own, under its lock; NULL at first */
};

/* --thorough: which earlier launches one is like. See kernel/origins.h. */
struct likeness {
    struct origin *origin;     /* NULL at a limit */
    struct known_shape *known; /* NULL if no launch of this shape has been recorded */
    uint64_t shape;            /* its launch_shape, or 0 */
    bool is_strange;           /* its grid or its outline shows that its shape is not known */
};

struct launch {
    struct kernel *kernel;
    const unsigned char *arguments; /* laid out by the parameters' offsets; NULL if unknown */
    unsigned grid[3], block[3];
    struct likeness likeness; /* the engine's own */
};

static inline uintptr_t launch_word(const struct launch *launch, uint32_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, launch->arguments + offset, sizeof word);
    return word;
}

/* Child graphs come flattened into their parent, between an entry and an exit node. */
struct graph_node {
    handle id;
    /* OP_KERNEL, OP_COPY, OP_MEMSET, OP_HOST_FUNCTION, OP_EVENT_RECORD, OP_EVENT_WAIT, OP_ALLOC,
     * OP_FREE, OP_SIGNAL, OP_WAIT_UNSEEN; OP_ENQUEUE if empty; OP_OTHER if its work is hidden */
    enum op_type type;
    struct launch launch;
    struct transfer transfer;
    handle event;
    uintptr_t address;
    size_t size;
};

struct graph_edge {
    uint32_t from, to; /* indexes into `nodes`, which come in no particular order */
};

enum capture_status { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALIDATED };

/* The driver's word on a stream. */
struct capture_state {
    enum capture_status status;
    uint64_t id;
    handle graph;
    handle last_node; /* the node that the stream's next work would follow, if just one */
};

struct operation {
    enum op_type type;
    unsigned flags;        /* enum op_flag */
    struct call_site site; /* the engine takes the stack if it needs one */
    handle context;        /* the current one, or 0 */
    handle stream;         /* 0 if the call has none */
    handle event,
        second_event; /* a kernel's `event` is recorded by the launch, and may fire early */
    int result;       /* the CUresult, after the call */

    const struct transfer *transfers;
    size_t transfer_count;
    handle peer_contexts[2], parent_context;
    struct launch launch;

    uintptr_t address; /* also the word that OP_SIGNAL writes, if any */
    size_t size;
    enum memory_kind memory;
    enum allocator allocator;
    enum pool pool;
    union {
        handle backing;
        handle source_graph; /* also of an instantiation or an update */
        handle user_object;
    };

    handle graph, node;
    const struct graph_node *nodes;
    const struct graph_edge *edges;
    size_t node_count, edge_count;

    /* Names the recording of what this launch or graph launch touches, else 0. It is set while the
     * call is forwarded: under --exact always, under --thorough if the engine wants it. */
    uint64_t recording;
    bool wants_recording;
    bool is_routine; /* it was found so before it was forwarded: see engine/deferral.h */

    /* Set by the engine. */
    struct host_call *host_call; /* before the call; NULL: no trampoline is wanted */
    uint32_t lane;               /* after work is enqueued, not captured: its stream, from 1 */
    uint32_t tick;               /* and its place there; rises by lane, also when one is reused */
    uint64_t scratch[6];         /* carried from engine_before to engine_after */
};
