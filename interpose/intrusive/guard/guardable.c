#include "interpose/intrusive/guard/guardable.h"

#include "interpose/driver/backend.h"
#include "interpose/intrusive/guard/mappings.h"

/* The address space in chunks, hashed to one bit each. */
enum { CHUNK_SHIFT = 18, CHUNK_BITS = 1 << 22, WORD_BITS = 64 };

/* Finding an answer means reading all the process's mappings, which takes milliseconds. */
enum { ANSWER_CACHE_BITS = 12 };

static _Atomic uint64_t chunks[CHUNK_BITS / WORD_BITS];
static atomic_bool any_expected;
HOT_DATA atomic_bool guardable_any_foreign;
static _Atomic uint64_t changes;

/* Returns whether any of the chunks was marked. */
static bool visit_chunks(struct address_range bytes, bool mark)
{
    uintptr_t first = bytes.start >> CHUNK_SHIFT, last = (bytes.end - 1) >> CHUNK_SHIFT;
    if (bytes.start >= bytes.end)
        return false;
    for (uintptr_t chunk = first; chunk <= last && chunk - first < CHUNK_BITS; chunk++) {
        _Atomic uint64_t *word = &chunks[chunk % CHUNK_BITS / WORD_BITS];
        uint64_t bit = (uint64_t)1 << chunk % WORD_BITS;
        if (mark && !(*word & bit))
            *word |= bit;
        else if (!mark && (*word & bit))
            return true;
    }
    return false;
}

void guardable_expect(struct address_range bytes)
{
    if (!any_expected)
        any_expected = true;
    visit_chunks(bytes, true);
}

bool guardable_is_any_expected(void)
{
    return any_expected;
}

bool guardable_is_possible(struct address_range bytes)
{
    return any_expected && visit_chunks(bytes, false);
}

void guardable_changed(void)
{
    changes++;
}

void guardable_in_child(void)
{
    any_expected = guardable_any_foreign = false;
}

/* Lowering a guard makes pages readable and writable, so they must be just that to begin with; and
 * a fault on a stack could not be handled on it. A guard that is up would show in the mappings as
 * the program's own protection. */
static bool was_plain_data(struct address_range pages)
{
    pages_hold(pages, HOLD_WRITABLE);
    bool plain = mappings_are_plain_data(pages);
    pages_release(pages, HOLD_WRITABLE);
    return plain;
}

/* malloc gives a large block a mapping of its own, and starts it a few bytes into the first page.
 * glibc's header in front of it then holds that distance, and the size with a bit that says so. */
static bool starts_own_mapping(struct address_range block)
{
    enum { IS_MMAPPED = 2 };
    struct {
        size_t lead, size;
    } header;
    uintptr_t at = block.start - sizeof header;
    return block.start % PAGE_BYTES >= sizeof header &&
           backend.read_host(&header, at, sizeof header) && header.lead == at % PAGE_BYTES &&
           (header.lead + header.size) % PAGE_BYTES == IS_MMAPPED &&
           header.size > block.end - block.start;
}

/* The rest of a registration's first and last page may hold anything: a futex, or the buffer of any
 * system call. */
static struct address_range own_pages(struct address_range bytes)
{
    return (struct address_range){starts_own_mapping(bytes) ? bytes.start
                                                            : page_of(bytes.start + PAGE_BYTES - 1),
                                  page_of(bytes.end)};
}

struct address_range guardable_part(const struct allocation *allocation)
{
    static struct answer {
        uintptr_t start;
        uint64_t serial, changes;
        struct address_range part;
    } answers[1 << ANSWER_CACHE_BITS];
    struct address_range all = {allocation->range.start, allocation->range.end};
    bool is_registered = allocation->allocator == ALLOCATOR_REGISTERED;
    if (!guardable_any_foreign && (is_registered || allocation->discovered))
        guardable_any_foreign = true;
    if (!is_registered && !changes)
        return all;
    struct answer *answer = &answers[map_key(0, all.start) >> (64 - ANSWER_CACHE_BITS)];
    struct answer now = {all.start, allocation->made.serial, changes, {0}};
    if (answer->start != now.start || answer->serial != now.serial ||
        answer->changes != now.changes) {
        struct address_range part = is_registered ? own_pages(all) : all;
        if (part.start < part.end && was_plain_data(part))
            now.part = part;
        *answer = now;
    }
    return answer->part;
}
