/* The state behind test_macros.h. Prints the result lines that run-tests.sh counts, as greatest
 * does with -v. Compiles to nothing when the real greatest is in use. */
#if !__has_include(<greatest.h>)
#include "tests/support/test_macros.h"

#include <unistd.h>

struct callback {
    void (*function)(void *);
    void *data;
};

static struct {
    const char *suite_filter, *test_filter, *exclusion;
    bool list_only;
    struct callback setup, teardown;
    const char *suffix, *message, *file;
    char name[256];
    int line, passed, failed, skipped;
} harness;

void harness_begin(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int option; (option = getopt(argc, argv, "vls:t:x:")) != -1;) {
        if (option == 's') {
            harness.suite_filter = optarg;
        } else if (option == 't') {
            harness.test_filter = optarg;
        } else if (option == 'x') {
            harness.exclusion = optarg;
        } else if (option == 'l') {
            harness.list_only = true;
        } else if (option != 'v') {
            fprintf(stderr, "usage: %s [-v] [-l] [-s SUITE] [-t TEST] [-x EXCLUDED]\n", argv[0]);
            exit(2);
        }
    }
}

int harness_end(void)
{
    if (!harness.list_only)
        printf("Pass: %d, fail: %d, skip: %d.\n", harness.passed, harness.failed, harness.skipped);
    return harness.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

void harness_run_suite(const char *name, void (*suite)(void))
{
    if (harness.suite_filter && !strstr(name, harness.suite_filter))
        return;
    suite();
    harness.setup = harness.teardown = (struct callback){0};
}

static void call(struct callback callback)
{
    if (callback.function)
        callback.function(callback.data);
}

bool harness_start_test(const char *name)
{
    snprintf(harness.name, sizeof harness.name, "%s%s%s", name, harness.suffix ? "_" : "",
             harness.suffix ? harness.suffix : "");
    harness.suffix = harness.message = NULL;
    if (harness.test_filter && !strstr(harness.name, harness.test_filter))
        return false;
    if (harness.exclusion && strstr(harness.name, harness.exclusion))
        return false;
    if (harness.list_only) {
        puts(harness.name);
        return false;
    }
    call(harness.setup);
    return true;
}

void harness_finish_test(enum greatest_test_res outcome)
{
    call(harness.teardown);
    const char *message = harness.message ? harness.message : "";
    if (outcome == GREATEST_TEST_RES_PASS) {
        harness.passed++;
        printf("PASS %s: %s\n", harness.name, message);
    } else if (outcome == GREATEST_TEST_RES_SKIP) {
        harness.skipped++;
        printf("SKIP %s: %s\n", harness.name, message);
    } else {
        harness.failed++;
        printf("FAIL %s: %s (%s:%d)\n", harness.name, message, harness.file, harness.line);
    }
}

enum greatest_test_res harness_note(enum greatest_test_res outcome, const char *message,
                                    const char *file, int line)
{
    harness.message = message;
    harness.file = file;
    harness.line = line;
    return outcome;
}

bool harness_same_string(const char *expected, const char *actual, size_t limit)
{
    if (expected && actual && strncmp(expected, actual, limit) == 0)
        return true;
    printf("  expected \"%s\"\n  got      \"%s\"\n", expected ? expected : "(null)",
           actual ? actual : "(null)");
    return false;
}

void SET_SETUP(void (*callback)(void *), void *data)
{
    harness.setup = (struct callback){callback, data};
}

void SET_TEARDOWN(void (*callback)(void *), void *data)
{
    harness.teardown = (struct callback){callback, data};
}

void greatest_set_test_suffix(const char *suffix)
{
    harness.suffix = suffix;
}
#endif
