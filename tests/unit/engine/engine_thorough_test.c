/* --thorough: which launches are recorded, and what becomes of conflicts among the others. */
#include "src/finding/counter.h"
#include "src/model/limits.h"
#include "src/output/counters.h"
#include "src/output/inbox.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <stdlib.h>

#define RACE "error race unordered"

enum { STEPS = 1000, LATE = 700, HALF = SIZE / 2, LEFT = 1, RIGHT = 2, UPLOAD = 3, OPENER = 4 };

static unsigned recorded, passed_over;
static bool in_streaks; /* each launch follows another on its stream, and so may be deferred */
static handle streams[3];

static uintptr_t start(void)
{
    fake.options.thorough = true;
    engine_start(&fake.options, &fake.backend);
    recorded = passed_over = 0;
    streams[LEFT] = new_stream();
    streams[RIGHT] = new_stream();
    if (!in_streaks)
        return on_device();
    uintptr_t segment = large_on_device();
    tell_of_tensor(OP_ALLOC, segment);
    return segment;
}

static struct touched span(uintptr_t address, size_t size, enum access_mode mode)
{
    return (struct touched){address, UINT64_MAX, size / TOUCHED_BLOCK, mode, 0};
}

/* As the module does, it gives a recording only if the engine asks for one. */
static struct operation call_from(struct operation op, stack_id path, const struct touched *touched)
{
    caller.path = path;
    begin_call(&op);
    caller.path = 0;
    op.recording = op.wants_recording ? new_recording(touched, 1) : 0;
    end_call(&op);
    return op;
}

static void on_demand(struct operation op, stack_id path, const struct touched *touched)
{
    static const uintptr_t no_words[2];
    if (in_streaks)
        call_from((struct operation){OP_KERNEL, .stream = op.stream,
                                     .launch = launch_of(&reader, no_words)},
                  OPENER, &(struct touched){0});
    op = call_from(op, path, touched);
    recorded += op.wants_recording;
    passed_over += op.is_routine;
}

/* Each side has its own call path and stream. */
static void run_kernel(stack_id side, uintptr_t pointer, uintptr_t scalar, struct touched touched)
{
    const uintptr_t words[] = {pointer, scalar};
    on_demand((struct operation){OP_KERNEL, .stream = streams[side],
                                 .launch = launch_of(&functor, words)},
              side, &touched);
}

/* fill(data, offset) */
static void fill_half(stack_id side, uintptr_t data, size_t offset)
{
    run_kernel(side, data, offset, span(data + offset, HALF, ACCESS_WRITE));
}

static void slices_meet_during(int first, int last)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        fill_half(LEFT, data, 0);
        fill_half(RIGHT, data, step >= first && step <= last ? HALF - 64 : HALF);
        sync_device();
    }
}

static void a_late_race_on_a_slice_recurs(bool bug)
{
    slices_meet_during(bug ? LATE : STEPS, LATE + 1);
}

/* No recording is judged before the loop is over. */
static void the_same_while_the_host_runs_ahead(bool bug)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        fill_half(LEFT, data, 0);
        fill_half(RIGHT, data, bug && (step == LATE || step == LATE + 1) ? HALF - 64 : HALF);
        join(streams[LEFT], streams[RIGHT]);
        join(streams[RIGHT], streams[LEFT]);
    }
}

static void a_late_race_never_recurs(bool bug)
{
    slices_meet_during(bug ? LATE : STEPS, LATE);
}

static void a_race_recurs_much_later(bool bug)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_WRITE));
        if (!bug || step % 400 != 399)
            join(streams[LEFT], streams[RIGHT]);
        run_kernel(RIGHT, data, 0, span(data, SIZE, ACCESS_READ));
        sync_device();
    }
}

static void a_pointer_moves_onto_the_other_slice(bool bug)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        fill_half(LEFT, data, 0);
        fill_half(RIGHT, data + HALF - (bug && step >= LATE ? 64 : 0), 0);
        sync_device();
    }
}

/* The step's number is an argument, so no launch has the shape of an earlier one. */
static void every_shape_is_new(bool bug)
{
    uintptr_t data = start();
    for (unsigned step = 0; step < STEPS; step++) {
        size_t size = bug && step >= LATE ? HALF + 64 : HALF;
        run_kernel(LEFT, data, step, span(data, size, ACCESS_WRITE));
        run_kernel(RIGHT, data + HALF, step, span(data + HALF, HALF, ACCESS_WRITE));
        sync_device();
    }
}

