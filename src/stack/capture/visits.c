#include "src/stack/capture/visits.h"

enum { INDEX_BITS = 16 };

/* In the order of their first use, which is how a loop goes through them again. */
struct visit visits[VISIT_COUNT];
PER_THREAD struct visit *last_visit = visits;

static _Atomic uint16_t by_key[1 << INDEX_BITS];
static _Atomic uint32_t taken;

_Static_assert(VISIT_COUNT - 1 <= UINT16_MAX, "by_key must hold any place");

struct visit *visit_find(uint32_t key, const void *companion)
{
    _Atomic uint16_t *slot = &by_key[key >> (32 - INDEX_BITS)];
    uint32_t place = VISIT_READ(*slot);
    if (VISIT_READ(visits[place].key) != key) {
        place = atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed) % VISIT_COUNT;
        atomic_store_explicit(&visits[place].key, key, memory_order_relaxed);
        atomic_store_explicit(&visits[place].imprint, NULL, memory_order_relaxed);
        atomic_store_explicit(&visits[place].companion, companion, memory_order_relaxed);
        atomic_store_explicit(slot, (uint16_t)place, memory_order_relaxed);
    }
    atomic_store_explicit(&last_visit->next, place, memory_order_relaxed);
    return &visits[place];
}
