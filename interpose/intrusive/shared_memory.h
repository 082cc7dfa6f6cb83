/* Host pages that the device can use. They are ours, not the driver's, so they stay readable after
 * a device fault or the end of the context. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and pinned for the current context. NULL on failure. */
void *shared_memory_create(size_t size, CUdeviceptr *on_device);

/* Once that context is gone, pins them for the current one, or frees them. */
bool shared_memory_pin(void *memory, size_t size, CUdeviceptr *on_device);
void shared_memory_drop(void *memory, size_t size);
