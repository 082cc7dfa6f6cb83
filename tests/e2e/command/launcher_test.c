#include "tests/cli/sample.h"

#include <signal.h>
#include <unistd.h>

#define LEGACY_FAILS "--expect=per-thread"

TEST answers_questions_on_standard_output(void)
{
    struct run help = run("STREAMSAN_OPTIONS=nonsense %s --help", LAUNCHER);
    ASSERT_EQ(0, help.status);
    ASSERT_CONTAINS(help.out, "--expect=POLICY");
    ASSERT_LACKS(help.out, "keep-status");
    ASSERT_LACKS(run("%s report --help", LAUNCHER).out, "--expect");
    ASSERT_STR_EQ("streamsan " STREAMSAN_VERSION "\n", run("%s --version", LAUNCHER).out);
    ASSERT_CONTAINS(run("%s --print-suppressions", LAUNCHER).out, "wrong-stream:");
    ASSERT_CONTAINS(read_file(built("share/man/man1/streamsan.1")), "\\-\\-log\\-dir=DIR");
    PASS();
}

TEST bad_usage_runs_nothing(const char *prefix, const char *options, const char *words)
{
    struct run result = run("%s %s %s echo ran", prefix, LAUNCHER, options);
    ASSERT_EQ(2, result.status);
    ASSERT_STR_EQ("", result.out);
    ASSERT_CONTAINS(result.err, words);
    PASS();
}

TEST a_missing_command_is_named(void)
{
    const char *untouched = scratch_file("program", "precious");
    struct run result = run("%s --json %s comprae", LAUNCHER, untouched);
    ASSERT_EQ(127, result.status);
    ASSERT_CONTAINS(result.err, "cannot run 'comprae'");
    ASSERT_CONTAINS(result.err, "streamsan compare");
    ASSERT_STR_EQ("precious", read_file(untouched));
    ASSERT_EQ(126, run("%s %s", LAUNCHER, untouched).status);
    ASSERT_EQ(2, run("%s", LAUNCHER).status);
    PASS();
}

TEST ends_with(const char *options, const char *steps, int status)
{
    struct run result = run("%s %s %s %s", LAUNCHER, options, SAMPLE, steps);
    ASSERT_EQ_FMT(status, result.status, "%d");
    PASS();
}

TEST a_death_by_signal_is_mirrored(void)
{
    struct run result =
        run_checked_with("ulimit -c 0; exec", LEGACY_FAILS " %s legacy crash", SAMPLE);
    ASSERT_EQ(SIGSEGV, result.signal);
    ASSERT_EQ(1, count_findings(&result, "wrong-stream", "error"));
    PASS();
}

TEST a_childs_findings_fail_the_run_however_it_ends(const char *ending)
{
    struct run result = run_checked(LEGACY_FAILS " sh -c 'ulimit -c 0; cd /; %s legacy %s; exit 0'",
                                    SAMPLE, ending);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, summary_value(&result, "errors"));
    ASSERT_EQ(1, occurrences(result.err, "error: wrong-stream"));
    PASS();
}

TEST a_scripts_steps_go_on_after_a_finding(void)
{
    struct run result =
        run_checked(LEGACY_FAILS " sh -ec '%s legacy; %s legacy; echo done'", SAMPLE, SAMPLE);
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("done\n", result.out);
    ASSERT_EQ(6, number_at(result.json, "findings.0.count"));
    ASSERT_CONTAINS(result.err, "; 2 processes\n");
    PASS();
}

TEST findings_that_a_runner_swallowed_are_shown(void)
{
    struct run result = run("%s " LEGACY_FAILS " sh -c '%s legacy 2>/dev/null'", LAUNCHER, SAMPLE);
    ASSERT_EQ(1, occurrences(result.err, "error: wrong-stream"));
    ASSERT_CONTAINS(result.err, "name_the_legacy_stream");
    PASS();
}

