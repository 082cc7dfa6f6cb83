/* Text and logs from the preloaded library, in a process that makes them hard to write. */
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>

#define FINDING "streamsan: error: wrong-stream: "

/* A command line that runs tests/report/conditions.c under the library, with no launcher. */
static const char *preloaded(const char *options, const char *arguments)
{
    return format(
        "env STANDIN_QUIET=1 LD_PRELOAD=%s STREAMSAN_OPTIONS='expect=non-default:%s' %s %s",
        CHECKER, options, built("cuda/standin-shared/report/conditions"), arguments);
}

static const char *logging(const char *folder, const char *arguments)
{
    return preloaded(format("log_dir=%s", folder), arguments);
}

static const char *logs_in(const char *folder)
{
    return run("cat %s/*.jsonl", folder).out;
}

/* The last record of that type. */
static json_t *record_in(const char *folder, const char *type)
{
    const char *line = run("grep -h '^{\"type\":\"%s\"' %s/*.jsonl | tail -n 1", type, folder).out;
    return read_json(scratch_file("record.json", line));
}

TEST repeats_fold_into_a_count(void)
{
    const char *folder = scratch_folder();
    struct run result = run("%s", logging(folder, "repeat"));
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("before\nafter\n", result.out);
    ASSERT_EQ(1, occurrences(result.err, FINDING));
    ASSERT_CONTAINS(result.err, "1000 times: wrong-stream in stray_call ");
    ASSERT_CONTAINS(result.err, "streamsan: 1 error, 0 warnings; ");
    ASSERT_EQ(1000, number_of(record_in(folder, "count"), "count"));
    ASSERT_STR_EQ(string_of(record_in(folder, "finding"), "id"),
                  string_of(record_in(folder, "count"), "id"));
    ASSERT_EQ(1000, number_of(json_object_get(record_in(folder, "summary"), "functions"),
                              "cuStreamSynchronize"));
    PASS();
}

TEST the_log_names_its_process(const char *variables, long rank)
{
    const char *folder = scratch_folder();
    run("%s %s", variables,
        preloaded(format("log_dir=%s:label=my test", folder), "clean $'a\\n\\xff'"));
    json_t *process = record_in(folder, "process");
    ASSERT_EQ(1, number_of(process, "version"));
    ASSERT_EQ(rank, number_of(process, "rank"));
    ASSERT_STR_EQ("my test", string_of(process, "label"));
    ASSERT_STR_EQ("a\n\\xff",
                  json_string_value(json_array_get(json_object_get(process, "command"), 2)));
    ASSERT(file_exists(format("%s/streamsan.%s.%ld.jsonl", folder, string_of(process, "host"),
                              number_of(process, "pid"))));
    PASS();
}

TEST a_kill_loses_no_finding_and_little_of_its_count(void)
{
    const char *folder = scratch_folder();
    ASSERT_EQ(128 + SIGKILL, run("%s", logging(folder, "killed")).status);
    ASSERT(find_frame(record_in(folder, "finding"), "stray_call"));
    ASSERT_EQ(512, number_of(record_in(folder, "count"), "count"));
    PASS();
}

TEST a_killed_process_still_shows_that_it_used_cuda(void)
{
    const char *folder = scratch_folder();
    run("%s", logging(folder, "killed_clean"));
    ASSERT(record_in(folder, "process"));
    PASS();
}

TEST on_error_stops_at_the_first(const char *action, int status)
{
    const char *folder = scratch_folder();
    struct run result =
        run("ulimit -c 0; %s",
            preloaded(format("on_error=%s:error_exitcode=7:log_dir=%s", action, folder), "repeat"));
    ASSERT_EQ(status, result.status);
    ASSERT_LACKS(result.out, "after");
    ASSERT_CONTAINS(result.err, FINDING);
    ASSERT(record_in(folder, "finding"));
    PASS();
}

TEST quiet_prints_findings_but_nothing_for_a_clean_run(void)
{
    ASSERT_STR_EQ("", run("%s", preloaded("quiet=1", "clean")).err);
    ASSERT_CONTAINS(run("%s", preloaded("", "clean")).err, "0 errors, 0 warnings");
    struct run result = run("%s", preloaded("quiet=1", "repeat"));
    ASSERT_CONTAINS(result.err, FINDING);
    ASSERT_LACKS(result.err, "note:");
    PASS();
}

TEST a_terminal_gets_colour_unless_it_is_declined(void)
{
    NEED_PROGRAM("script");
    const char *on_terminal = format("script -qc \"%s\" /dev/null", preloaded("", "repeat"));
    ASSERT_CONTAINS(run("TERM=xterm NO_COLOR= %s", on_terminal).out, "\033[1;31merror");
    const char *plain = run("TERM=xterm NO_COLOR=1 %s", on_terminal).out;
    ASSERT_CONTAINS(plain, FINDING);
    ASSERT_LACKS(plain, "\033");
    PASS();
}

