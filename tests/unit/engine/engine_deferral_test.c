/* The backlog: which calls wait in it, and that no verdict depends on that. */
#include "src/engine/turn.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <pthread.h>
#include <stdlib.h>

#define RACE "warning race unordered"

enum { PATH = 1000, ERROR_NOT_READY = 600, ERROR_ILLEGAL_ADDRESS = 700, DEFAULT_SEEDS = 60 };

static size_t waiting(void)
{
    struct backlog *backlog = &engine.model->backlog;
    size_t count = 0;
    for (size_t at = backlog_applied(backlog); at < backlog_added(backlog); count++)
        at += backlog_at(backlog, at)->size;
    return count;
}

static void launch_from(stack_id path, struct kernel *kernel, uintptr_t first, uintptr_t second,
                        handle stream)
{
    caller.path = path;
    launch(kernel, first, second, stream);
    caller.path = 0;
}

/* The stream ends up in a streak, which has launched from PATH with one pointer. */
static handle stream_in_a_streak(handle stream)
{
    launch_from(PATH, &writer, large_on_device(), 0, stream);
    return stream;
}

/* Leaves a launch in the backlog which, with `bug`, races with a memset. */
static handle defer_a_launch(bool bug)
{
    uintptr_t data = large_on_device();
    handle first = new_stream(), second = new_stream();
    clear(data, first);
    if (!bug)
        join(first, second);
    launch_from(PATH, &writer, data, 0, stream_in_a_streak(second));
    return second;
}

static void end_the_process(handle stream)
{
    (void)stream;
    engine_finish();
}

static void go_on_launching(handle stream)
{
    for (int i = 0; i < BACKLOG_BYTES / CACHE_LINE; i++)
        launch_from(PATH, &writer, 0, 0, stream);
}

static void launch_elsewhere(handle stream)
{
    (void)stream;
    launch_from(PATH, &writer, 0, 0, STREAM_LEGACY);
}

TEST a_deferred_race_is_reported_by(void (*next_step)(handle stream), bool bug)
{
    handle stream = defer_a_launch(bug);
    ASSERT_EQ(1, waiting());
    ASSERT_STR_EQ("", verdicts());
    next_step(stream);
    ASSERT_STR_EQ(bug ? RACE : "", verdicts());
    ASSERT(!bug || findings.pairs[0][0] == PATH);
    PASS();
}

TEST a_device_fault_finds_the_backlog_applied(void)
{
    handle stream = defer_a_launch(true);
    const uintptr_t words[2] = {0};
    call((struct operation){OP_KERNEL, .stream = stream, .result = ERROR_ILLEGAL_ADDRESS,
                            .launch = launch_of(&functor, words)});
    ASSERT_CONTAINS(verdicts(), RACE "; error device-fault");
    PASS();
}

