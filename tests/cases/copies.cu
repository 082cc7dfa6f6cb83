// What each kind of copy completes, and which bytes each shape of copy touches.
#include "scenario.h"

constexpr size_t PITCH = 64, ROWS = BYTES / PITCH;

__device__ int table[N];

static void use_second_device()
{
    need_two_devices();
    CHECK(cudaSetDevice(1));
}

// what: A blocking download completes earlier work; a copy within the device does not.
// kind: race
// severity: error
SCENARIO(blocking_device_copy_does_not_wait)
{
    clear(x, cudaStreamLegacy);
    CHECK(cudaMemcpy(bug ? z : pageable, y, BYTES, cudaMemcpyDefault));
    clear(x, a);
}

// what: A blocking upload is complete on return only if its source is pinned.
// kind: race
// severity: error
SCENARIO(blocking_pageable_upload_stays_pending)
{
    CHECK(cudaMemcpy(x, bug ? pageable : host, BYTES, cudaMemcpyHostToDevice));
    copy(y, x, a);
}

// what: A blocking pageable upload completes earlier work; a device memset does not.
// kind: race
// severity: error
SCENARIO(blocking_memset_does_not_wait)
{
    clear(x, cudaStreamLegacy);
    CHECK(bug ? cudaMemset(z, 0, BYTES) : cudaMemcpy(z, pageable, BYTES, cudaMemcpyHostToDevice));
    copy(y, x, a);
}

// what: A blocking memset is complete on return only if its target is pinned.
// kind: race
// severity: error
SCENARIO(memset_is_complete_on_pinned_memory_only)
{
    int *target = bug ? x : host;
    CHECK(cudaMemset(target, 1, BYTES));
    copy(y, target, a);
}

// what: The SYNC_MEMOPS attribute makes blocking calls on an allocation complete on return.
// kind: race
// severity: error
SCENARIO(sync_memops_make_copies_wait)
{
    const unsigned enabled = !bug;
    CALL(cuPointerSetAttribute(&enabled, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(x)));
    CHECK(cudaMemset(x, 1, BYTES));
    copy(y, x, a);
}

// what: A blocking download waits for the blocking streams only.
// kind: race
// severity: error
SCENARIO(blocking_download_skips_non_blocking)
{
    clear(x, bug ? a : blocking_stream());
    CHECK(cudaMemcpy(pageable, x, BYTES, cudaMemcpyDeviceToHost));
}

// what: An asynchronous download waits for its stream only if the target is pageable.
// kind: race
// severity: error
SCENARIO(pinned_download_does_not_wait)
{
    clear(x, a);
    copy(bug ? host : pageable, y, a);
    clear(x, b);
}

// what: An asynchronous copy within the host waits for its stream; a pageable upload does not.
// kind: race
// severity: error
SCENARIO(pageable_upload_does_not_wait)
{
    clear(x, a);
    copy(bug ? y : host, pageable, a);
    clear(x, b);
}

// what: Two streams download into one pinned buffer.
// kind: race
// severity: error
SCENARIO(two_downloads_share_a_buffer)
{
    copy(host, x, a);
    copy(bug ? host : host2, y, b);
}

// what: One stream uploads what another is still downloading.
// kind: race
// severity: error
SCENARIO(upload_overtakes_a_download)
{
    copy(host, x, a);
    if (!bug)
        order(a, b);
    copy(y, host, b);
}

// what: Copies of managed memory race like any others.
// kind: race
// severity: error
SCENARIO(managed_memory_is_checked_too)
{
    int *managed;
    CHECK(cudaMallocManaged(&managed, BYTES));
    copy(managed, x, a);
    if (!bug)
        order(a, b);
    copy(y, managed, b);
}

// what: A 32-bit memset's count is in elements.
// kind: race
// severity: error
SCENARIO(wide_memset_counts_elements)
{
    CALL(cuMemsetD32Async(CUdeviceptr(x), 0, N / 2 + bug, a));
    clear(x + N / 2, b, BYTES / 2);
}

static char *byte_of(int *base, size_t offset)
{
    return reinterpret_cast<char *>(base) + offset;
}

// what: Two 2D copies fill the left and right columns of one image, whose rows interleave.
// kind: race
// severity: error
SCENARIO(columns_of_two_2d_copies)
{
    CHECK(
        cudaMemcpy2DAsync(x, PITCH, y, PITCH, PITCH / 2 + bug, ROWS, cudaMemcpyDeviceToDevice, a));
    CHECK(cudaMemcpy2DAsync(byte_of(x, PITCH / 2), PITCH, z, PITCH, PITCH / 2, ROWS,
                            cudaMemcpyDeviceToDevice, b));
}

// what: A flat write lands in the last row of a 2D memset, or in the padding before it.
// kind: race
// severity: error
SCENARIO(flat_write_between_2d_rows)
{
    CHECK(cudaMemset2DAsync(x, PITCH, 0, PITCH / 2, ROWS, a));
    clear(byte_of(x, (ROWS - 1) * PITCH - 16 + bug), b, 16);
}

// what: The same for tall images, where the rows of one have twice the pitch of the other's.
// kind: race
// severity: error
SCENARIO(many_rows_of_two_2d_memsets)
{
    constexpr size_t TALL = 20000;
    int *image = on_device<int>(TALL * PITCH / sizeof(int));
    CHECK(cudaMemset2DAsync(image, PITCH, 0, PITCH / 2, TALL, a));
    CHECK(cudaMemset2DAsync(byte_of(image, PITCH / 2 - bug), 2 * PITCH, 0, PITCH / 2, TALL / 2, b));
}

