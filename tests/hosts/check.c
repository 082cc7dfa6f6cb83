#include "tests/hosts/check.h"

struct run faulty_run;

const char *host(const char *variant, const char *name)
{
    return built(format("cuda/%s/hosts/%s", variant, name));
}

const char *plain_host(const char *name)
{
    return built(format("hosts/%s", name));
}

bool on_gpu(const char *variant)
{
    return contains(variant, "gpu");
}

const char *bare_preload(const char *options)
{
    return format("LD_PRELOAD=%s STREAMSAN_OPTIONS=%s", CHECKER, options);
}

enum greatest_test_res sees_and_harms_nothing(const char *variant, const char *command,
                                              const char *culprit)
{
    NEED_VARIANT(variant);
    struct run unchecked = run("%s", command);
    ASSERT_EQ_FMT(0, unchecked.status, "%d");

    struct run clean = run_checked("--expect=per-thread -- %s", command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_STR_EQ(unchecked.out, clean.out);
    ASSERT_EQ(0, count_findings(&clean, NULL, NULL));
    ASSERT_GT(summary_value(&clean, "calls"), 0);

    faulty_run = run_checked_with("FAULT=1", "--expect=per-thread -- %s", command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty_run.status, "%d");
    ASSERT_STR_EQ(unchecked.out, faulty_run.out);
    ASSERT(find_finding(&faulty_run, "wrong-stream", "error", culprit));
    ASSERT_EQ(count_findings(&faulty_run, NULL, "error"),
              count_findings(&faulty_run, "wrong-stream", NULL));
    PASS();
}
