/* streamsan compare */
#include "tests/cli/sample.h"

#include <signal.h>

enum { SECONDS_ON_A_BUSY_GPU = 240 };

/* Which builds a test compares. */
enum form { ONE_LEGACY_BUILD, ONE_PER_THREAD_BUILD, TWO_BUILDS, ONE_GPU_BUILD, TWO_GPU_BUILDS };

static const char *operands(enum form form, const char *steps)
{
    const char *legacy = form >= ONE_GPU_BUILD ? GPU_SAMPLE : SAMPLE;
    const char *per_thread = form >= ONE_GPU_BUILD ? GPU_PER_THREAD_SAMPLE : PER_THREAD_SAMPLE;
    if (form == TWO_BUILDS || form == TWO_GPU_BUILDS)
        return format("--legacy '%s %s' --per-thread '%s %s'", legacy, steps, per_thread, steps);
    return format("-- %s %s", form == ONE_PER_THREAD_BUILD ? per_thread : legacy, steps);
}

static struct run compare(const char *options, const char *commands)
{
    const char *path = new_path("comparison.json");
    struct run result =
        run_within(SECONDS_ON_A_BUSY_GPU, "STANDIN_QUIET=1 exec %s compare --json=%s %s %s",
                   LAUNCHER, path, options, commands);
    result.json = read_json(path);
    return result;
}

static bool agrees(const struct run *result)
{
    return json_is_true(member(result->json, "comparison.agree"));
}

TEST names_a_race_that_only_per_thread_streams_have(enum form form)
{
    SKIP_UNLESS(form < ONE_GPU_BUILD || have_gpu(), "no GPU");
    struct run result = compare("", operands(form, "per-thread-warning"));
    ASSERT_EQ(66, result.status);
    const char *verdict = "streamsan: 1 race appears only with per-thread default streams\n";
    ASSERT_STRN_EQ(verdict, result.err, strlen(verdict));
    ASSERT_EQ(1, occurrences(result.err, "warning: race"));
    ASSERT_CONTAINS(result.err, "read_back");
    ASSERT_CONTAINS(result.err, "calls on per-thread streams");
    ASSERT_STR_EQ("per-thread", string_at(result.json, "findings.0.modes.0"));
    ASSERT_STR_EQ(string_at(result.json, "findings.0.fingerprint"),
                  string_at(result.json, "comparison.per_thread.only_here.0"));
    PASS();
}

TEST a_correct_program_agrees(enum form form)
{
    SKIP_UNLESS(form < ONE_GPU_BUILD || have_gpu(), "no GPU");
    static const char *const policies[] = {"auto", "legacy", "per-thread"};
    size_t count = form < ONE_GPU_BUILD ? sizeof policies / sizeof *policies : 1;
    for (size_t i = 0; i < count; i++) {
        struct run result = compare(format("--expect=%s", policies[i]), operands(form, "clean"));
        ASSERT_EQ(0, result.status);
        ASSERT_CONTAINS(result.err, "the two modes agree, with no findings");
        ASSERT_EQ(2, number_at(result.json, "comparison.legacy.summary.legacy_calls"));
        ASSERT_EQ(0, number_at(result.json, "comparison.legacy.summary.per_thread_calls"));
        ASSERT_EQ(2, number_at(result.json, "comparison.per_thread.summary.per_thread_calls"));
        ASSERT_EQ(0, number_at(result.json, "comparison.per_thread.summary.legacy_calls"));
    }
    PASS();
}

TEST a_finding_in_both_is_matched(enum form form)
{
    SKIP_UNLESS(form < ONE_GPU_BUILD || have_gpu(), "no GPU");
    struct run result = compare("", operands(form, "warning"));
    ASSERT(result.status == 0 && agrees(&result));
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_EQ(1, json_array_size(member(result.json, "comparison.in_both")));
    PASS();
}

TEST shared_findings_fail_as_fail_on_says(void)
{
    ASSERT_EQ(66, compare("--fail-on=warning", operands(TWO_BUILDS, "warning")).status);
    struct run result = compare("--error-exitcode=5", operands(TWO_BUILDS, "error"));
    ASSERT(result.status == 5 && agrees(&result));
    PASS();
}

TEST tells_a_real_bug_from_its_fix(const char *device)
{
    SKIP_UNLESS(strcmp(device, "gpu") != 0 || have_gpu(), "no GPU");
    const char *legacy = built(format("cuda/%s-shared/cli/legacy/blocking_copy", device));
    const char *per_thread =
        built(format("cuda/%s-shared/cases/blocking_copy_needs_legacy_stream", device));
    ASSERT_EQ(0, compare("", format("-- %s fix", legacy)).status);
    struct run one = compare("", format("-- %s bug", legacy));
    struct run two =
        compare("", format("--legacy '%s bug' --per-thread '%s bug'", legacy, per_thread));
    ASSERT(one.status == 66 && two.status == 66);
    ASSERT(find_finding(&one, "race", NULL, "read_back_group_sizes"));
    ASSERT(json_equal(member(one.json, "comparison.per_thread.only_here"),
                      member(two.json, "comparison.per_thread.only_here")));
    PASS();
}

