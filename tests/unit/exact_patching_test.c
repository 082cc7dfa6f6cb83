/* --thorough: when modules' patches and the launch callback go off and on, against a fake API. */
#include "tests/support/test.h"

#if __has_include(<sanitizer.h>)
#include "interpose/intrusive/exact/module/patching.h"

enum { MODULES = 40, LONG_RUN = 1000 };

static struct CUctx_st *const context = (CUcontext)1;
static bool is_patched[MODULES + 1], calls_back = true;
static unsigned switches;

const char patches_image[] = "";

SanitizerResult sanitizerAddPatches(const void *image, CUcontext ctx)
{
    (void)image, (void)ctx;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchInstructions(const Sanitizer_InstructionId instructionId,
                                           CUmodule module, const char *deviceCallbackName)
{
    (void)instructionId, (void)module, (void)deviceCallbackName;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchModule(CUmodule module)
{
    is_patched[(uintptr_t)module] = true;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerUnpatchModule(CUmodule module)
{
    is_patched[(uintptr_t)module] = false;
    switches++;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableCallback(uint32_t enable, Sanitizer_SubscriberHandle subscriber,
                                        Sanitizer_CallbackDomain domain, Sanitizer_CallbackId cbid)
{
    (void)subscriber, (void)domain, (void)cbid;
    calls_back = enable;
    return SANITIZER_SUCCESS;
}

static void load(uintptr_t module)
{
    static const char image[] = "";
    patching_module_loaded(&(Sanitizer_ResourceModuleData){
        .context = context, .module = (CUmodule)module, .pCubin = image});
}

struct cubin *cubin_read(const void *image, size_t size, bool sees_bulk_copies)
{
    (void)image, (void)size, (void)sees_bulk_copies;
    return calloc(1, sizeof(struct cubin));
}

void cubin_free(struct cubin *cubin)
{
    free(cubin);
}

const struct tensor_copies *cubin_tensor_copies(const struct kernel_code *code)
{
    (void)code;
    return NULL;
}

enum { OUR_DRAIN = 2 * MODULES }; /* the module of the kernel that follows each recording */

/* What switching.c and the callback do around a launch. */
static void launch(uintptr_t module, bool recorded)
{
    if (recorded && patching_expect_recording() && patching_any_off(context, NULL))
        patching_switch_on(context, NULL);
    if (calls_back && patching_count_launch(patching_find((CUmodule)module), recorded) &&
        patching_any_unneeded(context))
        patching_switch_off(context);
}

static void run_unrecorded(size_t launches)
{
    for (size_t i = 0; i < launches; i++)
        launch(1, false);
}

static bool any_is_patched(void)
{
    return memchr(is_patched, true, sizeof is_patched);
}

TEST patches_stay_on_while_new_kernels_come_and_then_go_with_the_callback(void)
{
    for (uintptr_t module = 1; module < MODULES; module++) {
        load(module);
        for (int i = 0; i < 3; i++) {
            launch(module, true);
            launch(OUR_DRAIN, false);
        }
    }
    run_unrecorded(MODULES);
    ASSERT_EQ(0, switches);
    run_unrecorded(LONG_RUN);
    ASSERT_FALSE(any_is_patched());
    ASSERT_FALSE(calls_back);
    PASS();
}

/* With no callback, a patched kernel would record wherever the last one did. */
TEST no_module_is_patched_while_there_is_no_callback(void)
{
    run_unrecorded(LONG_RUN);
    load(MODULES);
    ASSERT_FALSE(any_is_patched());
    launch(MODULES, true);
    ASSERT(is_patched[MODULES] && calls_back);
    PASS();
}

/* As when a launch or a new graph loads it, which may be while the device cannot fall idle. */
TEST a_module_that_loads_for_a_recording_needs_no_switch(void)
{
    run_unrecorded(LONG_RUN);
    patching_module_unloading((CUmodule)MODULES);
    ASSERT(patching_expect_recording());
    load(MODULES);
    ASSERT(is_patched[MODULES] && calls_back);
    PASS();
}

SUITE(patching)
{
    RUN_TEST(patches_stay_on_while_new_kernels_come_and_then_go_with_the_callback);
    RUN_TEST(no_module_is_patched_while_there_is_no_callback);
    RUN_TEST(a_module_that_loads_for_a_recording_needs_no_switch);
}
#else
TEST patches_are_switched(void)
{
    SKIPm("the Sanitizer API is not installed");
}

SUITE(patching)
{
    RUN_TEST(patches_are_switched);
}
#endif

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(patching);
    GREATEST_MAIN_END();
}
