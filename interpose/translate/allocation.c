/* Memory that comes and goes: allocations, registrations and mappings. */
#include "interpose/driver/backend.h"
#include "interpose/driver/driver.h"
#include "interpose/pools/survey.h"
#include "interpose/translate/translate.h"
#include "src/support/map.h"

static void allocated(struct driver_call *state, enum memory_kind kind)
{
    state->op.address = call_output(state);
    state->op.size = ARG(&state->call, size);
    state->op.memory = kind;
    if (state->op.allocator != ALLOCATOR_POOL)
        pools_survey();
}

static void on_device(struct driver_call *state)
{
    allocated(state, MEMORY_DEVICE);
}

static void pitched(struct driver_call *state)
{
    const size_t *pitch = POINTER(&state->call, pitch);
    on_device(state);
    state->op.size = pitch ? *pitch * ARG(&state->call, height) : 0;
}

static void managed(struct driver_call *state)
{
    allocated(state, MEMORY_MANAGED);
}

static void pinned(struct driver_call *state)
{
    allocated(state, MEMORY_PINNED);
}

static void from_pool(struct driver_call *state)
{
    state->op.allocator = ALLOCATOR_POOL;
}

static void pooled(struct driver_call *state)
{
    on_device(state);
    /* A pool of the program's own may hold pinned or managed memory. */
    if (HAS(&state->call, backing) && state->op.address) {
        enum memory_kind kind = backend.describe_memory(state->op.address).kind;
        if (kind == MEMORY_PINNED || kind == MEMORY_MANAGED)
            state->op.memory = kind;
    }
}

const struct translator as_alloc_device = {.type = OP_ALLOC, .after = on_device};
const struct translator as_alloc_pitched = {.type = OP_ALLOC, .after = pitched};
const struct translator as_alloc_managed = {.type = OP_ALLOC, .after = managed};
const struct translator as_alloc_pinned = {.type = OP_ALLOC, .after = pinned};
const struct translator as_alloc_pooled = {.type = OP_ALLOC, .before = from_pool, .after = pooled};
const struct translator as_free = {.type = OP_FREE};

static void registration(struct driver_call *state)
{
    state->op.allocator = ALLOCATOR_REGISTERED;
    state->op.memory = MEMORY_PINNED;
    state->op.size = ARG(&state->call, size);
}

static void mapping(struct driver_call *state)
{
    const struct call *call = &state->call;
    state->op.allocator = ALLOCATOR_MAPPED;
    state->op.memory = MEMORY_DEVICE;
    state->op.size = ARG(call, size);
    if (HAS(call, backing))
        state->op.backing = map_key(ARG(call, backing), ARG(call, offset));
}

/* cuMemCreate makes pinned host memory too. */
static void mapped(struct driver_call *state)
{
    CUmemAllocationProp properties;
    pools_survey();
    if (DRIVER_ASK(backing_properties, &properties, ARG(&state->call, backing)) == CUDA_SUCCESS &&
        properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        state->op.memory = MEMORY_PINNED;
}

const struct translator as_register = {.type = OP_ALLOC, .before = registration};
const struct translator as_unregister = {.type = OP_FREE, .before = registration};
const struct translator as_map = {.type = OP_ALLOC, .before = mapping, .after = mapped};
const struct translator as_unmap = {.type = OP_FREE, .before = mapping};
