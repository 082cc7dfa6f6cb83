/* What stubs.S and the C code share. */
#pragma once

#define COUNTING_STUBS 256
#define COUNTING_STUB_BYTES 32

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stdint.h>

/* dlsym and dlopen go by their return address: whose RTLD_NEXT, whose RUNPATH. So their hooks are
 * stubs that ask one of these functions, then jump with the caller's return address in place. */
struct detour {
    void *jump; /* NULL: return `answer` instead */
    void *answer;
};

struct detour detour_dlsym(void *scope, const char *symbol, uintptr_t unused, const void *caller);
struct detour detour_dlopen(const char *path, int flags);
struct detour detour_dlmopen(long space, const char *path, int flags);

/* Stub i adds one to counted_calls and jumps to counted_targets[i], whatever the signature. */
extern const char counting_stubs[COUNTING_STUBS][COUNTING_STUB_BYTES];
extern void *_Atomic counted_targets[COUNTING_STUBS];
extern _Atomic uint64_t counted_calls;

#endif
