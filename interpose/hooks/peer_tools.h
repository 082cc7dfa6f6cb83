/* Other checkers in the same process, which must not take our work for the program's. */
#pragma once

#include "src/support/common.h"

#include <stdbool.h>
#include <stddef.h>

/* Whether compute-sanitizer would report a failing driver query, made now, as the program's error.
 * It overlooks those made inside a runtime call. */
bool peer_objects_to_failed_queries(void);

/* ThreadSanitizer sees our calls to libc but not our atomics, so it would report races that are
 * not there; and our locks would order the program's threads, and hide races that are. */
extern void AnnotateIgnoreSyncBegin(const char *file, int line) __attribute__((weak));
void peer_tsan_ignore(bool begin);

static inline bool peer_is_watching(void)
{
    return AnnotateIgnoreSyncBegin != NULL;
}

static inline void peer_hide(void)
{
    if (UNLIKELY(peer_is_watching()))
        peer_tsan_ignore(true);
}

static inline void peer_show(void)
{
    if (UNLIKELY(peer_is_watching()))
        peer_tsan_ignore(false);
}
