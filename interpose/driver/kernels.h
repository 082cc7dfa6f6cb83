/* What the driver knows about a kernel: its name and its parameters. Safe from any thread. */
#pragma once

#include "src/model/operation.h"

/* For a CUfunction or CUkernel that the driver has accepted. Never NULL. */
struct kernel *kernel_of(handle function);

/* The same before the driver has seen the handle, which may be wild. */
struct kernel *kernel_of_unproven(handle function);

/* Lays out a launch's arguments in `buffer` (kernel->argument_bytes long), from either form that
 * cuLaunchKernel takes. `proven`: the driver has read them. False if they cannot be read. */
bool kernel_pack_arguments(const struct kernel *kernel, void *const *parameters, void *const *extra,
                           bool proven, unsigned char *buffer);

/* After code is unloaded, its handles may be given to other kernels. */
void kernels_forget_handles(void);

/* For a forked child: whether a thread of the parent held the table's lock. */
bool kernels_are_locked(void);
