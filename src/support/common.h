/* Small things that every part uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define EXPORT __attribute__((visibility("default")))

/* For a small variable that the usual call reads. These share a page, where they would otherwise
 * lie scattered between large tables. */
#define HOT_DATA __attribute__((section("hot_data")))

/* The same for a function that every launch or every tensor runs. */
#define HOT_CODE __attribute__((hot))

enum { WORD = sizeof(void *), CACHE_LINE = 64, SMALLEST_PAGE = 4096 };

/* memset to 0, where the compiler's own `rep stos` would take several times as long. */
static inline void clear_quickly(void *memory, size_t size)
{
    __asm__("" : "+r"(size));
    __builtin_memset(memory, 0, size);
}

/* Starts to bring that many cache lines in. Any address will do. */
static inline ALWAYS_INLINE void prefetch_lines(const void *first, unsigned count)
{
    /* GCC takes a function that only prefetches for one with no effect, and drops calls to it. */
    __asm__ volatile("");
#pragma GCC unroll 8
    for (unsigned line = 0; line < count; line++)
        __builtin_prefetch((const void *)((uintptr_t)first + (uintptr_t)line * CACHE_LINE));
}

/* The same for lines that another CPU has read, and that this one will write. */
static inline ALWAYS_INLINE void prefetch_lines_to_write(const void *first, unsigned count)
{
#pragma GCC unroll 8
    for (unsigned line = 0; line < count; line++) {
        const char *start = (const char *)first + (size_t)line * CACHE_LINE;
#ifdef __x86_64__ /* where the built-in would need a flag */
        __asm__ volatile("prefetchw %0" : : "m"(*start));
#else
        __builtin_prefetch(start, 1);
#endif
    }
}

/* A preloaded library may use the static TLS block, which never allocates on first access.
 * Keep these variables small: they come out of every thread's stack. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