TEST a_forked_child_leaves_the_backlog_to_its_parent(void)
{
    defer_a_launch(true);
    engine_leave_parent();
    engine_finish();
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

static void *take_a_turn(void *context)
{
    caller = (struct fake_caller){.context = *(handle *)context, .thread = 2};
    sync_stream(new_stream());
    return NULL;
}

TEST the_end_waits_for_a_thread_that_is_reporting_a_deferred_launch(void)
{
    defer_a_launch(true);
    findings.is_slow = true;
    pthread_t other;
    ASSERT_EQ(0, pthread_create(&other, NULL, take_a_turn, &caller.context));
    while (!findings.is_under_way)
        sched_yield();
    engine_finish();
    size_t found = findings.count;
    pthread_join(other, NULL);
    ASSERT_EQ(1, found);
    PASS();
}

TEST code_that_runs_once_is_judged_at_once(void)
{
    uintptr_t data = large_on_device();
    clear(data, new_stream());
    launch_from(PATH + 1, &writer, data, 0, stream_in_a_streak(new_stream()));
    ASSERT_STR_EQ(RACE, verdicts());
    PASS();
}

TEST a_pointer_to_freed_memory_is_judged_at_once(void)
{
    uintptr_t data = large_on_device();
    handle stream = stream_in_a_streak(new_stream());
    release(data, ALLOCATOR_PLAIN, 0);
    launch_from(PATH, &writer, data, 0, stream);
    ASSERT_CONTAINS(verdicts(), "use-after-free");
    PASS();
}

TEST a_destroyed_stream_ends_its_streak(void)
{
    handle stream = new_stream();
    copy(large_on_device(), pinned(), stream); /* launches are now looked at before the call */
    call((struct operation){OP_STREAM_DESTROY, .stream = stream_in_a_streak(stream)});
    launch_from(PATH, &writer, 0, 0, stream);
    ASSERT_CONTAINS(verdicts(), "error invalid-handle");
    PASS();
}

/* Its word was zero at first. Were it deferred, its write would pass for the CPU's. */
TEST a_kernel_that_may_write_an_uploads_source_does_not_wait(bool is_given_the_source)
{
    uintptr_t source = pinned(), data = large_on_device();
    handle stream = new_stream();
    copy(data, source, stream);
    launch_from(PATH, &writer, data, is_given_the_source ? source : 0, stream_in_a_streak(stream));
    ASSERT_EQ(!is_given_the_source, waiting());
    scribble(source);
    sync_device();
    ASSERT_STR_EQ(is_given_the_source ? "" : "error host-buffer source-changed", verdicts());
    PASS();
}

/* PyTorch polls an event at every allocation while a block waits for record_stream. */
TEST only_a_poll_that_succeeds_ends_the_wait(void)
{
    handle event = new_event();
    record(event, new_stream());
    defer_a_launch(true);
    call((struct operation){OP_EVENT_QUERY, .event = event, .result = ERROR_NOT_READY});
    ASSERT_EQ(1, waiting());
    call((struct operation){OP_EVENT_QUERY, .event = event});
    ASSERT_STR_EQ(RACE, verdicts());
    PASS();
}

enum { WORDS = 500 };

/* It takes a large struct, and then a pointer. */
static struct kernel large_kernel(void)
{
    static const struct kernel_parameter parameters[] = {{0, (WORDS - 1) * WORD},
                                                         {(WORDS - 1) * WORD, WORD}};
    return (struct kernel){"_Z4last4ListPi", true, 2, WORDS * WORD, parameters, NULL};
}

TEST the_last_word_of_large_arguments_is_kept(void)
{
    enum { LAUNCHES = 2 * BACKLOG_BYTES / (WORDS * WORD) };
    struct kernel kernel = large_kernel();
    uintptr_t data = large_on_device(), words[WORDS] = {0};
    handle stream = new_stream();
    clear(data, new_stream());
    caller.path = PATH;
    for (int i = 0; i < LAUNCHES; i++) {
        words[WORDS - 1] = i % 2 ? data : 0;
        call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(&kernel, words)});
    }
    ASSERT_GT(waiting(), 0);
    sync_device();
    ASSERT_EQ(LAUNCHES / 2, findings.count);
    PASS();
}

/* The other thread applies the launch. Its end must not be taken for that of this one's stream. */
TEST a_per_thread_stream_stays_with_its_own_thread(void)
{
    uintptr_t data = large_on_device();
    launch_from(PATH, &writer, data, 0, stream_in_a_streak(STREAM_PER_THREAD));
    ASSERT_EQ(1, waiting());
    pthread_t other;
    ASSERT_EQ(0, pthread_create(&other, NULL, take_a_turn, &caller.context));
    pthread_join(other, NULL);
    clear(data, STREAM_PER_THREAD);
    ASSERT_STR_EQ("", verdicts());
    clear(data, new_stream());
    ASSERT_CONTAINS(verdicts(), RACE);
    PASS();
}

/* Its stream follows all other work unless `is_unordered`. With `bug`, a later one races with it.
 */
TEST a_memset_waits_only_where_it_can_give_no_finding(bool is_unordered, bool bug)
{
    uintptr_t data = large_on_device();
    handle side = new_stream(), streak = new_stream();
    clear(data, side);
    if (!is_unordered)
        join(side, streak);
    clear(data, stream_in_a_streak(streak));
    ASSERT_EQ(!is_unordered, waiting());
    ASSERT_STR_EQ(is_unordered ? "error race unordered" : "", verdicts());
    findings_clear();
    if (!bug)
        join(streak, side);
    clear(data, side);
    ASSERT_STR_EQ(bug ? "error race unordered" : "", verdicts());
    PASS();
}

TEST a_memset_of_freed_memory_is_judged_at_once(void)
{
    uintptr_t data = large_on_device();
    handle stream = stream_in_a_streak(new_stream());
    release(data, ALLOCATOR_PLAIN, 0);
    clear(data, stream);
    ASSERT_CONTAINS(verdicts(), "error use-after-free");
    PASS();
}

/* A timeline would take its backtrace when it is applied, perhaps on the clerk. */
TEST a_memset_with_no_backtrace_does_not_wait(void)
{
    struct transfer fill = copy_of(large_on_device(), 0, SIZE);
    struct operation op = {OP_MEMSET,
                           .context = caller.context,
                           .site.thread = caller.thread,
                           .stream = stream_in_a_streak(new_stream()),
                           .transfers = &fill,
                           .transfer_count = 1};
    caller.last_stack = 0;
    engine_before(&op);
    engine_after(&op);
    ASSERT_EQ(0, waiting());
    PASS();
}

