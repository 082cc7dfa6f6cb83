/* The replacements for cuDF's stream checker, preloaded as cuDF preloads its own. */
#include "src/support/common.h"
#include "tests/support/test.h"

#define MESSAGE "cudf_identify_stream_usage found unexpected stream!"

enum { CHECKED_CALLS = 15, UNCHECKED_CALLS = 5 }; /* that tests/cudf/user.cu attempts */

static const char *const targets[] = {
    "standin-static/cudf/user", "standin-static/cudf/user-stripped", "standin-shared/cudf/user",
    "gpu-static/cudf/user",     "gpu-static/cudf/user-stripped",     "gpu-shared/cudf/user",
};

#define NEED(target) SKIP_UNLESS(!contains(target, "gpu") || have_gpu(), "no GPU")

static const char *drop_in(const char *mode)
{
    return built(format("lib/streamsan/cudf/libcudf_identify_stream_usage_mode_%s.so", mode));
}

static const char *user(const char *target)
{
    return built(format("cuda/%s", target));
}

static struct run run_user(const char *target, const char *mode, const char *arguments)
{
    return run("LD_PRELOAD=%s %s %s", drop_in(mode), user(target), arguments);
}

/* The stand-in executes no kernel. */
TEST cuda_works_afterwards(const char *target, const struct run *result)
{
    ASSERT_EQ_FMT(0, result->status, "%d");
    const char *line = contains(target, "gpu") ? "the kernel ran" : "the kernel did not run";
    ASSERT_EQ_FMT(2, occurrences(result->out, line), "%d");
    PASS();
}

TEST mismatch_throws_before_the_call(const char *target, const char *mode, const char *stream)
{
    NEED(target);
    struct run result = run_user(target, mode, format("checked %s", stream));
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(result.out, ": threw " MESSAGE "\n"), "%d");
    ASSERT_CONTAINS(result.out, "the buffer was left alone");
    ASSERT_CONTAINS(result.err, "error: wrong-stream");
    ASSERT_CONTAINS(result.err, contains(target, "stripped") ? "user-stripped+0x" : "user.cu:");
    CHECK_CALL(cuda_works_afterwards(target, &result));
    PASS();
}

TEST right_stream_is_silent(const char *target, const char *mode, const char *stream)
{
    NEED(target);
    struct run result = run_user(target, mode, format("checked %s", stream));
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(result.out, ": returned 0\n"), "%d");
    ASSERT_CONTAINS(result.err, " 0 errors, 0 warnings");
    CHECK_CALL(cuda_works_afterwards(target, &result));
    PASS();
}

/* Not on the legacy stream, where CUDA refuses a batch. */
TEST print_mode_prints_and_forwards(const char *target)
{
    NEED(target);
    struct run result =
        run("GTEST_CUDF_STREAM_ERROR_MODE=print LD_PRELOAD=%s %s checked per-thread",
            drop_in("cudf"), user(target));
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(result.out, MESSAGE "\n"), "%d");
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(result.out, ": returned 0\n"), "%d");
    ASSERT_CONTAINS(result.out, "the buffer was written");
    ASSERT_CONTAINS(result.err, "error: wrong-stream");
    CHECK_CALL(cuda_works_afterwards(target, &result));
    PASS();
}

TEST calls_that_cudf_never_checked_only_warn(const char *target, const char *mode)
{
    NEED(target);
    struct run result = run_user(target, mode, "unchecked zero");
    ASSERT_EQ_FMT(UNCHECKED_CALLS, occurrences(result.out, ": returned 0\n"), "%d");
    ASSERT_EQ_FMT(UNCHECKED_CALLS, occurrences(result.err, "warning: wrong-stream"), "%d");
    ASSERT_CONTAINS(result.err, " 0 errors");
    CHECK_CALL(cuda_works_afterwards(target, &result));
    PASS();
}

enum response { SILENCE, WARNING, THROW };

