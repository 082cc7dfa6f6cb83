/* Copies and memsets. */
#include "interpose/driver/host_memory.h"
#include "interpose/translate/newer_types.h"
#include "interpose/translate/translate.h"

struct region region_2d(uintptr_t address, size_t width, size_t rows, size_t row_pitch)
{
    return (struct region){
        .address = address,
        .width = rows ? width : 0,
        .rows = rows,
        .row_pitch = rows > 1 ? row_pitch : width,
        .slices = 1,
    };
}

static struct region linear(uintptr_t address, size_t size)
{
    return region_2d(address, size, 1, size);
}

static struct region in_array(size_t size)
{
    struct region region = linear(0, size);
    region.kind = MEMORY_ARRAY;
    return region;
}

/* Sets up the operation's one transfer, and returns it. */
static struct transfer *single(struct driver_call *state)
{
    if (!HAS(&state->call, stream))
        state->op.flags |= OP_BLOCKING;
    state->op.transfers = &state->transfer;
    state->op.transfer_count = 1;
    state->transfer = (struct transfer){0};
    return &state->transfer;
}

static void between_peers(struct operation *op, handle destination, handle source)
{
    op->flags |= OP_PEER;
    op->peer_contexts[0] = destination;
    op->peer_contexts[1] = source;
}

static void copy(struct driver_call *state)
{
    const struct call *call = &state->call;
    size_t size = ARG(call, size);
    struct transfer *transfer = single(state);
    transfer->destination =
        HAS(call, destination) ? linear(ARG(call, destination), size) : in_array(size);
    transfer->source = HAS(call, source) ? linear(ARG(call, source), size) : in_array(size);
    if (HAS(call, source_context))
        between_peers(&state->op, ARG(call, destination_context), ARG(call, source_context));
}

/* One side of a 2D or 3D copy. */
struct box {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, layer_rows;
};

static struct region box_region(struct box box, size_t width, size_t height, size_t depth)
{
    if (box.type == CU_MEMORYTYPE_ARRAY)
        return in_array(width * height * depth);
    uintptr_t base = box.type == CU_MEMORYTYPE_HOST ? (uintptr_t)box.host : box.device;
    /* A pitch or height of 0 means tightly packed. */
    size_t pitch = box.pitch ? box.pitch : width;
    size_t slice_pitch = pitch * (box.layer_rows ? box.layer_rows : height);
    struct region region = region_2d(base + box.z * slice_pitch + box.y * pitch + box.x,
                                     depth ? width : 0, height, pitch);
    region.slices = depth;
    region.slice_pitch = slice_pitch;
    return region;
}

