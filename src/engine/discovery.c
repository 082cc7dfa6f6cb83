#include "src/engine/discovery.h"

#include "src/stack/capture/stack.h"

static bool is_certain(const struct allocation *allocation)
{
    return allocation && !allocation->is_freed && !allocation->discovered;
}

/* Whether something else has the freed address now. The driver still knows a pool's memory, and
 * memory whose free is waiting in a stream. What came unseen once, as an import does, may again,
 * and an unknown call may have allocated anything. */
static bool is_replaced(const struct model *model, const struct allocation *freed,
                        const struct memory_info *info, bool readable)
{
    if (info->kind == MEMORY_PAGEABLE)
        return readable;
    if (freed->discovered || freed->freed.serial < model->unknown_serial)
        return true;
    return freed->allocator != ALLOCATOR_POOL &&
           !(freed->freed.stream.number && info->base == freed->range.start);
}

/* The driver's range may take in allocations that we know, so only the gap between them is added.
 */
static void add_discovered(struct turn *turn, const struct memory_info *info, uintptr_t address,
                           size_t size)
{
    struct memory *memory = &turn->model->memory;
    bool has_range = info->base <= address && address - info->base < info->size;
    uintptr_t start = has_range ? info->base : address;
    uintptr_t end = has_range ? info->base + info->size : address + size;
    FOR_EACH_OVERLAP(known, memory->index, start, end)
    {
        if (known->start > address)
            end = known->start;
        else
            start = known->end;
    }
    struct allocation *found = memory_add(memory, start, end - start, info->kind, ALLOCATOR_PLAIN);
    if (found) {
        found->discovered = found->touched = true;
        found->context = turn->op->context;
    }
}

/* Freed pinned memory stays mapped while a neighbour in its page lives, but not for malloc. */
static bool page_is_pinned(const struct memory *memory, uintptr_t address)
{
    uintptr_t page = address - address % SMALLEST_PAGE;
    FOR_EACH_OVERLAP(range, memory->index, page, page + SMALLEST_PAGE)
    {
        const struct allocation *neighbour = allocation_of(range);
        if (is_certain(neighbour) && neighbour->kind == MEMORY_PINNED &&
            neighbour->allocator == ALLOCATOR_PLAIN)
            return true;
    }
    return false;
}

static void discover(struct turn *turn, uintptr_t address, size_t size)
{
    struct memory *memory = &turn->model->memory;
    struct allocation *known = memory_find(memory, address);
    if (is_certain(known))
        return;
    bool may_be_reused = known && known->is_freed && !page_is_pinned(memory, address);
    char byte;
    engine_unlock();
    struct memory_info info = engine.backend->describe_memory(address);
    bool readable = may_be_reused && info.kind == MEMORY_PAGEABLE &&
                    engine.backend->read_host(&byte, address, 1);
    engine_lock();

    known = memory_find(memory, address);
    if (is_certain(known) || info.kind == MEMORY_UNKNOWN)
        return;
    if (known && (known->is_freed ? !is_replaced(turn->model, known, &info, readable)
                                  : known->kind == info.kind)) {
        known->unmapped = known->is_freed;
        return;
    }
    if (known)
        memory_forget(memory, known);
    if (info.kind != MEMORY_PAGEABLE)
        add_discovered(turn, &info, address, size);
}

void discover_region(struct turn *turn, const struct region *region)
{
    if (region->width)
        discover(turn, region->address, region_end(region) - region->address);
}

/* With HMM or ATS, a kernel can use memory from malloc. Only a parameter is taken to mean that: a
 * struct's padding often holds old host pointers, and NVIDIA's libraries pass on unused ones. */
static bool reaches_host(struct turn *turn, const struct slot *slot, uintptr_t word)
{
    char byte;
    return slot->is_parameter && !stack_in_vendor_library(turn->op->site.stack) &&
           !memory_find(&turn->model->memory, word) && engine.backend->read_host(&byte, word, 1);
}

void discover_arguments(struct turn *turn, const struct launch *launch)
{
    struct kernel_facts *facts = inference_facts(launch);
    for (uint32_t i = 0; facts && i < facts->slot_count; i++) {
        uintptr_t word = launch_word(launch, facts->slots[i].offset);
        if (!inference_should_ask(word, memory_find(&turn->model->memory, word)))
            continue;
        discover(turn, word, 1);
        struct slot *slot = &facts->slots[i]; /* another thread may have moved or dropped it */
        if (i < facts->slot_count && !slot->reaches_host &&
            launch_word(launch, slot->offset) == word)
            slot->reaches_host = reaches_host(turn, slot, word);
    }
}
