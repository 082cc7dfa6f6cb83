/* The race check: what is evidence, and how sure it is. engine_property_test covers the order. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define RACE "error race unordered"
#define MAYBE_RACE "warning race unordered"
#define FOLDED "warning race shared-arguments"

static void missing_event(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t data = on_device();
    clear(data, a);
    if (!bug)
        join(a, b);
    copy(on_device(), data, b);
}

static void blocking_copy_on_per_thread_stream(bool bug)
{
    uintptr_t data = on_device();
    launch(&writer, data, 0, new_blocking_stream());
    blocking_copy(pageable(SIZE), data, bug ? STREAM_PER_THREAD : STREAM_LEGACY);
}

static void idle_blocking_stream_covers_nothing(bool bug)
{
    uintptr_t data = on_device();
    clear(data, STREAM_LEGACY);
    sync_stream(bug ? STREAM_PER_THREAD : STREAM_LEGACY);
    clear(data, new_stream());
}

static void staged_upload(bool bug)
{
    uintptr_t data = on_device();
    blocking_copy(data, bug ? pageable(SIZE) : pinned(), STREAM_LEGACY);
    copy(on_device(), data, new_stream());
}

static void synchronous_memops(bool bug)
{
    fake.symbol = (struct memory_info){MEMORY_DEVICE, on_device(), SIZE, !bug, 0};
    blocking_copy(fake.symbol.base, 0, STREAM_LEGACY);
    clear(fake.symbol.base, new_stream());
}

static void use_event_unrecorded(bool bug, bool by_query)
{
    handle a = new_stream(), b = new_stream(), ready = new_event();
    uintptr_t data = on_device();
    clear(data, a);
    if (!bug)
        record(ready, a);
    if (by_query)
        call((struct operation){OP_EVENT_QUERY, .event = ready});
    else
        wait_for(ready, b);
    clear(data, b);
}

static void wait_for_unrecorded_event(bool bug)
{
    use_event_unrecorded(bug, false);
}

static void query_of_unrecorded_event(bool bug)
{
    use_event_unrecorded(bug, true);
}

static void launch_event_fires_early(bool bug)
{
    handle a = new_stream(), event = new_event();
    uintptr_t data = on_device(), words[2] = {0};
    clear(data, a);
    call((struct operation){OP_KERNEL, .stream = a, .event = event,
                            .launch = launch_of(&writer, words)});
    if (!bug)
        record(event, a);
    call((struct operation){OP_EVENT_SYNC, .event = event});
    clear(data, new_stream());
}

static void only_kernels_wait_past_a_launch_event(bool bug)
{
    handle consumer = new_stream(), event = new_event();
    const uintptr_t words[2] = {on_device()};
    call((struct operation){OP_KERNEL, .stream = new_stream(), .event = event,
                            .launch = launch_of(&writer, words)});
    wait_for(event, consumer);
    if (!bug)
        launch(&reader, words[0], 0, consumer);
    copy(on_device(), words[0], consumer);
}

static void peer_copy_serializes(bool bug)
{
    uintptr_t data = on_device();
    struct transfer unrelated = copy_of(on_device(), on_device(), SIZE);
    clear(data, new_stream());
    call((struct operation){OP_COPY, OP_PEER | (bug ? 0U : OP_BLOCKING), .stream = STREAM_LEGACY,
                            .transfers = &unrelated, .transfer_count = 1,
                            .peer_contexts = {caller.context, 0x200}});
    caller.context = 0x200;
    clear(data, new_stream());
}

static void green_context_covers_only_itself(bool bug)
{
    handle primary = caller.context, green = 0x200, other = new_stream();
    uintptr_t data = on_device();
    call((struct operation){OP_CONTEXT_CREATE, .context = green, .parent_context = primary});
    caller.context = bug ? primary : green;
    clear(data, new_stream());
    call((struct operation){OP_CONTEXT_SYNC, .context = bug ? green : primary});
    clear(data, other);
}

static void symbol_is_discovered(bool bug)
{
    fake.symbol = (struct memory_info){MEMORY_DEVICE, device_address(2 * SIZE), 2 * SIZE, false, 0};
    copy(fake.symbol.base, pinned(), new_stream());
    copy(fake.symbol.base + (bug ? SIZE - 1 : SIZE), pinned(), new_stream());
}

static void batch_members_are_unordered(bool bug)
{
    uintptr_t middle = on_device();
    struct transfer members[] = {copy_of(middle, on_device(), SIZE),
                                 copy_of(on_device(), bug ? middle : on_device(), SIZE)};
    batch(members, COUNT_OF(members), new_stream());
}

static uintptr_t map(uintptr_t address, handle backing)
{
    call((struct operation){OP_ALLOC, .address = address, .size = SIZE, .memory = MEMORY_DEVICE,
                            .allocator = ALLOCATOR_MAPPED, .backing = backing});
    return address;
}

static void mappings_alias_until_release(bool bug)
{
    clear(map(device_address(SIZE), 7), new_stream());
    if (!bug)
        call((struct operation){OP_FREE, .allocator = ALLOCATOR_MAPPED, .backing = 7});
    clear(map(device_address(SIZE), 7), new_stream());
}

static void copy_spans_mappings(bool bug)
{
    uintptr_t first = map(device_address(SIZE), 1), second = map(device_address(SIZE), 2);
    clear(second, new_stream());
    transfer(copy_of(first, 0, bug ? SIZE + 1 : SIZE), new_stream(), 0);
}

/* The stream does `flag` after its write; only the fix then waits for it. */
static void race_past(void (*flag)(handle stream), bool bug)
{
    handle a = new_stream();
    uintptr_t data = on_device();
    clear(data, a);
    flag(a);
    if (!bug)
        sync_stream(a);
    clear(data, new_stream());
}

