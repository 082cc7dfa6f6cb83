#include "tests/support/test.h"

#include "src/cli/formats/source_path.h"
#include "src/cli/logs/log_reader.h"

#define HEADER "{\"type\":\"process\",\"version\":1,\"pid\":7,\"host\":\"h\",\"run\":\"a1/b2\"}\n"
#define SUMMARY "{\"type\":\"summary\",\"calls\":10,\"functions\":{\"cuInit\":1}}\n"
#define FINDING(id, fingerprint, line)                                                             \
    "{\"type\":\"finding\",\"kind\":\"race\",\"severity\":\"warning\",\"message\":\"m\","          \
    "\"count\":1,\"id\":\"" id "\",\"fingerprint\":\"" fingerprint "\",\"operations\":[{\"api\":"  \
    "\"cuMemcpy\",\"frames\":[{\"owner\":\"user\",\"file\":\"a.cu\",\"line\":" #line "}]}]}\n"
#define COUNT(id, count) "{\"type\":\"count\",\"id\":\"" id "\",\"count\":" #count "}\n"

static struct results results;

static void reset(void *unused)
{
    (void)unused;
    results_free(&results);
}

static void read_bytes(const char *bytes, size_t length)
{
    FILE *log = tmpfile();
    fwrite(bytes, 1, length, log);
    rewind(log);
    results_read_log(&results, log, "the.jsonl");
    fclose(log);
}

static void read_text(const char *text)
{
    read_bytes(text, strlen(text));
}

static const char *problem(void)
{
    return json_object_iter_key(json_object_iter(results.problems));
}

TEST folds_processes_and_takes_the_largest_count_of_each(void)
{
    read_text(HEADER FINDING("x", "f", 1) COUNT("x", 8) COUNT("x", 4) SUMMARY);
    read_text(HEADER FINDING("x", "f", 1) FINDING("y", "f", 2) SUMMARY SUMMARY);
    ASSERT_EQ(2, results.entry_count);
    ASSERT_EQ(9, results.entries[0].record.count);
    ASSERT_EQ(2, results.entries[0].occurrence_count);
    ASSERT_EQ(2, results_totals(&results, NULL).warnings);
    ASSERT_EQ(20, results_totals(&results, NULL).counters[COUNTER_CALLS]);
    ASSERT_EQ(2, json_integer_value(json_object_get(results.functions, "cuInit")));
    ASSERT_EQ(NULL, results.problems);
    PASS();
}

TEST across_builds_folds_by_fingerprint_and_line(void)
{
    results.across_builds = true;
    read_text(HEADER FINDING("x", "f", 1) FINDING("y", "f", 2));
    read_text(HEADER FINDING("z", "f", 1));
    ASSERT_EQ(2, results.entry_count);
    ASSERT_EQ(2, results.entries[0].record.count);
    PASS();
}

TEST a_variant_joins_two_entries_and_later_findings_stay_apart(void)
{
    read_text(HEADER FINDING("x", "f", 1) FINDING("y", "g", 2) COUNT("y", 5));
    read_text(HEADER FINDING("x", "f", 1) FINDING("y\",\"same_as\":\"x", "g", 2)
                  FINDING("z", "h", 3));
    ASSERT_EQ(2, results.entry_count);
    ASSERT_EQ(8, results.entries[0].record.count);
    ASSERT_EQ(2, results.entries[0].occurrence_count);
    ASSERT_EQ(6, results.entries[0].occurrences[0].count);
    ASSERT_EQ(1, results.entries[1].occurrence_count);
    ASSERT_EQ(0, results.entries[1].variant_count);
    PASS();
}

TEST joined_logs_stay_separate_processes(void)
{
    read_text(HEADER FINDING("x", "f", 1) SUMMARY HEADER FINDING("x", "f", 1));
    ASSERT_EQ(2, results.process_count);
    ASSERT(results.processes[0].finished && !results.processes[1].finished);
    ASSERT_EQ(2, results.entries[0].record.count);
    PASS();
}

TEST a_log_cut_anywhere_keeps_its_whole_lines(void)
{
    const char *log = HEADER FINDING("x", "f", 1) FINDING("y", "g", 2);
    size_t first_end = strlen(HEADER FINDING("x", "f", 1));
    for (size_t length = first_end + 1; length < strlen(log) - 1; length++) {
        results_free(&results);
        read_bytes(log, length);
        ASSERT_EQ(1, results.entry_count);
        ASSERT_CONTAINS(problem(), "the.jsonl is cut short in line 3");
        ASSERT(results.incomplete);
    }
    PASS();
}

TEST damage_in_the_middle_loses_only_that_line(void)
{
    static const char log[] = HEADER "{\"type\":\"fin\n\0\0\0" FINDING("x", "f", 1) "\r\n" SUMMARY;
    read_bytes(log, sizeof log - 1);
    ASSERT(results.entry_count == 1 && results.processes[0].finished && results.incomplete);
    ASSERT_CONTAINS(problem(), "1 damaged line, from line 2");
    PASS();
}

TEST an_endless_line_is_skipped(void)
{
    read_text(format(HEADER "{\"type\":\"note\",\"message\":\"%*s\"}\n" FINDING("x", "f", 1),
                     20 << 20, ""));
    ASSERT_EQ(1, results.entry_count);
    ASSERT_CONTAINS(problem(), "line 2");
    PASS();
}

