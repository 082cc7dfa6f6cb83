/* Moves one ticket's pages from the table to the host. One thread looks at each slot, and a warp
 * together empties the slots that its lanes found. */
#include "interpose/intrusive/exact/module/checksum.cuh"
#include "interpose/intrusive/exact/module/layout.h"

#define HELPER static __device__ __forceinline__

static constexpr unsigned WHOLE_WARP = ~0U;
static constexpr word64 NO_ROOM = ~0ULL;
enum { PAGE_ROWS = PAGE_BLOCKS / WARP_SIZE, OUTBOX_RUNS = 96 };
enum { RUN_WORDS = sizeof(struct byte_run) / sizeof(word64) };

struct drain {
    struct arena *arena;
    struct mailbox *mailbox;
    struct ticket_progress *progress;
    unsigned lane;
    word64 limit;            /* the ring's end as last read; reading it crosses the bus */
    struct byte_run *outbox; /* the warp's, in shared memory */
    unsigned outbox_count;
    struct byte_run open; /* the same in each lane, and may still grow; none if its mask is 0 */
};

/* Room is granted before the head moves, so that a refusal leaves no hole in the ring. */
HELPER word64 reserve(struct drain *drain, word64 count)
{
    word64 granted = atomicAdd(&drain->arena->ring_granted, count) + count;
    if (granted > drain->limit)
        drain->limit = *(volatile word64 *)&drain->mailbox->ring_tail + RING_RUNS;
    if (granted > drain->limit) {
        atomicAdd(&drain->arena->ring_granted, -count);
        drain->progress->gap = GAP_RING_FULL;
        return NO_ROOM;
    }
    word64 position = atomicAdd(&drain->arena->ring_head, count);
    atomicMax(&drain->progress->inverted_begin, ~position);
    atomicMax(&drain->progress->end, position + count);
    return position;
}

/* Word by word, so that the warp's stores adjoin: scattered ones crawl across the bus. */
HELPER void flush(struct drain *drain)
{
    unsigned count = drain->outbox_count;
    word64 position = drain->lane || !count ? NO_ROOM : reserve(drain, count);
    position = __shfl_sync(WHOLE_WARP, position, 0);
    __syncwarp();
    word64 *ring = (word64 *)drain->mailbox->ring;
    unsigned first = position % RING_RUNS * RUN_WORDS;
    for (unsigned i = drain->lane; position != NO_ROOM && i < count * RUN_WORDS; i += WARP_SIZE)
        ring[(first + i) % (RING_RUNS * RUN_WORDS)] = ((word64 *)drain->outbox)[i];
    __syncwarp();
    drain->outbox_count = 0;
}

/* Sends the runs of those lanes that have one. */
HELPER void send(struct drain *drain, bool has_run, struct byte_run run)
{
    unsigned senders = __ballot_sync(WHOLE_WARP, has_run);
    if (has_run)
        drain->outbox[drain->outbox_count + __popc(senders & ((1U << drain->lane) - 1))] = run;
    drain->outbox_count += __popc(senders);
}

HELPER void send_open_run(struct drain *drain)
{
    send(drain, !drain->lane && drain->open.mask, drain->open);
}

HELPER bool continues(const struct byte_run *run, const struct byte_run *next)
{
    return run->mask == next->mask && run->key >> PAGE_BITS == next->key >> PAGE_BITS &&
           run_block(run) + run->repeats == run_block(next);
}

/* A row is one block for each lane. */
HELPER void encode_row(struct drain *drain, word64 key, unsigned row, word64 mask)
{
    word64 previous = __shfl_up_sync(WHOLE_WARP, mask, 1);
    bool starts = !drain->lane || previous != mask;
    unsigned starters = __ballot_sync(WHOLE_WARP, starts);
    if (starters != 1) {
        unsigned later = starters >> drain->lane >> 1;
        unsigned repeats = later ? __ffs(later) : WARP_SIZE - drain->lane;
        send(drain, starts && mask, {key, mask, row * WARP_SIZE + drain->lane, repeats});
        return;
    }
    struct byte_run whole = {key, mask, row * WARP_SIZE, WARP_SIZE};
    if (!mask)
        return;
    if (continues(&drain->open, &whole)) {
        drain->open.repeats += WARP_SIZE;
    } else {
        send_open_run(drain);
        drain->open = whole;
    }
}

HELPER void empty_page(struct drain *drain, word64 key, word64 *bits)
{
    word64 *column = bits + drain->lane;
    word64 masks[PAGE_ROWS];
    for (unsigned row = 0; row < PAGE_ROWS; row++)
        masks[row] = __ldcg(column + row * WARP_SIZE);
    for (unsigned row = 0; row < PAGE_ROWS; row++) {
        if (masks[row])
            column[row * WARP_SIZE] = 0;
        encode_row(drain, key, row, masks[row]);
        if (drain->outbox_count >= OUTBOX_RUNS - WARP_SIZE)
            flush(drain);
    }
}

/* The last block to finish signs. */
HELPER void sign_receipt(struct ticket_progress *progress, volatile struct receipt *receipt)
{
    __threadfence();
    if (atomicAdd(&progress->blocks_drained, 1) != gridDim.x - 1)
        return;
    __threadfence();
    receipt->begin = ~__ldcg(&progress->inverted_begin);
    receipt->end = __ldcg(&progress->end);
    receipt->gap = __ldcg(&progress->gap);
    *progress = {};
    __threadfence_system();
    receipt->done = 1;
}

extern "C" __global__ void __launch_bounds__(DRAIN_THREADS)
    streamsan_drain(struct arena *arena, struct mailbox *mailbox, unsigned ticket, word64 limit)
{
    unsigned slot = blockIdx.x * DRAIN_THREADS + threadIdx.x;
    __shared__ struct byte_run outboxes[DRAIN_THREADS / WARP_SIZE][OUTBOX_RUNS];
    struct drain drain = {arena,
                          mailbox,
                          &arena->tickets[ticket],
                          slot % WARP_SIZE,
                          limit,
                          outboxes[threadIdx.x / WARP_SIZE]};
    word64 key = __ldcg(&arena->keys[slot]);
    bool ours = key_ticket(key) == ticket;
    unsigned finders = __ballot_sync(WHOLE_WARP, ours);
    for (unsigned left = finders; left; left &= left - 1) {
        unsigned finder = __ffs(left) - 1;
        empty_page(&drain, __shfl_sync(WHOLE_WARP, key, finder),
                   arena->bits[slot - drain.lane + finder]);
    }
    if (finders) {
        send_open_run(&drain);
        flush(&drain);
        /* The runs must reach the host before the receipt, and a slot be clear before it is free.
         */
        __threadfence_system();
        __syncwarp();
        if (ours)
            arena->keys[slot] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        sign_receipt(drain.progress, &mailbox->receipts[ticket]);
}