/* `libraries` are paths for copies of tests/cudf/relay.cpp, the outermost caller first. */
TEST caller_decides_the_response(const char *libraries, const char *stream, enum response response)
{
    struct run result = run("cd %s && for each in %s; do install -D %s $each; done && "
                            "LD_PRELOAD=%s %s through %s $(realpath %s)",
                            scratch_folder(), libraries, built("tests/cudf/relay.so"),
                            drop_in("testing"), user(targets[2]), stream, libraries);
    ASSERT_CONTAINS(result.out, response == THROW ? ": threw " MESSAGE : ": returned 0");
    ASSERT_EQ_FMT(response == WARNING, occurrences(result.err, "warning: wrong-stream"), "%d");
    ASSERT_EQ_FMT(response == THROW, occurrences(result.err, "error: wrong-stream"), "%d");
    PASS();
}

TEST no_stream_is_right_before_the_test_stream_exists(const char *target)
{
    ASSERT_STR_EQ("launch_fill: threw " MESSAGE "\n", run_user(target, "testing", "early").out);
    PASS();
}

TEST pools_hand_out_the_test_stream(const char *target)
{
    ASSERT_STR_EQ("both pools give cuDF's stream\n", run_user(target, "testing", "pools").out);
    PASS();
}

/* `ahead` and `behind` are the rest of the preload list. */
TEST one_checker_serves_both_preloads(const char *ahead, const char *behind)
{
    const char *alone = run_user(targets[0], "cudf", "checked zero").err;
    struct run both = run("LD_PRELOAD='%s %s %s' %s checked zero", ahead, drop_in("cudf"), behind,
                          user(targets[0]));
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(both.out, ": threw "), "%d");
    ASSERT_EQ_FMT(occurrences(alone, "error: "), occurrences(both.err, "error: "), "%d");
    ASSERT_EQ(1, occurrences(both.err, "calls checked"));
    PASS();
}

TEST launcher_collects_the_findings(void)
{
    struct run result =
        run_checked("-- env LD_PRELOAD=%s %s checked zero", drop_in("cudf"), user(targets[0]));
    ASSERT_EQ_FMT(CHECKED_CALLS, occurrences(result.out, ": threw "), "%d");
    ASSERT_EQ(1, summary_value(&result, "processes"));
    ASSERT(find_finding(&result, "wrong-stream", "error", "launch_fill"));
    PASS();
}

TEST fail_on_can_be_turned_back_on(void)
{
    struct run result = run("STREAMSAN_OPTIONS=fail_on=error LD_PRELOAD=%s %s checked zero",
                            drop_in("cudf"), user(targets[0]));
    ASSERT_EQ_FMT(66, result.status, "%d");
    PASS();
}

TEST suppressed_mismatch_does_not_throw(void)
{
    struct run result = run("STREAMSAN_OPTIONS=suppressions=%s LD_PRELOAD=%s %s early",
                            scratch_file("rules", "wrong-stream:launch_fill*\n"),
                            drop_in("testing"), user(targets[0]));
    ASSERT_STR_EQ("launch_fill: returned 0\n", result.out);
    PASS();
}

TEST stream_that_cannot_be_made_names_the_cause(void)
{
    struct run result =
        run("STANDIN_DEVICES=0 LD_PRELOAD=%s %s pools", drop_in("testing"), user(targets[0]));
    ASSERT_CONTAINS(result.err, "cannot create cuDF's stream: cuInit returned error 100");
    PASS();
}

TEST is_a_real_file_with_one_stream_function(const char *mode, const char *symbol)
{
    ASSERT_EQ(0, run("test -f %1$s && test ! -L %1$s", drop_in(mode)).status);
    struct run listed =
        run("nm -D --defined-only %s | awk '/get_default_stream/ { print $3 }'", drop_in(mode));
    ASSERT_STR_EQ(format("%s\n", symbol), listed.out);
    PASS();
}

TEST leaves_a_program_without_cuda_alone(const char *mode)
{
    struct run result = run("LD_PRELOAD=%s cat /proc/self/maps", drop_in(mode));
    ASSERT_EQ(0, result.status);
    ASSERT_STR_EQ("", result.err);
    ASSERT_CONTAINS(result.out, "/libstreamsan.so");
    ASSERT_LACKS(result.out, "/libcuda.so");
    PASS();
}

