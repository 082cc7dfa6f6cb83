/* What a recording tells of one launch or graph launch. */
#pragma once

#include "src/model/operation.h"

enum { TOUCHED_BLOCK = 64 };

/* Bytes that a kernel really touched: bit i of `mask` is address + i, and the same again for each
 * of `repeats` 64-byte blocks in a row. `address` is a multiple of 64. */
struct touched {
    uintptr_t address;
    uint64_t mask;
    uint64_t repeats;
    enum access_mode mode;
    handle node; /* in a graph launch, the kernel node's id; else 0 */
};

/* What a kernel does that the patches cannot see. */
enum hidden_sort {
    HIDDEN_TENSOR,   /* it copies through the tensor map at `offset` in its arguments */
    HIDDEN_TENSORS,  /* or through one of an array of maps that starts there */
    HIDDEN_TEXTURE,  /* it uses textures or surfaces, which none of its pointers lead to */
    HIDDEN_READS,    /* it reads through its pointers in some other way */
    HIDDEN_ANYTHING, /* it may also write in some other way */
    HIDDEN_COMPARED, /* the memory behind the pointer at `offset` changed (a write), or did not */
};

struct hidden_access {
    enum hidden_sort sort;
    enum access_mode mode;
    uint32_t offset;
    handle node; /* as in struct touched */
};

/* Live device memory behind the pointer at `offset` in a launch's arguments. */
struct argument_buffer {
    uint32_t offset;
    uintptr_t address;
    size_t size;
};

/* The taker frees both arrays. */
struct recorded {
    struct touched *touched; /* sorted by address */
    struct hidden_access *hidden;
    size_t touched_count, hidden_count;
};