TEST another_thread_continues_a_streak_unless_its_stream_is_its_own(handle stream)
{
    uintptr_t data = large_on_device();
    sync_stream(stream);
    caller.thread = 2;
    sync_stream(stream);
    stream_in_a_streak(stream);
    caller.thread = 1;
    launch_from(PATH, &writer, data, 0, stream);
    ASSERT_EQ(stream != STREAM_PER_THREAD, waiting());
    PASS();
}

/* Plays one pass of the clerk, at a moment of the test's choosing. */
static void let_the_clerk_work(void)
{
    engine_lock();
    catch_up_quietly();
    engine_unlock();
}

TEST the_clerk_leaves_a_finding_to_the_program(bool bug)
{
    handle stream = defer_a_launch(bug);
    launch_from(PATH, &writer, 0, 0, stream);
    let_the_clerk_work();
    let_the_clerk_work();
    ASSERT_EQ(bug ? 2 : 0, waiting());
    ASSERT_STR_EQ("", verdicts());
    sync_stream(stream);
    ASSERT_STR_EQ(bug ? RACE : "", verdicts());
    PASS();
}

/* With no turn to reset the ring, calls of several KiB go round it and run on behind its end. */
TEST large_calls_go_round_the_ring(bool bug)
{
    enum { LAUNCHES = 3 * BACKLOG_BYTES / (WORDS * sizeof(struct kept_word)) };
    struct kernel kernel = large_kernel();
    uintptr_t own = large_on_device(), shared = large_on_device(), words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = own;
    handle stream = new_stream();
    clear(shared, new_stream());
    caller.path = PATH;
    for (int i = 0; i <= LAUNCHES; i++) {
        words[WORDS - 1] = bug && i == LAUNCHES ? shared : own;
        call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(&kernel, words)});
        let_the_clerk_work();
    }
    ASSERT_GT(backlog_added(&engine.model->backlog), 2 * BACKLOG_BYTES);
    sync_device();
    ASSERT_STR_EQ(bug ? RACE : "", verdicts());
    PASS();
}

static bool has_clerk(void)
{
    engine_lock_front();
    bool answer = engine_lock_state.has_clerk;
    engine_unlock_front();
    return answer;
}

/* Laps of the ring, with tensors, memsets and turns beside a real clerk. */
TEST a_clerk_keeps_up_with_a_loop(bool bug)
{
    enum { LOOPS = 20000, TURN_EVERY = 1500 };
    uintptr_t segment = large_on_device(), shared = large_on_device();
    handle stream = stream_in_a_streak(new_stream());
    bool had_clerk = false;
    fake.backend.allows_clerk = true;
    for (int i = 1; i <= LOOPS; i++) {
        uintptr_t tensor = segment + (uintptr_t)i % 7 * SIZE;
        tell_of_tensor(OP_ALLOC, tensor);
        launch_from(PATH, &writer, tensor, 0, stream);
        clear(tensor, stream);
        tell_of_tensor(OP_FREE, tensor);
        had_clerk = had_clerk || has_clerk();
        if (i % TURN_EVERY == 0)
            sync_stream(stream);
    }
    launch_from(PATH, &writer, shared, 0, stream);
    while (has_clerk())
        sched_yield();
    clear(shared, bug ? new_stream() : stream);
    SKIP_UNLESS(had_clerk, "needs two CPUs");
    ASSERT_STR_EQ(bug ? RACE : "", verdicts());
    PASS();
}

enum { STEPS = 600, STREAMS = 3, TENSORS = 6, PATHS = 4 };

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

enum manner { AT_ONCE, DEFERRED, BY_THE_CLERK };

