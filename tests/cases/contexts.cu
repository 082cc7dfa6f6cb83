// Rules that hold for a whole context, and less usual kinds of host memory.
#include "scenario.h"

static CUcontext current()
{
    CUcontext context;
    CALL(cuCtxGetCurrent(&context));
    return context;
}

// what: A wait for the primary context covers a green context, also one that was made before the
// program had retained the primary.
// kind: race
// severity: error
// devices: 2
SCENARIO(green_context_is_made_before_its_primary)
{
    CUdevResource all{};
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    need_two_devices();
    CALL(cuDeviceGetDevResource(1, &all, CU_DEV_RESOURCE_TYPE_SM));
    CALL(cuDevResourceGenerateDesc(&description, &all, 1));
    CALL(cuGreenCtxCreate(&green, description, 1, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cudaSetDevice(1));
    int *data = on_device<int>(N);
    CALL(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    clear(data, stream);
    if (!bug)
        CHECK(cudaDeviceSynchronize());
    copy(host, data, new_stream());
}

// what: A context records and waits for interprocess events, which another process may relay.
// kind: race
// severity: warning
// exact: warning
// says: another process
SCENARIO(context_waits_for_another_process)
{
    cudaEvent_t sent, received;
    for (cudaEvent_t *shared : {&sent, &received})
        CHECK(cudaEventCreateWithFlags(shared, cudaEventInterprocess | cudaEventDisableTiming));
    clear(x, a);
    CALL(cuCtxRecordEvent(current(), sent));
    CALL(cuCtxWaitEvent(current(), bug ? received : sent));
    copy(y, x, b);
}

// what: The context's SYNC_MEMOPS flag makes blocking calls complete on return.
// kind: race
// severity: error
SCENARIO(synchronous_context_makes_memsets_wait)
{
    CALL(cuCtxSetFlags(bug ? 0 : CU_CTX_SYNC_MEMOPS));
    CHECK(cudaMemset(x, 1, BYTES));
    copy(y, x, a);
    CALL(cuCtxSetFlags(0));
}

// what: CUDA promises no wait when other memory is unregistered, and no doubt comes of it.
// kind: race
// severity: error
SCENARIO(unregister_is_no_wait)
{
    alignas(4096) static char page[4096];
    CHECK(cudaHostRegister(page, sizeof page, cudaHostRegisterDefault));
    clear(x, a);
    CHECK(cudaHostUnregister(page));
    clear(x, bug ? b : a);
}

// what: A 32-bit flag lies right in front of an upload's source, which is changed too soon.
// kind: host-buffer
// severity: error
SCENARIO(narrow_flag_spares_its_neighbour)
{
    copy(x, host + 1, a, BYTES / 2);
    CALL(cuStreamWriteValue32(b, CUdeviceptr(host), 1, 0));
    if (!bug)
        finish(a);
    scribble(host + 16, 16);
}

// what: A blocking copy to memory from cuMemCreate is complete on return if that is on the host.
// kind: race
// severity: error
SCENARIO(mapped_host_memory_is_pinned)
{
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = bug ? CU_MEM_LOCATION_TYPE_DEVICE : CU_MEM_LOCATION_TYPE_HOST_NUMA;
    const CUmemAccessDesc access[] = {
        {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    size_t size;
    CUmemGenericAllocationHandle memory;
    CUdeviceptr mapped;
    CALL(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CALL(cuMemCreate(&memory, size, &properties, 0));
    CALL(cuMemAddressReserve(&mapped, size, 0, 0, 0));
    CALL(cuMemMap(mapped, size, 0, memory, 0));
    CALL(cuMemSetAccess(mapped, size, access, bug ? 1 : 2));
    CALL(cuMemcpy(mapped, CUdeviceptr(x), BYTES));
    clear(x, a);
}

static __global__ void set_word(int *word, int can_reach)
{
    if (can_reach)
        *word = 1;
}

// Only a system with HMM or ATS lets a kernel use pageable memory.
static void set_pageable_word(cudaStream_t stream)
{
    int can_reach = 0;
    CHECK(cudaDeviceGetAttribute(&can_reach, cudaDevAttrPageableMemoryAccess, 0));
    set_word<<<1, 1, 0, stream>>>(pageable, can_reach);
}

// what: A kernel sets a flag in pageable memory, which the host may poll.
// kind: race
// severity: warning
// exact: none
// says: polled a flag
SCENARIO(flag_in_pageable_memory)
{
    clear(x, a);
    set_pageable_word(a);
    clear(x, bug ? b : a);
}

// what: A download overwrites pageable memory that a kernel on another stream writes.
// kind: race
// severity: warning
// exact: none
SCENARIO(kernel_races_on_pageable_memory)
{
    set_pageable_word(a);
    copy(pageable, x, bug ? b : a);
}