/* fill(begin, end), with one grid. Only the distance between its pointers changes. */
static void a_range_grows_once(bool bug)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        size_t size = bug && step == LATE ? HALF + 64 : HALF;
        fill_half(RIGHT, data + HALF, 0);
        run_kernel(LEFT, data, data + size, span(data, size, ACCESS_WRITE));
        fill_half(RIGHT, data + HALF, 0);
        sync_device();
    }
}

/* The same, but until then it had filled the whole buffer. */
static void a_range_shrinks_once(bool bug)
{
    uintptr_t data = start(), other = on_device();
    for (int step = 0; step < STEPS; step++) {
        size_t size = step == LATE ? HALF : SIZE;
        caller.path = UPLOAD;
        transfer(copy_of(step == LATE ? data + (bug ? 0 : HALF) : other, 0, HALF), streams[RIGHT],
                 0);
        run_kernel(LEFT, data, data + size, span(data, size, ACCESS_WRITE));
        sync_device();
    }
}

/* The conflict recurs with no other call in between, and then never again. */
static void a_burst_of_launches_misses_its_wait(bool bug)
{
    enum { BURST = 4 };
    uintptr_t data = start();
    for (int step = 0; step < STEPS / BURST; step++) {
        caller.path = UPLOAD;
        clear(data, streams[RIGHT]);
        if (!bug || step != LATE / BURST)
            join(streams[RIGHT], streams[LEFT]);
        for (int i = 0; i < BURST; i++)
            run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_WRITE));
        sync_device();
    }
}

static void a_burst_of_launches_uses_a_freed_block(bool bug)
{
    enum { BURST = 4 };
    start();
    uintptr_t kept = large_on_device(), gone = kept + SIZE;
    allocate(kept, SIZE, MEMORY_DEVICE, ALLOCATOR_BLOCK, streams[LEFT]);
    allocate(gone, SIZE, MEMORY_DEVICE, ALLOCATOR_BLOCK, streams[LEFT]);
    release(gone, ALLOCATOR_BLOCK, streams[LEFT]);
    for (int step = 0; step < STEPS; step++) {
        uintptr_t data = bug && step / BURST == LATE / BURST ? gone : kept;
        run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_WRITE));
    }
    sync_device();
}

static void a_stored_pointer_changes(bool bug)
{
    uintptr_t data = start(), other = on_device();
    for (int step = 0; step < STEPS; step++) {
        run_kernel(LEFT, 0, 0, span(data, SIZE, ACCESS_WRITE));
        run_kernel(RIGHT, 0, 0, span(bug && step >= LATE ? data : other, SIZE, ACCESS_READ));
        sync_device();
    }
}

/* An index in device memory picks the kernel's half, and a copy always takes the other. */
static void the_data_moves_a_slice(bool bug)
{
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        size_t offset = step < LATE ? 0 : HALF;
        run_kernel(LEFT, data, 0, span(data + (bug ? 0 : offset), HALF, ACCESS_WRITE));
        caller.path = UPLOAD;
        transfer(copy_of(data + HALF - offset, 0, HALF), streams[RIGHT], 0);
        sync_device();
    }
}

static void interleaved_words(bool bug)
{
    const uint64_t even = 0x0f0f0f0f0f0f0f0fU;
    uintptr_t data = start();
    for (int step = 0; step < STEPS; step++) {
        bool both_even = bug && step >= LATE;
        run_kernel(LEFT, data, 0, (struct touched){data, even, SIZE / 64, ACCESS_WRITE, 0});
        run_kernel(RIGHT, data, !both_even,
                   (struct touched){data, both_even ? even : ~even, SIZE / 64, ACCESS_WRITE, 0});
        sync_device();
    }
}

/* A list kernel uses only its first word. The last is left over: at first it repeats the first, and
 * in the end it points to the other stream's buffer. */
static void a_stale_word_is_not_learned(bool bug)
{
    enum { WORDS = 64 };
    static const struct kernel_parameter list = {0, WORDS * sizeof(uintptr_t)};
    static struct kernel list_kernel;
    list_kernel = (struct kernel){"list", true, 1, list.size, &list, NULL};
    uintptr_t other = start(), words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = on_device();
    for (int step = 0; step < STEPS; step++) {
        words[0] = bug && step >= LATE ? other : words[0];
        words[WORDS - 1] = step < STEPS - 1 ? words[0] : other;
        struct touched touched = span(words[0], SIZE, ACCESS_WRITE);
        run_kernel(RIGHT, other, 0, span(other, SIZE, ACCESS_READ));
        on_demand((struct operation){OP_KERNEL, .stream = streams[LEFT],
                                     .launch = launch_of(&list_kernel, words)},
                  LEFT, &touched);
        sync_device();
    }
}

