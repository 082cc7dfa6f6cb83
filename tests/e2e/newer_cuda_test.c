/* CUDA's newest calls are checked like the old, and those that are newer still raise doubt. */
#include "src/support/common.h"
#include "tests/support/test.h"

static const char *program(const char *name)
{
    return built(format("cuda/standin-static/interception/%s", name));
}

static const struct expectation {
    const char *scenario, *kind;
    int warnings; /* of the correct program */
} expectations[] = {
    {"host_function_signals", "race", 0},
    {"copy_with_attributes", "race", 0},
    {"source_read_during_the_call", "host-buffer", 0},
    {"copy_3d_with_attributes", "race", 0},
    {"fabric_copies", "race", 0},
    {"decompress input", "race", 0},
    {"decompress output", "race", 0},
    {"decompress size", "race", 0},
    {"decompress freed", "use-after-free", 0},
    {"reduction_signals", "race", 1},
    {"batch_writes_a_source", "host-buffer", 0},
    {"recapture", "race", 0},
    {"harmless_calls", "race", 0},
};

TEST is_checked(const struct expectation *expected)
{
    struct run clean = run_checked("%s %s", program("newer_calls"), expected->scenario);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_EQ_FMT(expected->warnings, count_findings(&clean, NULL, NULL), "%d");
    ASSERT_EQ_FMT(0L, summary_value(&clean, "unchecked_calls"), "%ld");

    struct run faulty =
        run_checked_with("FAULT=1", "%s %s", program("newer_calls"), expected->scenario);
    ASSERT(find_finding(&faulty, expected->kind, "error", NULL));
    PASS();
}

/* The fault is a race after the device has been synchronized, which ends the doubt. */
TEST raises_doubt(const char *scenario, int warnings)
{
    struct run clean = run_checked("%s %s", program("newer_calls"), scenario);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_GT(summary_value(&clean, "unchecked_calls"), 0);
    ASSERT_EQ_FMT(warnings, count_findings(&clean, NULL, NULL), "%d");
    if (warnings)
        ASSERT_CONTAINS(string_of(find_finding(&clean, "race", "warning", NULL), "doubt"),
                        "a call that the checker does not know");

    struct run faulty = run_checked_with("FAULT=1", "%s %s", program("newer_calls"), scenario);
    ASSERT_EQ_FMT(1, count_findings(&faulty, NULL, "error"), "%d");
    ASSERT(find_finding(&faulty, "race", "error", NULL));
    PASS();
}

TEST unknown_call_is_named_and_arrives_intact(void)
{
    struct run result = run_checked("%s unknown_arguments", program("newer_calls"));
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_CONTAINS(result.err, "does not know cuFutureArguments");
    PASS();
}

TEST static_runtime_is_recognised(const char *version)
{
    struct run result =
        run("STANDIN_RUNTIME=%s LD_PRELOAD=%s %s", version, CHECKER, program("who_called"));
    ASSERT_STR_EQ("runtime\ndirect\n", result.out);
    PASS();
}

#define RUN_AS(name, test, ...)                                                                    \
    do {                                                                                           \
        greatest_set_test_suffix(name);                                                            \
        RUN_TESTp(test, __VA_ARGS__);                                                              \
    } while (0)

SUITE(newer_cuda)
{
    for (size_t i = 0; i < COUNT_OF(expectations); i++)
        RUN_AS(expectations[i].scenario, is_checked, &expectations[i]);
    RUN_AS("linked", raises_doubt, "unknown_wait linked", 1);
    RUN_AS("dlsym", raises_doubt, "unknown_wait dlsym", 1);
    RUN_AS("proc_address", raises_doubt, "unknown_wait proc-address", 1);
    RUN_AS("library", raises_doubt, format("unknown_wait %s", program("libnewer.so")), 1);
    RUN_AS("graphics", raises_doubt, "graphics_capture", 1);
    RUN_AS("makers", raises_doubt, "unknown_makers", 0);
    RUN_TEST(unknown_call_is_named_and_arrives_intact);
    RUN_AS("12.0", static_runtime_is_recognised, "12000");
    RUN_AS("13.0", static_runtime_is_recognised, "13000");
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(newer_cuda);
    GREATEST_MAIN_END();
}