// Copies a box within the buffer seen as 4 slices of 4 rows.
static void copy_box(int *to, int *from, cudaPos at, cudaExtent extent, cudaStream_t stream)
{
    cudaMemcpy3DParms box{};
    box.srcPtr = make_cudaPitchedPtr(from, PITCH, PITCH, 4);
    box.dstPtr = make_cudaPitchedPtr(to, PITCH, PITCH, 4);
    box.dstPos = at;
    box.extent = extent;
    box.kind = cudaMemcpyDeviceToDevice;
    CHECK(cudaMemcpy3DAsync(&box, stream));
}

// what: Two 3D copies fill the upper and lower rows of every slice.
// kind: race
// severity: error
SCENARIO(boxes_of_two_3d_copies)
{
    copy_box(x, y, {0, 0, 0}, {PITCH, 2, 4}, a);
    copy_box(x, z, {8, bug ? 1U : 2U, 1}, {PITCH - 8, 2, 3}, b);
}

// what: A copy from a symbol, at an offset, reaches into the half that another stream fills.
// kind: race
// severity: error
SCENARIO(halves_of_a_symbol)
{
    CHECK(cudaMemcpyToSymbolAsync(table, host, BYTES / 2, 0, cudaMemcpyHostToDevice, a));
    CHECK(cudaMemcpyFromSymbolAsync(host2, table, BYTES / 2, BYTES / 2 - bug,
                                    cudaMemcpyDeviceToHost, b));
}

// what: An asynchronous peer copy follows its own stream only.
// kind: race
// severity: error
SCENARIO(peer_copy_overtakes_its_producer)
{
    clear(x, a);
    CHECK(cudaMemcpyPeerAsync(y, 0, x, 0, BYTES, bug ? b : a));
}

// what: One device's legacy stream does not wait for another's.
// kind: race
// severity: error
// devices: 2
SCENARIO(peer_copy_between_two_devices)
{
    use_second_device();
    int *remote = on_device<int>(N);
    clear(remote, cudaStreamLegacy);
    if (!bug)
        CHECK(cudaDeviceSynchronize());
    CHECK(cudaSetDevice(0));
    CHECK(cudaMemcpyPeerAsync(x, 0, remote, 1, BYTES, cudaStreamLegacy));
}

// what: A blocking peer copy is ordered with earlier and later work on both devices.
// devices: 2
SCENARIO(blocking_peer_copy_joins_both_devices)
{
    use_second_device();
    int *remote = on_device<int>(N);
    clear(remote, cudaStreamLegacy);
    CHECK(cudaSetDevice(0));
    CHECK(cudaMemcpyPeer(x, 0, remote, 1, BYTES));
    CHECK(cudaSetDevice(1));
    clear(remote, cudaStreamLegacy);
}

// what: So is any blocking copy between two devices, but not an asynchronous one.
// kind: race
// severity: error
// devices: 2
SCENARIO(blocking_copy_between_devices_is_a_peer_copy)
{
    use_second_device();
    int *remote = on_device<int>(N);
    clear(remote, cudaStreamLegacy);
    CHECK(cudaSetDevice(0));
    if (bug)
        copy(remote, x, cudaStreamLegacy);
    else
        CHECK(cudaMemcpy(remote, x, BYTES, cudaMemcpyDefault));
    CHECK(cudaSetDevice(1));
    CHECK(cudaMemcpy(pageable, remote, BYTES, cudaMemcpyDefault));
}

static void copy_two(int *first_to, int *first_from, int *second_to, int *second_from,
                     cudaStream_t stream)
{
    void *to[] = {first_to, second_to};
    const void *from[] = {first_from, second_from};
    size_t sizes[] = {BYTES, BYTES}, first = 0;
    cudaMemcpyAttributes in_order{};
    in_order.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, stream));
}

// what: Another stream reads the target of a batch's last copy.
// kind: race
// severity: error
SCENARIO(last_copy_of_a_batch)
{
    copy_two(x, host, y, host2, a);
    if (!bug)
        order(a, b);
    copy(z, y, b);
}

// what: One copy of a batch reads what another writes.
// kind: race
// severity: error
SCENARIO(batch_members_are_unordered)
{
    copy_two(y, x, z, bug ? y : x, a);
}

// what: A write lands in the last row of a 3D batch copy, or in the padding before it.
// kind: race
// severity: error
SCENARIO(rows_of_a_3d_batch)
{
    cudaMemcpy3DBatchOp box{};
    box.src.type = box.dst.type = cudaMemcpyOperandTypePointer;
    box.src.op.ptr.ptr = y;
    box.dst.op.ptr.ptr = x;
    box.dst.op.ptr.rowLength = PITCH;
    box.extent = {PITCH / 2, ROWS, 1};
    box.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CHECK(cudaMemcpy3DBatchAsync(1, &box, 0, a));
    clear(byte_of(x, (ROWS - 1) * PITCH - 16 + bug), b, 16);
}

// what: Neither a copy of no bytes nor one that CUDA refuses races with anything.
SCENARIO(empty_and_failed_copies_touch_nothing)
{
    clear(x, a);
    copy(x, y, b, 0);
    CALL(cuMemcpyDtoDAsync(CUdeviceptr(x), CUdeviceptr(y), 0, b));
    if (cudaMemcpy2DAsync(x, 8, y, 8, 16, 2, cudaMemcpyDeviceToDevice, b) == cudaSuccess)
        std::exit(2);
}
