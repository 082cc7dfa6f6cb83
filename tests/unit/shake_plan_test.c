#include "interpose/intrusive/shake/shake_plan.h"
#include "tests/support/test.h"

enum { FIRST = 1, SECOND = 2, SEEDS = 200 };

static struct shake_plan plan;

static void restart(uint64_t seed)
{
    map_free(&plan.seen);
    plan = (struct shake_plan){.seed = seed};
}

static unsigned kernel_on(uint64_t stream)
{
    return shake_plan_delay(&plan, (struct shake_work){.stream = stream});
}

static uint64_t synchronized_loop(unsigned rounds)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < rounds; i++) {
        total += kernel_on(FIRST);
        shake_plan_host_waited(&plan);
    }
    return total;
}

TEST a_seed_fixes_the_delays(void)
{
    restart(5);
    uint64_t total = synchronized_loop(20);
    restart(5);
    ASSERT_EQ(total, synchronized_loop(20));
    restart(7);
    ASSERT(total != synchronized_loop(20));
    PASS();
}

TEST odd_seeds_let_later_work_overtake(void)
{
    for (uint64_t seed = 1; seed < SEEDS; seed += 2) {
        restart(seed);
        unsigned earlier = kernel_on(FIRST), later = kernel_on(SECOND);
        ASSERT(earlier <= SHAKE_LONGEST_US);
        ASSERT(earlier > later + SHAKE_LONGEST_US / 4);
    }
    PASS();
}

TEST even_seeds_go_both_ways(void)
{
    int overtaken = 0, held_back = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed += 2) {
        restart(seed);
        unsigned earlier = kernel_on(FIRST), later = kernel_on(SECOND);
        overtaken += earlier > 2 * later;
        held_back += later > 2 * earlier;
    }
    ASSERT(overtaken > SEEDS / 8);
    ASSERT(held_back > SEEDS / 8);
    PASS();
}

TEST within_a_burst_only_what_the_host_can_watch_is_delayed(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        restart(seed);
        ASSERT(kernel_on(FIRST) > 0);
        ASSERT_EQ(0, kernel_on(FIRST));
        struct shake_work download = {.stream = FIRST, .kind = 1, .host_can_watch = true};
        ASSERT(shake_plan_delay(&plan, download) >= SHAKE_HOST_COPY_US);
    }
    PASS();
}

TEST a_long_loop_stays_within_its_budget_and_is_still_shaken(void)
{
    enum { ROUNDS = 1000000 };
    restart(1);
    uint64_t total = synchronized_loop(ROUNDS);
    ASSERT(total <= SHAKE_ROUTINE_US + ROUNDS * SHAKE_PER_WORK_US + 3 * SHAKE_LONGEST_US);
    ASSERT(synchronized_loop(ROUNDS / 100) > 0);
    PASS();
}

TEST new_work_after_a_long_loop_is_delayed(void)
{
    restart(1);
    synchronized_loop(10000);
    ASSERT(shake_plan_delay(&plan, (struct shake_work){.stream = FIRST, .kind = 9}) > 0);
    PASS();
}

TEST endless_new_work_is_bounded_too(void)
{
    enum { STREAMS = 100000 };
    restart(1);
    uint64_t total = 0;
    for (uint64_t stream = 1; stream <= STREAMS; stream++)
        total += kernel_on(stream);
    ASSERT(total <=
           SHAKE_NOVEL_US + SHAKE_ROUTINE_US + STREAMS * SHAKE_PER_WORK_US + SHAKE_LONGEST_US);
    PASS();
}

TEST a_copy_needs_no_multiprocessor_while_a_wide_kernel_may_wait_for_it(void)
{
    struct shake_work wide = {.stream = FIRST, .is_launch = true, .is_wide = true};
    struct shake_work copy = {.stream = SECOND}, callback = {.stream = 3, .is_host_function = true};
    restart(1);
    ASSERT_EQ(SHAKE_BY_KERNEL, shake_plan_means(&plan, wide));
    ASSERT_EQ(SHAKE_BY_KERNEL, shake_plan_means(&plan, (struct shake_work){.stream = FIRST}));
    ASSERT_EQ(SHAKE_BY_HOST_FUNCTION, shake_plan_means(&plan, copy));
    ASSERT_EQ(SHAKE_BY_HOST_FUNCTION, shake_plan_means(&plan, callback));
    ASSERT_EQ(SHAKE_NOT_AT_ALL, shake_plan_means(&plan, copy));
    shake_plan_device_idle(&plan);
    ASSERT_EQ(SHAKE_BY_KERNEL, shake_plan_means(&plan, copy));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(a_seed_fixes_the_delays);
    RUN_TEST(odd_seeds_let_later_work_overtake);
    RUN_TEST(even_seeds_go_both_ways);
    RUN_TEST(within_a_burst_only_what_the_host_can_watch_is_delayed);
    RUN_TEST(a_long_loop_stays_within_its_budget_and_is_still_shaken);
    RUN_TEST(new_work_after_a_long_loop_is_delayed);
    RUN_TEST(endless_new_work_is_bounded_too);
    RUN_TEST(a_copy_needs_no_multiprocessor_while_a_wide_kernel_may_wait_for_it);
    GREATEST_MAIN_END();
}
