#include "src/stack/capture/imprint.h"

#include "src/support/lasting.h"

#include <stdlib.h>
#include <string.h>

/* An imprint in the making. */
struct taking {
    struct imprint *imprint;
    uintptr_t nearest_code; /* the least distance from `base` up to a return address */
};

/* Returns false if the word cannot be a mark. */
static bool add_mark(struct taking *taking, const uintptr_t *word, bool is_frame_pointer)
{
    struct imprint *imprint = taking->imprint;
    uintptr_t place = ((uintptr_t)word - imprint->base) / sizeof *word;
    uintptr_t value = without_signature(*word), distance = value - imprint->base;
    if (place * WORD >= MARK_REACH || value >> (64 - MARK_VALUE_SHIFT) ||
        (is_frame_pointer && distance >= MARK_REACH))
        return false;
    imprint->marks[imprint->count++] = value << MARK_VALUE_SHIFT | place;
    if (is_frame_pointer && distance > imprint->span)
        imprint->span = (uint32_t)distance;
    if (!is_frame_pointer && distance < taking->nearest_code)
        taking->nearest_code = distance;
    return imprint->span < taking->nearest_code;
}

static bool add_marks(struct taking *taking, struct frame_state state,
                      const struct frame_rule *rules, size_t count)
{
    const uintptr_t base = state.stack_pointer, *saved_at = NULL; /* the frame pointer's slot */
    for (const struct frame_rule *rule = rules;
         rule < rules + count && state.address && rule->base != BASE_OUTERMOST; rule++) {
        bool uses_frame_pointer = rule->base != BASE_STACK_POINTER;
        if (rule->base == BASE_UNKNOWN ||
            (uses_frame_pointer && saved_at && !add_mark(taking, saved_at, true)))
            return false;
        if (uses_frame_pointer && !saved_at)
            taking->imprint->frame_pointer = (uint32_t)(state.frame_pointer - base + 1);
        if (rule->base == BASE_REALIGNED) {
            const char *frame = (const char *)state.frame_pointer;
            if (!add_mark(taking, (const uintptr_t *)(frame + rule->offset), true))
                return false;
            saved_at = (const uintptr_t *)frame;
        }
        frame_rule_apply(*rule, &state);
        const uintptr_t *cfa = (const uintptr_t *)state.stack_pointer;
        if (rule->frame_pointer_slot)
            saved_at = cfa + rule->frame_pointer_slot;
        if (!add_mark(taking, cfa + frame_rule_return_slot(*rule), false))
            return false;
    }
    return true;
}

struct imprint *imprint_take(struct frame_state state, const struct frame_rule *rules, size_t count)
{
    size_t most_bytes = sizeof(struct imprint) + MARKS_PER_FRAME * count * sizeof(uint64_t);
    struct imprint *taken = calloc(1, most_bytes), *kept = NULL;
    if (!taken)
        return NULL;
    taken->address = state.address;
    taken->base = state.stack_pointer;
    if (add_marks(&(struct taking){taken, UINTPTR_MAX}, state, rules, count)) {
        size_t size = sizeof *taken + taken->count * sizeof *taken->marks;
        if ((kept = lasting_allocate(size)))
            memcpy(kept, taken, size);
    }
    free(taken);
    return kept;
}