#define BOX(copy, side, z, layer_rows)                                                             \
    (struct box)                                                                                   \
    {                                                                                              \
        (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device,                        \
            (copy)->side##XInBytes, (copy)->side##Y, z, (copy)->side##Pitch, layer_rows            \
    }

struct transfer transfer_from_3d(const CUDA_MEMCPY3D *copy)
{
    size_t width = copy->WidthInBytes, height = copy->Height, depth = copy->Depth;
    return (struct transfer){
        .destination =
            box_region(BOX(copy, dst, copy->dstZ, copy->dstHeight), width, height, depth),
        .source = box_region(BOX(copy, src, copy->srcZ, copy->srcHeight), width, height, depth),
    };
}

static void copy_2d(struct driver_call *state)
{
    struct transfer *transfer = single(state);
    CUDA_MEMCPY2D copy;
    if (!host_peek(&copy, ARG(&state->call, descriptor), sizeof copy))
        return;
    transfer->destination = box_region(BOX(&copy, dst, 0, 0), copy.WidthInBytes, copy.Height, 1);
    transfer->source = box_region(BOX(&copy, src, 0, 0), copy.WidthInBytes, copy.Height, 1);
}

static void copy_3d(struct driver_call *state)
{
    struct transfer *transfer = single(state);
    CUDA_MEMCPY3D copy;
    if (host_peek(&copy, ARG(&state->call, descriptor), sizeof copy))
        *transfer = transfer_from_3d(&copy);
}

/* The peer structure is the plain one with contexts in its two reserved members. */
static void copy_3d_peer(struct driver_call *state)
{
    _Static_assert(sizeof(CUDA_MEMCPY3D_PEER) == sizeof(CUDA_MEMCPY3D), "same layout");
    CUDA_MEMCPY3D_PEER copy;
    copy_3d(state);
    if (host_peek(&copy, ARG(&state->call, descriptor), sizeof copy))
        between_peers(&state->op, (handle)copy.dstContext, (handle)copy.srcContext);
}

struct transfer *translate_transfers(struct driver_call *state, size_t count)
{
    struct transfer *transfers = &state->transfer;
    if (count == 1) /* libcudf makes nearly every copy as a batch of one */
        *transfers = (struct transfer){0};
    else
        transfers = translate_allocate(state, count, sizeof *transfers);
    state->op.transfers = transfers;
    state->op.transfer_count = transfers ? count : 0;
    return transfers;
}

/* The values are CUmemcpySrcAccessOrder's. The driver rejects any other. */
static enum source_order source_order(int value)
{
    return value >= SOURCE_IN_STREAM && value <= SOURCE_ANY_TIME ? (enum source_order)value
                                                                 : SOURCE_DURING_CALL;
}

static void copy_batch(struct driver_call *state)
{
    const struct call *call = &state->call;
    const uintptr_t *destinations = POINTER(call, destination), *sources = POINTER(call, source);
    const size_t *sizes = POINTER(call, size), *first_copies = POINTER(call, indexes);
    const struct batch_attributes *attributes = POINTER(call, descriptor);
    size_t count = ARG(call, count), attribute_count = ARG(call, index_count);
    if (!attribute_count || !host_readable((uintptr_t)destinations, count, sizeof *destinations) ||
        !host_readable((uintptr_t)sources, count, sizeof *sources) ||
        !host_readable((uintptr_t)sizes, count, sizeof *sizes) ||
        !host_readable((uintptr_t)attributes, attribute_count, sizeof *attributes) ||
        !host_readable((uintptr_t)first_copies, attribute_count, sizeof *first_copies))
        return;
    struct transfer *transfers = translate_transfers(state, count);
    for (size_t i = 0, k = 0; transfers && i < count; i++) {
        while (k + 1 < attribute_count && first_copies[k + 1] <= i)
            k++;
        transfers[i] =
            (struct transfer){linear(destinations[i], sizes[i]), linear(sources[i], sizes[i]),
                              source_order(attributes[k].source_order)};
    }
}

static void copy_with_attributes(struct driver_call *state)
{
    struct batch_attributes attributes = {0};
    copy(state);
    host_peek(&attributes, ARG(&state->call, descriptor), sizeof attributes);
    state->transfer.source_order = source_order(attributes.source_order);
}

static struct region operand_region(const struct batch_copy_3d *copy,
                                    const struct batch_operand *operand)
{
    if (operand->type != OPERAND_POINTER)
        return in_array(copy->width * copy->height * copy->depth);
    /* With an array on the other side, sizes are in its elements. Claim only the sure bytes. */
    if (copy->source.type != copy->destination.type)
        return linear(operand->address, copy->width);
    struct box box = {.type = CU_MEMORYTYPE_UNIFIED,
                      .device = operand->address,
                      .pitch = operand->row_length,
                      .layer_rows = operand->layer_height};
    return box_region(box, copy->width, copy->height, copy->depth);
}

static void copy_3d_batch(struct driver_call *state)
{
    const struct batch_copy_3d *copies = POINTER(&state->call, descriptor);
    size_t count = HAS(&state->call, count) ? ARG(&state->call, count) : 1;
    if (!host_readable((uintptr_t)copies, count, sizeof *copies))
        return;
    struct transfer *transfers = translate_transfers(state, count);
    for (size_t i = 0; transfers && i < count; i++)
        transfers[i] = (struct transfer){operand_region(&copies[i], &copies[i].destination),
                                         operand_region(&copies[i], &copies[i].source),
                                         source_order(copies[i].source_order)};
}

/* An endpoint has no address here, just as an array has none. */
static struct region fabric_region(const struct fabric_operand *operand, size_t size)
{
    return operand->type == OPERAND_POINTER ? linear(operand->address, size) : in_array(size);
}

static void fabric_batch(struct driver_call *state)
{
    const struct fabric_copy *copies = POINTER(&state->call, descriptor);
    size_t count = ARG(&state->call, count);
    if (!host_readable((uintptr_t)copies, count, sizeof *copies))
        return;
    struct transfer *transfers = translate_transfers(state, count);
    for (size_t i = 0; transfers && i < count; i++)
        transfers[i] =
            (struct transfer){fabric_region(&copies[i].destination, copies[i].size),
                              fabric_region(&copies[i].source, copies[i].size), SOURCE_IN_STREAM};
}

/* Each member writes its output, and then that output's size. The expected size is optional, and
 * without it only the first byte is sure. */
static void decompress_batch(struct driver_call *state)
{
    const struct decompression *member = POINTER(&state->call, descriptor);
    size_t count = ARG(&state->call, count);
    if (!host_readable((uintptr_t)member, count, sizeof *member))
        return;
    struct transfer *transfers = translate_transfers(state, 2 * count);
    for (size_t i = 0; transfers && i < count; i++, member++) {
        transfers[2 * i] = (struct transfer){
            linear(member->destination, member->expected_size ? member->expected_size : 1),
            linear(member->source, member->source_size), SOURCE_IN_STREAM};
        transfers[2 * i + 1] =
            (struct transfer){.destination = linear(member->written_size,
                                                    member->written_size ? sizeof(uint32_t) : 0),
                              .source_order = SOURCE_IN_STREAM};
    }
}

const struct translator as_copy = {.type = OP_COPY, .before = copy};
const struct translator as_copy_2d = {.type = OP_COPY, .before = copy_2d};
const struct translator as_copy_3d = {.type = OP_COPY, .before = copy_3d};
const struct translator as_copy_3d_peer = {.type = OP_COPY, .before = copy_3d_peer};
const struct translator as_copy_batch = {.type = OP_COPY, .before = copy_batch};
const struct translator as_copy_3d_batch = {.type = OP_COPY, .before = copy_3d_batch};
const struct translator as_copy_with_attributes = {.type = OP_COPY, .before = copy_with_attributes};
const struct translator as_fabric_batch = {.type = OP_COPY, .before = fabric_batch};
const struct translator as_decompress_batch = {.type = OP_COPY, .before = decompress_batch};

static void fill(struct driver_call *state, size_t element_size)
{
    const struct call *call = &state->call;
    single(state)->destination =
        region_2d(ARG(call, destination), ARG(call, count) * element_size,
                  HAS(call, height) ? ARG(call, height) : 1, ARG(call, pitch));
}

static void fill_8(struct driver_call *state)
{
    fill(state, sizeof(uint8_t));
}

static void fill_16(struct driver_call *state)
{
    fill(state, sizeof(uint16_t));
}

static void fill_32(struct driver_call *state)
{
    fill(state, sizeof(uint32_t));
}

const struct translator as_memset_8 = {.type = OP_MEMSET, .before = fill_8};
const struct translator as_memset_16 = {.type = OP_MEMSET, .before = fill_16};
const struct translator as_memset_32 = {.type = OP_MEMSET, .before = fill_32};
