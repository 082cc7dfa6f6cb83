/* Every row of the call table, by every route: the call arrives intact, and its stream is checked.
 * What to expect of each symbol comes from a list of CUDA 13.0's exports, not from our table. */
#include "interpose/table/table.h"
#include "tests/support/test.h"

#include <stdio.h>

static const char symbol_list[] = "tests/programs/interception/cuda-13.0-stream-symbols.tsv";

static const int driver_rows = 0
#define SYMBOL(id, symbol, library, ...) +(LIBRARY_##library == LIBRARY_DRIVER)
#include "interpose/table/symbols.h"
    ;

static struct run every_row(const char *options, const char *route, const char *arguments)
{
    return run("STREAMSAN_OPTIONS=fail_on=never:%s LD_PRELOAD=%s %s %s %s 2>/dev/null", options,
               CHECKER, built("echo/every_row"), route, arguments);
}

static int rows_on(const char *route)
{
    return strcmp(route, "proc-address") == 0 ? driver_rows : ROW_COUNT;
}

TEST arrives_intact(const char *route)
{
    struct run wild = every_row("checks=wrong-stream", route, "wild");
    ASSERT_EQ(0, wild.status);
    ASSERT_EQ_FMT(rows_on(route), occurrences(wild.out, " intact "), "%d");
    struct run reported = every_row("checks=wrong-stream:expect=non-default", route, "zero");
    ASSERT_EQ_FMT(rows_on(route), occurrences(reported.out, " intact "), "%d");
    PASS();
}

/* The trampoline is the one change that the ordering checks make to a call. */
TEST arrives_intact_under_all_checks_but_for_trampolines(const char *route)
{
    static const char *const replaced[] = {"cuUserObjectCreate",       "cuLaunchHostFunc",
                                           "cuLaunchHostFunc_ptsz",    "cuLaunchHostFunc_v2",
                                           "cuLaunchHostFunc_v2_ptsz", "cuStreamAddCallback",
                                           "cuStreamAddCallback_ptsz"};
    struct run all = every_row("expect=any", route, "wild");
    ASSERT_EQ(0, all.status);
    int accounted_for = occurrences(all.out, " intact ");
    for (size_t i = 0; i < sizeof replaced / sizeof *replaced; i++)
        accounted_for += contains(all.out, format("\n%s DRIVER changed-arguments", replaced[i]));
    ASSERT_EQ_FMT(rows_on(route), accounted_for, "%d");
    PASS();
}

static bool enqueues_or_waits(const char *symbol, const char *class)
{
    if (strcmp(class, "other") == 0)
        return !contains(symbol, "Attribute") && !contains(symbol, "Occupancy") &&
               !contains(symbol, "Destroy");
    return strcmp(class, "query") != 0 && strcmp(class, "capture") != 0 &&
           !contains(symbol, "StreamQuery");
}

TEST zero_is_judged_by_the_symbols_flavour(const char *route, const char *expect)
{
    struct run result = every_row(format("checks=wrong-stream:expect=%s", expect), route, "zero");
    FILE *list = fopen(symbol_list, "r");
    ASSERT(list);
    char library[16], symbol[96], flavour[16], class[16];
    int judged = 0, wrong = 0;
    while (fscanf(list, "%15s %95s %15s %*[^\t] %15s", library, symbol, flavour, class) == 4) {
        bool driver = strcmp(library, "driver") == 0;
        if (strcmp(library, "library") == 0 || contains(symbol, "PushCallConfiguration") ||
            (!driver && strcmp(route, "proc-address") == 0))
            continue;
        int errors = enqueues_or_waits(symbol, class) && strcmp(flavour, expect) != 0;
        const char *line =
            format("\n%s %s intact %d\n", symbol, driver ? "DRIVER" : "RUNTIME_13", errors);
        judged++;
        if (!contains(result.out, line)) {
            printf("expected:%s", line);
            wrong++;
        }
    }
    fclose(list);
    ASSERT(judged >= 239);
    ASSERT_EQ_FMT(0, wrong, "%d");
    PASS();
}

SUITE(forwarding)
{
    static const char *const routes[] = {"linked", "dlsym", "proc-address"};
    static const char *const policies[] = {"legacy", "per-thread"};
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        greatest_set_test_suffix(routes[i]);
        RUN_TEST1(arrives_intact, routes[i]);
        greatest_set_test_suffix(routes[i]);
        RUN_TEST1(arrives_intact_under_all_checks_but_for_trampolines, routes[i]);
        for (size_t k = 0; k < sizeof policies / sizeof *policies; k++) {
            greatest_set_test_suffix(format("%s_%s", routes[i], policies[k]));
            RUN_TESTp(zero_is_judged_by_the_symbols_flavour, routes[i], policies[k]);
        }
    }
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(forwarding);
    GREATEST_MAIN_END();
}
