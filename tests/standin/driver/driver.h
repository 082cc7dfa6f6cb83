/* The stand-in driver's internals. One lock, taken by ENTER, guards everything here. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "src/support/map.h"
#include "tests/standin/abi.h"

#define MAX_DEVICES 8

/* Returns a failure to the caller. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)
#define REQUIRE(condition, error) TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)

/* entry.c: what every call does first and last. */

struct knobs {
    int version, devices;
    char fault_kernel[256];
    unsigned long fault_launch;
    CUresult fault_code;
};

struct call {
    const char *symbol;
    bool per_thread;
    CUstream stream; /* for the log; NULL if the call has none */
    int saved_errno;
};

/* Each level includes those before it. */
enum needs { NOTHING, DRIVER, CONTEXT, NO_CAPTURE };

extern pthread_mutex_t driver_lock;
extern _Thread_local const char *twin_called;
extern _Thread_local bool in_host_function;

const struct knobs *knobs(void);
CUresult call_begin(struct call *call, enum needs needs);
void call_end(struct call *call);

#define ENTER(needs)                                                                               \
    struct call call __attribute__((cleanup(call_end))) = {.symbol = __func__};                    \
    TRY(call_begin(&call, needs))

/* Also turns the handle into the variable `stream`. */
#define ENTER_STREAM(handle)                                                                       \
    ENTER(DRIVER);                                                                                 \
    CUstream stream = NULL;                                                                        \
    TRY(stream_resolve(&call, handle, &stream))

/* handles.c: the next handle of a kind is the one released last, as in the real driver. */

enum handle_kind { CONTEXTS, STREAMS, EVENTS, GRAPHS, NODES, EXECS, MODULES, FUNCTIONS, KINDS };

void *zeroed(size_t bytes); /* aborts if memory runs out, as the next two do */
void *duplicate(const void *bytes, size_t count);
void must_put(struct map *map, uint64_t key, void *value);
uint64_t next_id(void);
void *handle_new(enum handle_kind kind, size_t bytes);
bool handle_live(enum handle_kind kind, const void *handle);
void handle_release(enum handle_kind kind, void *handle);
/* A copy of the live handles, ending with NULL, for the caller to free. */
void **handle_list(enum handle_kind kind);

/* context.c */

struct CUctx_st {
    uint64_t id;
    CUdevice device;
    bool active;
    unsigned retains, flags;
    CUstream legacy;
    CUresult fault;  /* the device has hit it */
    bool fault_seen; /* a wait has met it, so every call now fails */
};

CUcontext current_context(void);
CUresult context_usable(CUcontext context);

/* stream.c, event.c */

struct nodes {
    CUgraphNode *items;
    size_t count;
};

/* What decides which queued work waits for which. Id 0 stands for the whole context. */
struct lane {
    uint64_t id;
    CUcontext context;
    bool legacy, blocking;
};

struct CUstream_st {
    struct lane lane;
    int priority;
    struct capture *capture;
    struct nodes tail; /* what the next captured node depends on */
};

struct CUevent_st {
    CUcontext context;
    unsigned flags;
    bool recorded;
    uint64_t ticket;
    uint64_t capture_id; /* of its last record, or 0 */
    struct nodes tail;
};

CUstream stream_new(CUcontext context, unsigned flags);
CUresult stream_resolve(struct call *call, CUstream handle, CUstream *stream);
void stream_release(CUstream stream);
void event_release(CUevent event);

/* queue.c: work is done at once unless a host function or a wait-value holds it up. */

struct work {
    struct work *next;
    uint64_t ticket, after; /* `after` is a ticket that must be done first, or 0 */
    struct lane lane;
    CUgraphNodeParams job;
    CUstreamBatchMemOpParams word; /* a BATCH_MEM_OP job's one operation */
    CUstreamCallback callback;     /* in place of a HOST job's function */
    CUstream callback_stream;
    void *staged;             /* freed with the work */
    struct holding *holdings; /* released with it */
    bool faults;
};

