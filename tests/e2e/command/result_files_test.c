/* --json, --junit, --sarif and --gen-suppressions. */
#include "tests/cli/sample.h"

#define TWO_FINDINGS "--expect=per-thread %s legacy warning"

static long marked_line(void)
{
    return strtol(run("grep -n 'the marked line' tests/cli/sample.cu").out, NULL, 10);
}

TEST json_has_the_promised_shape(void)
{
    struct run result = run_checked(TWO_FINDINGS, PER_THREAD_SAMPLE);
    ASSERT_EQ(1, number_at(result.json, "version"));
    ASSERT_EQ(1, summary_value(&result, "processes"));
    ASSERT_GT(summary_value(&result, "calls"), 3);
    ASSERT_EQ(1, summary_value(&result, "launches"));
    ASSERT_EQ(1, summary_value(&result, "errors"));
    ASSERT_EQ(1, summary_value(&result, "warnings"));
    ASSERT_EQ(0, summary_value(&result, "suppressed"));

    const json_t *finding = find_finding(&result, "wrong-stream", "error", NULL);
    ASSERT_EQ(3, number_at(finding, "count"));
    ASSERT(*string_at(finding, "message") && *string_at(finding, "fingerprint"));
    ASSERT_STR_EQ("cudaMemsetAsync", string_at(finding, "operations.0.api"));
    ASSERT(json_is_null(member(finding, "operations.0.kernel")));
    ASSERT_STR_EQ("legacy", string_at(finding, "operations.0.stream"));
    ASSERT_EQ(number_at(result.json, "processes.0.pid"), number_at(finding, "operations.0.thread"));

    const json_t *frame = find_frame(finding, "name_the_legacy_stream");
    ASSERT_CONTAINS(string_at(frame, "file"), "tests/cli/sample.cu");
    ASSERT_EQ(marked_line(), number_at(frame, "line"));
    ASSERT_CONTAINS(string_at(frame, "module"), "other-name");
    ASSERT_STRN_EQ("0x", string_at(frame, "offset"), 2);
    PASS();
}

TEST json_goes_to_standard_output_on_request(void)
{
    struct run result = run("%s --json - true", LAUNCHER);
    const json_t *report = read_json(scratch_file("out.json", result.out));
    ASSERT_EQ(0, number_at(report, "summary.processes"));
    ASSERT(json_is_array(member(report, "findings")));
    PASS();
}

TEST junit_fails_what_fail_on_says(void)
{
    const char *path = new_path("new folder/results.xml");
    run("%s --junit='%s' " TWO_FINDINGS, LAUNCHER, path, PER_THREAD_SAMPLE);
    ASSERT_CONTAINS(read_file(path), "tests=\"3\" failures=\"1\"");
    ASSERT_CONTAINS(read_file(path), "<failure type=\"wrong-stream\"");
    ASSERT_CONTAINS(read_file(path), "<system-out>streamsan: warning: race");
    run("%s --junit='%s' %s clean fail", LAUNCHER, path, SAMPLE);
    ASSERT_CONTAINS(read_file(path), "tests=\"1\" failures=\"1\"");
    ASSERT_CONTAINS(read_file(path), "exit status 3");
    PASS();
}

TEST sarif_points_into_the_repository(void)
{
    const char *path = new_path("results.sarif");
    run("%s --sarif=%s " TWO_FINDINGS, LAUNCHER, path, PER_THREAD_SAMPLE);
    const json_t *log = read_json(path);
    ASSERT_STR_EQ("2.1.0", string_at(log, "version"));
    ASSERT_STR_EQ("wrong-stream", string_at(log, "runs.0.results.0.ruleId"));
    ASSERT_STR_EQ("error", string_at(log, "runs.0.results.0.level"));
    ASSERT_STR_EQ("warning", string_at(log, "runs.0.results.1.level"));
    const json_t *place = member(log, "runs.0.results.0.locations.0.physicalLocation");
    ASSERT_STR_EQ("tests/cli/sample.cu", string_at(place, "artifactLocation.uri"));
    ASSERT_EQ(marked_line(), number_at(place, "region.startLine"));
    ASSERT(member(log, "runs.0.results.1.relatedLocations.0.physicalLocation"));

    run("%s --sarif=%s --source-root=tests " TWO_FINDINGS, LAUNCHER, path, PER_THREAD_SAMPLE);
    place = member(read_json(path), "runs.0.results.0.locations.0.physicalLocation");
    ASSERT_STR_EQ("cli/sample.cu", string_at(place, "artifactLocation.uri"));
    PASS();
}

