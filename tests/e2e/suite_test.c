/* The kernel suite under the checker: every build is clean, and every planted fault is found. */
#include <stdlib.h>
#include <sys/stat.h>

#include "src/support/common.h"
#include "tests/support/test.h"

struct build {
    const char *backend, *runtime, *default_stream;
};

struct place {
    const char *file;
    long line;
};

static bool on_gpu(const struct build *build)
{
    return strcmp(build->backend, "gpu") == 0;
}

static bool is_legacy(const struct build *build)
{
    return strcmp(build->default_stream, "legacy") == 0;
}

#define NEED(build) SKIP_UNLESS(!on_gpu(build) || have_gpu(), "no GPU")

static const char *suite(const struct build *build)
{
    return built(format("cuda/%s-%s/kernels/%s/suite", build->backend, build->runtime,
                        build->default_stream));
}

/* The call that follows the fault's comment in the suite's source. */
static struct place planted_at(const char *fault)
{
    const char *match = run("grep -rnF '/* fault: %s */' kernels", fault).out;
    const char *colon = strchrnul(match, ':');
    return (struct place){format("%.*s", (int)(colon - match), match),
                          *colon ? strtol(colon + 1, NULL, 10) + 1 : -1};
}

static bool operation_is_at(const json_t *operation, struct place place)
{
    const json_t *frames = json_object_get(operation, "frames"), *frame;
    for (size_t i = 0; (frame = json_array_get(frames, i)); i++)
        if (contains(string_of(frame, "file"), place.file) &&
            number_of(frame, "line") == place.line)
            return true;
    return false;
}

/* The operation at the fault's line in a finding of that kind and severity, or NULL. */
static const json_t *reported(const struct run *result, const char *kind, const char *severity,
                              const char *fault)
{
    const struct place place = planted_at(fault);
    const json_t *findings = json_object_get(result->json, "findings"), *finding, *operation;
    for (size_t index = 0; (finding = json_array_get(findings, index)); index++) {
        if (strcmp(string_of(finding, "kind"), kind) != 0 ||
            strcmp(string_of(finding, "severity"), severity) != 0)
            continue;
        for (size_t i = 0; (operation = operation_of(finding, i)); i++)
            if (operation_is_at(operation, place))
                return operation;
    }
    return NULL;
}

/* One clean job is enough before the fault. The stand-in must be told which kernel crashes. */
static struct run plant(const struct build *build, const char *options, const char *fault,
                        const char *crashing_kernel)
{
    const char *crash = crashing_kernel ? format("STANDIN_FAULT=%s", crashing_kernel) : "";
    return run_checked_with(crash, "--expect=%s %s -- %s --threads=1 --job=quantiles --plant=%s",
                            build->default_stream, options, suite(build), fault);
}

TEST is_clean(const struct build *build, const char *options)
{
    NEED(build);
    struct run result = run_checked("%s -- %s --threads=6", options, suite(build));
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_EQ_FMT(0, count_findings(&result, NULL, NULL), "%d");
    ASSERT(summary_value(&result, "launches") > 200);
    ASSERT_CONTAINS(result.out, format("%s build", build->default_stream));
    ASSERT_EQ(on_gpu(build) ? 5 : 0, occurrences(result.out, "matches the CPU reference"));
    ASSERT_EQ(!on_gpu(build), contains(result.out, "kernel results go unverified"));
    PASS();
}

TEST is_not_clean_under_the_other_policy(const struct build *build)
{
    NEED(build);
    const char *other = is_legacy(build) ? "per-thread" : "legacy";
    struct run result = run_checked("--expect=%s -- %s --job=uri", other, suite(build));
    ASSERT_EQ_FMT(66, result.status, "%d");
    ASSERT(find_finding(&result, "wrong-stream", "error", "gpu_count_uris"));
    PASS();
}

TEST fault_is_an_error_at_its_line(const struct build *build, const char *fault, const char *kind)
{
    NEED(build);
    struct run result = plant(build, "", fault, NULL);
    ASSERT_EQ_FMT(contains(result.out, "WRONG RESULT") ? 1 : 66, result.status, "%d");
    ASSERT(reported(&result, kind, "error", fault));
    PASS();
}

TEST blocking_read_races_only_per_thread(const struct build *build)
{
    NEED(build);
    struct run result = plant(build, "", "blocking-read", NULL);
    if (is_legacy(build)) {
        ASSERT_EQ_FMT(0, result.status, "%d");
        ASSERT_EQ_FMT(0, count_findings(&result, NULL, NULL), "%d");
    } else {
        ASSERT(reported(&result, "race", "warning", "blocking-read"));
    }
    PASS();
}

TEST crash_lists_its_launch(const struct build *build, const char *fault, const char *kernel)
{
    NEED(build);
    struct run result = plant(build, "", fault, kernel);
    ASSERT_CONTAINS(result.err, "cudaErrorIllegalAddress");
    ASSERT_EQ_FMT(1, count_findings(&result, NULL, NULL), "%d");
    ASSERT_CONTAINS(string_of(reported(&result, "device-fault", "error", fault), "kernel"), kernel);
    PASS();
}

