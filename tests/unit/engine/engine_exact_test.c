/* --exact: recorded accesses take the place of the inference, once the launch is done. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define RACE "error race unordered"
#define EVEN_WORDS 0x0f0f0f0f0f0f0f0fU

static struct touched whole(uintptr_t address, enum access_mode mode)
{
    return (struct touched){address, UINT64_MAX, SIZE / 64, mode, 0};
}

/* Its argument says nothing. */
static void hidden(struct touched touched, handle stream)
{
    recorded_launch(&functor, 0, stream, &touched, 1);
}

static uintptr_t start(void)
{
    fake.options.exact = true;
    return on_device();
}

static void interleaved_writes(bool bug)
{
    uintptr_t data = start();
    struct touched even = {data, EVEN_WORDS, SIZE / 64, ACCESS_WRITE, 0}, odd = even;
    odd.mask = ~EVEN_WORDS | bug;
    recorded_launch(&writer, data, new_stream(), &even, 1);
    recorded_launch(&writer, data, new_stream(), &odd, 1);
}

static void survives_the_other_sides_retirement(bool bug)
{
    uintptr_t data = start();
    handle slow = new_stream(), fast = new_stream();
    hidden(whole(data, ACCESS_WRITE), slow);
    if (!bug)
        join(slow, fast);
    copy(on_device(), data, fast);
    for (int i = 0; i < 100; i++)
        sync_stream(fast);
}

static void later_sync_does_not_excuse(bool bug)
{
    uintptr_t data = start();
    handle first = new_stream();
    clear(data, first);
    if (!bug)
        sync_stream(first);
    hidden(whole(data, ACCESS_READ), new_stream());
    sync_stream(first);
}

static void two_atomics_are_no_race(bool bug)
{
    uintptr_t counter = start();
    hidden(whole(counter, ACCESS_ATOMIC), new_stream());
    hidden(whole(counter, bug ? ACCESS_READ : ACCESS_ATOMIC), new_stream());
}

static void kernels_may_talk_through_a_flag(bool bug)
{
    uintptr_t flag = start(), data = on_device();
    const struct touched producer[] = {whole(flag, ACCESS_ATOMIC), whole(data, ACCESS_WRITE)};
    const struct touched consumer[] = {whole(flag, ACCESS_ATOMIC_READ), whole(data, ACCESS_READ)};
    recorded_launch(&functor, 0, new_stream(), producer, 2);
    recorded_launch(&functor, 0, new_stream(), consumer, bug ? 2 : 1);
}

static void copy_releases_a_polling_kernel(bool bug)
{
    uintptr_t flag = start(), data = on_device();
    handle feeder = new_stream();
    const struct touched consumer[] = {whole(flag, ACCESS_ATOMIC_READ), whole(data, ACCESS_READ)};
    recorded_launch(&functor, 0, bug ? new_stream() : feeder, consumer, 2);
    clear(data, feeder);
    clear(flag, feeder);
}

static void uncovered_launch_keeps_its_warning(bool bug)
{
    uintptr_t data = start();
    struct touched nothing = {0};
    clear(data, new_stream());
    recorded_launch(&reader, data, new_stream(), bug ? NULL : &nothing, 0);
}

static void compared_with_a_strided_copy(bool bug)
{
    uintptr_t data = start();
    struct transfer columns = copy_of(data + 4, 0, bug ? 5 : 4);
    columns.destination.rows = 16;
    columns.destination.row_pitch = 64;
    transfer(columns, new_stream(), 0);
    hidden((struct touched){data, EVEN_WORDS, SIZE / 64, ACCESS_READ, 0}, new_stream());
}

static void freed_while_running(bool bug)
{
    uintptr_t data = start();
    handle a = new_stream();
    hidden(whole(data, ACCESS_READ), a);
    release(data, ALLOCATOR_PLAIN, bug ? new_stream() : a);
}

/* While one thread's free has not returned, another gets the address and uses it. The fault is the
 * old owner's use on a third stream. */
