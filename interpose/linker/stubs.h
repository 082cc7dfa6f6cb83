/* What stubs.S and the C code share. */
#pragma once

#define UNKNOWN_STUBS 256
#define UNKNOWN_STUB_BYTES 16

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

/* Stub i calls unknown_call(i), then jumps to the function that it returns with every argument in
 * place, whatever the signature. */
extern const char unknown_stubs[UNKNOWN_STUBS][UNKNOWN_STUB_BYTES];
extern void *_Atomic unknown_targets[UNKNOWN_STUBS];
void *unknown_call(unsigned index);

#endif
