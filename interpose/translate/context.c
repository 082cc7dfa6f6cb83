/* Contexts. A primary one is named by its device and ends with its last release, or a reset. */
#include "interpose/driver/driver.h"
#include "interpose/driver/kernels.h"
#include "interpose/translate/translate.h"
#include "src/output/counters.h"

enum { MOST_DEVICES = 256 };

static struct primary {
    _Atomic handle context;
    _Atomic int retains;
} primaries[MOST_DEVICES];

void primary_contexts_forget(void)
{
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        primaries[i].context = 0;
        primaries[i].retains = 0;
    }
}

/* NULL for a device number that the driver will reject. */
static struct primary *primary_of(const struct driver_call *state)
{
    unsigned device = ARG32(&state->call, device);
    return device < MOST_DEVICES ? &primaries[device] : NULL;
}

static atomic_bool init_worked, init_failed;

static void initialized(struct driver_call *state)
{
    *(state->succeeded ? &init_worked : &init_failed) = true;
}

bool driver_was_missing(void)
{
    if (init_worked || init_failed)
        return !init_worked;
    /* Without a driver to load, the runtime answers each call itself. */
    for (unsigned row = 0; row < ROW_COUNT; row++)
        if (counter_total(COUNTER_COUNT + row))
            return false;
    return counter_total(COUNTER_CALLS) > 0;
}

static void created(struct driver_call *state)
{
    state->op.context = call_output(state);
}

/* A green context belongs to its device's primary context, which the program need not have retained
 * yet. The green context keeps it alive, so to retain and release it here changes nothing. */
static void green_created(struct driver_call *state)
{
    CUdevice device = (CUdevice)ARG32(&state->call, device);
    CUcontext parent = NULL;
    if (DRIVER_ASK(retain_primary, &parent, device) == CUDA_SUCCESS)
        DRIVER_ASK(release_primary, device);
    state->op.context = driver_green_context(call_output(state));
    state->op.parent_context = (handle)parent;
}

static void destroying(struct driver_call *state)
{
    if (HAS(&state->call, context))
        state->op.context = ARG(&state->call, context); /* null is an error, not the current one */
    kernels_forget_handles();
}

static void retained(struct driver_call *state)
{
    struct primary *primary = primary_of(state);
    if (primary) {
        primary->context = call_output(state);
        primary->retains++;
    }
}

static void resetting(struct driver_call *state)
{
    const struct primary *primary = primary_of(state);
    kernels_forget_handles();
    if (primary && primary->context) {
        state->op.type = OP_CONTEXT_DESTROY;
        state->op.context = primary->context;
    }
}

static void releasing(struct driver_call *state)
{
    const struct primary *primary = primary_of(state);
    if (primary && primary->retains == 1)
        resetting(state);
}

static void released(struct driver_call *state)
{
    struct primary *primary = primary_of(state);
    if (primary && primary->retains > 0)
        primary->retains--;
    unsigned flags = 0;
    int active = 0;
    /* Someone we did not see still holds it, so have the engine undo the destruction. */
    if (state->op.type == OP_CONTEXT_DESTROY &&
        DRIVER_ASK(primary_state, (CUdevice)ARG32(&state->call, device), &flags, &active) ==
            CUDA_SUCCESS &&
        active)
        state->op.result = CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE;
}

const struct translator as_context_sync = {.type = OP_CONTEXT_SYNC};
const struct translator as_context_record = {.type = OP_CONTEXT_RECORD};
const struct translator as_context_wait = {.type = OP_CONTEXT_WAIT};
const struct translator as_context_create = {.type = OP_CONTEXT_CREATE, .after = created};
const struct translator as_green_create = {.type = OP_CONTEXT_CREATE, .after = green_created};
const struct translator as_context_destroy = {
    .type = OP_CONTEXT_DESTROY, .always = true, .before = destroying};
const struct translator as_init = {
    .type = OP_OTHER, .always = true, .after = initialized, .failed = initialized};
const struct translator as_primary_retain = {.type = OP_OTHER, .always = true, .after = retained};
const struct translator as_primary_release = {
    .type = OP_OTHER, .always = true, .before = releasing, .after = released};
const struct translator as_primary_reset = {.type = OP_OTHER, .always = true, .before = resetting};
