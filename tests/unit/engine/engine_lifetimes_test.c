/* The use-after-free, invalid-handle and callback checks. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define IN_USE "error use-after-free freed-in-use"
#define FREED "error use-after-free already-freed"
#define DEAD_STREAM "error invalid-handle dead-stream"

static void freed_on_the_wrong_stream(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t data = from_pool(a);
    join(a, b);
    launch(&reader, data, 0, b);
    release(data, ALLOCATOR_PLAIN, bug ? a : b);
}

static void used_before_allocation(bool bug)
{
    handle a = new_stream();
    clear(from_pool(a), bug ? new_stream() : a);
}

static void only_plain_memory_is_waited_for(bool bug)
{
    handle a = new_stream();
    uintptr_t data = bug ? from_pool(a) : on_device();
    clear(data, a);
    release(data, ALLOCATOR_PLAIN, 0);
}

static void unmap_spans_mappings(bool bug)
{
    handle a = new_stream();
    uintptr_t range = device_address(2 * SIZE);
    allocate(range, SIZE, MEMORY_DEVICE, ALLOCATOR_MAPPED, 0);
    clear(allocate(range + SIZE, SIZE, MEMORY_DEVICE, ALLOCATOR_MAPPED, 0), a);
    if (!bug)
        sync_stream(a);
    call((struct operation){OP_FREE, .address = range, .size = 2 * SIZE,
                            .allocator = ALLOCATOR_MAPPED});
}

static void failed_free_is_undone(bool bug)
{
    uintptr_t data = on_device();
    call((struct operation){OP_FREE, .address = data, .result = bug ? 0 : 1});
    clear(data, STREAM_LEGACY);
}

static void failed_copy_is_checked(bool bug)
{
    struct transfer fill = copy_of(on_device(), 0, SIZE);
    if (bug)
        release(fill.destination.address, ALLOCATOR_PLAIN, 0);
    call((struct operation){OP_MEMSET, .stream = STREAM_LEGACY, .transfers = &fill,
                            .transfer_count = 1, .result = 1});
}

static void address_goes_to_something_unseen(bool bug)
{
    uintptr_t data = on_device();
    release(data, ALLOCATOR_PLAIN, 0);
    if (!bug)
        fake.symbol = (struct memory_info){MEMORY_DEVICE, data, SIZE, false, 0};
    launch(&writer, data, 0, STREAM_LEGACY);
}

/* As with cuMemPoolImportPointer, which makes no operation. */
static void imported_memory_is_imported_again(bool bug)
{
    handle stream = new_stream();
    uintptr_t data = device_address(SIZE);
    fake.symbol = (struct memory_info){MEMORY_DEVICE, data, SIZE, false, 0};
    clear(data, stream);
    release(data, ALLOCATOR_PLAIN, stream);
    if (bug)
        fake.symbol = (struct memory_info){0};
    clear(data, stream);
}

static void pinned_address_goes_to_malloc(bool bug)
{
    uintptr_t host = pinned();
    release(host, ALLOCATOR_PLAIN, 0);
    fake.unmapped = bug ? host : 0;
    copy(on_device(), host, STREAM_LEGACY);
}

static void neighbour_keeps_a_pinned_page(bool bug)
{
    uintptr_t host = pinned(), neighbour = pinned();
    release(host, ALLOCATOR_PLAIN, 0);
    copy(on_device(), bug ? host : neighbour, STREAM_LEGACY);
}

static void address_is_reused_during_the_free(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t data = from_pool(a);
    clear(data, a);
    struct operation free = {OP_FREE, .stream = a, .address = data};
    begin_call(&free);
    if (!bug)
        allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_POOL, b);
    end_call(&free);
    clear(data, b);
}

static void freed_twice(bool bug)
{
    uintptr_t data = on_device();
    release(data, ALLOCATOR_PLAIN, 0);
    call((struct operation){OP_FREE, .address = bug ? data : data + 1, .result = 1});
}

static void pool_memory_outlives_a_reset(bool bug)
{
    uintptr_t data = bug ? on_device() : from_pool(STREAM_LEGACY);
    call((struct operation){.type = OP_CONTEXT_DESTROY});
    clear(data, STREAM_LEGACY);
}

