#include "src/finding/excerpt.h"

#include "src/finding/frame_part.h"
#include "src/finding/names.h"

bool excerpt_has(const struct excerpt *excerpt, size_t most, size_t frame)
{
    for (size_t i = 0; i < excerpt->count && i < most; i++)
        if (excerpt->frames[i] == frame)
            return true;
    return false;
}

static void add(struct excerpt *excerpt, const struct side *side, size_t frame)
{
    if (frame < side->operation->frame_count && excerpt->count < EXCERPT_FRAMES &&
        !excerpt_has(excerpt, EXCERPT_FRAMES, frame))
        excerpt->frames[excerpt->count++] = frame;
}

/* The outermost function before `end` that a user would know, or frame_count. */
static size_t public_frame_before(const struct record_operation *operation, size_t end)
{
    for (size_t i = end; i--;) {
        const struct frame *frame = &operation->frames[i];
        if (!(frame->owner == OWNER_USER && frame->file) && frame_is_public(frame))
            return i;
    }
    return operation->frame_count;
}

/* A framework's own thread has no line of the user's. It is known by the operator that it runs, and
 * in PyTorch by the node of the autograd graph. */
static void add_framework_work(struct excerpt *excerpt, const struct side *side)
{
    static const char *const autograd_nodes[] = {"Backward", "AccumulateGrad"};
    const struct record_operation *operation = side->operation;
    for (size_t i = 0; i < operation->frame_count; i++) {
        const struct frame *frame = &operation->frames[i];
        if (frame_is_public(frame) &&
            (!excerpt->count ||
             contains_any(frame->function, autograd_nodes, COUNT_OF(autograd_nodes))) &&
            excerpt->count < 2)
            add(excerpt, side, i);
    }
}

struct excerpt excerpt_of(const struct side *side)
{
    const struct record_operation *operation = side->operation;
    size_t count = operation->frame_count, own = operation_own_frame(operation);
    struct excerpt excerpt = {0};
    add(&excerpt, side, side->site);
    add(&excerpt, side, own);
    if (side->site < count)
        add(&excerpt, side, public_frame_before(operation, own < count ? own : side->site));
    else
        add_framework_work(&excerpt, side);
    add(&excerpt, side, side->meeting);
    add(&excerpt, side, side->last);
    add(&excerpt, side, side->first);
    for (size_t i = side->site; i < count; i++) {
        const struct frame *frame = &operation->frames[i];
        if (frame->function && starts_with(frame->function, "__libc_start"))
            break;
        bool is_generated = !frame->module && !frame->file; /* the backtrace ends there */
        if (is_generated || (frame->owner == OWNER_USER && (i > own || own == count)))
            add(&excerpt, side, i);
    }
    /* Then what lies between: the program's own wrappers, and a library's inner functions. */
    for (size_t i = 0; i < own; i++) {
        const struct frame *frame = &operation->frames[i];
        if ((frame->owner == OWNER_USER && frame->file) || frame_part(frame) >= PART_LIBRARY)
            add(&excerpt, side, i);
    }
    if (!excerpt.count)
        add(&excerpt, side, 0);
    return excerpt;
}