TEST says_once_that_no_cuda_was_seen(void)
{
    const char *temporary = scratch_folder();
    struct run result =
        run("echo in | TMPDIR=%s %s sh -c 'cat; ls >/dev/null'", temporary, LAUNCHER);
    ASSERT_EQ(0, result.status);
    ASSERT_STR_EQ("in\n", result.out);
    ASSERT_EQ(1, occurrences(result.err, "\n"));
    ASSERT_CONTAINS(result.err, "no process made a CUDA call");
    ASSERT_EQ(0, count_files(temporary));
    ASSERT_STR_EQ("", run("%s --quiet true", LAUNCHER).err);
    ASSERT_EQ(66, run("%s --require-cuda true", LAUNCHER).status);
    ASSERT_EQ(0, run("%s --require-cuda sh -ec 'ls; %s clean'", LAUNCHER, SAMPLE).status);
    PASS();
}

TEST the_command_line_wins_over_the_environment(void)
{
    const char *prefix = "STREAMSAN_OPTIONS=expect=per-thread:error_exitcode=5";
    ASSERT_EQ(5, run("%s %s %s legacy", prefix, LAUNCHER, SAMPLE).status);
    ASSERT_EQ(0, run("%s %s --expect any %s legacy", prefix, LAUNCHER, SAMPLE).status);
    PASS();
}

TEST a_script_that_sets_its_own_options_is_still_judged(void)
{
    const char *script = "sh -c 'STREAMSAN_OPTIONS=%s %s legacy; true'";
    struct run result = run_checked(LEGACY_FAILS " %s", format(script, "quiet=1", SAMPLE));
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, summary_value(&result, "errors"));
    ASSERT_EQ(0, run_checked(LEGACY_FAILS " %s", format(script, "expect=any", SAMPLE)).status);
    PASS();
}

TEST keeps_the_users_preload(void)
{
    struct run result = run("LD_PRELOAD='libm.so.6 libdl.so.2' %s printenv LD_PRELOAD", LAUNCHER);
    ASSERT_CONTAINS(result.out, "libstreamsan.so:");
    ASSERT_CONTAINS(result.out, ":libm.so.6:libdl.so.2\n");
    PASS();
}

TEST works_from_an_awkward_folder(void)
{
    const char *home = new_path("my tools:1");
    ASSERT_EQ(0, run("mkdir '%s' && cp -r %s %s '%s' && ln -s '%s/bin/streamsan' '%s/link'", home,
                     built("bin"), built("lib"), home, home, home)
                     .status);
    struct run result = run("cd '%s' && TMPDIR=\"$PWD\" ./link " LEGACY_FAILS
                            " --log-dir 'a b:quiet' sh -c 'cd /; %s legacy'",
                            home, SAMPLE);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, count_files(format("%s/a b:quiet", home)));

    result = run("rm '%s/lib/libstreamsan.so' && '%s/link' true", home, home);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "lib/libstreamsan.so");
    PASS();
}

TEST old_and_parallel_logs_do_not_count(void)
{
    const char *logs = scratch_folder();
    const char *checked = format("%s " LEGACY_FAILS " --log-dir=%s", LAUNCHER, logs);
    ASSERT_EQ(66, run("%s %s legacy", checked, SAMPLE).status);
    /* The clean run starts first and ends after the faulty one. */
    const char *flag = new_path("flag");
    struct run result = run("%s sh -c '%s clean; touch %s; while [ -e %s ]; do sleep 0.02; done' &"
                            "until [ -e %s ]; do sleep 0.02; done; %s %s legacy; rm %s; wait $!",
                            checked, PER_THREAD_SAMPLE, flag, flag, flag, checked, SAMPLE, flag);
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(3, count_files(logs));
    PASS();
}

TEST an_outer_run_sees_a_nested_one(const char *inner_options)
{
    struct run result = run_checked(LEGACY_FAILS " sh -c '%s %s %s legacy; echo inner $?'",
                                    LAUNCHER, inner_options, SAMPLE);
    ASSERT_STR_EQ("inner 66\n", result.out);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, summary_value(&result, "processes"));
    PASS();
}

TEST a_nested_run_is_judged_alone(void)
{
    struct run result = run("%s " LEGACY_FAILS " sh -c '%s legacy; %s true; echo inner $?'",
                            LAUNCHER, SAMPLE, LAUNCHER);
    ASSERT_STR_EQ("inner 0\n", result.out);
    ASSERT_LACKS(result.err, "no process made");
    PASS();
}