static void blocks_have_their_own_lives(bool bug)
{
    handle a = new_stream();
    uintptr_t arena = on_device();
    allocate(arena, 64, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, a);
    allocate(arena + 64, 64, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, a);
    release(arena, ALLOCATOR_BLOCK, a);
    clear(arena, a);
    transfer(copy_of(bug ? arena : arena + 64, 0, 64), a, 0);
}

static void pool_hands_a_busy_block_on(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t block = allocate(on_device(), SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, a);
    clear(block, a);
    release(block, ALLOCATOR_BLOCK, a);
    if (!bug)
        join(a, b);
    clear(allocate(block, SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, b), b);
}

/* The second launch is never finished, as when the driver crashes. */
static void dead_stream_is_reported_before_the_call(bool bug)
{
    handle stream = new_stream();
    launch(&writer, 0, 0, stream);
    call((struct operation){OP_STREAM_DESTROY, .stream = stream, .result = bug ? 0 : 400});
    begin_call(&(struct operation){OP_KERNEL, .stream = stream});
}

static void handle_is_reused_during_the_destroy(bool bug)
{
    struct operation destroy = {OP_STREAM_DESTROY, .stream = new_stream()};
    begin_call(&destroy);
    if (!bug)
        call((struct operation){OP_STREAM_CREATE, .stream = destroy.stream});
    end_call(&destroy);
    sync_stream(destroy.stream);
}

static void dead_event(bool bug)
{
    handle start = new_event(), stop = new_event();
    if (bug)
        call((struct operation){OP_EVENT_DESTROY, .event = stop});
    call((struct operation){OP_EVENT_ELAPSED, .event = start, .second_event = stop});
}

static void stream_ends_with_its_context(bool bug)
{
    handle stream = new_stream();
    call((struct operation){OP_CONTEXT_DESTROY, .context = bug ? caller.context : 0x200});
    sync_stream(stream);
}

static void call_inside_host_function(bool bug)
{
    struct host_call *function = host_function(new_stream());
    engine_host_call_begin(function);
    if (bug && engine_in_host_call())
        begin_call(&(struct operation){.type = OP_OTHER});
    engine_host_call_end(function);
    call((struct operation){.type = OP_OTHER});
}

static void call_is_refused_in_a_host_node(bool bug)
{
    caller.context = bug ? 0 : caller.context;
    call((struct operation){OP_FREE, .result = 800});
}

SUITE(lifetimes)
{
    static const struct twins table[] = {
        TWINS(freed_on_the_wrong_stream, "warning use-after-free freed-in-use",
              "event on stream 2 after {1} and make stream 1 wait"),
        TWINS(used_before_allocation, "error use-after-free before-allocation", NULL),
        TWINS(only_plain_memory_is_waited_for, IN_USE, "does not wait"),
        TWINS(unmap_spans_mappings, IN_USE, NULL),
        TWINS(failed_free_is_undone, FREED, "offset 0 of these 1024 bytes"),
        TWINS(failed_copy_is_checked, FREED, NULL),
        TWINS(address_goes_to_something_unseen, "warning use-after-free already-freed", NULL),
        TWINS(imported_memory_is_imported_again, "error use-after-free already-freed", NULL),
        TWINS(pinned_address_goes_to_malloc, "error host-buffer already-freed", NULL),
        TWINS(neighbour_keeps_a_pinned_page, "error host-buffer already-freed", NULL),
        TWINS(address_is_reused_during_the_free, FREED, NULL),
        TWINS(freed_twice, "error use-after-free freed-twice", NULL),
        TWINS(pool_memory_outlives_a_reset, FREED, NULL),
        TWINS(blocks_have_their_own_lives, FREED, "these 64 bytes"),
        TWINS(pool_hands_a_busy_block_on, "error use-after-free recycled-in-use", NULL),
        TWINS(dead_stream_is_reported_before_the_call, DEAD_STREAM, "created:"),
        TWINS(handle_is_reused_during_the_destroy, DEAD_STREAM, NULL),
        TWINS(dead_event, "error invalid-handle dead-event", NULL),
        TWINS(stream_ends_with_its_context, DEAD_STREAM, "whose context"),
        TWINS(call_inside_host_function, "error callback call-in-callback", "function queued:"),
        TWINS(call_is_refused_in_a_host_node, "error callback call-in-callback", NULL),
    };
    run_twins(table, COUNT_OF(table));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(lifetimes);
    GREATEST_MAIN_END();
}
