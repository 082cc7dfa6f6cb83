/* What the engine does for each type of operation, by the file that does it. */
#pragma once

#include "src/engine/step.h"

/* launches.c */
extern const struct handler handle_kernel;

/* Compares the fingerprints that the launch may overwrite, and drops them. Returns whether the host
 * may poll memory that it writes. */
bool launch_prepare(struct turn *turn, const struct launch *launch);

/* Touches what the launch's arguments suggest. Returns as launch_prepare does. */
bool launch_touch(struct step *step, const struct launch *launch);

/* transfers.c */
extern const struct handler handle_transfer;

/* The same two for a normalized transfer. */
bool transfer_prepare(struct turn *turn, const struct transfer *transfer);
void transfer_touch(struct step *step, const struct transfer *transfer, enum role write);

/* waits.c */
extern const struct handler handle_enqueue, handle_signal, handle_unseen_wait, handle_stream_sync,
    handle_event_record, handle_event_wait, handle_event_sync, handle_context_sync,
    handle_context_record, handle_context_wait;

/* All work of the context, for the caller to release. */
struct point context_point(struct turn *turn, handle id);

void event_record(struct turn *turn, handle event, struct point point, bool early);
void event_wait(struct turn *turn, struct stream *stream, const struct event *event);

/* host_calls.c */
extern const struct handler handle_host_function;

/* Asks for a trampoline, whatever becomes of the operation. */
void host_call_prepare(struct operation *op);

/* Report a call that is made inside a host function, before it and after it has failed. They take
 * their own turns. */
void host_call_check(struct operation *op);
void host_call_check_refusal(struct operation *op);

/* objects.c */
extern const struct handler handle_stream_create, handle_event_create, handle_destroy,
    handle_context_create, handle_context_destroy;

/* lifetimes.c */
extern const struct handler handle_alloc, handle_free;

/* For a graph's allocation and free nodes. */
void lifetime_begin_in_graph(struct step *step, uintptr_t address, size_t size);
void lifetime_end_in_graph(struct step *step, uintptr_t address);

/* Frees what the context allocated before operation number `serial`. */
void lifetime_end_context(struct turn *turn, uint64_t serial);

/* capturing.c */
extern const struct handler handle_capture_begin, handle_capture_end, handle_graph_destroy;

/* After a captured operation has succeeded, and after any has failed while a capture is open. */
void capturing_note_node(struct turn *turn);
void capturing_check_failure(struct turn *turn);

/* The stream, or the context if `stream` is 0, is gone. */
void capturing_abandon(struct turn *turn, handle stream);

/* graphs.c */
extern const struct handler handle_graph_set, handle_node_set, handle_node_enable,
    handle_exec_destroy, handle_graph_launch;

/* faults.c. These take their own turns. */
void fault_met(struct operation *op);
void fault_finish(void);
void fault_reset(void);
