/* Pools' blocks: their reuse, graphs over them, and the words that only look like uses of them. */
#include "src/model/limits.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define RECYCLED "use-after-free recycled-in-use"
#define DROPPED "warning use-after-free already-freed"
#define CATCH_ALL(kind) "warning " kind " shared-arguments"

enum { SEGMENT = 8 * SIZE, STRUCT_WORDS = 80, LIST_WORDS = 400, OPERANDS = 70 };

/* PyTorch's TensorInfo, and a word of its arrays. */
enum { TENSOR_INFO_WORDS = 27, UNSET_SIZE = 9 };

static uintptr_t segment(void)
{
    return allocate(device_address(SEGMENT), SEGMENT, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
}

static uintptr_t news(enum op_type type, enum pool pool, uintptr_t address, size_t size,
                      handle stream, unsigned flags)
{
    call((struct operation){type, flags, .stream = stream, .address = address, .size = size,
                            .allocator = ALLOCATOR_BLOCK, .pool = pool});
    return address;
}

static uintptr_t tensor(uintptr_t address, size_t size)
{
    return news(OP_ALLOC, POOL_PYTORCH, address, size, 0, 0);
}

static void drop(uintptr_t address)
{
    news(OP_FREE, POOL_PYTORCH, address, 0, 0, 0);
}

static uintptr_t buffer(uintptr_t address, handle stream)
{
    news(OP_ALLOC, POOL_RMM, address, SIZE, 0, 0);
    return news(OP_ALLOC, POOL_RMM, address, SIZE, stream, OP_ABOVE_POOL);
}

static void destroy(uintptr_t address, handle stream)
{
    news(OP_FREE, POOL_RMM, address, SIZE, stream, OP_ABOVE_POOL);
}

/* A kernel with one parameter of that many words. */
static struct kernel *struct_kernel(uint32_t words)
{
    static struct kernel kernels[64];
    static struct kernel_parameter parameters[COUNT_OF(kernels)];
    static size_t count;
    parameters[count].size = words * (uint32_t)sizeof(uintptr_t);
    kernels[count] =
        (struct kernel){"big", true, 1, parameters[count].size, &parameters[count], NULL};
    return &kernels[count++];
}

static void launch_struct(struct kernel *kernel, size_t place, uintptr_t first, uintptr_t second,
                          handle stream)
{
    uintptr_t words[LIST_WORDS] = {0};
    words[place] = first;
    words[place + 1] = second;
    call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(kernel, words)});
}

/* A tensor that `home` has filled, and that `side` may read. */
static uintptr_t handed_off(handle home, handle side)
{
    uintptr_t values = tensor(segment(), 4 * (size_t)SIZE);
    launch(&writer, values, 0, home);
    join(home, side);
    return values;
}

static void tensor_is_recycled_under_a_reader(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    launch(&reader, values + SIZE, 0, side);
    drop(values);
    if (!bug)
        sync_stream(side); /* as the allocator does for record_stream */
    launch(&functor, tensor(values, SIZE), 0, home);
    launch(&writer, tensor(values + SIZE, SIZE), 0, home);
}

static void copies_meet_in_a_recycled_block(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    copy(on_device(), values + SIZE, side);
    drop(values);
    tensor(values, SIZE);
    if (!bug)
        join(side, home);
    clear(tensor(values + SIZE, SIZE), home);
}

/* A tensor of two halves, in the place of one whose second half `side` may still be copying. */
static uintptr_t recycled_under_a_copy(handle home, handle side, bool bug)
{
    uintptr_t values = handed_off(home, side);
    copy(on_device(), values + SIZE, side);
    drop(values);
    if (!bug)
        join(side, home);
    return tensor(values, 2 * (size_t)SIZE);
}

static void recycled_block_is_filled_in_parts(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = recycled_under_a_copy(home, side, bug);
    clear(values, home);
    clear(values + SIZE, home);
}

static void first_part_is_filled_in_order(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = recycled_under_a_copy(home, side, bug);
    clear(values, side);
    clear(values + SIZE, home);
}

static void copy_follows_a_kernel_into_a_recycled_block(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = recycled_under_a_copy(home, side, bug);
    launch(&writer, values, 0, home);
    launch(&reader, values, 0, home);
    clear(values + SIZE, home);
}

