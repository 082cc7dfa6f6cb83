/* Plays the hooks and the driver: makes operations and sends them through the engine. */
#pragma once

#include "src/engine/engine.h"

enum { SIZE = 1024 }; /* of the buffers that tests use */

struct fake_driver {
    struct options options;
    struct backend backend;
    handle capturing[2];                /* streams that are capturing */
    enum capture_status capture_status; /* of those */
    handle last_node;                   /* that a capture made */
    struct memory_info symbol;          /* memory that only the driver knows */
    uintptr_t unmapped;                 /* the start of SIZE bytes that cannot be read */
    const struct hidden_access *hidden; /* of every recording */
    size_t hidden_count;
    const struct touched *scatter; /* if set, what every recording shows */
    size_t scatter_count;
    uint32_t progress[8];     /* by lane */
    _Atomic unsigned queries; /* of any sort */
};

/* What this thread's next calls are like. */
struct fake_caller {
    handle context;
    int thread;
    unsigned flags; /* added to each operation's */
    bool in_vendor_library;
    stack_id last_stack;   /* each call has a backtrace of its own */
    stack_id path;         /* unless this is set */
    struct launch launch;  /* of the call in progress */
    bool has_no_operation; /* that call passed for a routine launch */
};

extern struct fake_driver fake;
extern _Thread_local struct fake_caller caller;

/* A new engine with the default options and limits, and no findings. Suits SET_SETUP. */
void fake_start(void *unused);

/* Sets what the hooks would; `op->result` is the result that the call will have. */
void begin_call(struct operation *op);
void end_call(struct operation *op);
struct operation call(struct operation op);

handle new_handle(void);
handle new_stream(void);
handle new_blocking_stream(void);
handle new_event(void);

uintptr_t device_address(size_t size); /* one that has not been used */
uintptr_t allocate(uintptr_t address, size_t size, enum memory_kind kind, enum allocator allocator,
                   handle stream);
void release(uintptr_t address, enum allocator allocator, handle stream);
uintptr_t on_device(void);
uintptr_t large_on_device(void); /* like a pool's segment, on which launches may be deferred */
uintptr_t from_pool(handle stream);
uintptr_t pageable(size_t size);
uintptr_t pinned(void);
void scribble(uintptr_t host_address);

/* PyTorch's OP_ALLOC or OP_FREE of SIZE bytes. */
void tell_of_tensor(enum op_type type, uintptr_t address);

struct region bytes_at(uintptr_t address, size_t size);
struct transfer copy_of(uintptr_t to, uintptr_t from, size_t size);
struct operation transfer(struct transfer what, handle stream, unsigned flags);
void batch(const struct transfer *members, size_t count, handle stream);
void clear(uintptr_t address, handle stream);
void copy(uintptr_t to, uintptr_t from, handle stream);
void blocking_copy(uintptr_t to, uintptr_t from, handle stream);

void record(handle event, handle stream);
void wait_for(handle event, handle stream);
void join(handle first, handle then);
void sync_stream(handle stream);
void sync_device(void);
struct host_call *host_function(handle stream);
void run_host_function(struct host_call *function);

/* Each takes two words: (int*, int*), (const int*, int*), and one struct. */
extern struct kernel writer, reader, functor;
struct launch launch_of(struct kernel *kernel, const uintptr_t words[2]);
struct operation launch(struct kernel *kernel, uintptr_t first, uintptr_t second, handle stream);

/* A launch that --exact records. `touched` is copied; NULL means that it goes uncovered. */
uint64_t new_recording(const struct touched *touched, size_t count);
struct operation recorded_launch(struct kernel *kernel, uintptr_t first, handle stream,
                                 const struct touched *touched, size_t count);

handle instantiate(const struct graph_node *nodes, size_t node_count,
                   const struct graph_edge *edges, size_t edge_count);
void launch_graph(handle graph, handle stream);
void begin_capture(handle stream);
void end_capture(handle stream, int result);