TEST a_policy_holds_on_its_own_side(void)
{
    struct run result = compare("--expect=per-thread", operands(TWO_BUILDS, "legacy"));
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "1 wrong-stream finding appears only with per-thread");
    ASSERT_EQ(
        0, compare("--expect=per-thread --fail-on=never", operands(TWO_BUILDS, "legacy")).status);
    PASS();
}

TEST exit_statuses_are_compared(void)
{
    struct run result = compare("", "--legacy true --per-thread 'exit 3'");
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "the command fails only with per-thread default streams");
    ASSERT_CONTAINS(result.err, "per-thread command fails without the checker too");
    ASSERT_EQ(3, number_at(result.json, "comparison.per_thread.exit_status"));
    result = compare("", "false");
    ASSERT(result.status == 0 && agrees(&result));
    ASSERT_CONTAINS(result.err, "the command fails in both modes");
    PASS();
}

TEST repeats_give_failure_rates(void)
{
    /* Fails every second time, and only under the checker. */
    const char *flaky =
        scratch_file("flaky.sh", "case $LD_PRELOAD in *streamsan*) ;; *) exit ;; esac\n"
                                 "echo >>\"$0.runs\"\n"
                                 "echo run $(wc -l <\"$0.runs\")\n"
                                 "[ $(($(wc -l <\"$0.runs\") % 2)) = 1 ]\n");
    struct run result =
        compare("--repeat 4 --shake=10", format("--legacy true --per-thread 'sh %s'", flaky));
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("", result.out);
    ASSERT_CONTAINS(result.err, "2 of 4 (50%)");
    ASSERT_CONTAINS(result.err, "  | run 2\n");
    ASSERT_CONTAINS(result.err, "does not fail without the checker (4 runs)");
    ASSERT_CONTAINS(result.err, "--shake=11");
    ASSERT_LACKS(result.err, "\r");
    ASSERT_EQ(0, number_at(result.json, "comparison.per_thread.without_checker.failed_runs"));

    result = compare("--repeat=3", operands(ONE_LEGACY_BUILD, "per-thread-error"));
    ASSERT_EQ(3, number_at(result.json, "comparison.per_thread.runs_with_findings"));
    ASSERT_EQ(0, number_at(result.json, "comparison.legacy.runs_with_findings"));
    PASS();
}

/* Or else the time for each run would grow with the number of runs before it. */
TEST a_run_does_not_meet_earlier_runs_logs(void)
{
    const char *folders = new_path("folders");
    const char *script =
        scratch_file("script", "$1 clean; find $TMPDIR -name '*.jsonl' -printf '%h\\n' >$2");
    ASSERT_EQ(0, run("TMPDIR=%s %s compare --repeat=2 -- sh %s %s %s", scratch_folder(), LAUNCHER,
                     script, SAMPLE, folders)
                     .status);
    ASSERT_EQ(4, occurrences(run("sort -u %s", folders).out, "\n"));
    PASS();
}

TEST a_terminal_gets_progress(void)
{
    NEED_PROGRAM("script");
    struct run result = run("script -qec '%s compare --repeat=2 true' /dev/null", LAUNCHER);
    ASSERT_CONTAINS(result.out, "run 2 of 2");
    PASS();
}

TEST both_sides_get_the_same_input_and_seed(void)
{
    struct run result = compare("--shake=7", format("-- sh -c 'cat; echo $STREAMSAN_OPTIONS' <%s",
                                                    scratch_file("input", "the input\n")));
    ASSERT_EQ(2, occurrences(result.out, "the input\n"));
    ASSERT_EQ(2, occurrences(result.out, "shake=7"));
    PASS();
}

TEST only_a_failing_rounds_seed_is_named(void)
{
    struct run result = compare("--shake=7 --repeat=3", format("-- %s clean fail", SAMPLE));
    ASSERT_CONTAINS(result.err, "the first legacy failure had --shake=7");
    ASSERT_LACKS(result.err, "--shake=8");
    PASS();
}

TEST an_interruption_ends_the_repeats(void)
{
    struct run result = compare("--repeat=1000", "-- sh -c 'kill -TERM $PPID; exec sleep 30'");
    ASSERT_EQ(SIGTERM, result.signal);
    ASSERT_CONTAINS(result.err, "interrupted");
    PASS();
}

TEST nothing_compared_is_no_agreement(void)
{
    ASSERT_EQ(127, compare("", "./absent").status);
    ASSERT_EQ(127, compare("", "--legacy ./absent --per-thread ./absent").status);
    ASSERT_EQ(2, compare("", "--legacy true").status);
    ASSERT_EQ(2, compare("", "--legacy true --per-thread true extra").status);
    ASSERT_EQ(
        66,
        compare("--require-cuda", format("--legacy '%s clean' --per-thread true", SAMPLE)).status);
    const char *same = format("--legacy '%s clean' --per-thread '%s clean'", SAMPLE, SAMPLE);
    ASSERT_CONTAINS(compare("", same).err, "is it the right build?");
    ASSERT_CONTAINS(compare("", operands(ONE_LEGACY_BUILD, "legacy")).err,
                    "3 calls of the per-thread side stayed on the other default stream");
    PASS();
}

