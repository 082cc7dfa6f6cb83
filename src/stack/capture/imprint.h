/* An imprint is the words that a call path leaves on the stack: each return address, and each saved
 * frame pointer that the way to one depends on. If they are all in place, then following the frame
 * rules would give that path again. Comparing them is much quicker, as no load waits for another.
 */
#pragma once

#include "src/stack/capture/frame_rule.h"

/* A mark holds the word's value in its upper 48 bits, and below that its place, in words from the
 * stack pointer. */
enum { MARK_VALUE_SHIFT = 16, MARK_REACH = WORD << MARK_VALUE_SHIFT };

enum { MARKS_PER_FRAME = 3 }; /* at most */

struct imprint {
    uintptr_t address; /* of the innermost frame */
    uintptr_t base;    /* the stack pointer when it was taken */
    uint32_t span;     /* the values up to this far above `base` are frame pointers */
    /* 1 + its distance from the stack pointer, or 0 if nothing depends on it. */
    uint32_t frame_pointer;
    uintptr_t root; /* this and the next two are the caller's */
    uint32_t path;
    bool in_python;
    uint16_t count;
    uint64_t marks[];
};

/* The imprint of the path from `state`, whose frames have these rules. NULL if a frame is too
 * large, or memory runs out. */
struct imprint *imprint_take(struct frame_state state, const struct frame_rule *rules,
                             size_t count);

/* It stops at the first difference, so it reads only what following the rules would. The frame
 * pointers have moved with the stack, by `shift`. */
static inline ALWAYS_INLINE bool marks_match(const struct imprint *imprint, const uintptr_t *stack,
                                             uintptr_t shift)
{
    for (const uint64_t *mark = imprint->marks, *end = mark + imprint->count; mark < end; mark++) {
        /* No branch tells the two sorts apart: the CPU could not predict it. */
        uintptr_t value = *mark >> MARK_VALUE_SHIFT;
        uintptr_t expected = value + (shift & -(uintptr_t)(value - imprint->base <= imprint->span));
        if (UNLIKELY(without_signature(stack[(uint16_t)*mark]) != expected))
            return false;
    }
    return true;
}

static inline bool imprint_matches(const struct imprint *imprint, struct frame_state state)
{
    const uintptr_t base = state.stack_pointer, *stack = (const uintptr_t *)base;
    if (UNLIKELY(imprint->address != state.address) ||
        UNLIKELY(imprint->frame_pointer &&
                 imprint->frame_pointer != state.frame_pointer - base + 1))
        return false;
    /* A path mostly recurs in the same thread at the same depth, which takes half the work. */
    return LIKELY(base == imprint->base) ? marks_match(imprint, stack, 0)
                                         : marks_match(imprint, stack, base - imprint->base);
}
