/* The ways in which a verdict could be lost between a process and the command's exit status. */
#include "tests/cli/sample.h"

#define UNTIL_READY "until [ -e ready ]; do sleep 0.02; done"

/* Runs `script` under the launcher, in a new folder with a TMPDIR of its own. $0 is the sample. */
static struct run run_script(const char *options, const char *script)
{
    const char *here = scratch_folder();
    struct run result =
        run("cd %s && mkdir tmp && TMPDIR=$PWD/tmp %s --json=json --junit=- %s sh -c '%s' %s", here,
            LAUNCHER, options, script, SAMPLE);
    result.json = read_json(format("%s/json", here));
    return result;
}

TEST a_lost_log_fails_the_run(const char *options, const char *script, const char *words)
{
    struct run result = run_script(options, script);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, words);
    ASSERT_CONTAINS(result.out, "the checker cannot vouch for this run");
    ASSERT(json_array_size(member(result.json, "problems")));
    PASS();
}

TEST a_log_that_a_script_sends_elsewhere_still_counts(void)
{
    struct run result = run_script("", "STREAMSAN_OPTIONS=log_dir=own $0 error; true");
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, summary_value(&result, "processes"));
    ASSERT_EQ(0, run_script("", "STREAMSAN_OPTIONS=log_dir=own $0 clean").status);
    PASS();
}

TEST a_killed_process_with_a_whole_log_passes(void)
{
    ASSERT_EQ(0, run_script("", "$0 clean kill; $0 warning kill; true").status);
    ASSERT_EQ(0, run_script("", "$0 clean ready hang & " UNTIL_READY "; kill -9 $!").status);
    PASS();
}

TEST a_report_knows_of_lines_that_could_not_be_written(void)
{
    const char *logs = scratch_folder();
    run("(ulimit -f 1; STREAMSAN_OPTIONS=log_dir=%s LD_PRELOAD=%s exec %s error) 2>&1 | cat", logs,
        CHECKER, SAMPLE);
    /* As when the room runs out just at the end of a line. */
    run("sed -i '2,$d' %s/*[0-9].jsonl", logs);
    struct run result = run("%s report %s", LAUNCHER, logs);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "lacks lines that its process could not write");
    PASS();
}

TEST a_process_that_outlives_the_command_is_waited_for(void)
{
    ASSERT_EQ(66, run_script("", "$0 clean ready nap error & " UNTIL_READY).status);
    struct run result = run_script("", "$0 clean ready hang >/dev/null 2>&1 & " UNTIL_READY);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "is still running");
    PASS();
}

TEST a_late_child_leaves_no_folder_and_answers_for_itself(void)
{
    const char *here = scratch_folder();
    struct run result = run("cd %s && mkdir tmp && { TMPDIR=$PWD/tmp %s sh -c '(" UNTIL_READY
                            "; $0 error; echo $?) &' %s; touch ready; } | cat",
                            here, LAUNCHER, SAMPLE);
    ASSERT_STR_EQ("66\n", result.out);
    ASSERT_EQ(0, count_files(format("%s/tmp", here)));
    PASS();
}

TEST required_cuda_must_work(const char *setting, const char *program)
{
    SKIP_UNLESS(*setting || !have_gpu(), "this machine has a driver");
    const char *command = format("sh -c '%s; true'", built(program));
    struct run result = run("%s %s --require-cuda %s", setting, LAUNCHER, command);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "no driver or no device, and --require-cuda fails the run");
    ASSERT_EQ(0, run("%s %s %s", setting, LAUNCHER, command).status);
    result =
        run("%s LD_PRELOAD=%s STREAMSAN_OPTIONS=require_cuda %s", setting, CHECKER, built(program));
    ASSERT_EQ(66, result.status);
    PASS();
}

TEST env_keeps_the_checker(const char *env)
{
    SKIP_UNLESS(run("%s true", env).status == 0, "this form of env is not installed");
    struct run result = run("%s %s sh -c 'echo $LD_PRELOAD; %s error'", LAUNCHER, env, SAMPLE);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.out, "libm.so.6\n");
    PASS();
}

TEST env_that_drops_the_checker_fails_the_run(const char *env)
{
    SKIP_UNLESS(run("%s /bin/true", env).status == 0, "this form of env is not installed");
    struct run result = run("%s %s %s error", LAUNCHER, env, SAMPLE);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "put streamsan after it");
    PASS();
}

