/* Small macros that every part uses. */
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE __attribute__((always_inline))
#define EXPORT __attribute__((visibility("default")))

/* A preloaded library may use the static TLS block, which never allocates on first access.
 * Keep these variables small: they come out of every thread's stack. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
