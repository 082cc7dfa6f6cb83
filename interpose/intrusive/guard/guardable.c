#include "interpose/intrusive/guard/guardable.h"

#include "interpose/intrusive/guard/mappings.h"

#include <stdatomic.h>

/* The address space in chunks, hashed to one bit each. */
enum { CHUNK_SHIFT = 18, CHUNK_BITS = 1 << 22, WORD_BITS = 64 };

enum { REMEMBERED_ANSWERS = 1024 };

static _Atomic uint64_t chunks[CHUNK_BITS / WORD_BITS];
static atomic_bool any_expected;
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
    any_expected = false;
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

struct address_range guardable_part(const struct allocation *allocation)
{
    static struct answer {
        uintptr_t start;
        uint64_t serial, changes;
        bool plain;
    } answers[REMEMBERED_ANSWERS];
    struct address_range part = {allocation->range.start, allocation->range.end};

    /* The rest of a registration's first and last page may hold anything: malloc's books, a futex,
     * the buffer of any system call. */
    if (allocation->allocator == ALLOCATOR_REGISTERED)
        part = (struct address_range){page_of(part.start + PAGE_BYTES - 1), page_of(part.end)};
    else if (!changes)
        return part;
    if (part.start >= part.end)
        return (struct address_range){0};
    struct answer *answer = &answers[map_key(0, part.start) % REMEMBERED_ANSWERS];
    struct answer now = {part.start, allocation->made.serial, changes, false};
    if (answer->start != now.start || answer->serial != now.serial ||
        answer->changes != now.changes) {
        now.plain = was_plain_data(part);
        *answer = now;
    }
    return answer->plain ? part : (struct address_range){0};
}
