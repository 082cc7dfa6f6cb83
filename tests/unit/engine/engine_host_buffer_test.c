/* The host-buffer check. */
#include "src/output/counters.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define CHANGED "error host-buffer source-changed"
#define MAYBE_CHANGED "warning host-buffer source-changed"

struct upload {
    handle stream;
    uintptr_t host, device;
};

static struct upload upload_from(uintptr_t host)
{
    struct upload upload = {new_stream(), host, on_device()};
    copy(upload.device, host, upload.stream);
    return upload;
}

static void changed_before_sync(bool bug)
{
    struct upload upload = upload_from(pinned());
    if (!bug)
        sync_stream(upload.stream);
    scribble(upload.host + SIZE - 1);
}

static void failed_query_proves_nothing(bool bug)
{
    struct upload upload = upload_from(pinned());
    call((struct operation){OP_STREAM_QUERY, .stream = upload.stream, .result = bug ? 600 : 0});
    scribble(upload.host);
}

static void pageable_source_is_staged(bool bug)
{
    scribble(upload_from(bug ? pinned() : pageable(SIZE)).host);
}

static void batch_reads_pageable_in_stream_order(bool bug)
{
    struct transfer member = copy_of(on_device(), pageable(SIZE), SIZE);
    member.source_order = bug ? SOURCE_IN_STREAM : SOURCE_DURING_CALL;
    batch(&member, 1, new_stream());
    scribble(member.source.address);
}

static void registered_memory_is_unmapped(bool bug)
{
    struct upload upload =
        upload_from(allocate(pageable(SIZE), SIZE, MEMORY_PINNED, ALLOCATOR_REGISTERED, 0));
    if (!bug)
        sync_stream(upload.stream);
    fake.unmapped = upload.host;
}

static void unregistered_too_soon(bool bug)
{
    struct upload upload =
        upload_from(allocate(pageable(SIZE), SIZE, MEMORY_PINNED, ALLOCATOR_REGISTERED, 0));
    if (!bug)
        sync_stream(upload.stream);
    release(upload.host, ALLOCATOR_REGISTERED, 0);
    scribble(upload.host);
}

static void free_waits_but_compares_first(bool bug)
{
    struct upload upload = upload_from(pinned());
    if (bug)
        scribble(upload.host);
    struct operation free = {OP_FREE, .address = upload.host};
    begin_call(&free);
    fake.unmapped = upload.host;
    end_call(&free);
}

static void reset_unmaps_pinned_memory(bool bug)
{
    struct upload upload = upload_from(pinned());
    struct operation reset = {.type = OP_CONTEXT_DESTROY};
    begin_call(&reset);
    fake.unmapped = upload.host;
    end_call(&reset);
    if (bug)
        upload_from(upload.host);
}

static void reuse_is_seen_with_no_sync(bool bug)
{
    struct upload upload = upload_from(pinned());
    unsigned char *first = (unsigned char *)upload.host, original = *first;
    if (bug)
        scribble(upload.host);
    copy(upload.device, upload.host, upload.stream);
    sync_stream(upload.stream);
    *first = original;
}

static void download_takes_the_buffer_over(bool bug)
{
    struct upload upload = upload_from(pinned());
    if (bug)
        scribble(upload.host);
    struct transfer back = copy_of(upload.host, upload.device, SIZE);
    struct operation download = {OP_COPY, .stream = upload.stream, .transfers = &back,
                                 .transfer_count = 1};
    begin_call(&download);
    scribble(upload.host); /* it lands before the call returns */
    end_call(&download);
}

static void none_behind_a_download(bool bug)
{
    handle stream = new_stream();
    uintptr_t host = pinned(), device = on_device();
    caller.flags = OP_IGNORED;
    copy(bug ? pinned() : host, device, stream);
    caller.flags = 0;
    copy(device, host, stream);
    scribble(host);
}

static void none_behind_a_kernel_write(bool bug)
{
    handle stream = new_stream();
    uintptr_t host = pinned();
    launch(bug ? &reader : &writer, host, 0, stream);
    transfer(copy_of(on_device(), host + 64, 64), stream, 0);
    scribble(host + 64);
}

static void kernel_takes_the_buffer_over(bool bug)
{
    struct upload upload = upload_from(pinned());
    const uintptr_t words[2] = {upload.host};
    struct operation kernel = {OP_KERNEL, .stream = upload.stream,
                               .launch = launch_of(&writer, words)};
    if (bug)
        scribble(upload.host);
    begin_call(&kernel);
    scribble(upload.host);
    end_call(&kernel);
}

static void undescribed_kernel_may_have_written(bool bug)
{
    struct upload upload = upload_from(pinned());
    uint64_t unchecked = counter_total(COUNTER_UNCHECKED_LAUNCHES);
    launch(&(struct kernel){0}, 0, 0, upload.stream);
    if (bug && counter_total(COUNTER_UNCHECKED_LAUNCHES) == unchecked + 1)
        scribble(upload.host);
}

