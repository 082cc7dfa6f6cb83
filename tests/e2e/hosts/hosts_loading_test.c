/* The checker and the dynamic linker: scopes, probes, reloading and several runtimes. */
#include <unistd.h>

#include "tests/hosts/check.h"

#define LOADER plain_host("loader")
#define PROBED "cuInit cuMemsetD8Async cuGetProcAddress_v2 cudaMemcpyAsync cudaMemcpyAsync_ptsz"

static const char *load(const char *scenario, const char *variant, const char *library)
{
    return format("%s %s %s", LOADER, scenario, host(variant, library));
}

/* A wrapper that calls dlsym itself makes the checker the caller, and changes both scopes. */
TEST dlsym_keeps_its_callers_scope(void)
{
    struct run result =
        run("%s %s local %s", bare_preload(""), LOADER, plain_host("libscope_asker.so"));
    ASSERT_STR_EQ("default shadowed: 1\nnext shadowed: 2\n"
                  "default cuNotOfCuda: 3\nnext cuNotOfCuda: 3\n",
                  result.out);
    PASS();
}

TEST probes_fail_when_no_cuda_is_loaded(void)
{
    struct run unchecked = run("%s probe " PROBED, LOADER);
    struct run checked = run("%s %s probe " PROBED, bare_preload(""), LOADER);
    ASSERT_CONTAINS(checked.out, "cudaMemcpyAsync: absent");
    ASSERT_STR_EQ(unchecked.out, checked.out);
    ASSERT_STR_EQ("", checked.err);
    PASS();
}

/* The program also lists the CUDA libraries in it, so loading one of our own would show. */
TEST local_library_is_reached_but_stays_hidden(const char *variant, const char *library)
{
    const char *command = format("%s " PROBED, load("probe_after_local", variant, library));
    return sees_and_harms_nothing(variant, command, "_plugin_work");
}

TEST global_library(const char *variant)
{
    return sees_and_harms_nothing(variant, load("global", variant, "libfirst.so"),
                                  "first_plugin_work");
}

TEST call_from_a_plugins_constructor(const char *variant)
{
    const char *command = format("env CALL_ON_LOAD=1 %s", load("local", variant, "libfirst.so"));
    return sees_and_harms_nothing(variant, command, "in_plugin_constructor");
}

TEST reloaded_libraries_keep_their_own_names(const char *variant)
{
    const char *first = host(variant, "libfirst.so");
    const char *command =
        format("%s reload %s %s %s", LOADER, first, host(variant, "libother.so"), first);
    CHECK_CALL(sees_and_harms_nothing(variant, command, "first_plugin_work"));
    /* Both libraries make the call on one source line, so the other's is a variant. */
    const json_t *finding = find_finding(&faulty_run, "wrong-stream", NULL, "first_plugin_work");
    ASSERT_EQ_FMT(3L, number_of(finding, "count"), "%ld");
    ASSERT_CONTAINS(string_of(find_frame_in_variants(finding, "other_plugin_work"), "module"),
                    "libother.so");
    PASS();
}

TEST calls_under_the_linkers_lock_do_not_deadlock(const char *variant)
{
    const char *command = format("%s %s", load("call_while_loading", variant, "libfirst.so"),
                                 host(variant, "libdriver_user.so"));
    return sees_and_harms_nothing(variant, command, "in_plugin_constructor");
}

/* Neither a finding nor a note would pass a faulty program in silence. */
TEST bypass_is_seen_through_or_named(const char *variant, const char *scenario, const char *library,
                                     const char *cause)
{
    NEED_VARIANT(variant);
    struct run result =
        run_checked_with("FAULT=1", "--expect=per-thread -- %s", load(scenario, variant, library));
    ASSERT_STR_EQ("filled with 42\n", result.out);
    ASSERT(find_finding(&result, "wrong-stream", "error", "_plugin_work") ||
           (contains(result.err, cause) && contains(result.err, library)));
    PASS();
}

TEST bypass_without_cuda_is_silent(void)
{
    const char *library = plain_host("libscope_asker.so");
    struct run result = run("%s %s deep_bind %s", bare_preload(""), LOADER, library);
    ASSERT_EQ(0, result.status);
    ASSERT_STR_EQ("", result.err);
    PASS();
}

TEST each_copy_of_a_runtime_gets_its_own_calls(const char *variant)
{
    const char *command = format("%s %s", load("local", variant, "libown_runtime.so"),
                                 plain_host("libown_runtime_copy.so"));
    CHECK_CALL(sees_and_harms_nothing(variant, command, "plugin_main"));
    ASSERT_EQ(2, occurrences(faulty_run.out, "last error: 1\n"));
    PASS();
}

