/* What is made of the accesses that a recording cannot see: tensor copies, and unpatched kernels.
 */
#include "src/model/kernel/tensor_map.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <stdlib.h>

#define RACE "error race unordered"
#define SUSPECTED "warning race unordered"

enum { MAP_WORDS = TENSOR_MAP_BYTES / 8, ROWS = 8, PITCH = SIZE / ROWS, ROW_BYTES = 64 };

/* As seen on a GPU, but for the address. */
static const struct {
    uint64_t words[MAP_WORDS];
    size_t width, rows, row_pitch, slices;
    bool has_holes;
} samples[] = {
    /* cuBLAS: 4096 x 2048 halves, and a batch of 32 in which the unused stride is junk. */
    {{16, 0x10000046322, 0x1000000000000000, 0, 0xfff000007ff}, 4096 * 2048 * 2, 1, 0, 1, false},
    {{16, 0x18800046522, 0x1000000000006200, 0, 0x3f00000c3f, 0x1f},
     3136 * 64 * 32 * 2,
     1,
     0,
     1,
     false},
    /* cuDNN: a filter, whose dimensions are not in the order of their strides. */
    {{16, 0x800044542, 0x4800000018, 0x48, 0x20000003f, 2, 0x3f},
     64 * 3 * 3 * 64 * 2,
     1,
     0,
     1,
     false},
    /* cuTensorMapEncodeTiled: 100 x 50 x 7 x 5 ints with padded strides, in 2 to 4 dimensions. */
    {{16, 0x2000000190, 0, 0, 0x3100000063}, 400, 50, 512, 1, false},
    {{16, 0x20000061a0, 0x1000, 0, 0x3100000063, 6}, 400, 50, 512, 7, false},
    {{16, 0x20000001b0, 0x1200000001000, 0, 0x3100000063, 0x400000006},
     4 * 0x120000 + 6 * 0x10000 + 49 * 512 + 400,
     1,
     0,
     1,
     true},
};

TEST maps_from_a_gpu_are_read(void)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct tensor tensor;
        ASSERT(tensor_map_read((const unsigned char *)samples[i].words, &tensor));
        ASSERT_EQ(samples[i].width, tensor.region.width);
        ASSERT_EQ(samples[i].rows, tensor.region.rows);
        ASSERT_EQ(samples[i].row_pitch, tensor.region.row_pitch);
        ASSERT_EQ(samples[i].slices, tensor.region.slices);
        ASSERT_EQ(samples[i].has_holes, tensor.has_holes);
    }
    PASS();
}

static struct kernel product;

static uintptr_t start(const struct hidden_access *hidden, size_t count)
{
    static const struct kernel_parameter maps = {0, 2 * TENSOR_MAP_BYTES};
    product = (struct kernel){"product", true, 1, maps.size, &maps, NULL};
    fake.options.exact = true;
    fake.hidden = hidden;
    fake.hidden_count = count;
    return on_device();
}

/* Each operand is the left half of a matrix of bytes. */
static void multiply(uintptr_t in, uintptr_t out, bool in_library)
{
    const uint64_t format = (uint64_t)PITCH / 16 << 32 | 0x10,
                   sizes = (ROWS - 1ULL) << 32 | (ROW_BYTES - 1);
    const uintptr_t words[2][MAP_WORDS] = {{in, format, 0, 0, sizes}, {out, format, 0, 0, sizes}};
    handle stream = new_stream();
    caller.in_vendor_library = in_library;
    call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(&product, words[0]),
                            .recording = new_recording(&(struct touched){0}, 0)});
    caller.in_vendor_library = false;
}

static const struct hidden_access operands[] = {{HIDDEN_TENSOR, ACCESS_READ, 0, 0},
                                                {HIDDEN_TENSOR, ACCESS_WRITE, TENSOR_MAP_BYTES, 0}};

static void products_share_an_input_and_split_an_output(bool bug)
{
    uintptr_t in = start(operands, 2), out = on_device();
    multiply(in, out, true);
    multiply(in, out + ROW_BYTES - (bug ? 16 : 0), true);
}

static void a_copy_meets_the_last_row(bool bug, bool in_library)
{
    uintptr_t in = start(operands, 2);
    multiply(in, on_device(), in_library);
    transfer(copy_of(in + SIZE - PITCH + ROW_BYTES - bug, 0, 8), new_stream(), 0);
}

static void a_librarys_operand_is_certain(bool bug)
{
    a_copy_meets_the_last_row(bug, true);
}

static void another_kernel_may_use_part_of_its_map(bool bug)
{
    a_copy_meets_the_last_row(bug, false);
}

static void checksums_tell_the_output(bool bug)
{
    static const struct hidden_access compared[] = {{.sort = HIDDEN_ANYTHING},
                                                    {HIDDEN_COMPARED, ACCESS_READ, 0, 0},
                                                    {HIDDEN_COMPARED, ACCESS_WRITE, 8, 0}};
    uintptr_t out = start(compared, 3), other = on_device(), in = on_device();
    const uintptr_t words[2][2] = {{in, out}, {in, bug ? out : other}};
    const uintptr_t all[] = {in, out, other};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        clear(all[i], STREAM_LEGACY);
    sync_device();
    for (size_t i = 0; i < 2; i++)
        call((struct operation){OP_KERNEL, .stream = new_stream(),
                                .launch = launch_of(&functor, words[i]),
                                .recording = new_recording(&(struct touched){0}, 0)});
}

SUITE(hidden)
{
    static const struct twins table[] = {
        TWINS(products_share_an_input_and_split_an_output, RACE, NULL),
        TWINS(a_librarys_operand_is_certain, RACE, NULL),
        TWINS(another_kernel_may_use_part_of_its_map, SUSPECTED, NULL),
        TWINS(checksums_tell_the_output, SUSPECTED, "may write"),
    };
    run_twins(table, COUNT_OF(table));
    RUN_TEST(maps_from_a_gpu_are_read);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(hidden);
    GREATEST_MAIN_END();
}
