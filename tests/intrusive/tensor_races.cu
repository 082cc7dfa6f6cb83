// Races through tensor copies (TMA). Exits 77 on a GPU that has none.
#include "tests/intrusive/scenario.h"

#include <cuda.h>

constexpr int ROWS = 64, COLUMNS = 64, TILE_ROWS = 8, CELLS = ROWS * COLUMNS;

// Copies the first tile of one matrix to the first tile of another.
__global__ void copy_tile(const __grid_constant__ CUtensorMap in,
                          const __grid_constant__ CUtensorMap out)
{
    __shared__ alignas(128) int tile[TILE_ROWS * COLUMNS];
    __shared__ unsigned long long barrier;
    auto to = (unsigned)__cvta_generic_to_shared(tile);
    auto done = (unsigned)__cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(done),
                 "n"(sizeof tile));
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {0, 0}], [%2];" ::"r"(to),
                 "l"(&in), "r"(done));
    asm volatile("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], 0;"
                 "@!over bra again; }" ::"r"(done));
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {0, 0}], [%0];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"r"(to),
                 "l"(&out));
}

__global__ void add_one(int *cell)
{
    ++*cell;
}

__global__ void copy_cell(int *in, int *out)
{
    *out = *in;
}

static CUtensorMap map_of(int *matrix)
{
    const cuuint64_t sizes[] = {COLUMNS, ROWS}, pitch = COLUMNS * sizeof(int);
    const cuuint32_t tile[] = {COLUMNS, TILE_ROWS}, steps[] = {1, 1};
    CUtensorMap map;
    CHECK(cudaError_t(cuTensorMapEncodeTiled(
        &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, &pitch, tile, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)));
    return map;
}

// The fixed form shares the input.
static void output_is_read(bool bug)
{
    int *in = zeroed<int>(CELLS), *out = zeroed<int>(CELLS), *result = zeroed<int>(1);
    copy_tile<<<1, 1, 0, new_stream()>>>(map_of(in), map_of(out));
    copy_cell<<<1, 1, 0, new_stream()>>>((bug ? out : in) + COLUMNS, result);
}

// The fixed form writes just behind the input's matrix.
static void input_is_written(bool bug)
{
    int *in = zeroed<int>(CELLS + 1), *out = zeroed<int>(CELLS);
    copy_tile<<<1, 1, 0, new_stream()>>>(map_of(in), map_of(out));
    add_one<<<1, 1, 0, new_stream()>>>(in + (bug ? TILE_ROWS * COLUMNS - 1 : CELLS));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(output_is_read), SCENARIO(input_is_written)};
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    return major < 9 ? 77 : run_scenario(scenarios, argc, argv);
}
