/* Runs every case in tests/cases as its header says. */
#include <stdlib.h>

#include "tests/cases/trial.h"
#include "tests/support/test.h"

enum { ERROR_STATUS = 66, WRONG_RESULT_STATUS = 1, TOO_FEW_DEVICES_STATUS = 77 };

static bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

/* The stand-in computes nothing, so a program that checks its kernels' results may fail there. */
static bool ended_well(struct trial trial, const struct run *result)
{
    return result->status == 0 ||
           (!trial.gpu && trial.test_case->verifies && result->status == WRONG_RESULT_STATUS);
}

static bool is_catch_all(const json_t *finding)
{
    return is(string_of(finding, "evidence"), "undecided");
}

/* A whole program may get the catch-all by default. A scenario is small enough to be silent. */
static bool counts(struct trial trial, const json_t *finding)
{
    return !is_catch_all(finding) || trial.test_case->scenario || trial.level != BY_DEFAULT;
}

static bool has_kind(const struct test_case *each, const json_t *finding)
{
    return contains(format("|%s|", each->kind), format("|%s|", string_of(finding, "kind")));
}

/* A scenario states its severity exactly, and a whole program the least that it may have. */
static bool is_the_bug(struct trial trial, const json_t *finding)
{
    const struct test_case *each = trial.test_case;
    const char *severity = trial_severity(trial), *culprit = each->culprit ?: each->scenario;
    bool any_severity = is(severity, each->scenario ? "warning or error" : "warning");
    return counts(trial, finding) && has_kind(each, finding) &&
           (any_severity || is(string_of(finding, "severity"), severity)) &&
           (!culprit || find_frame(finding, culprit) ||
            /* Scenarios that share a process and a helper are one finding. */
            (trial.batched && find_frame_in_variants(finding, culprit)));
}

static bool is_another_kind(struct trial trial, const json_t *finding)
{
    return counts(trial, finding) && !has_kind(trial.test_case, finding);
}

static int count_where(bool (*holds)(struct trial, const json_t *), struct trial trial,
                       const struct run *result)
{
    const json_t *findings = json_object_get(result->json, "findings");
    int count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        count += holds(trial, json_array_get(findings, i));
    return count;
}

TEST fix_is_silent(struct trial trial, const struct run *result)
{
    ASSERT_EQ_FMT(0, count_findings(result, NULL, "error"), "%d");
    if (!trial_may_warn(trial))
        ASSERT_EQ_FMT(0, count_where(counts, trial, result), "%d");
    ASSERT(ended_well(trial, result));
    PASS();
}

TEST bug_is_found(struct trial trial, const struct run *result)
{
    const struct test_case *each = trial.test_case;
    const char *severity = trial_severity(trial);
    bool on_its_own = !trial.batched || !each->scenario;
    if (on_its_own && trial.level != THOROUGH)
        ASSERT_EQ_FMT(0, count_where(is_another_kind, trial, result), "%d");
    if (is(severity, "none"))
        PASS();
    ASSERTm("the finding is missing", count_where(is_the_bug, trial, result) > 0);
    if (each->says && trial.level == BY_DEFAULT)
        ASSERT_CONTAINS(result->err, each->says);
    if (each->count && on_its_own)
        ASSERT_EQ_FMT((int)strtol(each->count, NULL, 10), count_findings(result, NULL, NULL), "%d");
    if (is(severity, "warning") && on_its_own && !each->is_python && trial.level != THOROUGH)
        ASSERT_EQ_FMT(0, count_findings(result, NULL, "error"), "%d");
    if (count_findings(result, NULL, "error") == 0)
        ASSERT(ended_well(trial, result));
    else
        ASSERT(result->status == ERROR_STATUS || result->status == WRONG_RESULT_STATUS);
    PASS();
}

/* A finding's kind, its severity, and the cases' lines in its first two operations. Which call
 * notices a changed buffer or meets a fault depends on timing, and so does the catch-all's first
 * pair. */
