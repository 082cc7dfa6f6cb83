/* What the engine does for each type of operation, by the file that does it. */
#pragma once

#include "src/engine/submission.h"

/* launches.c */
extern const struct handler kernel_handler;

/* Compares the checksums that the launch may overwrite, and drops them. Returns whether the host
 * may poll memory that it writes. */
bool launch_prepare(struct turn *turn, const struct launch *launch);

/* --thorough: before a launch or a kernel node is forwarded. */
bool launch_wants_recording(struct turn *turn, struct launch *launch, stack_id stack);

/* Touches what the launch's arguments suggest. Returns as launch_prepare does. */
bool launch_touch(struct submission *submission, const struct launch *launch);

/* --thorough: starts to fetch what a routine launch will touch. */
void launch_prefetch(struct memory *memory, const struct launch *launch);

extern PER_THREAD uint64_t latest_launch; /* the serial of this thread's */

/* This thread's latest launch has that serial. Returns that of the one before. */
static inline uint64_t launch_take_place(uint64_t serial)
{
    uint64_t previous = latest_launch;
    latest_launch = serial;
    return previous;
}

/* Enters the turn's launch in the model. `previous` is what launch_take_place returned for it.
 * Returns its stream, or NULL if that is dead. */
struct stream *launch_apply(struct turn *turn, uint64_t previous);

/* The same for a routine launch that was given no pointer. It has nothing to check, so it needs no
 * turn, only its place on the stream. */
void launch_apply_pointerless(struct model *model, struct stream *stream,
                              const struct deferred_call *call);

/* blocks.c */
void blocks_apply_news(struct model *model, const struct deferred_call *call);

/* transfers.c */
extern const struct handler transfer_handler;

/* The same two for a normalized transfer. */
bool transfer_prepare(struct turn *turn, const struct transfer *transfer);
void transfer_touch(struct submission *submission, const struct transfer *transfer);

/* waits.c */
extern const struct handler unknown_handler, enqueue_handler, signal_handler, unseen_wait_handler,
    stream_sync_handler, event_record_handler, event_wait_handler, event_sync_handler,
    context_sync_handler, context_record_handler, context_wait_handler;

/* All work of the context, for the caller to release. */
struct point context_point(struct turn *turn, handle id);

void event_record(struct turn *turn, handle event, struct point point, bool early);
void event_wait(struct turn *turn, struct stream *stream, const struct event *event);

/* host_calls.c */
extern const struct handler host_function_handler;

/* The one that this thread is inside, or NULL. */
extern PER_THREAD const struct host_call *host_call_running;

/* Asks for a trampoline, whatever becomes of the operation. */
void host_call_prepare(struct operation *op);

/* Report a call that is made inside a host function, before it and after it has failed. They take
 * their own turns. */
void host_call_check(struct operation *op);
void host_call_check_refusal(struct operation *op);

/* user_objects.c */
extern const struct handler graph_retain_handler, graph_include_handler,
    user_object_destroy_handler;

/* After a launch of `graph`, if there is any user object. */
void user_objects_note_launch(struct turn *turn, const struct graph *graph);

/* objects.c */
extern const struct handler stream_create_handler, event_create_handler, destroy_handler,
    context_create_handler, context_destroy_handler;

/* lifetimes.c */
extern const struct handler alloc_handler, free_handler;

/* For a graph's allocation and free nodes. */
void lifetime_begin_in_graph(struct submission *submission, uintptr_t address, size_t size);
void lifetime_end_in_graph(struct submission *submission, uintptr_t address);

/* Frees what the context allocated before operation number `serial`. */
void lifetime_end_context(struct turn *turn, uint64_t serial);

/* capturing.c */
extern const struct handler capture_begin_handler, capture_end_handler, graph_destroy_handler;

/* After a captured operation has succeeded, and after any has failed while a capture is open. */
void capturing_note_node(struct turn *turn);
void capturing_check_failure(struct turn *turn);

/* The stream, or the context if `stream` is 0, is gone. */
void capturing_abandon(struct turn *turn, handle stream);

/* graphs.c */
extern const struct handler graph_set_handler, node_set_handler, node_enable_handler,
    exec_destroy_handler, graph_launch_handler;

/* faults.c. These take their own turns. */
void fault_met(struct operation *op);
void fault_finish(void);
void fault_reset(void);
