/* The stand-in runtime's internals. Like the real one, it imports no driver symbol. */
#pragma once

#include "tests/standin/abi.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <string.h>

/* The driver's functions, for each flavour of the default stream. An old driver leaves gaps. */
struct driver {
#define CALL(name, suffix, version) __typeof__(name##suffix) *name##suffix;
#define TWINNED(name, suffix, version, twin) __typeof__(name##suffix) *name##suffix;
#include "tests/standin/calls.def"
#undef CALL
#undef TWINNED
};

extern _Thread_local const char *twin_called;

/* Loads the driver at the first call, and gives the flavour of the call in progress. */
cudaError_t start_driver(const struct driver **driver);
/* Also makes a context current, if the thread has none. */
cudaError_t start_context(const struct driver **driver);
/* Keeps a failure as the thread's last error. */
cudaError_t remember(unsigned result);
unsigned primary_context(const struct driver *driver, int device, CUcontext *context);
CUcontext current_context(const struct driver *driver);

/* The driver's kernel for a host stub, and its variable for a host shadow. */
unsigned find_kernel(const struct driver *driver, const void *stub, CUfunction *kernel);
unsigned find_variable(const struct driver *driver, const void *shadow, CUdeviceptr *start,
                       size_t *size);
CUDA_MEMCPY3D convert_copy(const struct cudaMemcpy3DParms *copy);

/* The two APIs' error codes have the same values. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        unsigned tried = (call);                                                                   \
        if (tried)                                                                                 \
            return remember(tried);                                                                \
    } while (0)
#define REQUIRE(condition, error) TRY((condition) ? cudaSuccess : cudaError##error)

#define ENTER_WITH(start)                                                                          \
    const struct driver *driver = NULL;                                                            \
    TRY(start(&driver))
#define ENTER() ENTER_WITH(start_context)

#define DRIVER(function, ...)                                                                      \
    remember(driver->function ? driver->function(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

/* A runtime function that is one driver call. */
#define FORWARD(symbol, parameters, ...)                                                           \
    cudaError_t symbol parameters                                                                  \
    {                                                                                              \
        ENTER();                                                                                   \
        return DRIVER(__VA_ARGS__);                                                                \
    }

#define SHAPE(grid, block, shared)                                                                 \
    (grid).x, (grid).y, (grid).z, (block).x, (block).y, (block).z, (unsigned)(shared)
