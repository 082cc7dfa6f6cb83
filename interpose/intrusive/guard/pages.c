#include "interpose/intrusive/guard/pages.h"

#include "interpose/entry/thread.h"
#include "interpose/intrusive/guard/lock.h"
#include "interpose/intrusive/guard/runs.h"

#include <sys/mman.h>
#include <time.h>

/* A step over an instruction takes about 10 microseconds. A page may take STEPS_PER_PAGE of them
 * for each guard. The process saves up to STEPS_SAVED and earns one every NANOSECONDS_PER_STEP, so
 * stepping takes a few percent of a long run. */
enum { STEPS_PER_PAGE = 1024, STEPS_SAVED = 8192, NANOSECONDS_PER_STEP = 500000 };

/* Each abandoned page may split a mapping. After so many with no new guard, the like pages around
 * one go with it. */
enum { SINGLY_ABANDONED = 32 };

enum { SUSPENSIONS = 16 };

static atomic_bool locked;
static HOT_DATA struct page_state {
    int64_t steps_spent_until; /* the time at which the savings would be empty, in steps */
    unsigned abandoned;
    struct suspension {
        struct address_range range;
        enum hold hold;
    } suspended[SUSPENSIONS];
    _Atomic size_t suspended_count;

    /* While one thread raises the guards and meets them, a page that is open for it is open for
     * nobody else. When a second one comes, it may have read any page that was open until then. */
    int first_thread;
    bool several_threads;
    uint64_t exposure_of_all;
} state;
static _Atomic uint64_t exposures;
static HOT_DATA const char *_Atomic trouble;

bool pages_start(void)
{
    return runs_start();
}

bool pages_get_key(void)
{
    return runs_get_key();
}

static signal_mask lock(void)
{
    signal_mask mask = masked_lock(&locked);
    state.first_thread = state.first_thread ? state.first_thread : this_thread_id();
    if (!state.several_threads && this_thread_id() != state.first_thread) {
        state.several_threads = true;
        state.exposure_of_all = ++exposures;
    }
    return mask;
}

static void give_up(const char *reason)
{
    trouble = trouble ? trouble : reason;
    runs_clear();
    exposures++;
}

/* Returns the range's whole pages, as whole runs; or an empty range. */
static struct address_range begin_change(struct address_range range)
{
    range = (struct address_range){page_of(range.start), page_of(range.end + PAGE_BYTES - 1)};
    if (!trouble && range.start < range.end && !runs_tile(range))
        give_up(TOO_MANY_MAPPINGS);
    return trouble || range.start >= range.end ? (struct address_range){0} : range;
}

static bool is_exposed(const struct run *run)
{
    bool is_held = run->holds[HOLD_READABLE] || run->holds[HOLD_WRITABLE];
    return run->guards[true] && (run_has_lost_guard(run) || (is_held && state.several_threads));
}

static void end_change(struct address_range range)
{
    if (range.end && !runs_apply(range))
        give_up(TOO_MANY_MAPPINGS);
    FOR_EACH_RUN(run, range)
    {
        if (is_exposed(run))
            run->last_exposure = ++exposures;
    }
}

bool pages_raise(struct address_range range, bool device_writes, bool is_managed)
{
    signal_mask mask = lock();
    range = begin_change(range);
    FOR_EACH_RUN(run, range)
    {
        run->guards[device_writes]++;
        run->keyed |= is_managed;
        run->abandoned = false;
        run->faults = 0;
    }
    state.abandoned = 0;
    end_change(range);
    bool raised = !trouble;
    masked_unlock(&locked, mask);
    return raised;
}

bool pages_lower(struct address_range range, bool device_writes)
{
    signal_mask mask = lock();
    bool intact = !trouble;
    range = begin_change(range);
    FOR_EACH_RUN(run, range)
    {
        intact &= !run_has_lost_guard(run);
        run->guards[device_writes] -= run->guards[device_writes] > 0;
    }
    end_change(range);
    masked_unlock(&locked, mask);
    return intact;
}

uint64_t pages_exposures(void)
{
    return exposures;
}

