/* One mistake is one finding, two are never one, and a generated rule hides only its own. */
#include "src/support/common.h"
#include "tests/support/test.h"

#define STORED "tests/report/stored/"

static const char *build(const char *name)
{
    return built(format("cuda/standin-static/report/%s", name));
}

static struct run play(const char *options, const char *scenes)
{
    return run_checked("%s -- %s bug %s", options, build("mistakes"), scenes);
}

static struct run merged(const char *arguments)
{
    const char *path = format("%s/merged.json", scratch_folder());
    struct run result = run("%s report --json=%s %s", LAUNCHER, path, arguments);
    result.json = read_json(path);
    return result;
}

static json_t *first_finding(const struct run *result)
{
    return find_finding(result, NULL, NULL, NULL);
}

static const char *site_of(const json_t *finding)
{
    return string_of(json_object_get(finding, "site"), "function");
}

static const char *rules_path(void)
{
    return format("%s/rules", scratch_folder());
}

static const struct scene {
    const char *scenes;
    int findings, occurrences_of_first;
    const char *site;
} scenes[] = {
    {"first-caller second-caller", 1, 3, "write_then_read"},
    {"one-wait", 1, 3, "one_wait_for_three_buffers"},
    {"stray", 1, 2, "stray_call"},
    {"warning-then-error", 1, 2, "warning_then_error"},
    {"callbacks", 1, 2, "consume"},
    {"recycle", 1, 1, "recycle_a_block"},
    {"two-of-two", 2, 1, "in_one_function"},
    {"graph", 2, 2, "branches_of_a_graph"},
    {"forgets wrong-wait", 2, 1, "consume"},
    {"weights labels", 2, 1, "stage_weights"},
};

TEST mistakes_are_counted(const struct scene *scene)
{
    struct run result = play("", scene->scenes);
    ASSERT_EQ(scene->findings, count_findings(&result, NULL, NULL));
    ASSERT_EQ(scene->findings, count_findings(&result, NULL, "error"));
    ASSERT_EQ(scene->findings, occurrences(result.err, "streamsan: error: "));
    ASSERT_CONTAINS(result.err, format("streamsan: %d error%s, 0 warnings;", scene->findings,
                                       scene->findings == 1 ? "" : "s"));
    ASSERT_EQ(scene->occurrences_of_first, number_of(first_finding(&result), "count"));
    ASSERT_CONTAINS(site_of(first_finding(&result)), scene->site);

    struct run twin = run_checked("-- %s fix %s", build("mistakes"), scene->scenes);
    ASSERT_EQ(0, count_findings(&twin, NULL, NULL));
    PASS();
}

TEST generated_rules_hide_their_run_after_an_edit(const struct scene *scene)
{
    const char *rules = rules_path();
    play(format("--gen-suppressions=%s", rules), scene->scenes);
    struct run result = run_checked("--suppressions=%s -- %s bug %s", rules,
                                    build("mistakes-moved"), scene->scenes);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    ASSERT_LACKS(result.err, "matched nothing");
    PASS();
}

TEST a_generated_rule_leaves(const char *known, const char *all, int left)
{
    const char *rules = rules_path();
    play(format("--gen-suppressions=%s", rules), known);
    struct run result = play(format("--suppressions=%s", rules), all);
    ASSERT_EQ(left, count_findings(&result, NULL, NULL));
    ASSERT_EQ(1, summary_value(&result, "suppressed"));
    PASS();
}

TEST a_rule_for_one_caller_leaves_the_other_callers(void)
{
    const char *rules = scratch_file("rules", "race:^first_caller$"), *logs = scratch_folder();
    struct run live = play(format("--suppressions=%s", rules), "first-caller second-caller");
    play(format("--log-dir=%s", logs), "first-caller second-caller");
    struct run later = merged(format("--suppressions=%s %s", rules, logs));
    ASSERT_EQ(2, number_of(find_finding(&live, NULL, NULL, "second_caller"), "count"));
    ASSERT_EQ(2, number_of(find_finding(&later, NULL, NULL, "second_caller"), "count"));
    PASS();
}

