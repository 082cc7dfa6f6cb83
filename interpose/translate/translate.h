/* Translators turn a driver call's arguments into its operation. calls.def names one per row.
 * The driver layer has already filled in the type, context, stream, events, address and graph. */
#pragma once

#include "interpose/table/translators.h"
#include "interpose/translate/driver_call.h"

#include <cuda.h>

/* Each function is optional. */
struct translator {
    enum op_type type;
    bool always;                                /* needed even if no check wants operations */
    void (*before)(struct driver_call *state);  /* pointer arguments may still be wild */
    void (*forward)(struct driver_call *state); /* the engine has seen it; may change arguments */
    void (*after)(struct driver_call *state);   /* only if the call succeeded */
    void (*follow)(struct driver_call *state);  /* the same, once the engine is done with it */
    void (*failed)(struct driver_call *state);
};

/* The handle or address that a successful call wrote to its `out` parameter. */
static inline uintptr_t call_output(const struct driver_call *state)
{
    const uintptr_t *out = POINTER(&state->call, out);
    return out ? *out : 0;
}

/* Gives the engine another effect of a call that has succeeded. */
void translate_also(const struct driver_call *state, enum op_type type, handle stream);

/* Zeroed memory that lives until the call ends. If there is none, the call counts as unchecked. */
void *translate_allocate(struct driver_call *state, size_t count, size_t size);

/* Gives the operation that many empty transfers. NULL if there is no memory for them. */
struct transfer *translate_transfers(struct driver_call *state, size_t count);

struct transfer transfer_from_3d(const CUDA_MEMCPY3D *copy);
struct region region_2d(uintptr_t address, size_t width, size_t rows, size_t row_pitch);

/* The event that a launch with a `config` records, or 0. */
handle launch_event(const struct call *call);

/* Fills in the kernel and its arguments, and returns the backtrace. Large arguments may make the
 * call borrow room, as `owned`. */
stack_id launch_describe(struct driver_call *state, struct launch *launch);
void launch_return_room(struct driver_call *state);

/* backend.describe_launch */
void translate_launch_arguments(struct operation *op);

void primary_contexts_forget(void);

/* Whether this process tried to use CUDA, and found no driver or no device. */
bool driver_was_missing(void);
