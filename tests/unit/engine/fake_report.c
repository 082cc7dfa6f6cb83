#include "tests/unit/engine/fake_report.h"

#include "src/engine/lock.h"
#include "src/finding/record.h"
#include "src/report/call_json.h"
#include "src/report/report.h"
#include "tests/unit/engine/fake_driver.h"

#include <pthread.h>
#include <unistd.h>

struct findings findings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct text verdict_list, words, notes;

void findings_clear(void)
{
    findings.count = 0;
    findings.all_repeats = findings.is_slow = false;
    findings.is_under_way = false;
    findings.suppressed_kernel = NULL;
    text_free(&verdict_list);
    text_free(&words);
    text_free(&notes);
}

const char *verdicts(void)
{
    return text_string(&verdict_list);
}

const char *findings_text(void)
{
    return text_string(&words);
}

const char *notes_text(void)
{
    return text_string(&notes);
}

enum disposition report_repeat(const struct finding *finding)
{
    (void)finding;
    return findings.all_repeats ? FINDING_REPORTED : FINDING_UNSEEN;
}

bool report_is_suppressed(const struct finding *finding)
{
    for (size_t i = 0; findings.suppressed_kernel && i < finding->operation_count; i++)
        if (contains(finding->operations[i].kernel, findings.suppressed_kernel))
            return true;
    return false;
}

void call_json_members(struct text *out, struct call_site site, const char *kernel)
{
    text_printf(out, ",\"name\":\"%s\"", kernel ? kernel : site.api);
}

enum disposition report_submit(const struct finding *finding)
{
    static const char *const kinds[] = {
#define KIND(constant, name, meaning) name,
#include "src/finding/kinds.def"
#undef KIND
    };
    if (findings.is_slow) {
        findings.is_under_way = true;
        usleep(50000);
    }
    engine_lock(); /* hangs if the engine still holds its lock */
    engine_unlock();
    pthread_mutex_lock(&lock);
    text_printf(&verdict_list, "%s%s %s %s", findings.count ? "; " : "",
                finding->severity == SEVERITY_ERROR ? "error" : "warning", kinds[finding->kind],
                finding->rule);
    text_printf(&words, "%s\n%s\n", finding->message, finding->hint);
    text_printf(&words, "evidence: %s; doubt: %s\n", evidence_name(finding->evidence),
                finding->doubt ? finding->doubt : "none");
    for (size_t i = 0; i < finding->operation_count; i++) {
        const struct finding_operation *operation = &finding->operations[i];
        text_printf(&words, "%s: %s %s\n", operation->role,
                    operation->kernel ? operation->kernel : operation->site.api,
                    operation->detail ? operation->detail : "");
        if (i < 2 && findings.count < COUNT_OF(findings.pairs))
            findings.pairs[findings.count][i] = operation->site.stack;
    }
    findings.count++;
    pthread_mutex_unlock(&lock);
    return FINDING_REPORTED;
}

void report_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    text_vprintf(&notes, format, arguments);
    text_puts(&notes, "\n");
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}

static const char *run_program(const struct twins *twins, bool bug, const char *expected)
{
    fake_start(NULL);
    twins->program(bug);
    sync_device();
    engine_finish();
    if (strcmp(expected, verdicts()) != 0)
        printf("%s gave \"%s\":\n%s", bug ? "the bug" : "the fix", verdicts(), findings_text());
    return verdicts();
}

TEST only_the_fault_is_reported(const struct twins *twins)
{
    ASSERT_STR_EQ("", run_program(twins, false, ""));
    ASSERT_STR_EQ(twins->verdicts, run_program(twins, true, twins->verdicts));
    if (twins->says)
        ASSERT_CONTAINS(findings_text(), twins->says);
    PASS();
}

void run_twins(const struct twins *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        greatest_set_test_suffix(table[i].name);
        RUN_TEST1(only_the_fault_is_reported, &table[i]);
    }
}