/* Returns what was found, for the caller to free, and counts the launches that waited. */
static char *run_random_program(unsigned seed, enum manner manner, size_t *deferred)
{
    fake_start(NULL);
    engine.defers_launches = manner != AT_ONCE;
    struct kernel *kernels[] = {&writer, &reader, &functor};
    handle streams[STREAMS] = {new_stream(), new_blocking_stream(), STREAM_LEGACY};
    handle stream = streams[0];
    uintptr_t segment = large_on_device(), source = pinned();
    bool is_live[TENSORS] = {0};
    for (int step = 0; step < STEPS; step++) {
        size_t index = pick(&seed, TENSORS), choice = pick(&seed, 32), before = waiting();
        uintptr_t tensor = segment + index * SIZE, other = segment + pick(&seed, TENSORS) * SIZE;
        if (choice == 17) {
            clear(tensor, stream);
        } else if (choice < 17) {
            launch_from((stack_id)(PATH + pick(&seed, PATHS)), kernels[choice % 3], tensor,
                        choice ? other : source, stream);
            *deferred += waiting() > before;
        } else if (choice < 26) {
            is_live[index] = !is_live[index];
            tell_of_tensor(is_live[index] ? OP_ALLOC : OP_FREE, tensor);
        } else if (choice < 30) {
            handle last = stream;
            stream = streams[pick(&seed, STREAMS)];
            if (choice > 26)
                join(last, stream);
        } else if (choice == 30) {
            copy(tensor, source, stream);
        } else {
            sync_stream(stream);
        }
        if (manner == BY_THE_CLERK && step % 3 == 0)
            let_the_clerk_work();
    }
    engine_finish();
    struct text found = {0};
    text_printf(&found, "%s\n%s", verdicts(), findings_text());
    for (size_t i = 0; i < findings.count; i++)
        text_printf(&found, "%u %u\n", findings.pairs[i][0], findings.pairs[i][1]);
    return found.bytes;
}

static unsigned programs_with_findings;

TEST random_programs_get_the_same_findings_either_way(unsigned seed)
{
    size_t deferred = 0;
    char *at_once = run_random_program(seed, AT_ONCE, &deferred);
    ASSERT_EQ(0, deferred);
    char *later = run_random_program(seed, DEFERRED, &deferred);
    ASSERT_GT(deferred, STEPS / 4);
    programs_with_findings += findings.count > 0;
    ASSERT_STR_EQ(at_once, later);
    char *by_the_clerk = run_random_program(seed, BY_THE_CLERK, &deferred);
    ASSERT_STR_EQ(at_once, by_the_clerk);
    free(at_once);
    free(later);
    free(by_the_clerk);
    PASS();
}

TEST most_random_programs_had_findings(unsigned count)
{
    ASSERT_GT(programs_with_findings, count / 2);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    SET_SETUP(fake_start, NULL);
    for (int bug = 0; bug < 2; bug++) {
        RUN_TESTp(a_deferred_race_is_reported_by, sync_stream, bug);
        RUN_TESTp(a_deferred_race_is_reported_by, end_the_process, bug);
        RUN_TESTp(a_deferred_race_is_reported_by, go_on_launching, bug);
        RUN_TESTp(a_deferred_race_is_reported_by, launch_elsewhere, bug);
        RUN_TEST1(a_kernel_that_may_write_an_uploads_source_does_not_wait, !bug);
        RUN_TESTp(a_memset_waits_only_where_it_can_give_no_finding, false, bug);
        RUN_TESTp(a_memset_waits_only_where_it_can_give_no_finding, true, bug);
        RUN_TEST1(the_clerk_leaves_a_finding_to_the_program, bug);
        RUN_TEST1(large_calls_go_round_the_ring, bug);
        RUN_TEST1(a_clerk_keeps_up_with_a_loop, bug);
    }
    RUN_TEST(a_memset_with_no_backtrace_does_not_wait);
    RUN_TEST(a_memset_of_freed_memory_is_judged_at_once);
    RUN_TEST1(another_thread_continues_a_streak_unless_its_stream_is_its_own, STREAM_LEGACY);
    RUN_TEST1(another_thread_continues_a_streak_unless_its_stream_is_its_own, STREAM_PER_THREAD);
    RUN_TEST(a_device_fault_finds_the_backlog_applied);
    RUN_TEST(a_forked_child_leaves_the_backlog_to_its_parent);
    RUN_TEST(the_end_waits_for_a_thread_that_is_reporting_a_deferred_launch);
    RUN_TEST(code_that_runs_once_is_judged_at_once);
    RUN_TEST(a_pointer_to_freed_memory_is_judged_at_once);
    RUN_TEST(a_destroyed_stream_ends_its_streak);
    RUN_TEST(only_a_poll_that_succeeds_ends_the_wait);
    RUN_TEST(the_last_word_of_large_arguments_is_kept);
    RUN_TEST(a_per_thread_stream_stays_with_its_own_thread);
    const char *seeds = getenv("SEEDS");
    unsigned count = seeds ? (unsigned)strtoul(seeds, NULL, 10) : DEFAULT_SEEDS;
    for (unsigned seed = 1; seed <= count; seed++)
        RUN_TEST1(random_programs_get_the_same_findings_either_way, seed);
    RUN_TEST1(most_random_programs_had_findings, count);
    GREATEST_MAIN_END();
}