static void a_late_free_comes_too_soon(bool bug)
{
    start();
    for (int step = 0; step < STEPS; step++) {
        uintptr_t data = from_pool(streams[RIGHT]);
        join(streams[RIGHT], streams[LEFT]);
        run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_READ));
        if (!bug || step < STEPS - 2)
            join(streams[LEFT], streams[RIGHT]);
        caller.path = UPLOAD;
        release(data, ALLOCATOR_PLAIN, streams[RIGHT]);
        sync_device();
    }
}

/* The kernel's second word is padding, which points into a freed buffer. Every launch has a new
 * shape. */
static void padding_points_at_a_freed_buffer(bool bug)
{
    uintptr_t data = start(), gone = from_pool(streams[LEFT]);
    release(gone, ALLOCATOR_PLAIN, streams[LEFT]);
    for (unsigned step = 0; step < STEPS; step++) {
        const uintptr_t words[] = {bug && step >= LATE ? gone : data, gone + step % 2};
        struct operation op = {OP_KERNEL, .stream = streams[LEFT],
                               .launch = launch_of(&functor, words)};
        struct touched touched = span(words[0], SIZE, ACCESS_WRITE);
        op.launch.grid[0] = step;
        on_demand(op, LEFT, &touched);
        sync_device();
    }
}

/* The recordings have no bytes in common, so only the word's use tells it from padding. */
static void a_view_outlives_its_buffer(bool bug)
{
    uintptr_t data = start(), gone = from_pool(streams[LEFT]);
    release(gone, ALLOCATOR_PLAIN, streams[LEFT]);
    for (unsigned step = 0; step < STEPS; step++) {
        uintptr_t view = (bug && step >= LATE ? gone : data) + TOUCHED_BLOCK;
        size_t offset = (size_t)(step % 3) * TOUCHED_BLOCK;
        run_kernel(LEFT, view, step, span(view + offset, TOUCHED_BLOCK, ACCESS_WRITE));
        sync_device();
    }
}

/* A kernel may reach all of the new tensor, but fills only half, and another stream the rest. */
static void a_recycled_block_is_filled_in_halves(bool bug)
{
    uintptr_t data = start();
    for (unsigned step = 0; step < STEPS; step++) {
        tell_of_tensor(OP_ALLOC, data);
        clear(data, streams[LEFT]);
        tell_of_tensor(OP_FREE, data);
        if (!bug && step == LATE)
            join(streams[LEFT], streams[RIGHT]);
        tell_of_tensor(OP_ALLOC, data);
        run_kernel(LEFT, data, step, span(data, HALF, ACCESS_WRITE));
        if (step == LATE)
            transfer(copy_of(data + HALF, 0, HALF), streams[RIGHT], 0);
        sync_device();
        tell_of_tensor(OP_FREE, data);
    }
}

static void a_graph_loses_its_wait(bool bug)
{
    const uintptr_t words[2] = {start()};
    const struct graph_node node = {1, OP_KERNEL, .launch = launch_of(&writer, words)};
    const struct touched touched = {words[0], UINT64_MAX, SIZE / 64, ACCESS_WRITE, 1};
    handle graph = instantiate(&node, 1, NULL, 0);
    for (int step = 0; step < STEPS; step++) {
        on_demand((struct operation){OP_GRAPH_LAUNCH, .stream = streams[LEFT], .graph = graph},
                  LEFT, &touched);
        if (!bug || step < STEPS - 2)
            join(streams[LEFT], streams[RIGHT]);
        run_kernel(RIGHT, words[0] + HALF, 0, span(words[0] + HALF, HALF, ACCESS_READ));
        sync_device();
    }
}

struct late_fault {
    const char *name;
    void (*program)(bool bug);
    const char *verdict;
};

/* The fake report does not fold repeats, so a verdict may come many times. */
TEST is_found_and_its_twin_is_cheap_and_silent(const struct late_fault *fault)
{
    fake_start(NULL);
    fault->program(true);
    engine_finish();
    ASSERT_CONTAINS(verdicts(), fault->verdict);
    ASSERT_LACKS(verdicts(), strstr(fault->verdict, "error") ? "warning" : "error");

    fake_start(NULL);
    fault->program(false);
    engine_finish();
    ASSERT_STR_EQ("", verdicts());
    ASSERT_STR_EQ("", notes_text());
    ASSERT(recorded < (fault->program == every_shape_is_new || fault->program == interleaved_words
                           ? STEPS
                           : STEPS / 4));
    PASS();
}

