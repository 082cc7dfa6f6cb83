#include "tests/unit/engine/fake_guards.h"

#include "tests/unit/engine/fake_driver.h"

enum { SCANNING_STACK = 1000000 };

int guards_up;
static uint64_t exposure_count;

static struct address_range guardable(const struct allocation *allocation)
{
    return (struct address_range){allocation->range.start, allocation->range.end};
}

static bool raise_guard(struct address_range range, bool device_writes, bool is_managed)
{
    (void)range, (void)device_writes, (void)is_managed;
    guards_up++;
    return true;
}

static bool lower_guard(struct address_range range, bool device_writes)
{
    (void)range, (void)device_writes;
    guards_up--;
    return true;
}

static uint64_t exposures(void)
{
    return exposure_count;
}

static uint64_t last_exposure(struct address_range range)
{
    (void)range;
    return exposure_count;
}

void fake_guards_start(void)
{
    static const struct page_guards guards = {guardable, raise_guard, lower_guard, exposures,
                                              last_exposure};
    guards_up = 0;
    fake.backend.guards = &guards;
    engine_start(&fake.options, &fake.backend);
}

void expose_guards(void)
{
    exposure_count++;
}

static void touch(uintptr_t address, bool writes, stack_id stack)
{
    struct host_touch word = {.bytes = {address, address + 1},
                              .writes = writes,
                              .is_word = true,
                              .site = {writes ? "CPU write" : "CPU read", stack, caller.thread}};
    if (engine_look_at(&word) == BYTES_GUARDED)
        engine_host_touch(&word);
}

void cpu_reads(uintptr_t address, stack_id stack)
{
    touch(address, false, stack);
}

void cpu_writes(uintptr_t address, stack_id stack)
{
    touch(address, true, stack);
}

void cpu_scans(uintptr_t address, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(int))
        cpu_reads(address + offset, SCANNING_STACK);
}