/* With NVIDIA's own runtimes, on a GPU if there is one. */
TEST cuda_12_and_13_in_one_process(const char *scenario, int first, int second)
{
    const char *one = plain_host(format("libreal_runtime_%d.so", first));
    const char *other = plain_host(format("libreal_runtime_%d.so", second));
    SKIP_UNLESS(file_exists(one) && file_exists(other), "needs libcudart.so.12 and .13");
    const char *command = format("%s %s %s %s", LOADER, scenario, one, other);
    CHECK_CALL(sees_and_harms_nothing("", command, "prefetch_with_12"));
    ASSERT(find_finding(&faulty_run, "wrong-stream", "error", "prefetch_with_13"));
    ASSERT_EQ(2, count_findings(&faulty_run, NULL, NULL));
    ASSERT_EQ(have_gpu() ? 2 : 0, occurrences(faulty_run.out, "prefetch: 0\n"));
    PASS();
}

/* The linker ignores LD_PRELOAD there, so this program links the checker. A setgid program is
 * marked just as a setuid one is, and can still read the build folder. */
TEST options_are_ignored_in_a_privileged_process(void)
{
    SKIP_UNLESS(geteuid() == 0, "needs root");
    const char *logs = scratch_folder();
    const char *program = format("%s/loader", scratch_folder());
    const char *command =
        format("FAULT=1 STREAMSAN_OPTIONS=expect=per-thread:log_dir=%s %s privileged %s %s", logs,
               program, built("cuda/standin/libcuda.so.1"), host("standin-static", "libfirst.so"));

    ASSERT_EQ(0, run("install -g 65534 -m 2700 %s %s && chmod g+x %s",
                     plain_host("loader_with_checker"), program, program)
                     .status);
    struct run privileged = run("%s", command);
    SKIP_UNLESS(!contains(privileged.out, "secure: 0"), "setgid has no effect here");
    ASSERT_EQ_FMT(0, privileged.status, "%d");
    ASSERT_CONTAINS(privileged.out, "filled with 42");
    ASSERT_EQ(0, count_files(logs));

    ASSERT_EQ_FMT(FINDINGS_STATUS, run("chmod g-s %s && %s", program, command).status, "%d");
    ASSERT_EQ(1, count_files(logs));
    PASS();
}

SUITE(scopes)
{
    RUN_TEST(dlsym_keeps_its_callers_scope);
    RUN_TEST(probes_fail_when_no_cuda_is_loaded);
    RUN_ON_EVERY_VARIANT(local_library_is_reached_but_stays_hidden, "libfirst.so");
    RUN_WITH_RUNTIME("static", local_library_is_reached_but_stays_hidden, "libdriver_user.so");
    RUN_WITH_RUNTIME("shared", global_library);
}

SUITE(loading_and_unloading)
{
    RUN_WITH_RUNTIME("shared", call_from_a_plugins_constructor);
    RUN_ON_MOST_VARIANTS(reloaded_libraries_keep_their_own_names);
    RUN_WITH_RUNTIME("shared", calls_under_the_linkers_lock_do_not_deadlock);
}

SUITE(bypasses)
{
    RUN_ON_EVERY_VARIANT(bypass_is_seen_through_or_named, "deep_bind", "libfirst.so", "DEEPBIND");
    RUN_WITH_RUNTIME("static", bypass_is_seen_through_or_named, "deep_bind", "libdriver_user.so",
                     "DEEPBIND");
    RUN_ON("standin-static", bypass_is_seen_through_or_named, "new_namespace", "libfirst.so",
           "dlmopen");
    RUN_TEST(bypass_without_cuda_is_silent);
    RUN_TEST(options_are_ignored_in_a_privileged_process);
}

SUITE(several_runtimes)
{
    RUN_ON("standin-shared", each_copy_of_a_runtime_gets_its_own_calls);
    RUN_TESTp(cuda_12_and_13_in_one_process, "local", 12, 13);
    RUN_TESTp(cuda_12_and_13_in_one_process, "local", 13, 12);
    RUN_TESTp(cuda_12_and_13_in_one_process, "global", 12, 13);
    RUN_TESTp(cuda_12_and_13_in_one_process, "global", 13, 12);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(scopes);
    RUN_SUITE(loading_and_unloading);
    RUN_SUITE(bypasses);
    RUN_SUITE(several_runtimes);
    GREATEST_MAIN_END();
}