TEST suppressions_hide_findings_and_unused_ones_are_noted(void)
{
    const char *rules = scratch_file("rules", "wrong-stream:stray_call\nrace:nothing\n");
    struct run result = run("%s", preloaded(format("suppressions=%s", rules), "repeat"));
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.err, "0 errors, 0 warnings, 1 suppressed");
    ASSERT_CONTAINS(result.err, format("matched nothing:\n    %s:2: race:nothing\n==", rules));
    PASS();
}

TEST relative_paths_survive_a_change_of_folder(void)
{
    const char *folder = scratch_folder();
    struct run result = run("cd %s && echo '*:stray_call' >rules && %s", folder,
                            preloaded("log_dir=new/logs:suppressions=rules", "change_folder"));
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(1, number_of(record_in(format("%s/new/logs", folder), "suppression"), "hits"));
    PASS();
}

TEST a_planted_link_is_not_followed(void)
{
    const char *folder = scratch_folder(), *victim = scratch_file("victim", "precious");
    run("ln -s %s %s/streamsan.$HOSTNAME.$$.jsonl && exec %s", victim, folder,
        logging(folder, "repeat"));
    ASSERT_STR_EQ("precious", read_file(victim));
    ASSERT_CONTAINS(run("cat %s/*.1.jsonl", folder).out, "\"type\":\"finding\"");
    PASS();
}

/* keep_status and log_only are as a launcher sets them: the process must speak and fail itself. */
TEST a_log_that_cannot_be_written_loses_nothing(const char *limit, const char *folder,
                                                const char *cause)
{
    const char *options = format("keep_status=1:log_only=1:log_dir=%s", folder);
    struct run result =
        run("set -o pipefail; (%s; %s) 2>&1 | cat", limit, preloaded(options, "repeat"));
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1,
              occurrences(result.out, format("cannot write the log in '%s': %s", folder, cause)));
    ASSERT_CONTAINS(result.out, FINDING);
    PASS();
}

TEST a_useless_standard_error_harms_nothing(const char *redirection)
{
    const char *folder = scratch_folder();
    struct run result = run("exec 5> >(:); wait $!; %s %s", logging(folder, "repeat"), redirection);
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("before\nafter\n", result.out);
    ASSERT(record_in(folder, "finding"));
    ASSERT_LACKS(logs_in(folder), "streamsan: ");
    PASS();
}

TEST reused_descriptors_are_left_alone(int first)
{
    const char *folder = scratch_folder(), *data = scratch_file("data", "precious");
    struct run result = run("%s", logging(folder, format("reuse_descriptors %d %s", first, data)));
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("precious", read_file(data));
    ASSERT_EQ(2, occurrences(logs_in(folder), "\"kind\":\"wrong-stream\""));
    PASS();
}

TEST text_outlives_a_replaced_standard_error(void)
{
    const char *data = scratch_file("data", "precious");
    struct run result = run("%s", preloaded("", format("replace_standard_error %s", data)));
    ASSERT_STR_EQ("precious", read_file(data));
    ASSERT_CONTAINS(result.err, FINDING);
    PASS();
}

TEST text_follows_a_captured_standard_error(void)
{
    const char *capture = scratch_file("capture", "");
    struct run result = run("%s", preloaded("", format("capture_standard_error %s", capture)));
    ASSERT_EQ(2, occurrences(read_file(capture), FINDING));
    ASSERT_LACKS(result.err, FINDING);
    ASSERT_CONTAINS(result.err, "shows them in full:\n    error: wrong-stream in stray_call");
    ASSERT_CONTAINS(result.err, "1 error, 0 warnings");
    ASSERT_LACKS(run("%s", preloaded("", "forks")).err, "was captured");
    PASS();
}

TEST quick_exit_still_fails(void)
{
    struct run result = run("%s", preloaded("", "quick"));
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "1 error, 0 warnings");
    PASS();
}

TEST a_removed_log_still_fails_the_run(void)
{
    const char *folder = scratch_folder();
    struct run result = run("%s --expect=non-default --log-dir=%s %s remove_logs '%s/*'", LAUNCHER,
                            folder, built("cuda/standin-shared/report/conditions"), folder);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "cannot write the log");
    PASS();
}

TEST a_path_may_start_at_home(void)
{
    const char *home = scratch_folder();
    run("cd %s && HOME=%s %s", scratch_folder(), home, logging("~/logs", "clean"));
    ASSERT_EQ(1, count_files(format("%s/logs", home)));
    PASS();
}

TEST a_cut_backtrace_is_noted(void)
{
    ASSERT_CONTAINS(run("%s", preloaded("", "deep")).err, "deeper than 128 frames");
    ASSERT_LACKS(run("%s", preloaded("", "repeat")).err, "deeper than");
    PASS();
}