TEST every_sarif_result_names_a_file(const char *frames)
{
    const char *log = scratch_file(
        "log.jsonl", format("{\"type\":\"finding\",\"kind\":\"race\",\"message\":\"m\","
                            "\"operations\":[{\"api\":\"f\",\"frames\":[%s]}]}\n",
                            frames));
    const char *path = new_path("results.sarif");
    run("%s report --sarif=%s %s", LAUNCHER, path, log);
    const json_t *place = member(read_json(path), "runs.0.results.0.locations.0.physicalLocation");
    ASSERT_STR_EQ("unknown", string_at(place, "artifactLocation.uri"));
    PASS();
}

TEST generated_code_has_a_place_in_sarif(void)
{
    const char *log = scratch_file(
        "log.jsonl", "{\"type\":\"finding\",\"kind\":\"race\",\"message\":\"m\",\"operations\":["
                     "{\"frames\":[{\"file\":\"a.cu\"}]},{\"frames\":[{\"offset\":\"0x10\"}]}]}\n");
    const char *path = new_path("results.sarif");
    run("%s report --sarif=%s %s", LAUNCHER, path, log);
    const json_t *sarif = member(read_json(path), "runs.0");
    ASSERT(member(sarif, "results.0.relatedLocations.0.physicalLocation.artifactLocation.uri"));
    /* The log lacks its first line. */
    ASSERT(json_is_false(member(sarif, "invocations.0.executionSuccessful")));
    PASS();
}

TEST names_from_the_program_stay_text(void)
{
    const char *out = scratch_folder();
    struct run result = run("%s report --json=%s/json --junit=%s/xml --sarif=%s/sarif "
                            "--gen-suppressions=%s/rules tests/cli/stored/odd_names.jsonl",
                            LAUNCHER, out, out, out, out);
    ASSERT_EQ(66, result.status);
    ASSERT_LACKS(result.err, "\033");
    ASSERT_LACKS(result.err, "\n::error");
    ASSERT_CONTAINS(string_at(read_json(format("%s/json", out)), "findings.0.message"), "\033[2J");
    const char *all_files = run("cat %s/*", out).out;
    ASSERT_LACKS(all_files, "\xc2\x9b");
    ASSERT_LACKS(all_files, "\xe2\x80\xae");

    const json_t *sarif = member(read_json(format("%s/sarif", out)), "runs.0.results.0");
    ASSERT_CONTAINS(string_at(sarif, "message.text"), "\\[link\\](x) {{0}}");
    ASSERT_STR_EQ("my%20src/a%23%3F%25.cu",
                  string_at(sarif, "locations.0.physicalLocation.artifactLocation.uri"));
    ASSERT_EQ(0, run("%s --suppressions=%s/rules true", LAUNCHER, out).status);
    ASSERT_EQ(2, occurrences(read_file(format("%s/rules", out)), "\n"));

    ASSERT_CONTAINS(read_file(format("%s/xml", out)), "&lt;/failure&gt;&amp;&quot;");
    NEED_PROGRAM("python3");
    ASSERT_EQ(0,
              run("python3 -c 'import sys, xml.dom.minidom as m; m.parse(sys.argv[1])' %s/xml", out)
                  .status);
    PASS();
}

TEST generated_suppressions_silence_the_run(void)
{
    const char *rules = new_path("rules");
    run("%s --gen-suppressions=%s --expect=per-thread %s legacy", LAUNCHER, rules,
        PER_THREAD_SAMPLE);
    /* Generating into the file in use adds to it. */
    struct run result = run_checked("--suppressions=%s --gen-suppressions=%s " TWO_FINDINGS, rules,
                                    rules, PER_THREAD_SAMPLE);
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    result = run_checked("--suppressions=%s " TWO_FINDINGS, rules, PER_THREAD_SAMPLE);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    ASSERT_EQ(2, summary_value(&result, "suppressed"));
    ASSERT_LACKS(result.err, "matched nothing");
    PASS();
}