static void write_value(handle stream)
{
    call((struct operation){OP_SIGNAL, .stream = stream, .address = pinned(), .size = 4});
}

static void download_8_bytes(handle stream)
{
    transfer(copy_of(pinned(), on_device(), 8), stream, 0);
}

static void download_9_bytes(handle stream)
{
    transfer(copy_of(pinned(), on_device(), 9), stream, 0);
}

static void pass_pinned_writable(handle stream)
{
    launch(&writer, pinned(), 0, stream);
}

static void pass_pinned_const(handle stream)
{
    launch(&reader, pinned(), 0, stream);
}

static void record_shared_event(handle stream)
{
    record(call((struct operation){OP_EVENT_CREATE, OP_SHARED, .event = new_handle()}).event,
           stream);
}

#define RACE_PAST(flag)                                                                            \
    static void past_##flag(bool bug)                                                              \
    {                                                                                              \
        race_past(flag, bug);                                                                      \
    }

RACE_PAST(write_value)
RACE_PAST(download_8_bytes)
RACE_PAST(download_9_bytes)
RACE_PAST(pass_pinned_writable)
RACE_PAST(pass_pinned_const)
RACE_PAST(record_shared_event)

static void flag_covers_only_earlier_work(bool bug)
{
    handle a = new_stream();
    uintptr_t data = on_device();
    write_value(a);
    clear(data, a);
    clear(data, bug ? new_stream() : a);
}

static void consumer_waits_on_value_first(bool bug)
{
    handle consumer = new_stream();
    uintptr_t data = on_device();
    call((struct operation){OP_WAIT_UNSEEN, .stream = consumer});
    copy(on_device(), data, consumer);
    clear(data, bug ? new_stream() : consumer);
}

static void finished_value_wait_excuses_nothing_new(bool bug)
{
    handle a = new_stream();
    uintptr_t data = on_device();
    call((struct operation){OP_WAIT_UNSEEN, .stream = a});
    sync_stream(a);
    clear(data, a);
    clear(data, bug ? new_stream() : a);
}

