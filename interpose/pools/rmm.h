/* The releases of RMM whose objects the hooks know, by the namespace in their mangled names. A
 * release may move a member of device_buffer, so a new one is added only after reading its header.
 */
#pragma once

/* RELEASE(tag, namespace, how the pool's names refer to rmm::mr::detail) */
#define RMM_RELEASES(RELEASE)                                                                      \
    RELEASE(up_to_26_6, "3rmm", "S1_")                                                             \
    RELEASE(in_26_8, "3rmm9_RMM_26_8", "S2_")                                                      \
    RELEASE(in_26_10, "3rmm10_RMM_26_10", "S2_")

#define RMM_BUFFER_ALLOCATE(space) "_ZN" space "13device_buffer14allocate_asyncEm"
#define RMM_BUFFER_DEALLOCATE(space) "_ZN" space "13device_buffer16deallocate_asyncEv"

/* Before 26.6 these are compiled into their callers, where no hook reaches. */
#define RMM_POOL(space) "_ZN" space "2mr6detail25pool_memory_resource_impl"
#define RMM_POOL_ALLOCATE(space, detail)                                                           \
    RMM_POOL(space) "19allocate_from_blockERKN" detail "5blockEm"
#define RMM_POOL_FREE(space) RMM_POOL(space) "10free_blockEPvm"
#define RMM_ARENA(space) "_ZN" space "2mr6detail26arena_memory_resource_impl"
#define RMM_ARENA_ALLOCATE(space) RMM_ARENA(space) "8allocateEN4cuda3__410stream_refEmm"
#define RMM_ARENA_DEALLOCATE(space) RMM_ARENA(space) "10deallocateEN4cuda3__410stream_refEPvmm"

#define RMM_UNKNOWN_NOTE                                                                           \
    "this release of RMM is unknown, so the blocks of its pools are not told apart. With "         \
    "cuda_async_memory_resource every buffer is checked"
