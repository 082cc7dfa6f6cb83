/* The real driver's functions, for the checker's own queries. They bypass the hooks. */
#pragma once

#include "src/model/operation.h"
#include "src/support/common.h"

#include <cuda.h>
#include <stdatomic.h>

/* A member is NULL where the driver lacks it. */
struct driver_functions {
#define ASK(member, symbol, parameters) CUresult(*member) parameters;
#include "interpose/driver/driver.def"
#undef ASK
};

extern struct driver_functions driver;
extern atomic_bool driver_found;

/* Calls a member; one that is missing fails. */
#define DRIVER_ASK(member, ...)                                                                    \
    (driver.member ? driver.member(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

void driver_find(const void *function);

/* Fills in `driver`, given any function that a driver hook forwards to. */
static inline void driver_ensure(const void *function)
{
    if (UNLIKELY(!atomic_load_explicit(&driver_found, memory_order_acquire)))
        driver_find(function);
}

/* After a dlclose. */
void driver_forget_unloaded(void);

/* 0 if there is none. */
static inline handle driver_current_context(void)
{
    CUcontext context = NULL;
    return DRIVER_ASK(current_context, &context) == CUDA_SUCCESS ? (handle)context : 0;
}

handle driver_green_context(handle green);
