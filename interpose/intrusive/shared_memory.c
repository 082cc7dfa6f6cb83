#include "interpose/intrusive/shared_memory.h"

#include "interpose/driver/driver.h"

#include <sys/mman.h>

bool shared_memory_pin(void *memory, size_t size, CUdeviceptr *on_device)
{
    if (DRIVER_ASK(pin, memory, size, CU_MEMHOSTREGISTER_DEVICEMAP) != CUDA_SUCCESS)
        return false;
    if (DRIVER_ASK(pinned_on_device, on_device, memory, 0) == CUDA_SUCCESS)
        return true;
    DRIVER_ASK(unpin, memory);
    return false;
}

void *shared_memory_create(size_t size, CUdeviceptr *on_device)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (shared_memory_pin(memory, size, on_device))
        return memory;
    munmap(memory, size);
    return NULL;
}

void shared_memory_drop(void *memory, size_t size)
{
    munmap(memory, size);
}
