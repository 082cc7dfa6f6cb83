/* The table behind pages.h. Nothing here calls malloc or reads the program's memory. The caller
 * holds the lock in pages.c. */
#pragma once

#include "interpose/intrusive/guard/pages.h"

enum { HOLD_COUNT = HOLD_FOR_GOOD + 1 };

/* Adjacent pages with the same claims. Runs never overlap, and one with no claim is dropped. */
struct run {
    struct interval range; /* in a spare run, `left` leads to the next */
    uint32_t guards[2];    /* by whether the device writes */
    uint32_t holds[HOLD_COUNT];
    uint64_t last_exposure;
    uint16_t faults;
    uint8_t protection;
    bool abandoned;
    bool keyed; /* it is closed by a protection key, and so to reads and writes alike */
};

bool runs_start(void);
bool runs_get_key(void);

/* The first run that overlaps `range` and lies behind `after`, which may be NULL. */
struct run *runs_next(const struct run *after, struct address_range range);

#define FOR_EACH_RUN(each, range)                                                                  \
    for (struct run *each = runs_next(NULL, range); each; each = runs_next(each, range))

static inline bool run_is_guarded(const struct run *run)
{
    return run->guards[false] || run->guards[true];
}

static inline bool run_has_lost_guard(const struct run *run)
{
    return run->abandoned || run->holds[HOLD_FOR_GOOD];
}

/* Makes the whole pages of `range` consist of whole runs. False if the table is full. */
bool runs_tile(struct address_range range);

/* Gives the runs of a tiled range the protection that their claims ask for, and drops those with no
 * claim. False if the process has too many mappings. */
bool runs_apply(struct address_range range);

/* Rises whenever a page is opened. */
uint64_t runs_openings(void);

/* As pages_protections. Needs no lock. */
uint64_t runs_protections(void);

/* Opens all pages and empties the table. */
void runs_clear(void);

/* The same after a fork, when another thread may have been in the middle of changing the tree. */
void runs_clear_in_child(void);
