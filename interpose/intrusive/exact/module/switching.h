/* --thorough: chooses the moments at which patches may go on or come off. Safe from any thread.
 *
 * A switch waits for every kernel of the context. That would hang one that waits for the host or
 * for a later launch, and would break a capture. So other calls are held up, the device is given a
 * while to fall idle by itself, and if it does not, nothing is switched.
 *
 * A patched kernel needs more registers, and a graph keeps the count that it was made with. A graph
 * made without the patches faults once they are on, so all are put on before any graph is made. */
#pragma once

#include "interpose/intrusive/exact/module/module.h"

/* One context's. */
struct switchboard {
    CUcontext context;
    CUevent all_work; /* NULL if the driver is too old to record a context */
    bool is_stuck;    /* the device did not reach `all_work` in time */
    _Atomic uint64_t launches, stay_on_until;
};

/* Keeps `services`. */
void switching_start(const struct exact_services *services);

/* With the context current. */
void switching_open(struct switchboard *board);

/* Around the module's own launches, which no switch may overlap either. */
void switching_hold(void);
void switching_release(void);

/* Around a call's forwarding; `board` is NULL unless it launches or shapes a graph. A launch that
 * wants a recording and cannot have its patches no longer wants one. */
void switching_before(struct switchboard *board, struct operation *op);
void switching_after(struct switchboard *board, const struct operation *op);
