/* JUnit XML. Under ctest a test case is a test; otherwise it is a finding, or the command. */
#include "src/cli/formats/outputs.h"

#include "src/cli/base.h"
#include "src/cli/logs/log_reader.h"
#include "src/support/escape.h"

#include <stdlib.h>
#include <string.h>

struct suite {
    struct text cases;
    size_t count, failures, skips;
};

struct test_case {
    const char *group, *name;
    const char *failure_type, *failure; /* NULL if it passed */
    bool skipped;
    struct text findings;
};

/* XML cannot hold U+FFFE and U+FFFF in any form. */
static bool is_noncharacter(const char *at)
{
    return starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf");
}

/* Takes text that escape_text has cleaned already, with or without line ends. */
static void add_markup_free(struct text *out, const char *clean)
{
    static const char specials[] = "&<>\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    for (; *clean; clean++) {
        const char *special = strchr(specials, *clean);
        if (is_noncharacter(clean)) {
            text_printf(out, "\\xef\\xbf\\x%02x", (unsigned char)clean[2]);
            clean += 2;
        } else if (special) {
            text_puts(out, entities[special - specials]);
        } else {
            text_add(out, clean, 1);
        }
    }
}

static void add_attribute(struct text *out, const char *name, const char *value)
{
    struct text clean = {0};
    escape_text(&clean, value);
    text_printf(out, " %s=\"", name);
    add_markup_free(out, text_string(&clean));
    text_puts(out, "\"");
    text_free(&clean);
}

static void add_case(struct suite *suite, struct test_case *test)
{
    struct text *out = &suite->cases;
    suite->count++;
    text_puts(out, "    <testcase");
    add_attribute(out, "classname", test->group);
    add_attribute(out, "name", test->name);
    if (!test->failure && !test->skipped && !test->findings.length) {
        text_puts(out, "/>\n");
        return;
    }
    text_puts(out, ">\n");
    if (test->skipped && !test->failure) {
        suite->skips++;
        text_puts(out, "      <skipped/>\n");
    }
    if (test->failure || test->findings.length) {
        const char *element = test->failure ? "failure" : "system-out";
        text_printf(out, "      <%s", element);
        if (test->failure) {
            suite->failures++;
            add_attribute(out, "type", test->failure_type);
            add_attribute(out, "message", test->failure);
        }
        text_puts(out, ">");
        add_markup_free(out, text_string(&test->findings));
        text_printf(out, "</%s>\n", element);
    }
    text_puts(out, "    </testcase>\n");
    text_free(&test->findings);
}

static void attach(struct test_case *test, const struct results_entry *entry, enum fail_on fail_on)
{
    render_record(&test->findings, &entry->record, (struct style){0});
    if (!test->failure && entry_fails(entry, fail_on)) {
        test->failure_type = record_kind_name(&entry->record);
        test->failure = entry->record.message;
    }
}

static void add_finding(struct suite *suite, const struct results_entry *entry,
                        enum fail_on fail_on)
{
    struct text name = {0};
    const struct frame *frame = record_site(&entry->record);
    text_printf(&name, "%s%s", record_kind_name(&entry->record), frame ? " in " : "");
    if (frame)
        render_frame(&name, frame);
    text_printf(&name, " [%s]", entry->record.fingerprint);
    struct test_case test = {.group = "streamsan.findings", .name = text_string(&name)};
    attach(&test, entry, fail_on);
    add_case(suite, &test);
    text_free(&name);
}

static void add_test(struct suite *suite, const struct conclusion *conclusion, const json_t *result)
{
    const struct results *results = conclusion->results;
    struct test_case test = {.group = "streamsan",
                             .name = member_string(result, "name"),
                             .skipped = member_is_true(result, "skipped")};
    struct selection own = {.label = test.name, .mode = STREAM_MODE_NONE};
    bool failed = member_is_true(result, "failed");
    enum fail_on fail_on = failed ? conclusion->options->fail_on : FAIL_ON_NEVER;
    for (size_t i = 0; conclusion->per_test && i < results->entry_count; i++)
        if (entry_count(results, &results->entries[i], &own))
            attach(&test, &results->entries[i], fail_on);
    if (failed && !test.failure) {
        const char *message = member_string(result, "message");
        test.failure_type = "failure";
        test.failure = message ? message : "failed";
    }
    add_case(suite, &test);
}

/* A CI page shows this file alone, so a run that fails must not look green in it. */
static void add_run_failure(struct suite *suite, const struct conclusion *conclusion)
{
    const char *problem = results_first_problem(conclusion->results);
    char *status = string_printf("exit status %d", conclusion->exit_status);
    add_case(suite, &(struct test_case){.group = "streamsan",
                                        .name = "the run as a whole",
                                        .failure_type = "failure",
                                        .failure = problem ? problem : status});
    free(status);
}

void format_junit(struct text *out, const struct conclusion *conclusion)
{
    struct suite suite = {0};
    for (size_t i = 0; !conclusion->per_test && i < conclusion->results->entry_count; i++)
        add_finding(&suite, &conclusion->results->entries[i], conclusion->options->fail_on);
    for (size_t i = 0; i < json_array_size(conclusion->tests); i++)
        add_test(&suite, conclusion, json_array_get(conclusion->tests, i));
    if (conclusion->exit_status && !suite.failures)
        add_run_failure(&suite, conclusion);
    text_printf(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<testsuites tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n"
                "  <testsuite name=\"streamsan\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
                "skipped=\"%zu\">\n"
                "%s  </testsuite>\n</testsuites>\n",
                suite.count, suite.failures, suite.count, suite.failures, suite.skips,
                text_string(&suite.cases));
    out->cut |= suite.cases.cut;
    text_free(&suite.cases);
}