static void host_functions_may_signal_each_other(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t data = on_device();
    clear(data, a);
    struct host_call *signal = host_function(a), *wait = host_function(b);
    if (!bug)
        run_host_function(signal);
    clear(data, b);
    if (bug)
        run_host_function(signal);
    run_host_function(wait);
}

static void const_pointers_only_read(bool bug)
{
    uintptr_t data = on_device();
    blocking_copy(data, pinned(), STREAM_LEGACY);
    launch(&reader, data, 0, new_stream());
    launch(bug ? &writer : &reader, data, 0, new_stream());
}

static void pointer_against_copy(bool bug)
{
    uintptr_t data = on_device();
    blocking_copy(data, pinned(), STREAM_LEGACY);
    launch(bug ? &writer : &reader, data, 0, new_stream());
    copy(on_device(), data, new_stream());
}

static void first_to_touch_is_a_writer(bool bug)
{
    uintptr_t scratch = on_device();
    launch(&functor, 0, scratch, new_stream());
    launch(&functor, 0, bug ? scratch : on_device(), new_stream());
}

static void pointer_stands_for_one_byte(bool bug)
{
    uintptr_t pool = on_device();
    launch(&writer, pool, 0, new_stream());
    launch(&writer, bug ? pool : pool + 1, 0, new_stream());
}

static void stale_slot_is_ignored_for_good(bool bug)
{
    uintptr_t data = on_device();
    launch(&functor, 0, bug ? 0 : 0x12345678, STREAM_LEGACY);
    clear(data, new_stream());
    launch(&functor, 0, data, new_stream());
}

static void library_memory_is_not_inferred(bool bug)
{
    caller.in_vendor_library = !bug;
    uintptr_t workspace = on_device();
    caller.in_vendor_library = false;
    launch(&writer, workspace, 0, new_stream());
    launch(&writer, workspace, 0, new_stream());
}

static void library_stream_is_not_inferred(bool bug)
{
    uintptr_t data = on_device();
    handle own = new_stream();
    caller.in_vendor_library = true;
    launch(&writer, data, 0, new_stream());
    caller.in_vendor_library = !bug;
    launch(&writer, data, 0, own);
}

static void library_uploads_its_own_tables(bool bug)
{
    uintptr_t table = on_device();
    handle stream = new_stream();
    caller.in_vendor_library = true;
    blocking_copy(table, pageable(SIZE), STREAM_LEGACY);
    caller.in_vendor_library = !bug;
    copy(on_device(), table, stream);
}

static void launch_large_struct(uintptr_t word, handle stream)
{
    static struct kernel kernel = {"_Z4many4List", true, 1, 512, NULL, NULL};
    static const struct kernel_parameter list = {0, 512};
    const uintptr_t words[64] = {[40] = word};
    kernel.parameters = &list;
    call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(&kernel, words)});
}

static void large_struct_is_no_known_writer(bool bug)
{
    uintptr_t scratch = on_device();
    launch_large_struct(scratch, new_stream());
    launch_large_struct(bug ? scratch : on_device(), new_stream());
}

static void stale_words_in_a_large_struct_fold(bool bug)
{
    handle a = new_stream(), b = new_stream();
    for (int i = 0; i < 3; i++) {
        uintptr_t data = from_pool(a);
        launch_large_struct(data, bug ? b : a);
        release(data, ALLOCATOR_PLAIN, a);
        launch_large_struct(bug ? data : 0, a);
    }
}

static void many_pairs_fold_into_one(bool bug)
{
    uintptr_t weights = on_device();
    blocking_copy(weights, pinned(), STREAM_LEGACY);
    findings.suppressed_kernel = bug ? NULL : "functor";
    for (int i = 0; i < 5; i++) {
        launch(&functor, weights, 0, new_stream());
        launch(&reader, weights, 0, new_stream());
    }
}

static void ignored_work_is_in_no_finding(bool bug)
{
    uintptr_t data = on_device();
    caller.flags = bug ? 0 : OP_IGNORED;
    clear(data, new_stream());
    caller.flags = 0;
    clear(data, new_stream());
}

