/* Counting and folding, from many threads. The tests share one report, so their order matters. */
#include "src/report/report.h"
#include "src/report/tally.h"
#include "src/stack/capture/stack.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 8, REPEATS = 2000 };

static struct options options;

static enum disposition find(const char *rule, enum severity severity, const char *kernel,
                             stack_id stack)
{
    struct finding_operation operation = {.site = {"cuLaunchKernel_ptsz", stack, 1},
                                          .kernel = kernel};
    struct finding finding = {
        KIND_RACE,           severity, rule, "{0} in {m0}, {1} {m} {", .operations = &operation,
        .operation_count = 1};
    enum disposition verdict = report_repeat(&finding);
    return verdict == FINDING_UNSEEN ? report_submit(&finding) : verdict;
}

static const char *log_text(void)
{
    return run("cat '%s'/*", options.log_dir).out;
}

static void *count_and_find(void *unused)
{
    for (int i = 0; i < REPEATS; i++) {
        counter_add(COUNTER_CALLS, 1);
        find("threads", SEVERITY_ERROR, NULL, stack_capture());
    }
    return unused;
}

TEST threads_fold_into_one_finding_and_lose_no_count(void)
{
    for (int wave = 0; wave < 2; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            ASSERT_EQ(0, pthread_create(&threads[i], NULL, count_and_find, NULL));
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    ASSERT_EQ(2 * THREADS * REPEATS, counter_total(COUNTER_CALLS));
    ASSERT_EQ(2 * THREADS * REPEATS, report_error_count());
    ASSERT_EQ(1, occurrences(log_text(), "\"rule\":\"threads\""));
    /* Other threads count on while the line for a power of two is written. */
    const char *logged = run("grep -ho '[0-9]*}$' '%s'/* | sort -n | tail -1", options.log_dir).out;
    ASSERT(atol(logged) >= 16384);
    PASS();
}

TEST placeholders_expand_and_other_braces_stay(void)
{
    find("wording", SEVERITY_WARNING, "_Z4fillPi", stack_capture());
    ASSERT_CONTAINS(log_text(), "\"message\":\"kernel fill(int*) in folding_test, {1} {m} {\"");
    ASSERT_CONTAINS(log_text(), "\"api\":\"cuLaunchKernel\"");
    PASS();
}

TEST two_kernels_from_one_line_are_two_findings(void)
{
    stack_id stack = stack_capture();
    find("kernels", SEVERITY_WARNING, "_Z1av", stack);
    find("kernels", SEVERITY_WARNING, "_Z1bv", stack);
    find("kernels", SEVERITY_WARNING, format("_Z1av"), stack);
    ASSERT_EQ(2, occurrences(log_text(), "\"rule\":\"kernels\""));
    PASS();
}

TEST a_suppressed_finding_is_no_error_even_when_repeated(void)
{
    uint64_t errors = report_error_count();
    for (int i = 0; i < 2; i++)
        ASSERT_EQ(FINDING_SUPPRESSED, find("hidden", SEVERITY_ERROR, "known_kernel", 0));
    ASSERT_EQ(errors, report_error_count());
    ASSERT_EQ(1, tallies_totals().suppressed);
    ASSERT_LACKS(log_text(), "\"rule\":\"hidden\"");
    PASS();
}

TEST asking_about_suppression_does_not_hide_a_finding(void)
{
    struct finding_operation operation = {.site.api = "cuMemcpy"};
    struct finding finding = {KIND_RACE, SEVERITY_WARNING,         "asked",
                              "",        .operations = &operation, .operation_count = 1};
    ASSERT_FALSE(report_is_suppressed(&finding));
    ASSERT_EQ(FINDING_UNSEEN, report_repeat(&finding));
    operation.kernel = "known_kernel";
    ASSERT(report_is_suppressed(&finding));
    PASS();
}

TEST a_note_is_said_once(void)
{
    for (int i = 0; i < 3; i++)
        report_note("note %d", i % 2);
    ASSERT_EQ(1, occurrences(log_text(), "note 0"));
    ASSERT_EQ(1, occurrences(log_text(), "note 1"));
    PASS();
}

TEST a_flood_of_warnings_stops_at_the_limit_and_hides_no_error(void)
{
    for (int i = 0; i < FINDING_LIMIT + 10; i++)
        ASSERT_EQ(FINDING_REPORTED, find(format("flood %d", i), SEVERITY_WARNING, NULL, 0));
    find("after the flood", SEVERITY_ERROR, NULL, 0);
    ASSERT_EQ(FINDING_LIMIT, tallies_totals().warnings);
    ASSERT_STR_EQ(
        "2\n", run("grep -c -e 'is the limit' -e 'after the flood' '%s'/*", options.log_dir).out);
    PASS();
}

TEST an_abrupt_end_still_logs_exact_counts(void)
{
    ASSERT(report_finish(true));
    const char *end = run("tail -n 5 '%s'/*", options.log_dir).out;
    ASSERT_CONTAINS(end, format("\"count\":%d}", 2 * THREADS * REPEATS));
    ASSERT_CONTAINS(end, "\"rule\":\"race:known_kernel\",\"built_in\":false,\"hits\":3}");
    ASSERT_CONTAINS(end, "{\"type\":\"summary\",\"errors\":2,");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    options = (struct options){.log_dir = scratch_folder(),
                               .log_only = true,
                               .suppressions = scratch_file("rules", "race:known_kernel")};
    if (!report_start(&options, NULL, &(struct text){0}))
        return 1;
    GREATEST_MAIN_BEGIN();
    RUN_TEST(threads_fold_into_one_finding_and_lose_no_count);
    RUN_TEST(placeholders_expand_and_other_braces_stay);
    RUN_TEST(two_kernels_from_one_line_are_two_findings);
    RUN_TEST(a_suppressed_finding_is_no_error_even_when_repeated);
    RUN_TEST(asking_about_suppression_does_not_hide_a_finding);
    RUN_TEST(a_note_is_said_once);
    RUN_TEST(a_flood_of_warnings_stops_at_the_limit_and_hides_no_error);
    RUN_TEST(an_abrupt_end_still_logs_exact_counts);
    GREATEST_MAIN_END();
}
