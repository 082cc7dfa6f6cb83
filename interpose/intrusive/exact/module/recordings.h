/* The host's side of the mailbox: hands out tickets, collects what drains send, and keeps each
 * recording until the engine takes it. It knows no CUDA. Safe from any thread. */
#pragma once

#include "interpose/intrusive/exact/module/layout.h"
#include "src/engine/backend.h"

/* One context's tickets. */
struct recordings;

/* The caller's alone from recordings_begin until recordings_submit. */
struct recording {
    uint64_t id;
    unsigned ticket; /* 0 if `gap` was set from the start */
    enum gap gap;
    enum gap partial_gap;                           /* why it shows only some of the accesses */
    struct argument_buffer compared[MOST_COMPARED]; /* see checksum.cuh */
    unsigned compared_count;
    const char *name; /* for a note; static */
    handle *nodes;    /* by node number; 0 for one not in use */
    size_t node_count;

    /* Private to recordings.c. */
    struct recordings *recordings; /* NULL once settled */
    struct recording *next;
    bool wanted;
    struct recorded result;
    size_t hidden_capacity;
};

/* Told of each launch that is not covered. It runs under this file's lock, perhaps within the
 * engine's. */
void recordings_on_gap(void (*listener)(enum gap gap, const char *name));

/* `mailbox` is zeroed, and outlives the result. NULL if memory runs out. */
struct recordings *recordings_open(struct mailbox *mailbox);

/* The context is gone: what has not arrived never will. */
void recordings_close(struct recordings *recordings);

/* NULL if memory runs out. */
struct recording *recordings_begin(struct recordings *recordings);

/* A kernel will record under `number`; `node` is 0 outside a graph. May set the recording's gap. */
void recording_add_node(struct recording *recording, unsigned number, handle node);

/* One kernel's must be added in a row. May set the recording's gap. */
void recording_add_hidden(struct recording *recording, struct hidden_access hidden);

enum drain_state {
    DRAIN_NEEDLESS, /* no kernel got the ticket */
    DRAIN_ENQUEUED,
    DRAIN_FAILED, /* the ticket's pages stay in the table, so it is never given out again */
};

/* `wanted`: the engine will come for it. */
void recordings_submit(struct recording *recording, enum drain_state drain, bool wanted);

/* As backend.take_recording. */
enum recording_status recordings_take(uint64_t id, struct recorded *recorded);

/* At exit: tells the listener of the launches that have not arrived. */
void recordings_finish(bool after_fault);