static void recorded_kernel_comes_between_two_copies(bool bug)
{
    fake.options.exact = true;
    handle home = new_stream(), side = new_stream();
    uintptr_t values = recycled_under_a_copy(home, side, bug);
    struct touched bytes = {.address = values, .mask = 1, .repeats = 1, .mode = ACCESS_WRITE};
    recorded_launch(&writer, values, home, &bytes, 1);
    clear(values + SIZE, home);
}

static void old_owner_had_a_kernel_and_a_copy(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    launch(&writer, values, 0, side);
    copy(on_device(), values, side);
    drop(values);
    if (!bug)
        join(side, home);
    clear(tensor(values, SIZE), home);
}

static void copied_blocks_are_merged(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t start = segment();
    for (uintptr_t each = start; each <= start + SIZE; each += SIZE) {
        clear(tensor(each, SIZE), bug ? side : home);
        drop(each);
    }
    clear(tensor(start, SEGMENT), home);
}

static void unused_owner_comes_between(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    launch(&reader, values, 0, bug ? side : home);
    drop(values);
    drop(tensor(values, SEGMENT));
    clear(tensor(values, SIZE), home);
}

static void many_blocks_are_merged(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t start = segment(), last = start + SEGMENT - SIZE;
    for (uintptr_t each = start; each <= last; each += SIZE) {
        clear(tensor(each, SIZE), bug && each == last ? side : home);
        drop(each);
    }
    launch(&writer, tensor(start, SEGMENT), 0, home);
}

static void block_lies_across_mappings(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t start = device_address(SEGMENT);
    for (size_t at = 0; at < SEGMENT; at += SIZE)
        allocate(start + at, SIZE, MEMORY_DEVICE, ALLOCATOR_MAPPED, 0);
    launch(&reader, tensor(start, SEGMENT) + SEGMENT - 8, 0, bug ? side : home);
    drop(start);
    clear(tensor(start + SIZE, SIZE), home);
}

static void recordings_show_the_reuse(bool bug)
{
    fake.options.exact = true;
    handle home = new_stream(), side = new_stream();
    uintptr_t values = tensor(segment(), SIZE);
    struct touched bytes = {.address = values, .mask = 1, .repeats = 1, .mode = ACCESS_READ};
    recorded_launch(&functor, 0, bug ? side : home, &bytes, 1);
    drop(values);
    bytes.mode = ACCESS_WRITE;
    recorded_launch(&functor, tensor(values, SIZE), home, &bytes, 1);
    drop(values);
    tensor(values, SIZE);
    sync_device();
}

static void operand_of_a_large_struct(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    launch_struct(struct_kernel(STRUCT_WORDS), OPERANDS, tensor(segment(), SIZE), values, side);
    drop(values);
    if (!bug)
        join(side, home);
    clear(tensor(values, SIZE), home);
}

static void operand_of_a_library_kernel(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    caller.in_vendor_library = true;
    launch_struct(struct_kernel(LIST_WORDS), OPERANDS, values, 0, bug ? side : home);
    caller.in_vendor_library = false;
    drop(values);
    clear(tensor(values, SIZE), home);
}

static void stale_words_are_undecided(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side), other = handed_off(home, side);
    launch_struct(struct_kernel(STRUCT_WORDS), OPERANDS, other, values, bug ? side : home);
    launch_struct(struct_kernel(LIST_WORDS), 0, tensor(segment(), SIZE), values, bug ? side : home);
    drop(values);
    clear(tensor(values, SIZE), home);
}

/* A tensor that a copy on a stream of its own is still filling. */
static uintptr_t being_filled(void)
{
    uintptr_t values = tensor(segment(), SIZE);
    copy(values, on_device(), new_stream());
    return values;
}

static void unset_size_holds_an_old_pointer(bool bug)
{
    uintptr_t others = bug ? being_filled() : 0;
    launch_struct(struct_kernel(TENSOR_INFO_WORDS), UNSET_SIZE, others, 0, new_stream());
}

static void tensor_struct_opens_with_its_operands(bool bug)
{
    launch_struct(struct_kernel(TENSOR_INFO_WORDS), 0, on_device(), bug ? being_filled() : 0,
                  new_stream());
}

static void tensor_struct_holds_other_memory(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side), plain = on_device();
    clear(plain, bug ? home : side);
    launch_struct(struct_kernel(TENSOR_INFO_WORDS), UNSET_SIZE, values, plain, side);
}