TEST works_when_copied_beside_the_checker(void)
{
    const char *folder = scratch_folder();
    struct run result = run("cp %s %s %s && LD_PRELOAD=$(echo %s/libcudf*) %s early",
                            drop_in("testing"), CHECKER, folder, folder, user(targets[0]));
    ASSERT_STR_EQ("launch_fill: threw " MESSAGE "\n", result.out);
    PASS();
}

TEST python_finds_the_stream_as_pylibcudf_does(bool on_gpu)
{
    NEED_PROGRAM("python3");
    SKIP_UNLESS(!on_gpu || have_gpu(), "no GPU");
    const char *driver = on_gpu ? "" : format("LD_LIBRARY_PATH=%s", built("cuda/standin"));
    struct run result =
        run("%s LD_PRELOAD=%s python3 tests/cudf/find_stream.py", driver, drop_in("testing"));
    ASSERT_STR_EQ("one created stream\n", result.out);
    PASS();
}

TEST real_pylibcudf_throws_only_in_its_self_test(void)
{
    NEED_GPU();
    SKIP_UNLESS(have_python_module("pylibcudf") && have_python_module("cupy"),
                "pylibcudf and CuPy are not installed");
    struct run result =
        run("LD_PRELOAD=%s python3 -B tests/cudf/with_pylibcudf.py", drop_in("testing"));
    ASSERT_CONTAINS(result.out, MESSAGE "\n100000 rows\n");
    ASSERT_EQ_FMT(1, occurrences(result.err, ": wrong-stream: "), "%d");
    PASS();
}

/* The folder of an installed wheel, as Python finds it. */
static const char *package(const char *name)
{
    return run("python3 -c 'import importlib.util as u; "
               "print(*u.find_spec(\"%s\").submodule_search_locations, end=\"\")'",
               name)
        .out;
}

#define NEED_WHEELS()                                                                              \
    SKIP_UNLESS(have_python_module("libcudf") && have_python_module("librmm"),                     \
                "the libcudf and librmm wheels are not installed")

/* The loader binds the symbols and runs nothing, so libcudf's dependencies may be missing. */
TEST real_libcudf_binds_to_the_drop_in(const char *mode, const char *symbol)
{
    NEED_WHEELS();
    struct run result = run("LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 LD_DEBUG=bindings "
                            "LD_PRELOAD=%s:%s/lib64/libcudf.so /bin/true 2>&1 | "
                            "grep 'binding file [^ ]*/libcudf.so .*%s'",
                            drop_in(mode), package("libcudf"), symbol);
    ASSERT_CONTAINS(result.out, format(" to %s ", drop_in(mode)));
    PASS();
}

TEST pool_fits_the_real_headers(void)
{
    NEED_WHEELS();
    const char *cudf = package("libcudf"), *rmm = package("librmm"), *library = drop_in("testing");
    const char *header = format("%s/include/cudf/detail/utilities/stream_pool.hpp", cudf);
    const char *factory = contains(read_file(header), "create_cuda_stream_pool")
                              ? "create_cuda_stream_pool"
                              : "create_global_cuda_stream_pool";
    const char *program = format("%s/with_wheel", scratch_folder());
    const char *paths = format("LD_LIBRARY_PATH=%s:%s/lib64:%s/lib64", built("cuda/standin"), rmm,
                               package("rapids_logger"));
    struct run build = run_within(300,
                                  "%s c++ -std=c++20 -w -DCREATE_POOL=%s -isystem %s "
                                  "-I{%s,%s}/include{,/rapids} tests/cudf/with_wheel.cpp %s "
                                  "%s/lib64/librmm.so -ffunction-sections -Wl,--gc-sections -o %s",
                                  paths, factory, CUDA_INCLUDE, cudf, rmm, library, rmm, program);
    ASSERT_EQ(0, build.status);
    struct run result = run("%s LD_PRELOAD=%s %s", paths, library, program);
    ASSERT_STR_EQ("the pool gives the test stream\n", result.out);
    PASS();
}