uint64_t pages_last_exposure(struct address_range range)
{
    signal_mask mask = masked_lock(&locked);
    uint64_t last = trouble ? exposures : state.exposure_of_all;
    FOR_EACH_RUN(run, range)
    last = run->last_exposure > last ? run->last_exposure : last;
    masked_unlock(&locked, mask);
    return last;
}

/* The child of a fork may release what it has forgotten, so a count stops at 0. */
static void count_hold(struct address_range range, enum hold hold, bool adding)
{
    range = begin_change(range);
    FOR_EACH_RUN(run, range)
    run->holds[hold] += adding ? 1U : -(uint32_t)(run->holds[hold] > 0);
    end_change(range);
}

void pages_hold(struct address_range range, enum hold hold)
{
    signal_mask mask = lock();
    count_hold(range, hold, true);
    masked_unlock(&locked, mask);
}

void pages_release(struct address_range range, enum hold hold)
{
    signal_mask mask = lock();
    count_hold(range, hold, false);
    masked_unlock(&locked, mask);
}

static struct address_range run_around(uintptr_t address)
{
    const struct run *run = runs_next(NULL, byte_at(address));
    return run ? (struct address_range){run->range.start, run->range.end} : byte_at(address);
}

static void resume(void)
{
    while (state.suspended_count) {
        const struct suspension *last = &state.suspended[--state.suspended_count];
        count_hold(last->range, last->hold, false);
    }
}

void pages_suspend(uintptr_t address, enum hold hold)
{
    signal_mask mask = lock();
    if (state.suspended_count == SUSPENSIONS)
        resume();
    struct address_range range = run_around(address);
    state.suspended[state.suspended_count++] = (struct suspension){range, hold};
    count_hold(range, hold, true);
    masked_unlock(&locked, mask);
}

HOT_CODE void pages_resume(void)
{
    if (!state.suspended_count)
        return;
    signal_mask mask = lock();
    resume();
    masked_unlock(&locked, mask);
}

static void abandon(struct address_range range)
{
    if (!runs_next(NULL, range))
        return;
    range = begin_change(range);
    FOR_EACH_RUN(run, range)
    run->abandoned = true;
    end_change(range);
}

void pages_abandon(struct address_range range)
{
    signal_mask mask = masked_lock(&locked);
    abandon(range);
    masked_unlock(&locked, mask);
}

static bool spend_step(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = STEPS_SAVED + (time.tv_sec * 1000000000 + time.tv_nsec) / NANOSECONDS_PER_STEP;
    if (state.steps_spent_until < now - STEPS_SAVED)
        state.steps_spent_until = now - STEPS_SAVED;
    bool affordable = state.steps_spent_until < now;
    state.steps_spent_until += affordable;
    return affordable;
}

bool pages_afford_step(uintptr_t address)
{
    signal_mask mask = lock();
    bool affordable = spend_step();
    if (affordable) {
        struct address_range page = begin_change(byte_at(address));
        FOR_EACH_RUN(run, page)
        affordable = ++run->faults <= STEPS_PER_PAGE;
        end_change(page);
    }
    if (!affordable)
        abandon(++state.abandoned > SINGLY_ABANDONED ? run_around(address) : byte_at(address));
    masked_unlock(&locked, mask);
    return affordable;
}

bool pages_forbid(uintptr_t address, bool writing, uint64_t *openings)
{
    signal_mask mask = lock();
    const struct run *run = runs_next(NULL, byte_at(address));
    bool forbids = run && !(run->protection & (writing ? PROT_WRITE : PROT_READ));
    *openings = runs_openings();
    masked_unlock(&locked, mask);
    return forbids;
}

HOT_CODE uint64_t pages_protections(void)
{
    return runs_protections();
}

void pages_give_up(const char *reason)
{
    signal_mask mask = masked_lock(&locked);
    give_up(reason);
    masked_unlock(&locked, mask);
}

HOT_CODE const char *pages_trouble(void)
{
    return trouble;
}

void pages_in_child(void)
{
    runs_clear_in_child();
    state = (struct page_state){0};
    locked = false;
}
