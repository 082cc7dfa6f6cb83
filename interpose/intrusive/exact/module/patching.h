/* Puts the patches on modules, and under --thorough takes them off while no launch is recorded.
 * Safe from any thread. */
#pragma once

#include "interpose/intrusive/exact/module/cubin.h"

#include <sanitizer.h>

struct patched_module {
    CUcontext context;
    CUmodule module;
    struct cubin *cubin;
    _Atomic bool is_on;
    _Atomic bool stays_off;    /* it cannot be patched, or a graph was made while it was off */
    _Atomic bool stays_on;     /* the API refused to take them off */
    _Atomic unsigned unneeded; /* its launches since the last that was recorded */
    _Atomic unsigned patience; /* how many of those it takes to switch it off */
};

void patching_start(Sanitizer_SubscriberHandle handle, bool is_api_13_5);

/* From the API's callbacks. A module is patched as it loads. */
void patching_module_loaded(const Sanitizer_ResourceModuleData *data);
void patching_module_unloading(CUmodule module);
void patching_context_ending(CUcontext context);

/* NULL if the module has no patches. No module is unloaded during its own launch. */
struct patched_module *patching_find(CUmodule module);

/* Whether a loaded kernel of that name may write where the patches cannot see. */
bool patching_misses_writes(CUcontext context, const char *kernel);

/* Before a launch that is to be recorded, or the making of a graph; no switch may overlap it.
 * Returns false if the API refuses to show launches. */
bool patching_expect_recording(void);

/* Counts a launch, unless `module` is NULL, as for our own kernels. Returns whether it may be time
 * for patching_switch_off. */
bool patching_count_launch(struct patched_module *module, bool recorded);

/* The rest concern the context's modules that have a kernel of that name, or all for NULL. */
bool patching_any_off(CUcontext context, const char *kernel);
bool patching_any_unneeded(CUcontext context);

/* These wait for all the context's kernels, and no launch or unload may be under way on another
 * thread. */
void patching_switch_on(CUcontext context, const char *kernel);
void patching_switch_off(CUcontext context);

/* The modules that are off stay so for good. */
void patching_keep_off(CUcontext context);
