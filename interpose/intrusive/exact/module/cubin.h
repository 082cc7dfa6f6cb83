/* Reads a module's machine code for what the Sanitizer API does not tell: accesses that it cannot
 * instrument, and which loads and stores are atomic. */
#pragma once

#include "interpose/intrusive/exact/module/layout.h"
#include "interpose/intrusive/exact/module/tensor_copies.h"
#include "src/support/hash.h"
#include "src/support/map.h"

struct kernel_code {
    enum gap gap;      /* why some accesses are hidden from the patches, tensor copies aside */
    bool hides_writes; /* those may be writes */
    struct tensor_code *tensors; /* private; NULL if it has no tensor copies */
    bool announced;              /* for the caller: the device has been told of `atomic_offsets` */
    size_t atomic_count;
    uint32_t atomic_offsets[]; /* in bytes from the kernel's start */
};

struct cubin {
    enum gap gap;       /* why no kernel of the module should be patched */
    struct map kernels; /* by cubin_key */
};

/* Keeps no pointer into `image`, which may hold anything. `sees_bulk_copies`: the patches cover
 * them. NULL if memory runs out. */
struct cubin *cubin_read(const void *image, size_t size, bool sees_bulk_copies);

static inline uint64_t cubin_key(const char *name)
{
    return hash_string(0, name);
}

/* NULL if the module has no such kernel. */
struct kernel_code *cubin_kernel(const struct cubin *cubin, const char *name);

/* NULL if the kernel has none. They are traced at the first call, since a library's module has
 * hundreds of kernels that are never launched. Safe from any thread. */
const struct tensor_copies *cubin_tensor_copies(const struct kernel_code *code);

/* Takes NULL too. */
void cubin_free(struct cubin *cubin);