static void host_function_fills_the_source(bool bug)
{
    handle stream = new_stream();
    uintptr_t host = pinned(), device = on_device();
    struct host_call *fills[2];
    for (int i = 0; i < 2; i++) {
        fills[i] = host_function(stream);
        copy(device, host, stream);
    }
    for (int i = 0; i < 2; i++) {
        engine_host_call_begin(fills[i]);
        scribble(host);
        engine_host_call_end(fills[i]);
        if (bug && i == 0)
            scribble(host);
    }
}

/* Another thread's function entered the model later, but the driver first. */
static void host_functions_change_places(bool bug)
{
    handle stream = new_stream();
    uintptr_t host = pinned();
    struct host_call *fill = host_function(stream), *other = host_function(stream);
    copy(on_device(), host, stream);
    run_host_function(bug ? fill : other);
    engine_host_call_begin(bug ? other : fill);
    scribble(host);
    engine_host_call_end(bug ? other : fill);
    if (bug)
        scribble(host);
}

static void change_after_flag(bool bug)
{
    struct upload upload = upload_from(pinned());
    call((struct operation){OP_SIGNAL, .stream = upload.stream});
    if (bug)
        scribble(upload.host);
}

static void change_before_flag(bool bug)
{
    struct upload upload = upload_from(pinned());
    if (bug)
        scribble(upload.host);
    call((struct operation){OP_SIGNAL, .stream = upload.stream});
}

static void gaps_between_rows_are_free(bool bug)
{
    struct transfer rows = copy_of(on_device(), pinned(), 16);
    rows.source.rows = rows.destination.rows = 8;
    rows.source.row_pitch = rows.destination.row_pitch = 64;
    transfer(rows, new_stream(), 0);
    scribble(rows.source.address + 3 * 64 + (bug ? 15 : 16));
}

static void large_source_is_sampled(bool bug)
{
    const size_t size = 1 << 20;
    uintptr_t host = allocate(pageable(size), size, MEMORY_PINNED, ALLOCATOR_PLAIN, 0);
    uintptr_t device = allocate(device_address(size), size, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
    uint64_t sampled = counter_total(COUNTER_SAMPLED_BUFFERS);
    transfer(copy_of(device, host, size), new_stream(), 0);
    if (bug && counter_total(COUNTER_SAMPLED_BUFFERS) == sampled + 1)
        scribble(host + size - 1);
}

static void pool_block_keeps_its_fingerprint(bool bug)
{
    handle stream = new_stream();
    uintptr_t block = allocate(pinned(), SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, stream);
    copy(on_device(), block, stream);
    release(block, ALLOCATOR_BLOCK, stream);
    if (!bug)
        sync_stream(stream);
    scribble(block);
}

static void program_exits_without_a_wait(bool bug)
{
    struct upload upload = upload_from(pinned());
    scribble(upload.host);
    fake.unmapped = bug ? 0 : upload.host; /* as if the driver had shut down */
    engine_finish();
}

static void library_changes_its_own_workspace(bool bug)
{
    caller.in_vendor_library = true;
    changed_before_sync(bug);
}

static void program_changes_what_a_library_uploads(bool bug)
{
    library_changes_its_own_workspace(bug);
    caller.in_vendor_library = false;
}

SUITE(host_buffer)
{
    static const struct twins table[] = {
        TWINS(changed_before_sync, CHANGED, "Synchronize stream 1"),
        TWINS(failed_query_proves_nothing, CHANGED, NULL),
        TWINS(pageable_source_is_staged, CHANGED, NULL),
        TWINS(batch_reads_pageable_in_stream_order, CHANGED, "pageable host memory"),
        TWINS(registered_memory_is_unmapped, "error host-buffer source-unmapped", NULL),
        TWINS(unregistered_too_soon, "error host-buffer released-in-use", NULL),
        TWINS(free_waits_but_compares_first, CHANGED, NULL),
        TWINS(reset_unmaps_pinned_memory, "error host-buffer already-freed", NULL),
        TWINS(reuse_is_seen_with_no_sync, CHANGED, NULL),
        TWINS(download_takes_the_buffer_over, CHANGED, NULL),
        TWINS(none_behind_a_download, CHANGED, NULL),
        TWINS(none_behind_a_kernel_write, CHANGED, NULL),
        TWINS(kernel_takes_the_buffer_over, CHANGED, NULL),
        TWINS(undescribed_kernel_may_have_written, MAYBE_CHANGED, "if a kernel made the change"),
        TWINS(host_function_fills_the_source, CHANGED, NULL),
        TWINS(host_functions_change_places, CHANGED, NULL),
        TWINS(change_after_flag, MAYBE_CHANGED, "polled a flag"),
        TWINS(change_before_flag, CHANGED, NULL),
        TWINS(gaps_between_rows_are_free, CHANGED, NULL),
        TWINS(large_source_is_sampled, CHANGED, NULL),
        TWINS(program_exits_without_a_wait, CHANGED, NULL),
        TWINS(library_changes_its_own_workspace, MAYBE_CHANGED, "if the library made the change"),
        TWINS(program_changes_what_a_library_uploads, CHANGED, NULL),
        TWINS(pool_block_keeps_its_fingerprint, CHANGED, NULL),
    };
    run_twins(table, COUNT_OF(table));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(host_buffer);
    GREATEST_MAIN_END();
}
