/* Kernel launches. */
#include "interpose/driver/host_memory.h"
#include "interpose/driver/kernels.h"
#include "interpose/entry/thread.h"
#include "interpose/translate/newer_types.h"
#include "interpose/translate/translate.h"
#include "src/model/kernel/inference.h"
#include "src/output/counters.h"
#include "src/stack/capture/stack.h"

#include <stdatomic.h>
#include <stdlib.h>

static handle event_in(const CUlaunchConfig *config)
{
    handle event = 0;
    if (!host_readable((uintptr_t)config->attrs, config->numAttrs, sizeof *config->attrs))
        return 0;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        int id = (int)config->attrs[i].id;
        /* Both values begin with the event. */
        if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || id == ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            event = (handle)config->attrs[i].value.programmaticEvent.event;
    }
    return event;
}

handle launch_event(const struct call *call)
{
    CUlaunchConfig config;
    return host_peek(&config, ARG(call, config), sizeof config) ? event_in(&config) : 0;
}

static NEVER_INLINE void read_config(struct driver_call *state)
{
    CUlaunchConfig config;
    if (!host_peek(&config, ARG(&state->call, config), sizeof config))
        return;
    state->op.launch = (struct launch){
        .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
        .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
    };
    state->op.event = event_in(&config);
}

static HOT_CODE void translate_launch(struct driver_call *state)
{
    const struct call *call = &state->call;
    this_thread.launch = state;
    if (UNLIKELY(HAS(call, config))) {
        read_config(state);
        return;
    }
    unsigned *grid = state->op.launch.grid, *block = state->op.launch.block;
    grid[0] = ARG32(call, grid_x);
    grid[1] = ARG32(call, grid_y);
    grid[2] = ARG32(call, grid_z);
    block[0] = ARG32(call, block_x);
    block[1] = ARG32(call, block_y);
    block[2] = ARG32(call, block_z);
}

/* A large malloc makes glibc tidy the program's heap, which slows both. So one buffer is kept, and
 * lent to a launch at a time. */
static void *_Atomic spare_room;

static unsigned char *borrow_room(struct driver_call *state)
{
    if (!state->owned)
        state->owned = atomic_exchange(&spare_room, NULL) ?: malloc(MOST_ARGUMENT_BYTES);
    return state->owned;
}

void launch_return_room(struct driver_call *state)
{
    if (state->owned)
        free(atomic_exchange(&spare_room, state->owned));
    state->owned = NULL;
}

static HOT_CODE NEVER_INLINE const unsigned char *read_arguments(struct driver_call *state,
                                                                 const struct kernel *kernel)
{
    struct passed_arguments passed = {POINTER(&state->call, parameters),
                                      POINTER(&state->call, extra), state->succeeded};
    if (LIKELY(kernel->argument_bytes <= sizeof state->arguments))
        return kernel_pack_arguments(kernel, &passed, state->arguments);
    const unsigned char *in_place = kernel_arguments_in_place(kernel, &passed);
    if (in_place || kernel->argument_bytes > MOST_ARGUMENT_BYTES || !borrow_room(state))
        return in_place;
    return kernel_pack_arguments(kernel, &passed, state->owned);
}

HOT_CODE stack_id launch_describe(struct driver_call *state, struct launch *launch)
{
    const struct call *call = &state->call;
    struct kernel *kernel = kernel_of(ARG(call, function), state->succeeded);
    launch->kernel = kernel;
    launch->arguments = kernel->described && !kernel->argument_bytes
                            ? state->arguments
                            : read_arguments(state, kernel);
    inference_prefetch(kernel); /* while the backtrace is taken */
    return stack_capture_from(&state->caller_frame, kernel);
}

void translate_launch_arguments(struct operation *op)
{
    if (!op->launch.arguments)
        op->site.stack = launch_describe(this_thread.launch, &op->launch);
}

const struct translator as_launch = {
    .type = OP_KERNEL, .before = translate_launch, .follow = launch_return_room};

/* The streams join before and after, unless flags say otherwise: order that we do not follow. */
static void joins_streams(struct driver_call *state)
{
    const CUDA_LAUNCH_PARAMS *launches = POINTER(&state->call, launch_list);
    for (unsigned i = 0; i < ARG32(&state->call, count); i++) {
        handle stream = stream_meant((handle)launches[i].hStream, FLAVOUR_ONLY);
        translate_also(state, OP_SIGNAL, stream);
        translate_also(state, OP_WAIT_UNSEEN, stream);
        counter_add(COUNTER_UNCHECKED_LAUNCHES, 1);
    }
}

const struct translator as_launch_list = {.type = OP_OTHER, .follow = joins_streams};

static void unloads_code(struct driver_call *state)
{
    state->op.flags |= OP_UNLOADS_CODE;
    kernels_forget_handles();
}

const struct translator as_unload = {.type = OP_OTHER, .always = true, .before = unloads_code};
