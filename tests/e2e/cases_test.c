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

TEST fix_is_silent(struct trial trial, const struct run *result)
{
    bool may_warn = trial_may_warn(trial);
    ASSERT_EQ_FMT(0, count_findings(result, NULL, may_warn ? "error" : NULL), "%d");
    ASSERT(ended_well(trial, result));
    PASS();
}

TEST bug_is_found(struct trial trial, const struct run *result)
{
    const struct test_case *each = trial.test_case;
    const char *severity = trial_severity(trial);
    bool on_its_own = !trial.batched || !each->scenario;
    if (on_its_own)
        ASSERT_EQ_FMT(count_findings(result, each->kind, NULL), count_findings(result, NULL, NULL),
                      "%d");
    if (is(severity, "none"))
        PASS();
    const char *culprit = each->culprit ?: each->scenario;
    ASSERTm("the finding is missing",
            find_finding(result, each->kind, is(severity, "warning or error") ? NULL : severity,
                         culprit));
    if (each->says && !trial.exact)
        ASSERT_CONTAINS(result->err, each->says);
    if (each->count && on_its_own)
        ASSERT_EQ_FMT((int)strtol(each->count, NULL, 10), count_findings(result, NULL, NULL), "%d");
    if (is(severity, "warning") && on_its_own)
        ASSERT_EQ_FMT(0, count_findings(result, NULL, "error"), "%d");
    if (count_findings(result, NULL, "error") == 0)
        ASSERT(ended_well(trial, result));
    else
        ASSERT(result->status == ERROR_STATUS || result->status == WRONG_RESULT_STATUS);
    PASS();
}

/* A finding's kind, its severity, and the cases' lines in its first two operations. Which call
 * notices a changed buffer or meets a fault depends on timing. */
static const char *outline_of(const json_t *finding)
{
    const char *kind = string_of(finding, "kind");
    const char *outline = format("%s %s", kind, string_of(finding, "severity"));
    const json_t *operation = NULL;
    for (size_t i = 0; i < 2 && !is(kind, "device-fault") && (operation = operation_of(finding, i));
         i++) {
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

TEST trial_passes(struct trial trial)
{
    struct run result = trial_result(trial);
    SKIP_UNLESS(result.status != TOO_FEW_DEVICES_STATUS, "needs two GPUs");
    ASSERT(summary_value(&result, "calls") > 0);
    ASSERT_EQ(!trial.gpu, contains(result.err, "kernel results are unverified"));
    CHECK_CALL(trial.bug ? bug_is_found(trial, &result) : fix_is_silent(trial, &result));
    if (!trial.gpu || trial.exact)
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
    bool static_only =
        setting.exact || (setting.gpu && setting.test_case->alone) || getenv("CASES_STATIC");
    for (int shared = 0; shared <= !static_only; shared++) {
        for (int bug = 0; bug <= (trial_severity(setting) != NULL); bug++) {
            setting.shared_runtime = shared;
            setting.bug = bug;
            trials[count++] = setting;
        }
    }
    return count;
}

static const char *reason_to_skip(struct trial setting)
{
    if (setting.gpu && !have_gpu())
        return "no GPU";
    if (setting.exact && !file_exists(built("lib/streamsan/libstreamsan-exact.so")))
        return "built without the Sanitizer API";
    return NULL;
}

TEST case_behaves(struct trial setting)
{
    SKIP_UNLESS(!reason_to_skip(setting), reason_to_skip(setting));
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
        if (!setting.exact)
            trial_plan(trials[i]);
    }
}

static void run_all_cases(const char *label, struct trial setting)
{
    size_t count = 0;
    const struct test_case *cases = read_cases(&count);
    for (size_t i = 0; i < count && !reason_to_skip(setting); i++) {
        setting.test_case = &cases[i];
        plan(setting);
    }
    for (size_t i = 0; i < count; i++) {
        setting.test_case = &cases[i];
        greatest_set_test_suffix(format("%s_%s", label, cases[i].name));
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

SUITE(exact)
{
    run_all_cases("exact", (struct trial){.gpu = true, .batched = true, .exact = true});
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(standin);
    RUN_SUITE(gpu);
    RUN_SUITE(exact);
    GREATEST_MAIN_END();
}