TEST unreadable_symbols_are_noted(void)
{
    const char *plugin = format("%s/plugin.so", scratch_folder());
    run("cp %s %s", built("cuda/standin-shared/report/one.so"), plugin);
    struct run result = run("%s", preloaded("", format("overwritten_plugin %s", plugin)));
    ASSERT_CONTAINS(result.err, FINDING);
    ASSERT_EQ(1, occurrences(result.err, "cannot read the symbols"));
    ASSERT_CONTAINS(result.err, format("cannot read the symbols of %s", plugin));
    PASS();
}

TEST a_library_loaded_during_a_dlclose_gets_its_own_names(void)
{
    const char *folder = built("cuda/standin-shared/report");
    /* By bare names, for which no file is held, so that the second gets the first's address. */
    struct run result = run("cd %s && STREAMSAN_OPTIONS=expect=non-default NEXT_PLUGIN=two.so "
                            "LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH LD_PRELOAD=%s:late_loader.so "
                            "./conditions plugins_in_turn one.so",
                            folder, CHECKER);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "#0 hidden_two ");
    PASS();
}

TEST a_forked_child_starts_with_no_findings(void)
{
    const char *folder = scratch_folder();
    struct run result = run("%s", logging(folder, "forks"));
    ASSERT_STR_EQ("child 0\nchild 66\n", result.out);
    ASSERT_EQ(2, count_files(folder));
    ASSERT_EQ(2, occurrences(logs_in(folder), "{\"type\":\"summary\",\"errors\":1,"));
    PASS();
}

TEST long_reports_through_one_pipe_stay_whole(void)
{
    const char *crowd = preloaded("quiet=1:verbose=1", "crowd");
    const char *text = run("{ %s & %s & %s; wait; } 2>&1 | cat", crowd, crowd, crowd).out;
    int reports = 0;
    for (const char *at = text; (at = strstr(at, "ran on the legacy")); reports++) {
        const char *end = strstr(at, "\n==");
        ASSERT(end && end - at > 4096);
        const char *report = format("%.*s", (int)(end - at), at);
        ASSERT_LACKS(report, "streamsan: ");
        for (int i = 0; i < occurrences(report, "    #"); i++)
            ASSERT_EQ(1, occurrences(report, format("\n    #%d ", i)));
        at = end;
    }
    ASSERT_EQ(3 * 4 * 8, reports);
    PASS();
}

SUITE(ordinary)
{
    RUN_TEST(repeats_fold_into_a_count);
    RUN_TESTp(the_log_names_its_process, "OMPI_COMM_WORLD_RANK=3 SLURM_PROCID=0", 3);
    RUN_TESTp(the_log_names_its_process, "RANK=5 WORLD_SIZE=8 SLURM_PROCID=0", 5);
    RUN_TESTp(the_log_names_its_process, "RANK=5 PMI_RANK=x SLURM_PROCID=2", 2);
    RUN_TESTp(on_error_stops_at_the_first, "exit", 7);
    RUN_TESTp(on_error_stops_at_the_first, "abort", 128 + SIGABRT);
    RUN_TESTp(on_error_stops_at_the_first, "trap", 128 + SIGTRAP);
    RUN_TEST(quiet_prints_findings_but_nothing_for_a_clean_run);
    RUN_TEST(a_terminal_gets_colour_unless_it_is_declined);
    RUN_TEST(suppressions_hide_findings_and_unused_ones_are_noted);
    RUN_TEST(a_forked_child_starts_with_no_findings);
    RUN_TEST(long_reports_through_one_pipe_stay_whole);
    RUN_TEST(text_follows_a_captured_standard_error);
    RUN_TEST(quick_exit_still_fails);
    RUN_TEST(a_path_may_start_at_home);
}

SUITE(faults)
{
    RUN_TEST(a_kill_loses_no_finding_and_little_of_its_count);
    RUN_TEST(a_killed_process_still_shows_that_it_used_cuda);
    RUN_TEST(relative_paths_survive_a_change_of_folder);
    RUN_TEST(a_planted_link_is_not_followed);
    RUN_TESTp(a_log_that_cannot_be_written_loses_nothing, ":", scratch_file("file", ""),
              "Not a directory");
    RUN_TESTp(a_log_that_cannot_be_written_loses_nothing, "ulimit -f 1", scratch_folder(),
              "File too large");
    RUN_TESTp(a_useless_standard_error_harms_nothing, "2>&-");
    RUN_TESTp(a_useless_standard_error_harms_nothing, "2>/dev/full");
    RUN_TESTp(a_useless_standard_error_harms_nothing, "2>&5");
    RUN_TESTp(reused_descriptors_are_left_alone, 3);
    RUN_TESTp(reused_descriptors_are_left_alone, 0);
    RUN_TEST(text_outlives_a_replaced_standard_error);
    RUN_TEST(a_removed_log_still_fails_the_run);
    RUN_TEST(a_library_loaded_during_a_dlclose_gets_its_own_names);
    RUN_TEST(a_cut_backtrace_is_noted);
    RUN_TEST(unreadable_symbols_are_noted);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(ordinary);
    RUN_SUITE(faults);
    GREATEST_MAIN_END();
}
