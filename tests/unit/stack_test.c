/* A recognised call path must be the one that the C library's unwinder finds. */
#include "src/stack/capture/frame_rule.h"
#include "src/stack/capture/stack.h"
#include "src/stack/capture/trace.h"
#include "src/stack/capture/visits.h"
#include "tests/support/test.h"

#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))

/* A sanitizer's wrapper around backtrace adds a frame, so the reference has room to spare. */
enum { THREADS = 8, REFERENCE_DEPTH = STACK_DEPTH + 4, PATHS = 300 };

struct walk {
    uint64_t turns; /* two bits choose the function at each level */
    int depth;
    size_t padding;
    stack_id stack;
    bool right, all_rules_known;
    volatile int after; /* written after each call, so that none is a tail call */
};

static bool only_capture;

static SEPARATE void capture_and_compare(struct walk *walk)
{
    void *reference[REFERENCE_DEPTH];
    walk->stack = stack_capture();
    if (only_capture)
        return;
    size_t count = (size_t)backtrace(reference, REFERENCE_DEPTH), own = 0;
    while (own < count && reference[own] != __builtin_return_address(0))
        own++;

    struct trace trace;
    stack_read(walk->stack, &trace);
    size_t expected = count - own + 1 < STACK_DEPTH ? count - own + 1 : STACK_DEPTH;
    walk->right =
        own < count && trace.count == expected &&
        memcmp(trace.addresses + 1, reference + own, (expected - 1) * sizeof(void *)) == 0;
    walk->all_rules_known = true;
    for (size_t i = 0; i < trace.count; i++)
        walk->all_rules_known &=
            frame_rule_at(trace.objects[i], trace.addresses[i]).base != BASE_UNKNOWN;
}

static void descend(struct walk *walk);

static SEPARATE void plain(struct walk *walk)
{
    descend(walk);
    walk->after = 1;
}

static SEPARATE void large(struct walk *walk)
{
    volatile char space[3000];
    space[0] = 2;
    descend(walk);
    walk->after = (unsigned char)space[0];
}

/* Leaves old return addresses lying in its unwritten space. */
static SEPARATE void variable(struct walk *walk)
{
    volatile char *space = alloca(walk->padding + 1);
    space[0] = 3;
    descend(walk);
    walk->after = (unsigned char)space[0];
}

static SEPARATE void realigned(struct walk *walk)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *space = alloca(walk->padding + 1);
    aligned[0] = space[0] = 4;
    descend(walk);
    walk->after = aligned[0] + space[0];
}

static void descend(struct walk *walk)
{
    static void (*const ways[])(struct walk *) = {plain, large, variable, realigned};
    if (walk->depth-- == 0) {
        capture_and_compare(walk);
    } else {
        unsigned way = walk->turns & 3;
        walk->turns >>= 2;
        ways[way](walk);
    }
    walk->after = 0;
}

static SEPARATE struct walk take_path(uint64_t turns, int depth, size_t padding)
{
    struct walk walk = {.turns = turns, .depth = depth, .padding = padding};
    descend(&walk);
    return walk;
}

/* Returns NULL if all is well, else what went wrong. */
static SEPARATE void *take_many_paths(void *unused)
{
    (void)unused;
    stack_id ids[PATHS] = {0};
    unsigned seed = 1;
    for (int round = 0; round < 10 * PATHS; round++) {
        unsigned path = (unsigned)rand_r(&seed) % PATHS;
        struct walk walk = take_path(path, 5, (size_t)rand_r(&seed) % 512);
        if (!walk.right)
            return "a backtrace differs from the unwinder's";
        if (!walk.all_rules_known)
            return "an ordinary frame has no rule, so its path is slow";
        if (ids[path] && ids[path] != walk.stack)
            return "one path has two ids";
        ids[path] = walk.stack;
    }
    return NULL;
}

TEST paths_through_frames_of_every_shape_are_right(void)
{
    const char *problem = take_many_paths(NULL);
    ASSERTm(problem, !problem);
    PASS();
}

TEST threads_learn_the_same_paths_at_once(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(0, pthread_create(&threads[i], NULL, take_many_paths, NULL));
    for (int i = 0; i < THREADS; i++) {
        void *problem;
        pthread_join(threads[i], &problem);
        ASSERTm(problem, !problem);
    }
    PASS();
}

/* cuBLAS and cuDNN have such frames. */
TEST a_path_through_realigned_frames_gets_an_imprint(void)
{
    for (volatile int i = 0; i < 8; i++)
        ASSERT(take_path(UINT64_MAX, 3, 0).right);
    ASSERT(last_visit->imprint);
    PASS();
}

TEST paths_that_differ_only_far_out_are_told_apart(void)
{
    stack_id ids[4];
    for (volatile unsigned i = 0; i < 4; i++) {
        struct walk walk = take_path(i % 2, 30, 0);
        ASSERT(walk.right);
        ids[i] = walk.stack;
    }
    ASSERT(ids[0] != ids[1]);
    ASSERT(ids[0] == ids[2] && ids[1] == ids[3]);
    PASS();
}

TEST a_very_deep_stack_keeps_its_innermost_frames(void)
{
    struct walk first = take_path(0, 500, 0), second = take_path(0, 600, 0);
    ASSERT(first.right && second.right);
    ASSERT_EQ(first.stack, second.stack);
    PASS();
}

static volatile struct walk in_handler;

static void capture_in_handler(int signal)
{
    (void)signal;
    in_handler = take_path(0, 1, 0);
}

TEST a_signal_frame_is_left_to_the_unwinder(void)
{
    stack_id ids[2];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = capture_in_handler}, NULL);
    for (volatile int i = 0; i < 2; i++) {
        raise(SIGUSR1);
        ASSERT(in_handler.right);
        ids[i] = in_handler.stack;
    }
    ASSERT_EQ(ids[0], ids[1]);
    PASS();
}

TEST an_address_has_its_module(void)
{
    int local;
    const struct module *own = module_at((const void *)take_path);
    ASSERT_STR_EQ("stack_test", own->name);
    ASSERT_EQ(MODULE_USER, own->role);
    ASSERT_EQ(NULL, module_at(&local));
    ASSERT_EQ(own, module_at((const void *)plain));
    PASS();
}

/* Last, as it fills the table. */
TEST a_full_table_keeps_old_paths_and_room_for_findings(void)
{
    stack_id ids[2];
    uint64_t paths = 0;
    only_capture = true;
    for (volatile int i = 0; i < 2; i++) {
        ids[i] = take_path(0, 3, 0).stack;
        while (take_path(++paths * 0x9e3779b97f4a7c15U, 32, 0).stack)
            continue;
    }
    ASSERT(paths > 10000);
    ASSERT(ids[0] && ids[0] == ids[1]);
    ASSERT_EQ(0, stack_capture());
    ASSERT(stack_capture_for_finding());
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(paths_through_frames_of_every_shape_are_right);
    RUN_TEST(threads_learn_the_same_paths_at_once);
    RUN_TEST(a_path_through_realigned_frames_gets_an_imprint);
    RUN_TEST(paths_that_differ_only_far_out_are_told_apart);
    RUN_TEST(a_very_deep_stack_keeps_its_innermost_frames);
    RUN_TEST(a_signal_frame_is_left_to_the_unwinder);
    RUN_TEST(an_address_has_its_module);
    RUN_TEST(a_full_table_keeps_old_paths_and_room_for_findings);
    GREATEST_MAIN_END();
}