static bool cannot_tell(const struct run *result, const char *cause)
{
    return result->status == 2 && json_is_false(member(result->json, "comparison.can_tell")) &&
           !agrees(result) && !count_findings(result, NULL, "error") &&
           contains(result->err, format("cannot tell whether the modes differ: %s", cause)) &&
           !contains(result->err, "only with");
}

static const char *empty_library(const char *name)
{
    const char *path = new_path(name);
    run("mkdir -p $(dirname %s) && cc -shared -xc /dev/null -o %s", path, path);
    return path;
}

TEST stream_zero_stays_under_a_library_that_fixed_it(const char *file, const char *name,
                                                     const char *way_out)
{
    const char *loaded = format("env LD_PRELOAD=%s %s", empty_library(file), SAMPLE);
    struct run result = compare("--quiet", format("%s hand-over", loaded));
    ASSERT(cannot_tell(&result, name));
    ASSERT_CONTAINS(result.err, way_out);
    ASSERT_EQ(0, summary_value(&result, "per_thread_calls"));
    ASSERT_EQ(66, compare("", format("%s error", loaded)).status);
    result = run_checked("--default-stream=per-thread %s hand-over", loaded);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "may break a correct program");
    PASS();
}

TEST a_pool_from_a_header_is_known_in_a_stripped_program(void)
{
    const char *program = new_path("program");
    ASSERT_EQ(0,
              run("strip -o %s %s", program, built("cuda/standin-static/cli/header_pool")).status);
    struct run result = compare("", program);
    ASSERT(cannot_tell(&result, "RMM"));
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

TEST a_handle_chosen_at_compile_time_excuses_what_it_may_cause(void)
{
    ASSERT_EQ(66, compare("", operands(ONE_LEGACY_BUILD, "hand-over")).status);
    struct run result = compare("", operands(ONE_LEGACY_BUILD, "by-handle hand-over"));
    ASSERT(cannot_tell(&result, "sample names a default stream by its handle"));
    ASSERT_CONTAINS(string_at(result.json, "findings.0.doubt"), "moved stream 0");
    result = compare("--expect=per-thread", operands(ONE_LEGACY_BUILD, "clean legacy"));
    ASSERT(cannot_tell(&result, "sample"));

    ASSERT_EQ(0, compare("", operands(ONE_LEGACY_BUILD, "by-handle clean")).status);
    ASSERT_EQ(66, compare("", operands(TWO_BUILDS, "by-handle hand-over")).status);
    result = compare("", operands(ONE_LEGACY_BUILD, "by-handle per-thread-error"));
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "1 race appears only with per-thread default streams");
    PASS();
}

TEST a_library_of_nvidias_stays_and_is_no_difference(void)
{
    struct run result = compare("", format("env LD_PRELOAD=%s %s clean plugin clean",
                                           built("cuda/standin-static/cli/libnvcomp.so"), SAMPLE));
    ASSERT(result.status == 0 && agrees(&result));
    ASSERT_EQ(2, number_at(result.json, "comparison.per_thread.summary.legacy_calls"));
    PASS();
}

SUITE(comparisons)
{
    for (enum form form = 0; form <= TWO_GPU_BUILDS; form++) {
        RUN_TEST1(names_a_race_that_only_per_thread_streams_have, form);
        RUN_TEST1(a_correct_program_agrees, form);
        RUN_TEST1(a_finding_in_both_is_matched, form);
    }
    RUN_TEST1(tells_a_real_bug_from_its_fix, "standin");
    RUN_TEST1(tells_a_real_bug_from_its_fix, "gpu");
    RUN_TEST(shared_findings_fail_as_fail_on_says);
    RUN_TEST(a_policy_holds_on_its_own_side);
    RUN_TEST(exit_statuses_are_compared);
    RUN_TEST(repeats_give_failure_rates);
    RUN_TEST(a_run_does_not_meet_earlier_runs_logs);
    RUN_TEST(a_terminal_gets_progress);
    RUN_TEST(both_sides_get_the_same_input_and_seed);
    RUN_TEST(only_a_failing_rounds_seed_is_named);
    RUN_TEST(an_interruption_ends_the_repeats);
    RUN_TESTp(stream_zero_stays_under_a_library_that_fixed_it, "librmm.so", "RMM", "--per-thread");
    RUN_TESTp(stream_zero_stays_under_a_library_that_fixed_it, "cupy/cuda/memory.abi3.so", "CuPy",
              "CUPY_CUDA_PER_THREAD_DEFAULT_STREAM=1");
    RUN_TESTp(stream_zero_stays_under_a_library_that_fixed_it, "libc10_cuda.so", "PyTorch",
              "torch.cuda.Stream");
    RUN_TEST(a_pool_from_a_header_is_known_in_a_stripped_program);
    RUN_TEST(a_handle_chosen_at_compile_time_excuses_what_it_may_cause);
    RUN_TEST(a_library_of_nvidias_stays_and_is_no_difference);
    RUN_TEST(nothing_compared_is_no_agreement);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(comparisons);
    GREATEST_MAIN_END();
}