static void operands_amid_a_tensor_struct_are_recycled(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side), other = handed_off(home, side);
    launch_struct(struct_kernel(TENSOR_INFO_WORDS), UNSET_SIZE, values, other, bug ? side : home);
    drop(values);
    clear(tensor(values, SIZE), home);
}

static void tensor_struct_ends_with_its_result(bool bug)
{
    handle home = new_stream();
    launch(&reader, 0, 0, home);
    uintptr_t result = tensor(segment(), SIZE);
    launch_struct(struct_kernel(TENSOR_INFO_WORDS), TENSOR_INFO_WORDS - 2, 0, result, home);
    copy(on_device(), result, bug ? new_stream() : home);
}

/* Both of the kernel's parameters are pointers to non-const. Returns its input. */
static uintptr_t read_beside_an_output(handle stream)
{
    uintptr_t input = tensor(segment(), SIZE);
    launch(&functor, input, input, stream);
    sync_device();
    launch(&writer, tensor(segment(), SIZE), input, stream);
    return input;
}

static void input_beside_an_output_is_copied(bool bug)
{
    handle home = new_stream();
    copy(on_device(), read_beside_an_output(home), bug ? new_stream() : home);
}

static void input_beside_an_output_is_overwritten(bool bug)
{
    handle home = new_stream();
    clear(read_beside_an_output(home), bug ? new_stream() : home);
}

static void slice_meets_its_base(bool bug)
{
    handle home = new_stream(), side = new_stream();
    uintptr_t values = handed_off(home, side);
    launch(&writer, values, 0, home);
    launch(&reader, values + SIZE, 0, bug ? side : home);
}

static void tensor_is_read_too_soon(bool bug)
{
    handle home = new_stream(), side = new_stream();
    launch(&reader, 0, 0, home);
    uintptr_t values = tensor(segment(), SIZE);
    launch(&writer, values, 0, home);
    launch(&reader, values, 0, bug ? side : home);
}

/* The first launch seems to write it, but a kernel had filled it through a table of pointers. */
static void late_first_use_teaches_nothing(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t values = tensor(segment(), SIZE);
    launch(&writer, 0, 0, a);
    sync_device();
    launch(&functor, values, 0, a);
    launch(&functor, values, 0, bug ? b : a);
}

static void use_in_place_teaches_nothing(bool bug)
{
    handle a = new_stream(), b = new_stream();
    launch(&reader, 0, 0, a);
    uintptr_t values = tensor(segment(), SIZE);
    launch(&functor, values, values, a);
    launch(&functor, 0, values, bug ? b : a);
}

static void padding_in_an_unused_pool_teaches_nothing(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t garbage = segment() + SIZE + 1;
    launch(&functor, garbage, 0, a);
    launch(&functor, garbage, 0, bug ? b : a);
}

static handle graph_reading(uintptr_t address)
{
    const uintptr_t words[] = {address, 0};
    struct graph_node node = {.id = 1, .type = OP_KERNEL, .launch = launch_of(&functor, words)};
    return instantiate(&node, 1, NULL, 0);
}

static void graph_outlives_its_tensor(bool bug)
{
    uintptr_t values = tensor(segment(), SIZE);
    handle graph = graph_reading(values);
    if (bug) {
        drop(values);
        tensor(values, SIZE);
    }
    launch_graph(graph, new_stream());
}

static void graph_outlives_an_operand_amid_a_struct(bool bug)
{
    uintptr_t values = tensor(segment(), SIZE);
    const uintptr_t words[TENSOR_INFO_WORDS] = {[UNSET_SIZE] = values, tensor(segment(), SIZE)};
    struct graph_node node = {
        .id = 1, .type = OP_KERNEL, .launch = launch_of(struct_kernel(TENSOR_INFO_WORDS), words)};
    handle graph = instantiate(&node, 1, NULL, 0);
    if (bug)
        drop(values);
    launch_graph(graph, new_stream());
}

static void graph_outlives_the_cache(bool bug)
{
    uintptr_t values = tensor(segment(), SIZE);
    handle graph = graph_reading(values);
    if (bug) {
        drop(values);
        release(values, ALLOCATOR_PLAIN, 0);
    }
    launch_graph(graph, new_stream());
}

static void graphs_copy_outlives_the_cache(bool bug)
{
    uintptr_t values = tensor(segment(), SIZE);
    struct graph_node node = {.id = 1, .type = OP_MEMSET, .transfer = copy_of(values, 0, SIZE)};
    handle graph = instantiate(&node, 1, NULL, 0);
    if (bug) {
        drop(values);
        release(values, ALLOCATOR_PLAIN, 0);
    }
    launch_graph(graph, new_stream());
}

