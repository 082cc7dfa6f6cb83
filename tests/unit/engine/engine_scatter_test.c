/* Recordings of very many small ranges, which are studied and checked in stretches. */
#include "src/engine/turn.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

enum { RANGES = 2000, STRIDE = 2 * TOUCHED_BLOCK, BYTES = RANGES * STRIDE, PATH = 1 };

static struct touched ranges[RANGES];

/* Every recording reads each other 64 bytes from `data` on. */
static void scatter_over(uintptr_t data)
{
    for (size_t i = 0; i < RANGES; i++)
        ranges[i] = (struct touched){data + i * STRIDE, UINT64_MAX, 1, ACCESS_READ, 0};
    fake.scatter = ranges;
    fake.scatter_count = RANGES;
}

static struct operation record_a_launch(uintptr_t data, handle stream)
{
    caller.path = PATH;
    struct operation op = recorded_launch(&writer, data, stream, ranges, 1);
    sync_device();
    return op;
}

TEST a_lesson_keeps_the_last_range_and_a_lone_write(size_t written)
{
    fake.options.thorough = true;
    engine_start(&fake.options, &fake.backend);
    uintptr_t data = large_on_device();
    scatter_over(data);
    ranges[written].mode = ACCESS_WRITE;
    struct likeness likeness = record_a_launch(data, new_stream()).launch.likeness;
    const struct lesson *lesson =
        origin_shape(&engine.model->learning.origins, likeness.origin, likeness.shape)->lesson;
    const struct reach *write = &lesson->reaches[lesson->count - 1], *last_read = write - 1;
    ASSERT_EQ(ACCESS_WRITE, write->mode);
    ASSERT_EQ(written * STRIDE, (size_t)write->from);
    ASSERT(last_read->mode == ACCESS_READ && last_read->has_holes);
    ASSERT_EQ(BYTES - TOUCHED_BLOCK, last_read->to);
    PASS();
}

/* Only its last range lies in the next block. */
static void a_scatter_runs_into_a_freed_block(bool bug)
{
    fake.options.exact = true;
    engine_start(&fake.options, &fake.backend);
    handle stream = new_stream();
    uintptr_t data = large_on_device(), next = data + BYTES - STRIDE;
    allocate(data, next - data, MEMORY_DEVICE, ALLOCATOR_BLOCK, stream);
    allocate(next, SIZE, MEMORY_DEVICE, ALLOCATOR_BLOCK, stream);
    if (bug)
        release(next, ALLOCATOR_BLOCK, stream);
    scatter_over(data);
    record_a_launch(data, stream);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    static const struct twins twins[] = {
        TWINS(a_scatter_runs_into_a_freed_block, "error use-after-free already-freed", NULL),
    };
    GREATEST_MAIN_BEGIN();
    SET_SETUP(fake_start, NULL);
    for (size_t written = 1022; written < 1026; written++)
        RUN_TEST1(a_lesson_keeps_the_last_range_and_a_lone_write, written);
    run_twins(twins, COUNT_OF(twins));
    GREATEST_MAIN_END();
}