/* With a new grid, only a pointer's first byte is learned; the rest is a bound, which gives no
 * warning. The clear meets one or the other. */
TEST a_new_grid_is_sure_only_of_the_first_byte(size_t offset, bool is_early, const char *verdict)
{
    fake_start(NULL);
    uintptr_t data = start();
    for (unsigned step = 0; step < STEPS; step++) {
        const uintptr_t words[2] = {data};
        struct operation op = {OP_KERNEL, .stream = streams[LEFT],
                               .launch = launch_of(&writer, words)};
        struct touched touched = span(data, SIZE, ACCESS_WRITE);
        struct transfer fill = copy_of(data + offset, 0, HALF);
        op.launch.grid[0] = step;
        if (step == STEPS - 1 && is_early)
            transfer(fill, streams[RIGHT], 0);
        on_demand(op, LEFT, &touched);
        if (step == STEPS - 1 && !is_early)
            transfer(fill, streams[RIGHT], 0);
        sync_device();
    }
    engine_finish();
    ASSERT_STR_EQ(verdict, verdicts());
    PASS();
}

TEST a_loop_that_never_waits_learns_and_meets_no_limit(void)
{
    fake_start(NULL);
    uintptr_t data = start();
    uint64_t before[] = {counter_total(COUNTER_RECORDED_LAUNCHES),
                         counter_total(COUNTER_LEARNED_LAUNCHES)};
    for (int step = 0; step < 20 * STEPS; step++)
        run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_WRITE));
    engine_finish();
    ASSERT(recorded < 200);
    ASSERT_EQ(recorded, counter_total(COUNTER_RECORDED_LAUNCHES) - before[0]);
    ASSERT_EQ(20 * STEPS - recorded, counter_total(COUNTER_LEARNED_LAUNCHES) - before[1]);
    ASSERT_STR_EQ("", notes_text());
    PASS();
}

TEST work_beside_a_forgotten_recording_gets_a_note(void)
{
    fake_start(NULL);
    uintptr_t data = start(), other = on_device();
    limits[LIMIT_HISTORY] = 4;
    run_kernel(LEFT, data, 0, span(data, SIZE, ACCESS_WRITE));
    for (int step = 0; step < STEPS; step++)
        run_kernel(LEFT, other, 0, span(other, SIZE, ACCESS_WRITE));
    ASSERT_STR_EQ("", notes_text());
    clear(data, streams[RIGHT]);
    ASSERT_CONTAINS(notes_text(), "no longer compared by their real accesses");
    PASS();
}

TEST each_test_of_a_suite_is_recorded_afresh(void)
{
    static struct inbox_header header;
    const struct inbox_header *old = inbox_header;
    fake_start(NULL);
    slices_meet_during(STEPS, STEPS);
    header.phase = 7;
    inbox_header = &header;
    uintptr_t data = on_device();
    fill_half(LEFT, data, 0);
    fill_half(RIGHT, data, 0);
    sync_device();
    inbox_header = old;
    ASSERT_STR_EQ(RACE, verdicts());
    PASS();
}

TEST a_steady_loop_is_deferred_until_its_test_ends(void)
{
    static struct inbox_header header = {.phase = 7};
    const struct inbox_header *old = inbox_header;
    fake_start(NULL);
    start();
    uintptr_t data = large_on_device();
    for (int step = 0; step < STEPS; step++)
        fill_half(LEFT, data, 0);
    ASSERT_GT(passed_over, STEPS / 2);
    recorded = 0;
    inbox_header = &header;
    fill_half(LEFT, data, 0);
    inbox_header = old;
    ASSERT_EQ(1, recorded);
    PASS();
}

enum difference { NO_DIFFERENCE, NO_SCATTER, NO_WAIT, ANOTHER_SHAPE, ANOTHER_STREAM_IS_BUSY };