static void private_pool_reuses_its_blocks(bool bug)
{
    handle stream = new_stream();
    uintptr_t pool = segment();
    if (bug)
        tensor(pool, SIZE);
    begin_capture(stream);
    if (!bug)
        tensor(pool, SIZE);
    end_capture(stream, 0);
    handle graph = graph_reading(pool);
    drop(pool);
    launch_graph(graph, stream);
}

static void graph_tree_refills_a_dropped_input(bool bug)
{
    handle stream = new_stream();
    uintptr_t input = tensor(segment(), SIZE);
    handle graph = graph_reading(input);
    drop(input);
    if (bug)
        launch_struct(struct_kernel(STRUCT_WORDS), OPERANDS, input, 0, stream); /* a stale word */
    else
        clear(input, stream);
    launch_graph(graph, stream);
}

static void buffer_is_destroyed_under_a_reader(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t input = buffer(segment(), a);
    join(a, b);
    launch(&reader, input, 0, b);
    if (!bug)
        join(b, a);
    destroy(input, a);
    clear(buffer(input, a), a);
}

static void buffer_is_used_before_it_exists(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t pool = buffer(segment(), a);
    clear(pool, a);
    destroy(pool, a);
    join(a, b);
    buffer(pool, a);
    if (!bug)
        join(a, b);
    clear(pool, b);
}

static void view_outlives_its_buffer(bool bug)
{
    handle stream = new_stream();
    uintptr_t input = buffer(segment(), stream);
    destroy(input, stream);
    if (!bug)
        news(OP_ALLOC, POOL_RMM, input, SIZE, 0, 0); /* one of Thrust's temporaries */
    launch(&reader, input, 0, stream);
}

/* By the time that the recording arrives, a smaller buffer has taken those bytes. */
static void recorded_view_outlives_its_buffer(bool bug)
{
    fake.options.exact = true;
    handle stream = new_stream();
    uintptr_t input = news(OP_ALLOC, POOL_RMM, segment(), SEGMENT, 0, 0);
    struct touched bytes = {.address = input, .mask = 1, .repeats = 1, .mode = ACCESS_READ};
    if (bug)
        destroy(input, stream);
    recorded_launch(&reader, input, stream, &bytes, 1);
    if (!bug)
        destroy(input, stream);
    buffer(input, stream);
    sync_device();
}

static void hidden_pool_may_reuse_a_buffer(bool bug)
{
    handle stream = new_stream();
    uintptr_t pool = segment();
    if (bug)
        news(OP_ALLOC, POOL_RMM, pool, SIZE, 0, 0);
    destroy(news(OP_ALLOC, POOL_RMM, pool, SIZE, stream, OP_ABOVE_POOL), stream);
    clear(pool, stream);
}

/* RMM's fixed-size and binning resources cut buffers and temporaries from one block of a pool. */
static void buffer_starts_a_larger_block(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t chunk = news(OP_ALLOC, POOL_RMM, segment(), SEGMENT, 0, 0);
    news(OP_ALLOC, POOL_RMM, chunk, SIZE, a, OP_ABOVE_POOL);
    clear(chunk + SIZE, b);
    clear(chunk, a);
    if (bug)
        clear(chunk + SIZE, a);
    destroy(chunk, a);
    clear(chunk, a);
}

static void hidden_temporaries_are_undecided(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t pool = news(OP_ALLOC, POOL_RMM, segment(), SIZE, a, OP_ABOVE_POOL);
    clear(pool + SIZE, a);
    launch(&writer, pool + SIZE, 0, bug ? b : a);
}

static void range_ends_at_a_neighbour(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t left = buffer(segment(), a), right = buffer(left + SIZE, b);
    sync_device();
    clear(right, b);
    launch(&writer, left, right, bug ? a : b);
}

static void iterator_holds_only_an_end(bool bug)
{
    handle stream = new_stream();
    uintptr_t left = buffer(segment(), stream), right = buffer(left + SIZE, stream);
    clear(left, stream);
    destroy(right, stream);
    launch(&functor, right, 0, stream);
    if (bug)
        launch(&reader, right, 0, stream);
}