static void reuse_during_a_free(bool bug, bool blocking, bool done_before_it_returns)
{
    fake.options.exact = true;
    handle old = new_stream(), next = new_stream(), stray = new_stream();
    uintptr_t data = blocking ? on_device() : from_pool(old);
    join(old, stray);
    hidden(whole(data, ACCESS_WRITE), bug ? stray : old);
    struct operation free = {OP_FREE, .stream = blocking ? 0 : old, .address = data};
    begin_call(&free);
    allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_POOL, next);
    hidden(whole(data, ACCESS_WRITE), next);
    if (done_before_it_returns) {
        sync_stream(next);
        sync_stream(old);
    }
    end_call(&free);
}

static void address_is_reused_during_its_free(bool bug)
{
    reuse_during_a_free(bug, false, false);
}

static void both_owners_finish_during_the_free(bool bug)
{
    reuse_during_a_free(bug, false, true);
}

static void address_is_reused_during_a_blocking_free(bool bug)
{
    reuse_during_a_free(bug, true, false);
}

static void refused_free_separates_nothing(bool bug)
{
    uintptr_t data = start();
    handle first = new_stream();
    hidden(whole(data, ACCESS_WRITE), first);
    call((struct operation){OP_FREE, .stream = first, .address = data, .result = 1});
    hidden(whole(data, ACCESS_WRITE), bug ? new_stream() : first);
}

static void freed_before_the_launch(bool bug)
{
    uintptr_t data = start(), other = on_device();
    struct touched touched = whole(bug ? data : other, ACCESS_READ);
    release(data, ALLOCATOR_PLAIN, 0);
    recorded_launch(&reader, data, new_stream(), &touched, 1);
    allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
}

static void freed_address_holds_a_symbol(bool bug)
{
    uintptr_t data = start();
    release(data, ALLOCATOR_PLAIN, 0);
    if (!bug)
        fake.symbol = (struct memory_info){.kind = MEMORY_DEVICE, .base = data, .size = SIZE};
    hidden(whole(data, ACCESS_READ), new_stream());
}

static void graph_nodes_are_told_apart(bool bug)
{
    const uintptr_t words[2] = {start()};
    const struct graph_node nodes[] = {{1, OP_KERNEL, .launch = launch_of(&writer, words)},
                                       {2, OP_KERNEL, .launch = launch_of(&writer, words)}};
    const struct touched touched[] = {{words[0], 1, 1, ACCESS_WRITE, 1},
                                      {words[0], bug ? 1 : 2, 1, ACCESS_WRITE, 2}};
    call((struct operation){OP_GRAPH_LAUNCH, .stream = new_stream(),
                            .graph = instantiate(nodes, 2, NULL, 0),
                            .recording = new_recording(touched, 2)});
}

TEST unfinished_launches_are_compared_at_exit(void)
{
    fake_start(NULL);
    interleaved_writes(true);
    ASSERT_STR_EQ("", verdicts());
    engine_finish();
    ASSERT_STR_EQ(RACE, verdicts());
    PASS();
}

SUITE(exact)
{
    static const struct twins table[] = {
        TWINS(interleaved_writes, RACE, NULL),
        TWINS(survives_the_other_sides_retirement, RACE, NULL),
        TWINS(later_sync_does_not_excuse, RACE, NULL),
        TWINS(two_atomics_are_no_race, RACE, "atomically updates"),
        TWINS(kernels_may_talk_through_a_flag, "warning race unordered", "a flag that it polls"),
        TWINS(copy_releases_a_polling_kernel, "warning race unordered; warning race unordered",
              NULL),
        TWINS(uncovered_launch_keeps_its_warning, "warning race unordered", "inferred"),
        TWINS(compared_with_a_strided_copy, RACE, "offset 8 of"),
        TWINS(freed_while_running, "error use-after-free freed-in-use", NULL),
        TWINS(address_is_reused_during_its_free, "error use-after-free freed-in-use", NULL),
        TWINS(both_owners_finish_during_the_free, "error use-after-free freed-in-use", NULL),
        TWINS(address_is_reused_during_a_blocking_free, "", NULL),
        TWINS(refused_free_separates_nothing, RACE, NULL),
        TWINS(freed_before_the_launch, "error use-after-free already-freed", NULL),
        TWINS(freed_address_holds_a_symbol, "error use-after-free already-freed", NULL),
        TWINS(graph_nodes_are_told_apart, RACE, "parallel branches"),
    };
    run_twins(table, COUNT_OF(table));
    RUN_TEST(unfinished_launches_are_compared_at_exit);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(exact);
    GREATEST_MAIN_END();
}