uint64_t queue_push(struct lane lane, struct work work);
bool queue_idle(void);
/* These two give a device fault its chance to surface. The first drops the lock meanwhile. */
CUresult queue_wait(CUcontext context, uint64_t ticket);
CUresult queue_poll(CUcontext context, uint64_t ticket);
CUresult lane_wait(struct lane lane);
CUresult lane_poll(struct lane lane);
uint64_t lane_mark(struct lane lane, uint64_t after);
/* Queues a job of any type, even while the stream captures. */
void queue_job(struct lane lane, const CUgraphNodeParams *job);

/* capture.c */

/* Queues the job, or makes it a node if the stream is capturing. */
CUresult submit(CUstream stream, const CUgraphNodeParams *job);
/* Each of these breaks the captures that forbid the call. */
CUresult capture_allows_unsafe_call(void);
CUresult capture_allows_work(CUstream stream);
CUresult capture_allows_host_use(CUstream stream);
CUresult capture_allows_context_use(CUcontext context);
CUresult capture_allows_event_use(CUevent event);
CUresult capture_record(CUstream stream, CUevent event);
bool capture_involves(CUstream stream, CUevent event);
CUresult capture_wait(CUstream stream, CUevent event);
void capture_abandon(CUstream stream);

/* memory.c */

enum memory_kind { DEVICE, POOLED, GRAPH_OWNED, SYMBOL, MAPPED, MANAGED, PINNED, REGISTERED };

struct allocation {
    CUdeviceptr start;
    size_t size;
    enum memory_kind kind;
    CUcontext context;
    bool sync_memops;
};

struct allocation *allocation_at(CUdeviceptr address);
CUresult allocation_add(CUdeviceptr start, size_t size, enum memory_kind kind);
CUresult allocation_new(CUdeviceptr *start, size_t size, enum memory_kind kind);
void allocation_free(struct allocation *allocation);
void allocations_free_context(CUcontext context);
CUdeviceptr device_reserve(size_t size, size_t alignment); /* 0 if there is no room */
bool is_device_address(CUdeviceptr address);
/* Where the bytes of any address really are. */
char *bytes_at(CUdeviceptr address);

/* copy.c */

void copy_run(const CUDA_MEMCPY3D *copy);
void memset_run(const CUDA_MEMSET_NODE_PARAMS_v2 *set);

/* module.c. A CUkernel and its CUfunction are two of these. */

struct parameter {
    size_t offset, size;
};

struct CUfunc_st {
    bool is_kernel;
    struct CUfunc_st *sibling;
    char *name;
    size_t parameter_count;
    struct parameter *parameters;
};

/* launch.c */

bool launch_faults(CUfunction function);
CUresult launch_check(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel);

/* graph.c, graph_exec.c */

struct CUgraphNode_st {
    CUgraphNodeParams job;
    void *storage; /* the job's arguments or operations */
    struct nodes dependencies;
    CUgraphNode original; /* the node that this one was cloned from */
    size_t index;
    bool disabled, marked;
};

struct CUgraph_st {
    struct nodes nodes;
    struct holding *holdings;
};

void nodes_add(struct nodes *nodes, CUgraphNode node); /* unless it is there */
void nodes_set(struct nodes *nodes, const CUgraphNode *items, size_t count);
CUgraph graph_new(void);
CUgraph graph_clone(CUgraph graph);
void graph_free(CUgraph graph);
CUgraphNode graph_add(CUgraph graph, const CUgraphNodeParams *job, struct nodes dependencies);
void node_set(CUgraphNode node, const CUgraphNodeParams *job);
void graph_queue(struct lane lane, CUgraph graph);
CUresult job_check(const CUgraphNodeParams *job);
/* A job of this type from one of the older parameter structs, which the newer ones extend. */
CUgraphNodeParams job_from(CUgraphNodeType type, const void *parameters, size_t size);
CUgraphNodeParams copy_job(const CUDA_MEMCPY3D *copy);
#define JOB(kind, parameters)                                                                      \
    job_from(CU_GRAPH_NODE_TYPE_##kind, parameters, sizeof(__typeof__(*(parameters))))

/* user_object.c: lists of references to user objects. */

struct holding *holdings_copy(const struct holding *holdings);
void holdings_free(struct holding *holdings);