static void padding_holds_part_of_a_pointer(bool bug)
{
    handle stream = new_stream();
    uintptr_t gone = buffer(segment(), stream);
    destroy(gone, stream);
    launch(&functor, bug ? gone : gone + 1, 0, stream);
}

/* The other thread writes its buffer. The word for it is real only if this thread never had one
 * there, and is else undecided. */
TEST padding_holds_an_address_that_another_thread_has_now(bool in_pool, bool had_it)
{
    handle own = new_stream(), other = new_stream();
    uintptr_t address = in_pool ? segment() : device_address(SIZE);
    for (caller.thread = had_it ? 1 : 2; caller.thread <= 2; caller.thread++) {
        if (in_pool)
            buffer(address, caller.thread == 1 ? own : other);
        else
            allocate(address, SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
        if (caller.thread == 2)
            launch(&writer, address, 0, other);
        else if (in_pool)
            destroy(address, own);
        else
            release(address, ALLOCATOR_PLAIN, 0);
        sync_stream(own);
    }
    caller.thread = 1;
    launch_struct(struct_kernel(8), 3, address, 0, own);
    engine_finish();
    ASSERT_CONTAINS(verdicts(), "warning");
    ASSERT_EQ_FMT(had_it,
                  occurrences(verdicts(), "warning") == occurrences(verdicts(), "shared-arguments"),
                  "%d");
    PASS();
}

static void scratch_ends_in_a_freed_block(bool bug)
{
    handle stream = new_stream();
    uintptr_t gone = news(OP_ALLOC, POOL_RMM, segment(), SEGMENT, 0, 0);
    destroy(gone, stream);
    launch(&reader, buffer(gone, stream) + SIZE + (bug ? 8 : 0), 0, stream);
}

/* A pool of the program's own lives in a tensor, which is cleared first. */
static void block_is_cut_from_a_live_block(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t arena = tensor(segment(), SEGMENT);
    transfer(copy_of(arena, 0, SEGMENT), a, 0);
    if (!bug)
        join(a, b);
    clear(news(OP_ALLOC, POOL_ANNOTATED, arena + SIZE, SIZE, b, 0), b);
}

static void news_adds_no_edge(bool bug)
{
    handle a = new_blocking_stream(), b = new_blocking_stream();
    uintptr_t data = on_device(), pool = segment();
    clear(data, a);
    release(allocate(pool, SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, STREAM_LEGACY), ALLOCATOR_BLOCK,
            STREAM_LEGACY);
    clear(data, bug ? b : a);
}

static void news_is_legal_in_a_host_function(bool bug)
{
    handle stream = new_stream();
    uintptr_t block = allocate(segment(), SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, stream);
    clear(block, stream);
    struct host_call *function = host_function(stream);
    engine_host_call_begin(function);
    release(block, ALLOCATOR_BLOCK, stream);
    engine_host_call_end(function);
    if (bug)
        clear(block, stream);
}

static void blocks_have_their_own_limits(bool bug)
{
    limits[LIMIT_FREED] = limits[LIMIT_FREED_BLOCKS] = limits[LIMIT_BLOCKS] = 2;
    handle stream = new_stream();
    uintptr_t data = from_pool(stream), pool = segment();
    if (bug)
        release(data, ALLOCATOR_PLAIN, stream);
    for (size_t at = 0; at < SEGMENT; at += SIZE)
        destroy(buffer(pool + at, stream), stream);
    for (size_t at = 0; at < SEGMENT; at += SIZE)
        clear(buffer(pool + at, stream), stream);
    clear(data, stream);
}

static void whole_pool_is_cleared_under_a_block(bool bug)
{
    handle a = new_stream(), b = new_stream();
    uintptr_t pool = segment();
    clear(buffer(pool + SIZE, a), a);
    transfer(copy_of(pool, 0, SEGMENT), bug ? b : a, 0);
}

SUITE(left_over_words)
{
    SET_SETUP(fake_start, NULL);
    for (int variant = 0; variant < 4; variant++)
        RUN_TESTp(padding_holds_an_address_that_another_thread_has_now, variant & 1, variant & 2);
}

SUITE(pools)
{
    static const struct twins table[] = {
        TWINS(tensor_is_recycled_under_a_reader, "warning " RECYCLED, "record_stream(a)"),
        TWINS(copies_meet_in_a_recycled_block, "error " RECYCLED, "offset 1024 of these 4096"),
        TWINS(recycled_block_is_filled_in_parts, "error " RECYCLED, NULL),
        TWINS(first_part_is_filled_in_order, "error " RECYCLED, NULL),
        TWINS(copy_follows_a_kernel_into_a_recycled_block, "warning " RECYCLED "; error " RECYCLED,
              NULL),
        TWINS(recorded_kernel_comes_between_two_copies, "error " RECYCLED, NULL),
        TWINS(old_owner_had_a_kernel_and_a_copy, "warning " RECYCLED "; error " RECYCLED, NULL),
        TWINS(copied_blocks_are_merged, "error " RECYCLED, NULL),
        TWINS(unused_owner_comes_between, "warning " RECYCLED, "reallocated"),
        TWINS(many_blocks_are_merged, "warning " RECYCLED, NULL),
        TWINS(block_lies_across_mappings, "warning " RECYCLED, NULL),
        TWINS(recordings_show_the_reuse, "error " RECYCLED, "record_stream"),
        TWINS(operand_of_a_large_struct, "warning " RECYCLED, NULL),
        TWINS(operand_of_a_library_kernel, "warning " RECYCLED, NULL),
        TWINS(stale_words_are_undecided, CATCH_ALL("use-after-free"), NULL),
        TWINS(unset_size_holds_an_old_pointer, CATCH_ALL("race"), NULL),
        TWINS(tensor_struct_opens_with_its_operands, "warning race unordered", NULL),
        TWINS(tensor_struct_holds_other_memory, "warning race unordered", NULL),
        TWINS(operands_amid_a_tensor_struct_are_recycled, "warning " RECYCLED, NULL),
        TWINS(tensor_struct_ends_with_its_result, "warning race unordered", NULL),
        TWINS(input_beside_an_output_is_copied, CATCH_ALL("race"), NULL),
        TWINS(input_beside_an_output_is_overwritten, "warning race unordered", NULL),
        TWINS(slice_meets_its_base, CATCH_ALL("race"), NULL),
        TWINS(tensor_is_read_too_soon, "warning race unordered", "b.wait_stream(a)"),
        TWINS(late_first_use_teaches_nothing, CATCH_ALL("race"), NULL),
        TWINS(use_in_place_teaches_nothing, CATCH_ALL("race"), NULL),
        TWINS(padding_in_an_unused_pool_teaches_nothing, CATCH_ALL("race"), NULL),
        TWINS(graph_outlives_its_tensor, DROPPED, "Keep a reference to the tensor"),
        TWINS(graph_outlives_an_operand_amid_a_struct, DROPPED, NULL),
        TWINS(graph_outlives_the_cache, DROPPED, NULL),
        TWINS(graphs_copy_outlives_the_cache, "error use-after-free already-freed", NULL),
        TWINS(private_pool_reuses_its_blocks, DROPPED, NULL),
        TWINS(graph_tree_refills_a_dropped_input, DROPPED, NULL),
        TWINS(buffer_is_destroyed_under_a_reader, "warning use-after-free freed-in-use",
              "set_stream"),
        TWINS(buffer_is_used_before_it_exists, "error use-after-free before-allocation",
              "its resource"),
        TWINS(view_outlives_its_buffer, DROPPED, "A view"),
        TWINS(recorded_view_outlives_its_buffer, "error use-after-free already-freed", NULL),
        TWINS(hidden_pool_may_reuse_a_buffer, "error use-after-free already-freed", NULL),
        TWINS(buffer_starts_a_larger_block, "error race unordered", NULL),
        TWINS(hidden_temporaries_are_undecided, CATCH_ALL("race"), NULL),
        TWINS(range_ends_at_a_neighbour, CATCH_ALL("race"), NULL),
        TWINS(iterator_holds_only_an_end, DROPPED, NULL),
        TWINS(padding_holds_part_of_a_pointer, DROPPED, NULL),
        TWINS(scratch_ends_in_a_freed_block, DROPPED, NULL),
        TWINS(block_is_cut_from_a_live_block, "error race unordered", NULL),
        TWINS(news_adds_no_edge, "error race unordered", NULL),
        TWINS(news_is_legal_in_a_host_function, "error use-after-free already-freed", NULL),
        TWINS(blocks_have_their_own_limits, "error use-after-free already-freed", NULL),
        TWINS(whole_pool_is_cleared_under_a_block, "error race unordered", NULL),
    };
    run_twins(table, COUNT_OF(table));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(pools);
    RUN_SUITE(left_over_words);
    GREATEST_MAIN_END();
}
