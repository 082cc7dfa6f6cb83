/* The protection of the program's pages. It follows from the claims on each page, which may overlap
 * and are counted. A range stands for all the pages that it touches. Everything here is safe from
 * any thread and in a signal handler, and may change errno. */
#pragma once

#include "src/engine/page_guards.h"

enum { PAGE_BYTES = 4096 };

static inline uintptr_t page_of(uintptr_t address)
{
    return address - address % PAGE_BYTES;
}

static inline struct address_range byte_at(uintptr_t address)
{
    return (struct address_range){address, address + 1};
}

/* False if there is no memory for the tables. Nothing else may be called before it. */
bool pages_start(void);

/* Managed memory must not be protected with mprotect. While the driver serves a fault of the GPU's,
 * it may map the page for the CPU too, as it does for read-mostly memory. If the
 * mapping forbids that, the kernel that faulted dies of an illegal address. The driver knows
 * nothing of protection keys, so those serve instead. Returns false if there is none to be had. */
bool pages_get_key(void);

/* As in struct page_guards. */
bool pages_raise(struct address_range range, bool device_writes, bool is_managed);
bool pages_lower(struct address_range range, bool device_writes);
uint64_t pages_exposures(void);
uint64_t pages_last_exposure(struct address_range range);

/* A hold keeps pages open, for every thread, whatever guards are on them or are raised later. */
enum hold {
    HOLD_READABLE,
    HOLD_WRITABLE,
    HOLD_JUDGED,  /* writable, for a touch that the engine has seen, so it is no exposure */
    HOLD_FOR_GOOD /* writable, and never released */
};

void pages_hold(struct address_range range, enum hold hold);
void pages_release(struct address_range range, enum hold hold);

/* Holds the page, and the like pages around it, until any thread calls pages_resume. Whoever still
 * needs them then faults again. */
void pages_suspend(uintptr_t address, enum hold hold);
void pages_resume(void);

/* The pages lose the guards that are on them now. */
void pages_abandon(struct address_range range);

/* Counts a harmless fault on the page. Returns false if it has instead lost its guard, because
 * stepping over such faults has cost too much. */
bool pages_afford_step(uintptr_t address);

/* Whether a guard makes the page refuse this access now. `*openings` changes whenever any page is
 * opened. */
bool pages_forbid(uintptr_t address, bool writing, uint64_t *openings);

/* How often the protection of some pages has changed. */
uint64_t pages_protections(void);

#define TOO_MANY_MAPPINGS "the process has too many memory mappings (vm.max_map_count)"

/* Opens every page for good. That also happens when the process runs out of mappings. */
void pages_give_up(const char *reason);

/* Why that happened, or NULL. */
const char *pages_trouble(void);

/* The child of a fork has no unfinished work, but inherits the protection of its pages. */
void pages_in_child(void);
