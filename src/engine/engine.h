/* The one entry for operations: keeps the model, runs the ordering checks, reports. It owns all
 * locking, and holds no lock between calls. */
#pragma once

#include "src/engine/backend.h"
#include "src/options/options.h"

/* Once, before any operation. Keeps both pointers. */
void engine_start(const struct options *options, const struct backend *backend);

/* Around the forwarding of a driver call, on the calling thread, failed calls too. Routine
 * launches have an entry of their own: routine.h. */
void engine_before(struct operation *op);
void engine_after(struct operation *op);

/* A stream-ordered pool has handed out a block (OP_ALLOC), or is about to take it back (OP_FREE).
 * Returns whether a new block is from a pool that does not tell of all its blocks: see
 * OP_ABOVE_POOL. */
bool engine_block(struct operation *op);

/* The same for a caching pool: see pool_caches. */
void engine_cache_news(enum op_type type, const char *api, int thread,
                       const struct cache_news *news);

/* Around the program's host function, on the driver's thread; they ask nothing of the driver.
 * A captured one runs at each launch of its graph, so `call` may be entered many times. */
void engine_host_call_begin(struct host_call *call);
void engine_host_call_end(struct host_call *call);

/* Whether this thread is inside a host function. Calls that are too frequent to send as
 * operations otherwise, such as cuCtxGetCurrent, are sent then. */
bool engine_in_host_call(void);

/* Before a launch is forwarded: the memory that its pointers lead to, which a kernel on its stream
 * may safely read. Returns the count. */
size_t engine_list_buffers(const struct launch *launch, struct argument_buffer *buffers,
                           size_t room);

/* Whether a device fault, or a limit, has ended the ordering checks. */
bool engine_has_stopped(void);

/* Whether any stream is being captured. */
bool engine_is_capturing(void);

/* At exit, before the summary: reports what was held back. The engine stays usable. Returns false,
 * having done nothing, in a signal handler that interrupted a turn. */
bool engine_finish(void);

/* In a forked child: stops the engine. Returns false if a turn was in progress, which may have left
 * things half changed. Otherwise engine_restart may follow, and gives it an empty model. */
bool engine_leave_parent(void);
void engine_restart(void);