#define RUN(test, ...)                                                                             \
    do {                                                                                           \
        greatest_set_test_suffix(target);                                                          \
        RUN_TESTp(test, __VA_ARGS__);                                                              \
    } while (0)

static void run_target_tests(const char *target)
{
    RUN(mismatch_throws_before_the_call, target, "cudf", "zero");
    RUN(mismatch_throws_before_the_call, target, "testing", "own");
    RUN(right_stream_is_silent, target, "testing", "cudf");
    RUN(print_mode_prints_and_forwards, target);
    RUN(calls_that_cudf_never_checked_only_warn, target, "cudf");
    if (contains(target, "gpu"))
        return; /* the rest does not depend on how real CUDA behaves */
    RUN(mismatch_throws_before_the_call, target, "cudf", "legacy");
    RUN(mismatch_throws_before_the_call, target, "cudf", "per-thread");
    RUN(mismatch_throws_before_the_call, target, "testing", "zero");
    RUN(right_stream_is_silent, target, "cudf", "own");
    RUN(calls_that_cudf_never_checked_only_warn, target, "testing");
    RUN(no_stream_is_right_before_the_test_stream_exists, target);
    RUN(pools_hand_out_the_test_stream, target);
}

static void run_caller_tests(void)
{
    static const struct {
        const char *libraries, *stream;
        enum response response;
    } rows[] = {
        {"site-packages/libcudf/lib64/libcudf.so", "own", THROW},
        {"site-packages/pylibcudf/column.abi3.so", "zero", THROW},
        {"build/my_extension.so", "zero", THROW},
        {"libcudf.so site-packages/libkvikio/libkvikio.so", "own", SILENCE},
        {"libcudf.so libkvikio.so", "zero", WARNING},
        {"libcudf.so libnvcomp.so.5", "own", SILENCE},
        {"libcudf.so libnvcomp.so.5", "zero", WARNING},
        {"site-packages/cupy_backends/cuda/api/runtime.so", "zero", SILENCE},
        {"libcudf/pylibcudf/env/site-packages/cupy/cuda/thrust.so", "own", SILENCE},
        {"site-packages/rmm/pylibrmm/buffer.so site-packages/cuda/runtime.so", "zero", WARNING},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        RUN_TESTp(caller_decides_the_response, rows[i].libraries, rows[i].stream, rows[i].response);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        run_target_tests(targets[i]);
    run_caller_tests();
    RUN_TESTp(one_checker_serves_both_preloads, CHECKER, "");
    RUN_TESTp(one_checker_serves_both_preloads, "", CHECKER);
    RUN_TEST(launcher_collects_the_findings);
    RUN_TEST(fail_on_can_be_turned_back_on);
    RUN_TEST(suppressed_mismatch_does_not_throw);
    RUN_TEST(stream_that_cannot_be_made_names_the_cause);
    RUN_TESTp(is_a_real_file_with_one_stream_function, "cudf", "_ZN4cudf18get_default_streamEv");
    RUN_TESTp(is_a_real_file_with_one_stream_function, "testing",
              "_ZN4cudf4test18get_default_streamEv");
    RUN_TESTp(leaves_a_program_without_cuda_alone, "cudf");
    RUN_TESTp(leaves_a_program_without_cuda_alone, "testing");
    RUN_TEST(works_when_copied_beside_the_checker);
    RUN_TESTp(python_finds_the_stream_as_pylibcudf_does, false);
    RUN_TESTp(python_finds_the_stream_as_pylibcudf_does, true);
    RUN_TESTp(real_libcudf_binds_to_the_drop_in, "cudf", "get_default_stream");
    RUN_TESTp(real_libcudf_binds_to_the_drop_in, "testing", "create_.*stream_pool");
    RUN_TEST(real_pylibcudf_throws_only_in_its_self_test);
    RUN_TEST(pool_fits_the_real_headers);
    GREATEST_MAIN_END();
}