TEST blame_names_only_its_launch(const struct build *build, const char *fault, const char *kernel)
{
    NEED(build);
    struct run result = plant(build, "--blame", fault, kernel);
    ASSERT_CONTAINS(string_of(reported(&result, "device-fault", "error", fault), "kernel"), kernel);
    const json_t *finding = find_finding(&result, "device-fault", "error", NULL), *operation;
    for (size_t i = 0; (operation = operation_of(finding, i)); i++) {
        const char *named = string_of(operation, "kernel");
        ASSERT(!*named || contains(named, kernel));
    }
    PASS();
}

TEST exact_confirms_the_race(const struct build *build)
{
    NEED(build);
    struct run result = plant(build, "--exact", "blocking-read", NULL);
    ASSERT(reported(&result, "race", "error", "blocking-read"));
    PASS();
}

static const struct build any_build = {"standin", "static", "legacy"};

TEST fault_is_listed_and_marked(const char *fault)
{
    ASSERT_CONTAINS(run("%s --help", suite(&any_build)).out, format("\n  %s ", fault));
    ASSERT(planted_at(fault).line > 0);
    PASS();
}

TEST bad_usage_names_the_cause(const char *arguments, const char *message)
{
    struct run result = run("%s %s", suite(&any_build), arguments);
    ASSERT_EQ_FMT(2, result.status, "%d");
    ASSERT_CONTAINS(result.err, message);
    PASS();
}

static struct run demo(const char *launcher)
{
    return run("kernels/demo.sh %s %s standin", launcher, built("cuda/standin-static/kernels"));
}

TEST demo_ends_with_the_comparison(void)
{
    struct run result = demo(LAUNCHER);
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_CONTAINS(result.out, "on the CUDA stand-in");
    ASSERT_CONTAINS(strstr(result.out, "1 race appears only with per-thread"), "exit status");
    PASS();
}

TEST demo_fails_if_the_checker_finds_nothing(void)
{
    const char *blind = scratch_file(
        "blind", format("#!/bin/sh\nSTREAMSAN_OPTIONS=checks=capture exec %s \"$@\"\n", LAUNCHER));
    ASSERT_EQ(0, chmod(blind, 0755));
    struct run result = demo(blind);
    ASSERT_EQ_FMT(1, result.status, "%d");
    ASSERT_CONTAINS(result.out, "4 of the steps did not go as expected");
    PASS();
}

#define RUN(label, test, ...)                                                                      \
    do {                                                                                           \
        greatest_set_test_suffix(                                                                  \
            format("%s_%s-%s-%s", label, build->backend, build->runtime, build->default_stream));  \
        RUN_TESTp(test, __VA_ARGS__);                                                              \
    } while (0)

static void run_build_tests(const struct build *build)
{
    static const char *const mismatches[] = {"forgotten-stream", "blocking-copy",
                                             "foreign-library"};
    static const char *const crashes[][2] = {{"uri-overrun", "count_components"},
                                             {"empty-strings", "copy_chars"},
                                             {"codec-crash", "decode_chunks"}};
    RUN("expect", is_clean, build, format("--expect=%s", build->default_stream));
    for (size_t i = 0; i < COUNT_OF(mismatches); i++)
        RUN(mismatches[i], fault_is_an_error_at_its_line, build, mismatches[i], "wrong-stream");
    if (on_gpu(build) && strcmp(build->runtime, "shared") == 0)
        return; /* a GPU process is slow to start, and the runtime plays no part in the rest */
    RUN("auto", is_clean, build, "");
    RUN("uri", is_not_clean_under_the_other_policy, build);
    RUN("concat", fault_is_an_error_at_its_line, build, "recycled-staging", "host-buffer");
    RUN("quantiles", blocking_read_races_only_per_thread, build);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        RUN(crashes[i][0], crash_lists_its_launch, build, crashes[i][0], crashes[i][1]);
        RUN(crashes[i][0], blame_names_only_its_launch, build, crashes[i][0], crashes[i][1]);
    }
    if (on_gpu(build))
        RUN("exact", is_clean, build, "--exact");
    if (on_gpu(build) && !is_legacy(build))
        RUN("quantiles", exact_confirms_the_race, build);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    for (unsigned i = 0; i < 8; i++)
        run_build_tests(&(struct build){i & 4 ? "gpu" : "standin", i & 2 ? "shared" : "static",
                                        i & 1 ? "per-thread" : "legacy"});
#define FAULT(constant, name, ...) RUN_TESTp(fault_is_listed_and_marked, name);
#include "kernels/faults.def"
#undef FAULT
    RUN_TESTp(bad_usage_names_the_cause, "--plant=nothing", "choose from: forgotten-stream");
    RUN_TESTp(bad_usage_names_the_cause, "--job=", "unknown job ''");
    RUN_TESTp(bad_usage_names_the_cause, "--threads=0", "--threads takes a number from 1 to 64");
    RUN_TESTp(bad_usage_names_the_cause, "--rows=5k", "not '5k'");
    RUN_TESTp(bad_usage_names_the_cause, "uri", "unexpected argument 'uri'");
    RUN_TEST(demo_ends_with_the_comparison);
    RUN_TEST(demo_fails_if_the_checker_finds_nothing);
    GREATEST_MAIN_END();
}
