#include "tests/intrusive/support.h"

#include <stdio.h>

static const char *const overtaking_races[] = {"read_after_write", "write_after_read",
                                               "after_a_long_loop", "source_reused_early",
                                               "first_launches"};

/* Whether the program printed two different values. It must print both. */
static bool went_wrong(const struct run *result)
{
    int got, want;
    return sscanf(result->out, "got %d, want %d", &got, &want) == 2 && got != want;
}

static bool went_right(const struct run *result)
{
    return contains(result->out, "want") && !went_wrong(result);
}

static struct run shaken(int seed, const char *scenario, const char *variant)
{
    return run_checked("--shake=%d -- %s %s %s", seed, on_gpu("intrusive/latent_races"), scenario,
                       variant);
}

TEST a_pinned_result_read_too_soon_is_wrong_with_any_seed(void)
{
    NEED_GPU();
    const char *program = on_gpu("intrusive/pinned_result_without_backlog");
    int wrong = 0;
    for (int seed = 1; seed <= 20; seed++) {
        struct run result = run_checked("--shake=%d -- %s bug", seed, program);
        wrong += went_wrong(&result);
    }
    ASSERT(wrong >= 19);
    struct run fixed = run_checked("--shake -- %s fix", program);
    ASSERT(went_right(&fixed));
    ASSERT_EQ(0, fixed.status);
    PASS();
}

TEST the_default_seed_exposes(const char *scenario)
{
    NEED_GPU();
    struct run faulty = shaken(1, scenario, "bug"), fixed = shaken(1, scenario, "fix");
    ASSERT(went_wrong(&faulty));
    ASSERT(went_right(&fixed));
    ASSERT_EQ(0, fixed.status);
    PASS();
}

TEST some_even_seed_holds_later_work_back(void)
{
    NEED_GPU();
    for (int seed = 2; seed <= 20; seed += 2) {
        struct run faulty = shaken(seed, "producer_submitted_last", "bug");
        if (!went_wrong(&faulty))
            continue;
        struct run fixed = shaken(seed, "producer_submitted_last", "fix");
        ASSERT(went_right(&fixed));
        PASS();
    }
    FAILm("no seed exposed the race");
}

TEST delays_go_on_the_programs_streams_and_are_not_counted(void)
{
    const char *program = on_standin("intrusive/latent_races");
    const char *log = scratch_file("calls", "");
    struct run result = run_checked_with(format("STANDIN_LOG=%s", log),
                                         "--shake=41 -- %s read_after_write fix", program);
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.err, "--shake=41");
    ASSERT_EQ(2, summary_value(&result, "launches"));
    ASSERT_EQ(1, occurrences(read_file(log), "cuLaunchKernel legacy")); /* before the memset */
    ASSERT_EQ(4, occurrences(read_file(log), "cuLaunchKernel 0x"));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(a_pinned_result_read_too_soon_is_wrong_with_any_seed);
    RUN_EACH(the_default_seed_exposes, overtaking_races);
    RUN_TEST(some_even_seed_holds_later_work_back);
    RUN_TEST(delays_go_on_the_programs_streams_and_are_not_counted);
    GREATEST_MAIN_END();
}
