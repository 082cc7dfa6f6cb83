/* --guard: the verdicts on the CPU's touches, above all those that wait for a recording. */
#include "src/model/limits.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_guards.h"
#include "tests/unit/engine/fake_report.h"

#define READ_TOO_SOON "host-access read-too-soon"

enum { HALF = SIZE / 2, LOOP = 1, ELSEWHERE = 2 };

static uintptr_t start(bool records)
{
    fake.options.exact = records;
    fake_guards_start();
    return pinned();
}

static struct touched half_at(uintptr_t address, enum access_mode mode)
{
    return (struct touched){address, UINT64_MAX, HALF / 64, mode, 0};
}

static uintptr_t download_flag(handle stream)
{
    uintptr_t flag = pinned();
    transfer(copy_of(flag, on_device(), sizeof(int)), stream, 0);
    scribble(flag);
    return flag;
}

static void read_of_recorded_bytes(bool bug)
{
    uintptr_t data = start(true);
    struct touched written = half_at(data + HALF, ACCESS_WRITE);
    recorded_launch(&functor, data, new_stream(), &written, 1);
    cpu_scans(data, bug ? HALF + 8 : HALF);
}

static void write_to_recorded_input(bool bug)
{
    uintptr_t data = start(true);
    struct touched read = half_at(data, ACCESS_READ);
    recorded_launch(&writer, data, new_stream(), &read, 1);
    cpu_scans(data, SIZE);
    cpu_writes(bug ? data + HALF - 1 : data + HALF, LOOP);
}

static void each_launch_has_its_own_bytes(bool bug)
{
    uintptr_t data = start(true);
    handle stream = new_stream(), first_done = new_event();
    struct touched first = half_at(data, ACCESS_WRITE), second = half_at(data + HALF, ACCESS_WRITE);
    recorded_launch(&writer, data, stream, &first, 1);
    record(first_done, stream);
    recorded_launch(&writer, data, stream, &second, 1);
    if (!bug)
        call((struct operation){.type = OP_EVENT_SYNC, .event = first_done});
    cpu_scans(data, HALF);
}

static void uncovered_launch(bool bug)
{
    uintptr_t data = start(true);
    handle stream = new_stream();
    recorded_launch(&writer, data, stream, NULL, 0);
    if (!bug)
        sync_stream(stream);
    cpu_scans(data, SIZE);
}

/* The CPU fills a mailbox, and then sets the word that the kernel waits for. */
static void kernel_waits_for_the_cpu(bool bug)
{
    uintptr_t box = start(true);
    struct touched touched[] = {half_at(box, ACCESS_READ),
                                half_at(box + HALF, bug ? ACCESS_READ : ACCESS_ATOMIC_READ)};
    recorded_launch(&writer, box, new_stream(), touched, COUNT_OF(touched));
    cpu_writes(box, LOOP);
    cpu_writes(box + HALF, ELSEWHERE);
}

static void cpu_polls_a_kernel(bool bug)
{
    uintptr_t box = start(true);
    struct touched touched[] = {half_at(box, ACCESS_WRITE), half_at(box + HALF, ACCESS_ATOMIC)};
    recorded_launch(&writer, box, new_stream(), touched, COUNT_OF(touched));
    for (int i = 0; !bug && i < 3; i++)
        cpu_reads(box + HALF, LOOP);
    cpu_scans(box, HALF);
}

/* A loop that reads its bound again and again, between other words, is no poll. */
static void bound_read_in_a_loop(bool bug)
{
    uintptr_t data = start(true);
    handle stream = new_stream();
    struct touched written = half_at(data, ACCESS_WRITE);
    recorded_launch(&writer, data, stream, &written, 1);
    if (!bug)
        sync_stream(stream);
    for (uintptr_t i = 1; i < 9; i++) {
        cpu_reads(data, LOOP);
        cpu_reads(data + i * sizeof(int), ELSEWHERE);
    }
}

static void poll_covers_only_earlier_work(bool bug)
{
    uintptr_t early = start(false), late = pinned();
    handle stream = new_stream();
    copy(early, on_device(), stream);
    uintptr_t flag = download_flag(stream);
    copy(late, on_device(), stream);
    cpu_reads(flag, LOOP);
    cpu_reads(flag, LOOP);
    cpu_scans(bug ? late : early, SIZE);
}

static void two_lines_read_one_word(bool bug)
{
    start(false);
    uintptr_t flag = download_flag(new_stream());
    cpu_reads(flag, LOOP);
    cpu_reads(flag, bug ? ELSEWHERE : LOOP);
}

static void data_behind_one_read_of_a_flag(bool bug)
{
    uintptr_t data = start(false);
    handle stream = new_stream();
    copy(data, on_device(), stream);
    uintptr_t flag = download_flag(stream);
    if (!bug)
        sync_stream(stream);
    cpu_reads(flag, LOOP);
    cpu_scans(data, SIZE);
}

static void downloaded_bound_read_in_a_loop(bool bug)
{
    uintptr_t data = start(false);
    handle stream = new_stream();
    uintptr_t bound = download_flag(stream);
    copy(data, on_device(), stream);
    if (!bug)
        sync_stream(stream);
    for (uintptr_t i = 0; i < 2; i++) {
        cpu_reads(bound, LOOP);
        cpu_reads(data + i * sizeof(int), ELSEWHERE);
    }
}