static void check_can_be_switched_off(bool bug)
{
    if (!bug)
        fake.options.checks &= ~(1U << KIND_RACE);
    missing_event(true);
}

static void old_write_outlasts_much_work(bool bug)
{
    handle a = new_stream();
    uintptr_t data = on_device(), other = on_device();
    clear(data, a);
    for (uintptr_t i = 0; i < 20000; i++)
        launch(&writer, other + i % SIZE, other + i / SIZE, a);
    clear(data, bug ? new_stream() : a);
}

SUITE(race)
{
    static const struct twins table[] = {
        TWINS(missing_event, RACE,
              "event on stream 1 after the earlier {1} and make stream 2 wait for it"),
        TWINS(blocking_copy_on_per_thread_stream, MAYBE_RACE, "would have ordered these two"),
        TWINS(idle_blocking_stream_covers_nothing, RACE, NULL),
        TWINS(staged_upload, RACE, "returns once the data is staged"),
        TWINS(synchronous_memops, RACE, "A non-blocking stream does not synchronize"),
        TWINS(wait_for_unrecorded_event, RACE, "was never recorded"),
        TWINS(query_of_unrecorded_event, RACE, "was never recorded"),
        TWINS(launch_event_fires_early, MAYBE_RACE, NULL),
        TWINS(only_kernels_wait_past_a_launch_event, MAYBE_RACE, NULL),
        TWINS(peer_copy_serializes, RACE, NULL),
        TWINS(green_context_covers_only_itself, RACE, NULL),
        TWINS(symbol_is_discovered, RACE, NULL),
        TWINS(batch_members_are_unordered, RACE, "same batch"),
        TWINS(mappings_alias_until_release, RACE, NULL),
        TWINS(copy_spans_mappings, RACE, NULL),
        TWINS(past_write_value, MAYBE_RACE, "polled a flag"),
        TWINS(past_download_8_bytes, MAYBE_RACE, NULL),
        TWINS(past_download_9_bytes, RACE, NULL),
        TWINS(past_pass_pinned_writable, MAYBE_RACE, NULL),
        TWINS(past_pass_pinned_const, RACE, NULL),
        TWINS(past_record_shared_event, MAYBE_RACE, NULL),
        TWINS(flag_covers_only_earlier_work, RACE, NULL),
        TWINS(consumer_waits_on_value_first, MAYBE_RACE, "a wait for a value"),
        TWINS(finished_value_wait_excuses_nothing_new, RACE, NULL),
        TWINS(host_functions_may_signal_each_other, MAYBE_RACE, "host functions wait"),
        TWINS(const_pointers_only_read, FOLDED, "1 pair of operations is undecided"),
        TWINS(pointer_against_copy, MAYBE_RACE, "inferred from kernel arguments"),
        TWINS(first_to_touch_is_a_writer, MAYBE_RACE, NULL),
        TWINS(pointer_stands_for_one_byte, MAYBE_RACE, NULL),
        TWINS(stale_slot_is_ignored_for_good, MAYBE_RACE, NULL),
        TWINS(library_memory_is_not_inferred, MAYBE_RACE, NULL),
        TWINS(library_stream_is_not_inferred, MAYBE_RACE, NULL),
        TWINS(library_uploads_its_own_tables, RACE, NULL),
        TWINS(large_struct_is_no_known_writer, FOLDED, NULL),
        TWINS(stale_words_in_a_large_struct_fold, "warning use-after-free shared-arguments",
              "often stale"),
        TWINS(many_pairs_fold_into_one, FOLDED, "2 pairs of operations"),
        TWINS(ignored_work_is_in_no_finding, RACE, NULL),
        TWINS(check_can_be_switched_off, RACE, NULL),
        TWINS(old_write_outlasts_much_work, RACE, NULL),
    };
    run_twins(table, COUNT_OF(table));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(race);
    GREATEST_MAIN_END();
}