TEST no_generated_rule_is_shadowed_by_an_earlier_one(void)
{
    const char *line =
        "{\"type\":\"finding\",\"kind\":\"race\",\"id\":\"%s\",\"message\":\"m\",\"operations\":[{"
        "\"api\":\"f\",\"frames\":[{\"function\":\"%s\"},{\"function\":\"outer\"}]}]}\n";
    const char *log = scratch_file(
        "log.jsonl", format("%s%s", format(line, "1", "outer"), format(line, "2", "inner")));
    const char *rules = new_path("rules");
    run("%s report --gen-suppressions=%s %s", LAUNCHER, rules, log);
    struct run result = run("%s report --suppressions=%s %s", LAUNCHER, rules, log);
    ASSERT_CONTAINS(result.err, "0 warnings, 2 suppressed");
    ASSERT_LACKS(result.err, "matched nothing");
    PASS();
}

TEST a_full_disk_fails_the_run_and_keeps_the_logs(void)
{
    const char *temporary = scratch_folder();
    struct run result =
        run("TMPDIR=%s %s --json=/dev/full %s warning", temporary, LAUNCHER, SAMPLE);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "No space left on device");
    ASSERT_CONTAINS(run("%s report %s", LAUNCHER, temporary).err, "warning: race");
    PASS();
}

TEST an_earlier_runs_results_do_not_outlast_a_killed_launcher(void)
{
    const char *here = scratch_folder();
    const char *launcher =
        format("cd %s; TMPDIR=%s %s --json=json --junit=link --sarif=sarif --html=html "
               "--gen-suppressions=rules",
               here, scratch_folder(), LAUNCHER);
    run("ln -s xml %s/link; %s %s warning", here, launcher, SAMPLE);
    ASSERT_EQ(6, count_files(here));
    run("%s sh -c 'kill -9 $PPID'", launcher);
    ASSERT_STR_EQ("link\nrules\nxml\n", run("ls %s", here).out);
    ASSERT_STR_EQ("", read_file(format("%s/xml", here)));
    PASS();
}

/* As Jansson's values, all at once, these results would take over 150 MiB. */
TEST sarif_needs_little_more_room_than_its_text(void)
{
    const char *frames = "";
    for (int depth = 0; depth < 38; depth++)
        frames =
            format("%s,{\"function\":\"caller%d\",\"file\":\"/a.cu\",\"line\":1}", frames, depth);
    const char *log = new_path("log.jsonl"), *path = new_path("results.sarif");
    const char *finding = scratch_file(
        "finding",
        format("{\"type\":\"finding\",\"kind\":\"race\",\"id\":\"@\",\"fingerprint\":\"@\","
               "\"operations\":[{\"frames\":[{\"function\":\"f@\"}%s]}]}\n",
               frames));
    run("awk '{ for (i = 0; i < 1000; i++) { line = $0; gsub(/@/, i, line); print line } }' %s >%s",
        finding, log);
    ASSERT_EQ(66, run("ulimit -d 65536; %s report --sarif=%s %s", LAUNCHER, path, log).status);
    ASSERT_EQ(1000, occurrences(read_file(path), "\"ruleId\""));
    PASS();
}

SUITE(result_files)
{
    RUN_TEST(json_has_the_promised_shape);
    RUN_TEST(json_goes_to_standard_output_on_request);
    RUN_TEST(junit_fails_what_fail_on_says);
    RUN_TEST(sarif_points_into_the_repository);
    RUN_TEST1(every_sarif_result_names_a_file, "");
    RUN_TEST1(every_sarif_result_names_a_file, "{\"offset\":\"0x10\"}");
    RUN_TEST(generated_code_has_a_place_in_sarif);
    RUN_TEST(names_from_the_program_stay_text);
    RUN_TEST(generated_suppressions_silence_the_run);
    RUN_TEST(no_generated_rule_is_shadowed_by_an_earlier_one);
    RUN_TEST(an_earlier_runs_results_do_not_outlast_a_killed_launcher);
    RUN_TEST(sarif_needs_little_more_room_than_its_text);
    RUN_TEST(a_full_disk_fails_the_run_and_keeps_the_logs);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(result_files);
    GREATEST_MAIN_END();
}
