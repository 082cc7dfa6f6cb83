#include "src/engine/recording/prediction.h"

#include <string.h>

enum { LARGE_ARGUMENTS = 512, LESSON_LINES = 3 /* of most */ };

static const struct lesson *lesson_for(struct likeness likeness)
{
    return likeness.known ? likeness.known->lesson : NULL;
}

void prediction_prefetch(const struct launch *launch)
{
    const struct lesson *lesson = lesson_for(launch->likeness);
    prefetch_lines(lesson ? lesson : launch->likeness.origin->core, LESSON_LINES);
}

static struct use expected(enum access_mode mode, enum basis basis)
{
    return (struct use){.mode = mode, .evidence = EVIDENCE_INFERRED, .basis = basis};
}

static void touch_within_owner(struct submission *submission, const struct pointer *pointer,
                               uintptr_t start, uintptr_t end, struct use use)
{
    start = start > pointer->owner_start ? start : pointer->owner_start;
    end = end < pointer->owner_end ? end : pointer->owner_end;
    struct region region = region_linear(start, start < end ? end - start : 0);
    submission_touch_region(submission, &region, use);
}

static void predict_reach(struct submission *submission, const struct pointer *pointer,
                          const struct reach *reach, bool first_byte_only)
{
    uintptr_t start = pointer->address + (uintptr_t)reach->from;
    touch_within_owner(submission, pointer, start,
                       first_byte_only ? start + 1 : pointer->address + (uintptr_t)reach->to,
                       expected(reach->mode, reach->has_holes ? BASIS_BOUND : BASIS_LEARNED));
}

static void predict_lesson(struct submission *submission, const struct launch *launch,
                           const struct lesson *lesson)
{
    for (const struct reach *reach = lesson->reaches; reach < lesson->reaches + lesson->count;
         reach++) {
        struct pointer pointer;
        if (launch_pointer(&submission->turn->model->memory, launch, reach->offset, &pointer))
            predict_reach(submission, &pointer, reach, false);
    }
}

/* The most that a word may be used for, given the modes that recordings have shown of it. */
static bool widest_mode(unsigned modes, bool may_be_stale, enum access_mode *mode)
{
    bool reads = modes & 1U << ACCESS_READ, updates = modes & 1U << ACCESS_ATOMIC;
    if (modes & 1U << ACCESS_WRITE || (reads && updates) || (!modes && !may_be_stale))
        *mode = ACCESS_WRITE;
    else if (updates)
        *mode = ACCESS_ATOMIC;
    else
        *mode = !reads && modes & 1U << ACCESS_ATOMIC_READ ? ACCESS_ATOMIC_READ : ACCESS_READ;
    return word_was_used(modes) || !may_be_stale;
}

/* A struct's padding holds old pointers and parts of them, and most of a pool is freed blocks. Each
 * such word would have its kernel recorded again and again. */
static bool is_padding(const struct pointer *pointer, unsigned modes)
{
    return pointer->owner_is_freed &&
           (modes & WORD_WAS_STALE || (!pointer->is_at_start && !word_was_used(modes)));
}

/* A launch of a shape that has no lesson. */
struct estimate {
    const struct origin *origin;
    const struct reach *next, *end; /* of the origin's core, by offset */
    bool has_other_grid, has_large_arguments;
};

/* The pointer reaches what all the origin's lessons share, which with another grid is only the
 * first byte of that. And it may reach to the end of its owner. Mostly one access can say both. */
static void estimate_pointer(struct submission *submission, struct estimate *estimate,
                             const struct pointer *pointer)
{
    const struct origin *origin = estimate->origin;
    unsigned modes = origin->word_modes[pointer->offset / WORD];
    enum access_mode mode;
    enum basis basis = BASIS_BOUND;
    bool has_bound =
        widest_mode(modes, estimate->has_large_arguments, &mode) && !is_padding(pointer, modes);
    bool may_merge = has_bound && pointer->is_on_device && !origin->reaches_back;
    for (; estimate->next < estimate->end && estimate->next->offset <= pointer->offset;
         estimate->next++) {
        const struct reach *reach = estimate->next;
        if (reach->offset < pointer->offset)
            continue;
        bool starts_alike = may_merge && reach->mode == mode && !reach->from;
        if (starts_alike && (estimate->has_other_grid || reach->to == 1))
            basis = BASIS_START;
        else if (starts_alike && pointer->address + (uintptr_t)reach->to >= pointer->owner_end)
            basis = BASIS_LEARNED;
        else
            predict_reach(submission, pointer, reach, estimate->has_other_grid);
    }
    if (has_bound)
        touch_within_owner(submission, pointer, origin->reaches_back ? 0 : pointer->address,
                           pointer->owner_end, expected(mode, basis));
}

static void estimate_launch(struct submission *submission, const struct launch *launch,
                            const struct origin *origin)
{
    uint32_t bytes = launch->kernel->argument_bytes;
    struct estimate estimate = {
        origin, origin->core->reaches, origin->core->reaches + origin->core->count,
        .has_other_grid = memcmp(origin->grid, launch->grid, sizeof origin->grid) != 0,
        .has_large_arguments = bytes >= LARGE_ARGUMENTS};
    for (uint32_t offset = 0; offset + WORD <= bytes; offset += WORD) {
        struct pointer pointer;
        if (launch_pointer(&submission->turn->model->memory, launch, offset, &pointer))
            estimate_pointer(submission, &estimate, &pointer);
    }
}

void prediction_touch(struct submission *submission, const struct launch *launch)
{
    const struct lesson *lesson = lesson_for(launch->likeness);
    submission->has_unlearned |= launch->likeness.origin->is_partial;
    if (lesson)
        predict_lesson(submission, launch, lesson);
    else
        estimate_launch(submission, launch, launch->likeness.origin);
}
