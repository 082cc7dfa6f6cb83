/* A pool of pinned blocks for uploads, shared by all threads. */
#pragma once

#include <cuda_runtime.h>

enum { STAGING_BYTES = 4096 };

struct staging_block {
    char *bytes;
    cudaEvent_t idle; /* the next owner waits for it */
    staging_block *next;
};

staging_block *staging_acquire();
void staging_release(staging_block *block);
