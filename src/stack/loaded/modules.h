/* The loaded objects that addresses belong to. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum module_role {
    MODULE_USER,
    MODULE_CHECKER,
    MODULE_DRIVER,  /* libcuda */
    MODULE_RUNTIME, /* a shared libcudart */
    MODULE_VENDOR,  /* NVIDIA's other libraries: cuBLAS, cuFFT, cuDNN, NCCL, ... */
};

/* Never freed: a backtrace may outlive the object that it points into. */
struct module {
    uintptr_t start, end;
    const char *path;
    const char *name; /* the last part of `path` */
    enum module_role role;
};

static inline bool module_holds(const struct module *module, uintptr_t address)
{
    return module->start <= address && address < module->end;
}

/* NULL outside any object, as in JIT code. A few nanoseconds for an address near one that was asked
 * about lately. */
const struct module *module_at(const void *address);

/* Call before the program loads `path`: its symbols stay readable if the file is then deleted.
 * Works before anything else has started, and prints nothing. */
void modules_hold_file(const char *path);

/* Call after each dlclose: the addresses may now go to another object. */
void modules_unloaded(void);