/* Any word of a later download may have been the flag. */
static void data_behind_one_read_of_a_record(bool bug)
{
    uintptr_t data = start(false), status = pinned();
    handle stream = new_stream();
    copy(data, on_device(), stream);
    copy(status, on_device(), stream);
    cpu_reads(status, LOOP);
    if (!bug)
        cpu_reads(status, LOOP);
    cpu_scans(data, SIZE);
}

static void data_behind_one_read_of_a_kernels_flag(bool bug)
{
    uintptr_t data = start(false), flag = pinned();
    handle stream = new_stream();
    copy(data, on_device(), stream);
    launch(&writer, flag, 0, stream);
    cpu_reads(flag, LOOP);
    if (!bug)
        cpu_reads(flag, LOOP);
    cpu_scans(data, SIZE);
}

static void kernel_shares_a_source(bool bug)
{
    uintptr_t data = start(false);
    handle stream = new_stream();
    copy(on_device(), data, stream);
    launch(&reader, data, 0, stream);
    if (!bug)
        sync_stream(stream);
    cpu_writes(data, LOOP);
    scribble(data);
}

/* The second stream's copy may be done, since the CPU has read a flag behind it. */
static void doubtful_copy_shares_a_source(bool bug)
{
    uintptr_t data = start(false);
    handle first = new_stream(), second = new_stream();
    copy(on_device(), data, first);
    copy(on_device(), data, second);
    uintptr_t flag = download_flag(second);
    if (bug)
        cpu_reads(flag, ELSEWHERE);
    if (!bug)
        sync_device();
    cpu_writes(data, LOOP);
}

static const struct twins twins[] = {
    TWINS(read_of_recorded_bytes, "error " READ_TOO_SOON, "the CPU reads pinned host memory"),
    TWINS(write_to_recorded_input, "error host-buffer input-changed", NULL),
    TWINS(each_launch_has_its_own_bytes, "error " READ_TOO_SOON, NULL),
    TWINS(uncovered_launch, "warning " READ_TOO_SOON, "evidence: inferred"),
    TWINS(kernel_waits_for_the_cpu, "error host-buffer input-changed", NULL),
    TWINS(cpu_polls_a_kernel, "error " READ_TOO_SOON, NULL),
    TWINS(bound_read_in_a_loop, "error " READ_TOO_SOON, NULL),
    TWINS(poll_covers_only_earlier_work, "error " READ_TOO_SOON, NULL),
    TWINS(downloaded_bound_read_in_a_loop, "error " READ_TOO_SOON "; warning " READ_TOO_SOON, NULL),
    TWINS(data_behind_one_read_of_a_record, "warning " READ_TOO_SOON "; warning " READ_TOO_SOON,
          NULL),
    TWINS(data_behind_one_read_of_a_kernels_flag, "warning " READ_TOO_SOON, "has polled a flag"),
    TWINS(kernel_shares_a_source, "error host-buffer source-changed", NULL),
    TWINS(doubtful_copy_shares_a_source,
          "warning host-buffer source-changed; error host-buffer source-changed", NULL),
    TWINS(two_lines_read_one_word, "warning " READ_TOO_SOON, "polls a flag"),
    TWINS(data_behind_one_read_of_a_flag, "warning " READ_TOO_SOON, "has polled a flag"),
};

enum flag_use { UNREAD, POLLED, EXPOSED, POLLED_DURING_THE_CALL };

TEST flag_raises_doubt_if_it_may_have_been_read(enum flag_use use, const char *expected)
{
    fake_start(NULL);
    uintptr_t flag = start(false), data = on_device();
    handle stream = new_stream();
    clear(data, stream);
    struct transfer word = copy_of(flag, on_device(), sizeof(int));
    struct operation download = {
        .type = OP_COPY, .stream = stream, .transfers = &word, .transfer_count = 1};
    begin_call(&download);
    if (use == POLLED_DURING_THE_CALL)
        cpu_reads(flag, LOOP);
    end_call(&download);
    for (int i = 0; use == POLLED && i < 2; i++)
        cpu_reads(flag, LOOP);
    if (use == EXPOSED)
        expose_guards();
    clear(data, new_stream());
    sync_device();
    ASSERT_STR_EQ(expected, verdicts());
    ASSERT_EQ(0, guards_up);
    PASS();
}

TEST guards_stay_few(void)
{
    fake_start(NULL);
    uintptr_t data = start(false), device = on_device();
    handle stream = new_stream();
    for (int i = 0; i < 100; i++)
        copy(device, data, stream);
    ASSERT_EQ(1, guards_up);
    const size_t limit = limits[LIMIT_GUARDS];
    limits[LIMIT_GUARDS] = 8;
    for (int i = 0; i < 100; i++)
        copy(device, pinned(), stream);
    limits[LIMIT_GUARDS] = limit;
    ASSERT_EQ(8, guards_up);
    ASSERT_CONTAINS(notes_text(), "the oldest are no longer guarded");
    sync_stream(stream);
    ASSERT_EQ(0, guards_up);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    run_twins(twins, COUNT_OF(twins));
    RUN_TESTp(flag_raises_doubt_if_it_may_have_been_read, UNREAD, "error race unordered");
    for (enum flag_use use = POLLED; use <= POLLED_DURING_THE_CALL; use++)
        RUN_TESTp(flag_raises_doubt_if_it_may_have_been_read, use, "warning race unordered");
    RUN_TEST(guards_stay_few);
    GREATEST_MAIN_END();
}
