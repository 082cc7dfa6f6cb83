/* streamsan report */
#include "tests/cli/sample.h"

#define STORED "tests/cli/stored/version1"

static struct run report(const char *arguments)
{
    const char *path = new_path("merged.json");
    struct run result = run("%s report %s --json %s", LAUNCHER, arguments, path);
    result.json = read_json(path);
    return result;
}

TEST folds_a_finding_across_mpi_ranks(void)
{
    NEED_PROGRAM("mpirun");
    const char *logs = scratch_folder();
    struct run ranks = run(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
        "OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
        "mpirun -n 3 %s --expect=per-thread --fail-on=never --log-dir=%s %s legacy",
        LAUNCHER, logs, SAMPLE);
    ASSERT_EQ(0, ranks.status);
    ASSERT_EQ(3, count_files(logs));

    struct run result = report(logs);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(3, summary_value(&result, "processes"));
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_EQ(9, number_at(result.json, "findings.0.count"));
    for (int rank = 0; rank < 3; rank++)
        ASSERT_CONTAINS(result.err, format("rank %d on ", rank));
    PASS();
}

/* Whether all that `old` holds is in `now`, which may have more keys. */
static bool still_holds(json_t *old, json_t *now)
{
    const char *key;
    size_t index;
    json_t *value;
    if (!json_is_object(old) && !json_is_array(old))
        return json_equal(old, now);
    bool holds = json_array_size(old) == json_array_size(now);
    json_object_foreach(old, key, value) holds &= still_holds(value, json_object_get(now, key));
    json_array_foreach(old, index, value) holds &= still_holds(value, json_array_get(now, index));
    return holds;
}

TEST stored_logs_of_two_hosts_give_the_stored_report(void)
{
    struct run result = report(STORED);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "in 2 of 2 processes: rank 0 on node1, rank 1 on node2");
    json_t *stored = read_json(STORED "/report.json");
    ASSERT(stored && still_holds(stored, result.json));
    PASS();
}

TEST a_stored_report_reads_like_its_logs(const char *filter)
{
    struct run logs = report(STORED);
    struct run again = report(format("<(%s " STORED "/report.json)", filter));
    ASSERT_EQ(66, again.status);
    ASSERT(json_equal(logs.json, again.json));
    ASSERT_STR_EQ(logs.err, again.err);
    PASS();
}

TEST a_report_can_be_written_again_in_place(void)
{
    const char *path = new_path("report.json");
    run("%s --label=night --json=%s sh -c '%s error per-thread-error error; %s warning kill'",
        LAUNCHER, path, PER_THREAD_SAMPLE, SAMPLE);
    json_t *first = read_json(path);
    ASSERT_EQ(66, run("%s report --json=%s %s", LAUNCHER, path, path).status);
    json_object_set_new(first, "exit_status", json_integer(66));
    ASSERT(json_equal(first, read_json(path)));
    PASS();
}

TEST a_damaged_report_is_no_pass(const char *text, const char *words)
{
    struct run result = report(scratch_file("report.json", text));
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, words);
    PASS();
}

TEST a_log_named_twice_counts_once(void)
{
    struct run result = report(STORED "/*.jsonl tests/cli/../cli/stored/version1 --fail-on never");
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(2, summary_value(&result, "processes"));
    PASS();
}

TEST findings_can_be_hidden_after_the_run(void)
{
    const char *rules = scratch_file("rules", "wrong-stream:run_step*\n");
    struct run result = report(format("--suppressions=%s " STORED, rules));
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(2, summary_value(&result, "suppressed"));
    ASSERT_LACKS(result.err, "matched nothing");
    ASSERT_EQ(0, report("--checks=race " STORED).status);
    ASSERT_EQ(66, report("--checks=wrong-stream " STORED).status);
    PASS();
}

TEST damaged_logs_are_named_and_the_rest_is_kept(void)
{
    const char *logs = scratch_folder();
    run("cd " STORED " && head -c -20 *node1* >%s/cut.jsonl && : >%s/empty.jsonl && "
        "sed 's/\"version\":1/\"version\":7/' *node2* >%s/new.jsonl && mkfifo %s/pipe.jsonl",
        logs, logs, logs, logs);
    struct run result = report(format("%s %s/absent", logs, logs));
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(2, json_array_size(member(result.json, "findings.0.processes")));
    ASSERT_CONTAINS(result.err, "cut.jsonl is cut short");
    ASSERT_CONTAINS(result.err, "empty.jsonl is empty");
    ASSERT_CONTAINS(result.err, "new.jsonl is from a newer streamsan");
    ASSERT_CONTAINS(result.err, "absent: No such file");
    ASSERT_EQ(4, json_array_size(member(result.json, "problems")));
    PASS();
}

TEST what_cannot_be_read_is_no_pass(void)
{
    ASSERT_EQ(2, report(new_path("absent")).status);
    ASSERT_EQ(2, report(scratch_file("a.jsonl", "{\"type\":\"process\",\"version\":2}\n")).status);
    ASSERT_EQ(2, report(scratch_file("a.jsonl", "")).status);
    ASSERT_EQ(2, run("head -c 600 " STORED "/*node1* | %s report /dev/stdin", LAUNCHER).status);
    ASSERT_EQ(2, run("%s report", LAUNCHER).status);
    struct run result = report(scratch_folder());
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.err, "holds no logs");
    ASSERT_EQ(66, report(format("--require-cuda %s", scratch_folder())).status);
    PASS();
}

TEST a_huge_log_is_read_as_a_stream(void)
{
    struct run result = run(
        "(cat " STORED "/*node1*; yes '{\"type\":\"note\",\"message\":\"%0900d\"}' | head -n 40000)"
        " | %s report /dev/stdin",
        0, LAUNCHER);
    ASSERT_EQ(66, result.status);
    ASSERT_EQ(1, occurrences(result.err, "note: 0000"));
    PASS();
}

SUITE(merge)
{
    RUN_TEST(folds_a_finding_across_mpi_ranks);
    RUN_TEST(stored_logs_of_two_hosts_give_the_stored_report);
    RUN_TEST1(a_stored_report_reads_like_its_logs, "cat");
    RUN_TEST1(a_stored_report_reads_like_its_logs, "sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/'");
    RUN_TEST1(a_stored_report_reads_like_its_logs, "tr -d '\\n' <");
    RUN_TEST(a_report_can_be_written_again_in_place);
    RUN_TESTp(a_damaged_report_is_no_pass, "{\"version\":1,\n \"summary\":{},\n",
              "nor a whole JSON report (line 3: ");
    RUN_TESTp(a_damaged_report_is_no_pass, "{\"version\":2,\"summary\":{},\"findings\":[]}",
              "not a report of version 1");
    RUN_TESTp(a_damaged_report_is_no_pass,
              "{\"version\":1,\"summary\":{\"errors\":1},\"findings\":[]}", "does not list");
    RUN_TESTp(a_damaged_report_is_no_pass,
              "{\"version\":1,\"summary\":{},\"findings\":[],\"problems\":[\"a log was cut\"]}",
              "a log was cut");
    RUN_TEST(a_log_named_twice_counts_once);
    RUN_TEST(findings_can_be_hidden_after_the_run);
    RUN_TEST(damaged_logs_are_named_and_the_rest_is_kept);
    RUN_TEST(what_cannot_be_read_is_no_pass);
    RUN_TEST(a_huge_log_is_read_as_a_stream);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(merge);
    GREATEST_MAIN_END();
}
