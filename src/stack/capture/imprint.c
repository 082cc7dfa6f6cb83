#include "src/stack/capture/imprint.h"

#include "src/support/lasting.h"

#include <stdlib.h>
#include <string.h>

static bool add_mark(struct imprint *imprint, uintptr_t base, const uintptr_t *word, bool relative)
{
    uintptr_t place = ((uintptr_t)word - base) / sizeof *word;
    uintptr_t value = relative ? *word - base : without_signature(*word);
    imprint->marks[imprint->count++] = value << MARK_VALUE_SHIFT | place;
    return place * WORD < MARK_REACH && relative == mark_is_relative(value);
}

static bool add_marks(struct imprint *imprint, struct frame_state state,
                      const struct frame_rule *rules, size_t count)
{
    const uintptr_t base = state.stack_pointer, *saved_at = NULL; /* the frame pointer's slot */
    for (const struct frame_rule *rule = rules;
         rule < rules + count && state.address && rule->base != BASE_OUTERMOST; rule++) {
        bool uses_frame_pointer = rule->base != BASE_STACK_POINTER;
        if (rule->base == BASE_UNKNOWN ||
            (uses_frame_pointer && saved_at && !add_mark(imprint, base, saved_at, true)))
            return false;
        if (uses_frame_pointer && !saved_at)
            imprint->frame_pointer = state.frame_pointer - base + 1;
        if (rule->base == BASE_REALIGNED) {
            const char *frame = (const char *)state.frame_pointer;
            if (!add_mark(imprint, base, (const uintptr_t *)(frame + rule->offset), true))
                return false;
            saved_at = (const uintptr_t *)frame;
        }
        frame_rule_apply(*rule, &state);
        const uintptr_t *cfa = (const uintptr_t *)state.stack_pointer;
        if (rule->frame_pointer_slot)
            saved_at = cfa + rule->frame_pointer_slot;
        if (!add_mark(imprint, base, cfa + frame_rule_return_slot(*rule), false))
            return false;
    }
    return true;
}

struct imprint *imprint_take(struct frame_state state, const struct frame_rule *rules, size_t count)
{
    struct imprint *draft =
                       calloc(1, sizeof *draft + MARKS_PER_FRAME * count * sizeof *draft->marks),
                   *kept = NULL;
    if (draft && add_marks(draft, state, rules, count)) {
        draft->address = state.address;
        size_t size = sizeof *draft + draft->count * sizeof *draft->marks;
        if ((kept = lasting_allocate(size)))
            memcpy(kept, draft, size);
    }
    free(draft);
    return kept;
}
