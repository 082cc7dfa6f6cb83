/* Programs repeat themselves, but between two calls they push the checker's data out of the CPU's
 * caches. A visit remembers what one backtrace turned out to be, and which visit came next. So each
 * call is given a guess, and fetches what the next will read while the program runs on.
 *
 * Threads share visits with no lock, and the oldest is reused without notice. Nothing in one may be
 * believed before it has been checked. */
#pragma once

#include "src/stack/capture/imprint.h"

#include <stdatomic.h>

struct visit {
    _Alignas(32) _Atomic uint32_t key;
    _Atomic uint32_t next;
    const struct imprint *_Atomic imprint;
    _Atomic uint64_t answer;       /* the id with its Python lines, under a tag that says which */
    const void *_Atomic companion; /* see stack_capture_from */
};

enum { VISIT_COUNT = 1 << 15 };

extern struct visit visits[VISIT_COUNT];
extern PER_THREAD struct visit *last_visit; /* never NULL */

#define VISIT_READ(member) atomic_load_explicit(&(member), memory_order_relaxed)

/* The visit with this key, which is new if there is none. It becomes the last one's next. */
struct visit *visit_find(uint32_t key, const void *companion);

/* Moves this thread on to the visit with this key. */
static inline struct visit *visit_enter(uint32_t key, const void *companion)
{
    enum { IMPRINT_LINES = 6, COMPANION_LINES = 3 };
    struct visit *visit = &visits[VISIT_READ(last_visit->next)];
    if (UNLIKELY(VISIT_READ(visit->key) != key))
        visit = visit_find(key, companion);
    last_visit = visit;
    const struct visit *next = &visits[VISIT_READ(visit->next)];
    if (next == visit)
        return visit;
    const void *imprint = VISIT_READ(next->imprint), *its_companion = VISIT_READ(next->companion);
    __builtin_prefetch(&visits[VISIT_READ(next->next)]);
    if (imprint)
        prefetch_lines(imprint, IMPRINT_LINES);
    if (its_companion)
        prefetch_lines(its_companion, COMPANION_LINES);
    return visit;
}
