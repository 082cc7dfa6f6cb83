#include "interpose/intrusive/guard/runs.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OPEN = PROT_READ | PROT_WRITE, RUN_CAPACITY = 1 << 16 };

static HOT_DATA _Atomic uint64_t protections;
static int key;
static struct run *storage;
static struct run_table {
    struct interval *index, *spare;
    size_t used;
    uint64_t openings;
} table;

static struct run *run_of(const struct interval *range)
{
    return CONTAINER(range, struct run, range);
}

bool runs_start(void)
{
    storage = mmap(NULL, RUN_CAPACITY * sizeof *storage, OPEN,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return storage != MAP_FAILED;
}

struct run *runs_next(const struct run *after, struct address_range range)
{
    return run_of(interval_next(table.index, after ? &after->range : NULL, range.start, range.end));
}

bool runs_get_key(void)
{
    key = (int)syscall(SYS_pkey_alloc, 0, PKEY_DISABLE_ACCESS);
    return key > 0;
}

/* Not through libc, whose mprotect is replaced (system_calls.c). Linux denies every thread the use
 * of a key until it asks for it. */
static bool set_protection(struct address_range range, bool keyed, int protection)
{
    size_t size = range.end - range.start;
    protections++;
    return (keyed
                ? syscall(SYS_pkey_mprotect, range.start, size, OPEN, protection == OPEN ? 0 : key)
                : syscall(SYS_mprotect, range.start, size, protection)) == 0;
}

static bool add_run(uintptr_t start, uintptr_t end, struct run like)
{
    struct run *run = run_of(table.spare);
    if (run)
        table.spare = run->range.left;
    else if (table.used < RUN_CAPACITY)
        run = &storage[table.used++];
    else
        return false;
    like.range = (struct interval){.start = start, .end = end};
    *run = like;
    interval_insert(&table.index, &run->range);
    return true;
}

static void drop_run(struct run *run)
{
    interval_remove(&table.index, &run->range);
    run->range.left = table.spare;
    table.spare = &run->range;
}

static bool split_at(uintptr_t edge)
{
    struct run *run = runs_next(NULL, byte_at(edge));
    if (!run || run->range.start == edge)
        return true;
    if (!add_run(edge, run->range.end, *run))
        return false;
    interval_remove(&table.index, &run->range);
    run->range.end = edge;
    interval_insert(&table.index, &run->range);
    return true;
}

bool runs_tile(struct address_range range)
{
    if (!split_at(range.start) || !split_at(range.end))
        return false;
    while (range.start < range.end) {
        const struct run *next = runs_next(NULL, range);
        uintptr_t gap_end = next ? next->range.start : range.end;
        if (range.start < gap_end &&
            !add_run(range.start, gap_end, (struct run){.protection = OPEN}))
            return false;
        range.start = next ? next->range.end : range.end;
    }
    return true;
}

static bool is_held_writable(const struct run *run)
{
    return run->holds[HOLD_WRITABLE] || run->holds[HOLD_JUDGED] || run->holds[HOLD_FOR_GOOD];
}

static uint8_t protection_due(const struct run *run)
{
    if (run->abandoned || is_held_writable(run) || !run_is_guarded(run))
        return OPEN;
    if (run->keyed)
        return run->holds[HOLD_READABLE] ? OPEN : PROT_NONE;
    return run->guards[true] && !run->holds[HOLD_READABLE] ? PROT_NONE : PROT_READ;
}

/* Returns false if the process has too many mappings. Other failures, as on huge pages or on
 * memory that is gone, cost only these pages their guard. Throughout, a run's `protection` allows
 * no more than its pages do, which is what runs_clear_in_child relies on. */
static bool protect(struct address_range range, bool keyed, uint8_t protection)
{
    FOR_EACH_RUN(run, range)
    run->protection &= protection;
    bool failed = !set_protection(range, keyed, protection);
    if (failed && errno == ENOMEM &&
        syscall(SYS_msync, range.start, range.end - range.start, MS_ASYNC) == 0)
        return false;
    if (failed)
        set_protection(range, keyed, OPEN);
    table.openings += failed || protection != PROT_NONE;
    FOR_EACH_RUN(run, range)
    {
        run->protection = failed ? OPEN : protection;
        run->abandoned |= failed;
    }
    return true;
}

static void drop_unclaimed(struct address_range range)
{
    FOR_EACH_RUN(run, range)
    {
        if (!run_is_guarded(run) && !is_held_writable(run) && !run->holds[HOLD_READABLE])
            drop_run(run);
    }
}

/* Neighbours that are due the same protection get it in one system call. */
bool runs_apply(struct address_range range)
{
    for (const struct run *run = runs_next(NULL, range); run;) {
        uint8_t due = protection_due(run);
        bool keyed = run->keyed;
        struct address_range changing = {0};
        for (; run && protection_due(run) == due && run->keyed == keyed;
             run = runs_next(run, range)) {
            if (run->protection == due && changing.end)
                break;
            if (run->protection != due)
                changing = (struct address_range){changing.end ? changing.start : run->range.start,
                                                  run->range.end};
        }
        if (changing.end && !protect(changing, keyed, due))
            return false;
    }
    drop_unclaimed(range);
    return true;
}

HOT_CODE uint64_t runs_protections(void)
{
    return protections;
}

uint64_t runs_openings(void)
{
    return table.openings;
}

/* Opens each stretch of closed pages as a whole. That splits no mapping, so it cannot fail for lack
 * of one. */
void runs_clear(void)
{
    const struct address_range everything = {0, UINTPTR_MAX};
    struct address_range closed = {0};
    bool keyed = false;
    FOR_EACH_RUN(run, everything)
    {
        if (run->protection == OPEN)
            continue;
        if (run->range.start != closed.end || run->keyed != keyed) {
            set_protection(closed, keyed, OPEN);
            keyed = run->keyed;
            closed.start = run->range.start;
        }
        closed.end = run->range.end;
    }
    set_protection(closed, keyed, OPEN);
    table = (struct run_table){.openings = table.openings + 1};
}

void runs_clear_in_child(void)
{
    for (const struct run *run = storage; run < storage + table.used; run++)
        if (run->protection != OPEN && run->range.start < run->range.end)
            set_protection((struct address_range){run->range.start, run->range.end}, run->keyed,
                           OPEN);
    table = (struct run_table){.openings = table.openings + 1};
}