/* The script counts a signal each time that the shell runs its trap. The launcher is held back
 * until the first has been counted, so that a second could not merge with it. */
TEST a_signal_to_the_group_arrives_once(void)
{
    NEED_PROGRAM("setsid");
    const char *script = scratch_file("script", "trap 'echo TERM; : >got' TERM\n"
                                                "trap 'exit 0' USR1\n"
                                                "sleep 0.2; : >ready\n"
                                                "while :; do sleep 0.02; done\n");
    struct run result = run("cd %s; setsid %s sh %s & " UNTIL_READY
                            "; kill -STOP $!; kill -TERM -- -$!; until [ -e got ]; do sleep 0.02; "
                            "done; kill -CONT $!; sleep 0.3; kill -USR1 $!; wait $!",
                            scratch_folder(), LAUNCHER, script);
    ASSERT_STR_EQ("TERM\n", result.out);
    PASS();
}

SUITE(lost_verdicts)
{
    static const char *const keeping[] = {
        "env -u FOO LD_PRELOAD=libm.so.6",
        "env --unset FOO -C / LD_PRELOAD=libm.so.6",
        "env -uFOO --chdir=/ -- A=1 LD_PRELOAD=libm.so.6",
        "env -u LD_PRELOAD LD_PRELOAD=libm.so.6",
        "timeout 60 env -u env LD_PRELOAD=libdl.so.2 env LD_PRELOAD=libm.so.6",
        "cmake -E env --modify LD_PRELOAD=set:libm.so.6",
    };
    static const char *const dropping[] = {
        "env -i",           "env -vi",
        "env -uLD_PRELOAD", "env --uns LD_PRELOAD",
        "env LD_PRELOAD=",  "env -S LD_PRELOAD=libm.so.6",
        "timeout 60 env -", "cmake -E env --unset=LD_PRELOAD",
    };
    const char *removed = "was removed or emptied";
    RUN_TESTp(a_lost_log_fails_the_run, "", "$0 error; rm -r $TMPDIR/*; $0 clean", removed);
    RUN_TESTp(a_lost_log_fails_the_run, "--log-dir=logs", "$0 error; : >$(echo logs/*)", removed);
    RUN_TESTp(a_lost_log_fails_the_run, "--log-dir=logs --fail-on=never", "$0 error; rm logs/*",
              removed);
    RUN_TESTp(a_lost_log_fails_the_run, "--log-dir=logs --error-exitcode=0",
              "$0 error; rm logs/*; $0 error", removed);
    RUN_TESTp(a_lost_log_fails_the_run, "", "(ulimit -f 0; $0 error) 2>&1 | cat >&2",
              "could not write all of its log");
    RUN_TESTp(a_lost_log_fails_the_run, "--log-dir=logs", "$0 error; truncate -s 900 logs/*",
              "is cut short");
    RUN_TESTp(a_lost_log_fails_the_run, "",
              format("%s --log-dir=inner sh -c \"$0 error; rm inner/*\"; true", LAUNCHER), removed);
    RUN_TEST(a_log_that_a_script_sends_elsewhere_still_counts);
    RUN_TEST(a_killed_process_with_a_whole_log_passes);
    RUN_TEST(a_report_knows_of_lines_that_could_not_be_written);
    RUN_TEST(a_process_that_outlives_the_command_is_waited_for);
    RUN_TEST(a_late_child_leaves_no_folder_and_answers_for_itself);
    RUN_TESTp(required_cuda_must_work, "", "cuda/gpu-shared/interception/no_driver");
    RUN_TESTp(required_cuda_must_work, "STANDIN_DEVICES=0",
              "cuda/standin-static/interception/no_driver");
    for (size_t i = 0; i < sizeof keeping / sizeof *keeping; i++)
        RUN_TEST1(env_keeps_the_checker, keeping[i]);
    for (size_t i = 0; i < sizeof dropping / sizeof *dropping; i++)
        RUN_TEST1(env_that_drops_the_checker_fails_the_run, dropping[i]);
    RUN_TEST(a_signal_to_the_group_arrives_once);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(lost_verdicts);
    GREATEST_MAIN_END();
}
