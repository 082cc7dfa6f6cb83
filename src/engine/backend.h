/* All that the engine may ask of the driver and of host memory. None of it synchronizes, breaks a
 * capture or calls back into the engine. */
#pragma once

#include "src/model/memory/recorded.h"

struct memory_info {
    enum memory_kind kind;
    uintptr_t base; /* the allocation, if the driver knows one */
    size_t size;
    bool synchronous; /* SYNC_MEMOPS: every blocking copy or memset waits */
    int device;       /* the ordinal of the device that holds it */
};

enum recording_status { RECORDING_PENDING, RECORDING_COMPLETE, RECORDING_UNCOVERED };

struct backend {
    /* For an address in no allocation that the engine knows: a symbol, or pageable memory. */
    struct memory_info (*describe_memory)(uintptr_t address);

    /* CU_CTX_SYNC_MEMOPS: every blocking copy or memset in the current context waits. */
    bool (*context_is_synchronous)(void);

    /* Fills in op->launch and the backtrace for the OP_KERNEL that this thread is making. Cheap
     * after the call has succeeded; before, it may need system calls to guard against wild
     * pointers. */
    void (*describe_launch)(struct operation *op);

    /* Only for a live stream. For the legacy stream the status is always CAPTURE_NONE. */
    struct capture_state (*capture_state)(handle stream);

    /* Copies host memory, or returns false if it is not mapped. Costs a system call. */
    bool (*read_host)(void *destination, uintptr_t source, size_t size);

    /* Returns host memory for reading in place. Only for memory that is known to be pinned. */
    const void *(*pinned_bytes)(uintptr_t address);

    /* --blame, else NULL: the last tick that `lane` is known to have finished, or 0. */
    uint32_t (*progress)(uint32_t lane);

    /* NULL unless launches can be recorded. Any answer but RECORDING_PENDING ends the recording,
     * and only RECORDING_COMPLETE fills in `recorded`. It neither calls the driver nor reports. */
    enum recording_status (*take_recording)(uint64_t recording, struct recorded *recorded);

    /* --guard, else NULL. See page_guards.h. */
    const struct page_guards *guards;

    /* As read_host, for `count` pieces of `size` bytes, up to MOST_GATHERED, with one system call.
     * It may also fail where read_host would not, and may be NULL. */
    bool (*gather_host)(void *destination, const uintptr_t *sources, size_t count, size_t size);

    bool allows_clerk; /* see clerk.h */
};
