/* For a kernel whose writes the patches cannot see: sums the memory behind its pointers before and
 * after it runs, one block for each pointer, to tell which it wrote through. */
#pragma once

#include "interpose/intrusive/exact/module/layout.h"

extern "C" __global__ void __launch_bounds__(DRAIN_THREADS)
    streamsan_checksum(struct arena *arena, struct mailbox *mailbox, unsigned ticket, bool is_after,
                       struct compared_spans spans)
{
    __shared__ word64 sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    const unsigned char *bytes = (const unsigned char *)spans.addresses[blockIdx.x];
    word64 own = threadIdx.x;
    for (unsigned i = threadIdx.x; i < spans.sizes[blockIdx.x]; i += DRAIN_THREADS)
        own = (own ^ own >> 32 ^ __ldcg(bytes + i)) * 0x9e3779b97f4a7c15ULL;
    atomicAdd(&sum, own);
    __syncthreads();
    word64 *before = &arena->sums[ticket][blockIdx.x];
    if (threadIdx.x == 0 && is_after)
        mailbox->receipts[ticket].changed[blockIdx.x] = sum != *before;
    else if (threadIdx.x == 0)
        *before = sum;
}