static const char *outline_of(const json_t *finding)
{
    const char *kind = string_of(finding, "kind");
    const char *outline = format("%s %s", kind, string_of(finding, "severity"));
    const json_t *operation = NULL;
    bool has_lines = !is(kind, "device-fault") && !is(string_of(finding, "evidence"), "undecided");
    for (size_t i = 0; i < 2 && has_lines && (operation = operation_of(finding, i)); i++) {
        const json_t *frames = json_object_get(operation, "frames");
        for (size_t depth = 0; depth < json_array_size(frames); depth++) {
            const json_t *frame = json_array_get(frames, depth);
            if (contains(string_of(frame, "file"), "tests/cases/"))
                outline = format("%s %ld", outline, number_of(frame, "line"));
        }
    }
    return format("<%s>", outline);
}

static const char *outlines_of(const struct run *result)
{
    const json_t *findings = json_object_get(result->json, "findings");
    const char *all = "";
    for (size_t i = 0; i < json_array_size(findings); i++)
        all = format("%s%s\n", all, outline_of(json_array_get(findings, i)));
    return run("sort '%s'", scratch_file("outlines", all)).out;
}

static bool is_repeated_on_standin(struct trial trial)
{
    return trial.gpu && trial.level == BY_DEFAULT && !trial.test_case->needs;
}

TEST trial_passes(struct trial trial)
{
    struct run result = trial_result(trial);
    SKIP_UNLESS(result.status != TOO_FEW_DEVICES_STATUS, "needs two GPUs");
    ASSERT(summary_value(&result, "calls") > 0);
    ASSERT_EQ(!trial.gpu, contains(result.err, "kernel results are unverified"));
    CHECK_CALL(trial.bug ? bug_is_found(trial, &result) : fix_is_silent(trial, &result));
    if (!is_repeated_on_standin(trial))
        PASS();
    trial.gpu = false;
    struct run on_standin = trial_result(trial);
    ASSERT_STR_EQ(outlines_of(&on_standin), outlines_of(&result));
    PASS();
}

/* The trials of one case in one setting: fix and bug, with each runtime. Returns how many. */
static size_t trials_of(struct trial setting, struct trial trials[4])
{
    size_t count = 0;
    bool static_only = setting.level != BY_DEFAULT || setting.test_case->needs ||
                       (setting.gpu && setting.test_case->alone) || getenv("CASES_STATIC");
    for (int shared = 0; shared <= !static_only; shared++) {
        for (int bug = 0; bug <= (trial_severity(setting) != NULL); bug++) {
            setting.shared_runtime = shared;
            setting.bug = bug;
            trials[count++] = setting;
        }
    }
    return count;
}

TEST case_behaves(struct trial setting)
{
    const char *obstacle = trial_obstacle(setting);
    SKIP_UNLESS(!obstacle, obstacle);
    struct trial trials[4];
    for (size_t i = 0, count = trials_of(setting, trials); i < count; i++)
        CHECK_CALL(trial_passes(trials[i]));
    PASS();
}

static void plan(struct trial setting)
{
    struct trial trials[4];
    for (size_t i = 0, count = trials_of(setting, trials); i < count; i++) {
        trial_plan(trials[i]);
        trials[i].gpu = false;
        if (is_repeated_on_standin(setting))
            trial_plan(trials[i]);
    }
}

static void run_all_cases(const char *label, struct trial setting)
{
    size_t count = 0;
    const struct test_case *cases = read_cases(&count);
    for (size_t i = 0; i < count; i++) {
        setting.test_case = &cases[i];
        if ((setting.gpu || !cases[i].needs) && !trial_obstacle(setting))
            plan(setting);
    }
    for (size_t i = 0; i < count; i++) {
        setting.test_case = &cases[i];
        greatest_set_test_suffix(format("%s_%s", label, cases[i].name));
        if (setting.gpu || !cases[i].needs)
            RUN_TEST1(case_behaves, setting);
    }
}

SUITE(standin)
{
    run_all_cases("standin", (struct trial){0});
}

SUITE(gpu)
{
    run_all_cases("gpu", (struct trial){.gpu = true, .batched = true});
}

SUITE(thorough)
{
    run_all_cases("thorough", (struct trial){.gpu = true, .batched = true, .level = THOROUGH});
}

SUITE(exact)
{
    run_all_cases("exact", (struct trial){.gpu = true, .batched = true, .level = EXACT});
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(standin);
    RUN_SUITE(gpu);
    RUN_SUITE(thorough);
    RUN_SUITE(exact);
    GREATEST_MAIN_END();
}
