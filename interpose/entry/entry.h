/* The one way into the checker's code. Every hook, public function, trampoline and handler brackets
 * its own work, but not the function that it forwards to, like this:
 *
 *     struct entry entry = checker_enter();
 *     if (!entry.nested) ...
 *     checker_leave(entry);
 *
 * The pair keeps the program's errno, hides the work from ThreadSanitizer, and notices re-entry. So
 * code between the two needs to do none of that. Both are safe in a signal handler. */
#pragma once

#include "interpose/entry/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

struct entry {
    int saved_errno;
    /* The thread was already in the checker: the call is the checker's own, a library's that it
     * uses, or that of a signal handler which interrupted it. Any of our locks may be held, so
     * take none: pass the call on. */
    bool nested;
};

/* ThreadSanitizer sees our calls to libc but not our atomics, so it would report races that are
 * not there; and our locks would order the program's threads, and hide races that are. */
extern void AnnotateIgnoreSyncBegin(const char *file, int line) __attribute__((weak));
void thread_sanitizer_ignore(bool begin);

static inline bool thread_sanitizer_is_present(void)
{
    return AnnotateIgnoreSyncBegin != NULL;
}

static inline ALWAYS_INLINE struct entry checker_enter(void)
{
    if (UNLIKELY(!this_thread.errno_at))
        this_thread.errno_at = &errno;
    struct entry entry = {*this_thread.errno_at, this_thread.in_checker};
    this_thread.in_checker = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(thread_sanitizer_is_present()))
        thread_sanitizer_ignore(true);
    return entry;
}

static inline ALWAYS_INLINE void checker_leave(struct entry entry)
{
    if (UNLIKELY(thread_sanitizer_is_present()))
        thread_sanitizer_ignore(false);
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.in_checker = entry.nested;
    *this_thread.errno_at = entry.saved_errno;
}