TEST processes_that_meet_one_mistake_by_other_paths_merge(void)
{
    struct run result = run_checked("-- sh -c '%s bug first-caller; %s bug second-caller'",
                                    build("mistakes"), build("mistakes"));
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_EQ(3, number_of(first_finding(&result), "count"));
    ASSERT_EQ(2, json_array_size(json_object_get(first_finding(&result), "variants")));
    PASS();
}

TEST writes_that_one_synchronize_would_cure_are_one_finding(void)
{
    struct run result = play("--guard", "refill");
    ASSERT_EQ(1, count_findings(&result, "host-buffer", "error"));
    ASSERT_EQ(2, number_of(first_finding(&result), "count"));
    result = run_checked("--guard -- %s fix refill", build("mistakes"));
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

/* 0.1 gave twelve errors, at four pairs of lines. */
TEST old_and_new_logs_of_one_bug_merge(const char *first, const char *second)
{
    struct run result = merged(format(STORED "%s " STORED "%s", first, second));
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_STR_EQ("fill_integrals", site_of(first_finding(&result)));
    ASSERT_EQ(2, json_array_size(json_object_get(first_finding(&result), "processes")));
    PASS();
}

TEST verbose_shows_the_variants(void)
{
    ASSERT_LACKS(play("", "first-caller second-caller").err, "second_caller");
    const char *text = play("--verbose", "first-caller second-caller").err;
    ASSERT_EQ(1, occurrences(text, "streamsan: error: "));
    ASSERT_EQ(2, occurrences(text, "note: the same mistake again: "));
    ASSERT_CONTAINS(text, "second_caller");
    PASS();
}

/* The stored logs were written on an H100; see the README beside them. */
TEST cudfs_scalar_bug_counts_once_and_survives_the_orc_rule(void)
{
    const char *rules = rules_path();
    struct run orc = merged(format("--gen-suppressions=%s " STORED "cudf_orc.0.1.jsonl", rules));
    ASSERT_CONTAINS(site_of(first_finding(&orc)), "decompress_and_decode_stripes");
    ASSERT_CONTAINS(orc.err, " cudf::io::read_orc+");
    ASSERT_LACKS(orc.err, "memcpy_batch_async");

    struct run both = merged(format("--suppressions=%s " STORED "cudf_*.0.1.jsonl", rules));
    ASSERT_EQ(1, count_findings(&both, NULL, NULL));
    ASSERT_CONTAINS(both.err, "summary: host-buffer in cudf::detail::fixed_width_scalar<long>::"
                              "set_value");
    ASSERT_LACKS(string_of(first_finding(&both), "fingerprint"),
                 string_of(first_finding(&orc), "fingerprint"));
    PASS();
}

TEST a_rule_of_release_1_hides_what_it_did(void)
{
    const char *rules = scratch_file("rules", "host-buffer:^libcudf.so$");
    ASSERT_EQ(0, merged(format("--suppressions=%s " STORED "cudf_*.jsonl", rules)).status);
    PASS();
}

TEST has_the_fingerprint_of_release_1(const char *scene, const char *fingerprint)
{
    struct run result = play("", scene);
    ASSERT_STR_EQ(fingerprint, string_of(first_finding(&result), "fingerprint"));
    PASS();
}

TEST the_order_of_logs_does_not_change_a_fingerprint(void)
{
    const char *one = scratch_folder(), *other = scratch_folder();
    play(format("--log-dir=%s", one), "first-caller");
    play(format("--log-dir=%s", other), "second-caller");
    struct run forward = merged(format("%s %s", one, other));
    struct run backward = merged(format("%s %s", other, one));
    ASSERT_STR_EQ(string_of(first_finding(&forward), "fingerprint"),
                  string_of(first_finding(&backward), "fingerprint"));
    PASS();
}

/* Release 0.1 reported it as a race. */
TEST what_selects_races_selects_a_recycled_block(void)
{
    const char *rules = scratch_file("rules", "race:^recycle_a_block$");
    ASSERT_EQ(0, play(format("--suppressions=%s", rules), "recycle").status);
    ASSERT_EQ(66, play("--checks=race", "recycle").status);
    ASSERT_EQ(0, play("--checks=host-buffer", "recycle").status);

    const char *logs = scratch_folder();
    play(format("--log-dir=%s", logs), "recycle");
    run("cd %s && sed 's/use-after-free/race/; s/recycled-in-use/unordered/; "
        "s/\"evidence\":\"observed\",//' *.jsonl >old && mv old streamsan.old.1.jsonl",
        logs);
    struct run result = merged(logs);
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_EQ(2, number_of(find_finding(&result, "use-after-free", NULL, NULL), "count"));
    PASS();
}

TEST autograds_thread_gets_the_other_sides_line(void)
{
    struct run result = merged(STORED "torch_backward.0.1.jsonl");
    ASSERT_CONTAINS(result.err, "summary: race in prefetch /app/train.py:10: cudaMemcpyAsync");
    ASSERT_CONTAINS(result.err, "ConvolutionBackward");
    ASSERT(occurrences(result.err, "\n") <= 30);
    ASSERT(occurrences(merged("--verbose " STORED "torch_backward.0.1.jsonl").err, "\n") > 60);
    PASS();
}

TEST a_stripped_program_is_named_past_its_static_runtime(void)
{
    ASSERT_CONTAINS(merged(STORED "stripped.0.1.jsonl").err,
                    "summary: host-buffer in (app+0x8d22)");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        greatest_set_test_suffix(scenes[i].scenes);
        RUN_TESTp(mistakes_are_counted, &scenes[i]);
        greatest_set_test_suffix(scenes[i].scenes);
        RUN_TESTp(generated_rules_hide_their_run_after_an_edit, &scenes[i]);
    }
    RUN_TESTp(a_generated_rule_leaves, "one-of-two", "two-of-two", 1);
    RUN_TESTp(a_generated_rule_leaves, "forgets", "forgets wrong-wait", 1);
    RUN_TESTp(a_generated_rule_leaves, "weights", "weights labels", 1);
    RUN_TESTp(a_generated_rule_leaves, "first-caller", "second-caller", 0);
    RUN_TEST(a_rule_for_one_caller_leaves_the_other_callers);
    RUN_TEST(processes_that_meet_one_mistake_by_other_paths_merge);
    RUN_TEST(writes_that_one_synchronize_would_cure_are_one_finding);
    RUN_TESTp(old_and_new_logs_of_one_bug_merge, "cupy_stray_kernel.0.1.jsonl",
              "cupy_stray_kernel.json");
    RUN_TESTp(old_and_new_logs_of_one_bug_merge, "cupy_stray_kernel.json",
              "cupy_stray_kernel.0.1.jsonl");
    RUN_TEST(verbose_shows_the_variants);
    RUN_TEST(cudfs_scalar_bug_counts_once_and_survives_the_orc_rule);
    RUN_TEST(a_rule_of_release_1_hides_what_it_did);
    RUN_TESTp(has_the_fingerprint_of_release_1, "first-caller", "3f7841a91cc85a6f");
    RUN_TESTp(has_the_fingerprint_of_release_1, "one-wait", "c932ecb4f4b5ecc8");
    RUN_TESTp(has_the_fingerprint_of_release_1, "weights", "a89bd528e13ed61b");
    RUN_TESTp(has_the_fingerprint_of_release_1, "recycle", "c0eec54c78d84c3b");
    RUN_TEST(the_order_of_logs_does_not_change_a_fingerprint);
    RUN_TEST(what_selects_races_selects_a_recycled_block);
    RUN_TEST(autograds_thread_gets_the_other_sides_line);
    RUN_TEST(a_stripped_program_is_named_past_its_static_runtime);
    GREATEST_MAIN_END();
}