TEST a_second_launch_is_recorded_unless_it_repeats_a_scatter(enum difference difference)
{
    static struct touched pieces[1024];
    fake_start(NULL);
    start();
    uintptr_t data = large_on_device();
    for (int step = 0; step < STEPS; step++)
        fill_half(RIGHT, data, 0);
    sync_device();
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = span(data + 2 * i * TOUCHED_BLOCK, TOUCHED_BLOCK, ACCESS_WRITE);
    fake.scatter = difference == NO_SCATTER ? NULL : pieces;
    fake.scatter_count = COUNT_OF(pieces);
    recorded = 0;
    fill_half(LEFT, data, 0);
    if (difference != NO_WAIT)
        sync_device();
    if (difference == ANOTHER_STREAM_IS_BUSY)
        clear(data, streams[RIGHT]);
    fill_half(LEFT, data, difference == ANOTHER_SHAPE ? HALF : 0);
    sync_device();
    ASSERT_EQ(difference == NO_DIFFERENCE || difference == ANOTHER_SHAPE ? 1 : 2, recorded);
    ASSERT_STR_EQ(difference == ANOTHER_STREAM_IS_BUSY ? RACE : "", verdicts());
    PASS();
}

TEST a_kernel_that_cannot_be_covered_is_tried_only_at_first(void)
{
    fake_start(NULL);
    const uintptr_t words[2] = {start()};
    uint64_t before = counter_total(COUNTER_INEXACT_LAUNCHES);
    for (int step = 0; step < STEPS; step++)
        on_demand((struct operation){OP_KERNEL, .stream = streams[LEFT],
                                     .launch = launch_of(&writer, words)},
                  LEFT, NULL);
    ASSERT(recorded < 200);
    ASSERT_EQ(STEPS - recorded, counter_total(COUNTER_INEXACT_LAUNCHES) - before);
    clear(words[0], streams[RIGHT]);
    ASSERT_STR_EQ("warning race unordered", verdicts());
    PASS();
}

GREATEST_MAIN_DEFS();

#define FAULT(program, verdict)                                                                    \
    {                                                                                              \
#program, program, verdict                                                                 \
    }

int main(int argc, char **argv)
{
    static const struct late_fault faults[] = {
        FAULT(a_late_race_on_a_slice_recurs, RACE),
        FAULT(the_same_while_the_host_runs_ahead, RACE),
        FAULT(a_late_race_never_recurs, "warning race unordered"),
        FAULT(a_race_recurs_much_later, RACE),
        FAULT(a_pointer_moves_onto_the_other_slice, RACE),
        FAULT(every_shape_is_new, RACE),
        FAULT(a_range_grows_once, RACE),
        FAULT(a_range_shrinks_once, RACE),
        FAULT(a_burst_of_launches_misses_its_wait, RACE),
        FAULT(a_burst_of_launches_uses_a_freed_block, "error use-after-free"),
        FAULT(a_stored_pointer_changes, RACE),
        FAULT(the_data_moves_a_slice, RACE),
        FAULT(interleaved_words, RACE),
        FAULT(a_stale_word_is_not_learned, RACE),
        FAULT(a_late_free_comes_too_soon, "error use-after-free freed-in-use"),
        FAULT(padding_points_at_a_freed_buffer, "error use-after-free"),
        FAULT(a_view_outlives_its_buffer, "error use-after-free"),
        FAULT(a_recycled_block_is_filled_in_halves, "error use-after-free recycled-in-use"),
        FAULT(a_graph_loses_its_wait, RACE),
    };
    GREATEST_MAIN_BEGIN();
    for (int pass = 0; pass < 2; pass++) {
        in_streaks = !pass;
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            greatest_set_test_suffix(faults[i].name);
            RUN_TEST1(is_found_and_its_twin_is_cheap_and_silent, &faults[i]);
        }
    }
    RUN_TEST(a_steady_loop_is_deferred_until_its_test_ends);
    for (int is_early = 0; is_early < 2; is_early++) {
        RUN_TESTp(a_new_grid_is_sure_only_of_the_first_byte, 0, is_early, "warning race unordered");
        RUN_TESTp(a_new_grid_is_sure_only_of_the_first_byte, HALF, is_early, "");
    }
    RUN_TEST(a_loop_that_never_waits_learns_and_meets_no_limit);
    RUN_TEST(work_beside_a_forgotten_recording_gets_a_note);
    RUN_TEST(each_test_of_a_suite_is_recorded_afresh);
    for (enum difference each = NO_DIFFERENCE; each <= ANOTHER_STREAM_IS_BUSY; each++)
        RUN_TEST1(a_second_launch_is_recorded_unless_it_repeats_a_scatter, each);
    RUN_TEST(a_kernel_that_cannot_be_covered_is_tried_only_at_first);
    GREATEST_MAIN_END();
}