TEST passes_signals_on(void)
{
    const char *ready = new_path("ready");
    const char *temporary = scratch_folder();
    struct run result =
        run("TMPDIR=%s %s sh -c 'trap \"exit 7\" TERM; touch %s; while :; do sleep 0.02; done' &"
            "until [ -e %s ]; do sleep 0.02; done; kill -TERM $!; wait $!",
            temporary, LAUNCHER, ready, ready);
    ASSERT_EQ(7, result.status);
    ASSERT_EQ(0, count_files(temporary));
    PASS();
}

TEST leaves_signal_actions_and_descriptors_as_they_were(void)
{
    const char *probe = "sh -c 'grep -E \"^Sig(Ign|Blk)\" /proc/self/status; ls /proc/self/fd' <&-";
    ASSERT_STR_EQ(run("trap '' HUP; %s", probe).out,
                  run("trap '' HUP; %s %s", LAUNCHER, probe).out);
    PASS();
}

TEST survives_a_closed_standard_error(void)
{
    struct run result = run_checked(LEGACY_FAILS " %s legacy 2>&-", SAMPLE);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, summary_value(&result, "errors"));
    PASS();
}

TEST a_run_whose_logs_cannot_be_written_does_not_pass(void)
{
    struct run result = run("set -o pipefail; (trap '' XFSZ; ulimit -f 0; exec %s " LEGACY_FAILS
                            " sh -c '%s legacy; exit 0') 2>&1 | cat",
                            LAUNCHER, SAMPLE);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.out, "error: wrong-stream");
    ASSERT_CONTAINS(result.out, "File too large. Logs may be missing");
    ASSERT_LACKS(result.out, "no process made");
    PASS();
}

TEST notes_suppressions_that_matched_in_no_process(void)
{
    const char *rules = scratch_file("rules", "wrong-stream:name_the_legacy*\nrace:nowhere\n");
    struct run result = run("%s " LEGACY_FAILS " --suppressions=%s sh -c '%s legacy; %s clean'",
                            LAUNCHER, rules, SAMPLE, PER_THREAD_SAMPLE);
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(1, occurrences(result.err, "matched nothing"));
    ASSERT_CONTAINS(result.err, "rules:2: the suppression 'race:nowhere'");
    PASS();
}

static const char *compile(const char *flags)
{
    const char *source = scratch_file("empty.c", "int main(void) { return 0; }\n");
    const char *program = new_path("program");
    bool runs = run("cc %s %s -o %s && %s", flags, source, program, program).status == 0;
    return runs ? program : NULL;
}

TEST says_when_it_cannot_see(void)
{
    ASSERT_CONTAINS(run("%s env -i /bin/true", LAUNCHER).err, "clears the environment");
    ASSERT_CONTAINS(run("%s env A=1 LD_PRELOAD= true", LAUNCHER).err, "replaces the checker's");
    ASSERT_LACKS(run("%s env -u A B=1 ls -i", LAUNCHER).err, "cannot see");
    const char *program = compile("-static");
    SKIP_UNLESS(program, "the C library has no static form here");
    ASSERT_CONTAINS(run("%s --quiet env A=1 %s", LAUNCHER, program).err, "statically linked");
    PASS();
}

TEST says_that_it_cannot_see_into_a_setuid_program(void)
{
    SKIP_UNLESS(getuid() == 0, "only root can give a file away");
    const char *program = new_path("program");
    SKIP_UNLESS(run("cp /bin/id %s && chown 65534 %s && chmod u+s %s && [ $(%s -u) = 65534 ]",
                    program, program, program, program)
                        .status == 0,
                "cannot make a setuid program");
    ASSERT_CONTAINS(run("%s %s", LAUNCHER, program).err, "setuid");
    PASS();
}

TEST an_asan_program_starts_under_a_script(void)
{
    const char *program = compile("-fsanitize=address");
    SKIP_UNLESS(program, "ASan does not work here");
    ASSERT_EQ(0, run("%s %s", LAUNCHER, program).status);
    ASSERT_EQ(0, run("%s sh -c 'ASAN_OPTIONS=protect_shadow_gap=0 %s'", LAUNCHER, program).status);
    struct run result =
        run("ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=$(cc -print-file-name=libasan.so)"
            " %s printenv LD_PRELOAD",
            LAUNCHER);
    ASSERT_CONTAINS(result.out, "libasan.so:");
    PASS();
}

