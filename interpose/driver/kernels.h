/* What the driver knows about a kernel: its name and its parameters. Safe from any thread. */
#pragma once

#include "src/model/operation.h"

/* For a CUfunction or CUkernel. Never NULL. `proven`: the driver has accepted the handle, which
 * might otherwise be wild. */
struct kernel *kernel_of(handle function, bool proven);

/* Starts to fetch what kernel_of will read. */
void kernel_prefetch(handle function);

/* A launch's arguments, in either form that cuLaunchKernel takes. */
struct passed_arguments {
    void *const *parameters, *const *extra;
    bool proven; /* the driver has read them */
};

/* Lays them out in `buffer`, which is kernel->argument_bytes long, and returns that. NULL if they
 * cannot be read. */
unsigned char *kernel_pack_arguments(const struct kernel *kernel,
                                     const struct passed_arguments *passed, unsigned char *buffer);

/* The caller's own copy, if that is laid out already, as one large struct is. Else NULL. */
const unsigned char *kernel_arguments_in_place(const struct kernel *kernel,
                                               const struct passed_arguments *passed);

/* After code is unloaded, its handles may be given to other kernels. */
void kernels_forget_handles(void);

/* For a forked child: whether a thread of the parent held the table's lock. */
bool kernels_are_locked(void);