TEST says_what_is_wrong(const char *log, const char *words)
{
    read_text(log);
    ASSERT_CONTAINS(problem(), words);
    ASSERT(results.incomplete);
    PASS();
}

TEST a_killed_processs_whole_log_is_no_problem(void)
{
    read_text(HEADER);
    read_text(HEADER FINDING("x", "f", 1) "{\"type\":\"progress\",\"warnings\":1}");
    ASSERT(results.process_count == 2 && !results.incomplete);
    PASS();
}

TEST reads_a_log_that_another_tool_has_saved(void)
{
    read_text("\xef\xbb\xbf" HEADER FINDING("x", "f", 1)
                  COUNT("x", 8.0) "{\"type\":\"summary\",\"calls\":\"5\"}\r\n");
    ASSERT_EQ(8, results.entries[0].record.count);
    ASSERT_EQ(5, results.processes[0].counters[COUNTER_CALLS]);
    ASSERT_FALSE(results.incomplete);
    PASS();
}

TEST reads_records_however_they_are_parted(const char *start, const char *between, const char *end)
{
    read_text(format("%s{%s\"type\":\"process\"}%s{\"type\":\"summary\",\"calls\":5}%s", start,
                     *between == '\n' ? "\n" : "", between, end));
    ASSERT(results.process_count == 1 && !results.incomplete);
    ASSERT_EQ(5, results.processes[0].counters[COUNTER_CALLS]);
    PASS();
}

TEST a_newer_log_keeps_findings_of_unknown_kinds(void)
{
    read_text("{\"type\":\"process\",\"version\":2}\n{\"type\":\"novelty\"}\n"
              "{\"type\":\"finding\",\"kind\":\"deadlock\",\"severity\":\"fatal\",\"id\":\"x\"}\n");
    ASSERT_CONTAINS(problem(), "newer streamsan (log version 2; this one reads 1)");
    ASSERT_STR_EQ("deadlock", record_kind_name(&results.entries[0].record));
    ASSERT(results_fail(&results, FAIL_ON_ERROR));
    PASS();
}

TEST huge_counts_do_not_wrap(void)
{
    for (int i = 0; i < 3; i++)
        read_text(HEADER FINDING("x", "f", 1) COUNT("x", 9223372036854775807));
    ASSERT_EQ(INT64_MAX, results.entries[0].record.count);
    PASS();
}

TEST a_run_owns_the_runs_nested_in_it(void)
{
    FILE *log = fopen(scratch_file("log.jsonl", HEADER), "re");
    bool own = log_is_of_run(log, "a1/b2") && log_is_of_run(log, "a1");
    bool others = log_is_of_run(log, "a") || log_is_of_run(log, "b2");
    fclose(log);
    ASSERT(own && !others);
    PASS();
}

TEST source_paths_are_made_relative(void)
{
    ASSERT_STR_EQ("/a/c", keep(tidy_path("/a/./b//../c")));
    ASSERT_STR_EQ("../../b", keep(tidy_path("../a/../../b")));
    ASSERT_STR_EQ("src/a.cu", keep(repository_path("/repo/build/../src/a.cu", "/repo/")));
    ASSERT_STR_EQ("src/a.cu", keep(repository_path("./src/a.cu", NULL)));
    ASSERT_EQ(NULL, repository_path("/repository/a.cu", "/repo"));
    PASS();
}

SUITE(logs)
{
    SET_TEARDOWN(reset, NULL);
    RUN_TEST(folds_processes_and_takes_the_largest_count_of_each);
    RUN_TEST(across_builds_folds_by_fingerprint_and_line);
    RUN_TEST(a_variant_joins_two_entries_and_later_findings_stay_apart);
    RUN_TEST(joined_logs_stay_separate_processes);
    RUN_TEST(a_log_cut_anywhere_keeps_its_whole_lines);
    RUN_TEST(damage_in_the_middle_loses_only_that_line);
    RUN_TEST(an_endless_line_is_skipped);
    RUN_TESTp(says_what_is_wrong, "", "is empty");
    RUN_TESTp(says_what_is_wrong, "hello\n[1]\n", "is not a streamsan log");
    RUN_TESTp(says_what_is_wrong, FINDING("x", "f", 1), "lacks its first line");
    RUN_TESTp(says_what_is_wrong, HEADER "{\"type\":\"summary\",\"calls\":\"many\"}", "line 2");
    RUN_TESTp(says_what_is_wrong, HEADER COUNT("x", -1), "line 2");
    RUN_TESTp(says_what_is_wrong, HEADER "{\"type\":\"summary\",\"errors\":1}", "lines it lacks");
    RUN_TEST(a_killed_processs_whole_log_is_no_problem);
    RUN_TEST(reads_a_log_that_another_tool_has_saved);
    RUN_TESTp(reads_records_however_they_are_parted, "", "\r", "\r");
    RUN_TESTp(reads_records_however_they_are_parted, "", "\n", "\n");
    RUN_TESTp(reads_records_however_they_are_parted, "[", ",", "]");
    RUN_TEST(a_newer_log_keeps_findings_of_unknown_kinds);
    RUN_TEST(huge_counts_do_not_wrap);
    RUN_TEST(a_run_owns_the_runs_nested_in_it);
    RUN_TEST(source_paths_are_made_relative);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(logs);
    GREATEST_MAIN_END();
}