SUITE(usage)
{
    RUN_TEST(answers_questions_on_standard_output);
    RUN_TESTp(bad_usage_runs_nothing, "", "--expect=ptds", "Valid values: auto, legacy");
    RUN_TESTp(bad_usage_runs_nothing, "STREAMSAN_OPTIONS=chekcs=race", "", "mean 'checks'");
    RUN_TESTp(bad_usage_runs_nothing, "", "--log-dir=/dev/null/logs", "cannot write logs in");
    RUN_TESTp(bad_usage_runs_nothing, "", "--json=/dev/null/out", "--json: cannot write");
    RUN_TESTp(bad_usage_runs_nothing, "", "--suppressions=missing.supp", "missing.supp");
    RUN_TESTp(bad_usage_runs_nothing, "echo race:f |", "--suppressions=/dev/stdin", "is a pipe");
    RUN_TESTp(bad_usage_runs_nothing, "", "--json=/dev/fd/99", "--json: cannot write");
    const char *in_scratch = format("cd %s && touch rules &&", scratch_folder());
    RUN_TESTp(bad_usage_runs_nothing, in_scratch, "--json=out --sarif=./out", "both name");
    RUN_TESTp(bad_usage_runs_nothing, in_scratch, "--suppressions=rules --json=rules", "both name");
    RUN_TESTp(bad_usage_runs_nothing, "",
              format("--suppressions=%s", scratch_file("rules", "\nrcae:f\n")), "rules:2");
    RUN_TEST(a_missing_command_is_named);
    RUN_TEST(the_command_line_wins_over_the_environment);
}

SUITE(judging)
{
    RUN_TESTp(ends_with, "", "clean legacy", 0);
    RUN_TESTp(ends_with, LEGACY_FAILS, "legacy", 66);
    RUN_TESTp(ends_with, LEGACY_FAILS " --error-exitcode 9", "legacy", 9);
    RUN_TESTp(ends_with, LEGACY_FAILS " --fail-on never", "legacy", 0);
    RUN_TESTp(ends_with, LEGACY_FAILS, "legacy fail", 3);
    RUN_TESTp(ends_with, "", "warning", 0);
    RUN_TESTp(ends_with, "--fail-on=warning", "warning", 66);
    RUN_TEST(a_death_by_signal_is_mirrored);
    RUN_TEST1(a_childs_findings_fail_the_run_however_it_ends, "crash");
    RUN_TEST1(a_childs_findings_fail_the_run_however_it_ends, "_exit");
    RUN_TEST1(a_childs_findings_fail_the_run_however_it_ends, "kill");
    RUN_TEST(a_scripts_steps_go_on_after_a_finding);
    RUN_TEST(findings_that_a_runner_swallowed_are_shown);
    RUN_TEST(says_once_that_no_cuda_was_seen);
    RUN_TEST(old_and_parallel_logs_do_not_count);
    RUN_TEST1(an_outer_run_sees_a_nested_one, "");
    RUN_TEST1(an_outer_run_sees_a_nested_one, format("--log-dir=%s", scratch_folder()));
    RUN_TEST(a_nested_run_is_judged_alone);
    RUN_TEST(a_run_whose_logs_cannot_be_written_does_not_pass);
    RUN_TEST(notes_suppressions_that_matched_in_no_process);
}

SUITE(surroundings)
{
    RUN_TEST(a_script_that_sets_its_own_options_is_still_judged);
    RUN_TEST(keeps_the_users_preload);
    RUN_TEST(works_from_an_awkward_folder);
    RUN_TEST(passes_signals_on);
    RUN_TEST(leaves_signal_actions_and_descriptors_as_they_were);
    RUN_TEST(survives_a_closed_standard_error);
    RUN_TEST(says_when_it_cannot_see);
    RUN_TEST(says_that_it_cannot_see_into_a_setuid_program);
    RUN_TEST(an_asan_program_starts_under_a_script);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(usage);
    RUN_SUITE(judging);
    RUN_SUITE(surroundings);
    GREATEST_MAIN_END();
}
