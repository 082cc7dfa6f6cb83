#include "src/finding/sides.h"

#include "src/finding/frame_part.h"
#include "src/finding/names.h"

bool operation_has_role(const struct record_operation *operation, const char *role)
{
    return operation->role && strcmp(operation->role, role) == 0;
}

static bool is_in_module(const struct frame *frame, const char *module)
{
    return frame->module && module && strcmp(frame->module, module) == 0;
}

size_t operation_own_frame(const struct record_operation *operation)
{
    const struct frame *frames = operation->frames;
    const char *program = NULL;
    for (size_t i = 0; i < operation->frame_count; i++) {
        if (frames[i].owner == OWNER_USER && frames[i].file && frame_part(&frames[i]) == PART_USER)
            return i;
        if (frames[i].owner == OWNER_USER)
            program = frames[i].module;
    }
    size_t own = operation->frame_count;
    for (size_t i = own; i--;)
        if (is_in_module(&frames[i], program) && frame_part(&frames[i]) == PART_USER)
            own = i;
    return own;
}

/* What is known of one side when its site is looked for. */
struct search {
    const struct record_operation *operation;
    enum kind kind;
    /* The mistake is a missing order between two calls, which a function that makes just one of
     * them, on the stream that it was given, cannot have made. */
    bool is_about_order;
    /* The first frame of the one call that made both sides, or frame_count. */
    size_t together;
    /* That call reaches both sides through one function, as `step(); step();` does. */
    bool is_call_repeated;
};

/* How many of the outermost frames the two have in common; none if they are one path twice. */
static size_t frames_in_common(const struct record_operation *one,
                               const struct record_operation *other)
{
    size_t most = one->frame_count < other->frame_count ? one->frame_count : other->frame_count;
    if (one->thread != other->thread)
        return 0;
    for (size_t common = 0; common < most; common++) {
        const struct frame *left = &one->frames[one->frame_count - 1 - common],
                           *right = &other->frames[other->frame_count - 1 - common];
        if (!frames_are_equal(left, right))
            return common + frames_share_function(left, right);
    }
    return one->frame_count == other->frame_count ? 0 : most;
}

static bool calls_one_function_twice(const struct record_operation *one,
                                     const struct record_operation *other, size_t common)
{
    return common < one->frame_count && common < other->frame_count &&
           frames_share_function(&one->frames[one->frame_count - common - 1],
                                 &other->frames[other->frame_count - common - 1]);
}

/* A function with a wrapper's name has decided after all if it makes both sides of a conflict, or
 * if it uses the wrong stream and was given none. */
static bool only_looks_like_wrapper(const struct search *search, size_t index)
{
    const struct frame *frame = &search->operation->frames[index];
    if (frame->owner != OWNER_USER || !frame->function)
        return false;
    if (search->kind != KIND_WRONG_STREAM)
        return search->is_about_order && index == search->together;
    return frame_stream_parameter(frame) == STREAM_PARAMETER_NO &&
           function_qualified(frame->function).start == function_identifier(frame->function).start;
}

static bool decides(const struct search *search, size_t index, size_t own)
{
    const struct frame *frame = &search->operation->frames[index];
    enum frame_part part = frame_part(frame);
    if (part == PART_WRAPPER || part == PART_UNNAMED)
        return only_looks_like_wrapper(search, index);
    bool has_own_caller = index < own && own < search->operation->frame_count;
    if (!search->is_about_order || !has_own_caller)
        return true;
    /* Python code runs on the current stream, which its caller sets. */
    if (search->together < own && !frame->python)
        return true;
    return part == PART_USER && frame_stream_parameter(frame) != STREAM_PARAMETER_YES;
}

static bool is_stripped_user_code(const struct frame *frame)
{
    return frame->owner == OWNER_USER && frame_part(frame) == PART_UNNAMED;
}

/* The frame after the last of those from `first` on that lie in its module. */
static size_t end_of_module(const struct record_operation *operation, size_t first)
{
    size_t end = first + 1;
    while (end < operation->frame_count &&
           is_in_module(&operation->frames[end], operation->frames[first].module))
        end++;
    return end;
}

static bool is_stripped_beside(const struct frame *frame, const struct frame *site)
{
    return frame_part(frame) == PART_UNNAMED && is_in_module(frame, site->module);
}

/* Whether the frame's caller, and not the frame, chose the stream. */
static bool was_given_its_stream(const struct search *search, size_t index)
{
    const struct frame *frame = &search->operation->frames[index];
    if (index >= search->together)
        return false;
    enum stream_parameter parameter = frame_stream_parameter(frame);
    if (parameter != STREAM_PARAMETER_UNKNOWN || !search->is_about_order || frame->python)
        return parameter == STREAM_PARAMETER_YES;
    return frame->inlined || search->together < search->operation->frame_count;
}

static size_t stream_chooser(const struct search *search, size_t site)
{
    const struct record_operation *operation = search->operation;
    size_t last = site;
    for (size_t i = site + 1; i < operation->frame_count && was_given_its_stream(search, last); i++)
        if (frame_part(&operation->frames[i]) >= PART_LIBRARY || only_looks_like_wrapper(search, i))
            last = i;
    return last;
}

/* The first of the stripped frames of the user's that lead up to `site` from another module; or
 * `site`. A wrapper that they call is named, and so it is known to be one. */
static size_t stripped_callee(const struct record_operation *operation, size_t start, size_t site)
{
    const struct frame *frames = operation->frames;
    for (size_t first = start, end; first < site; first = end) {
        end = end_of_module(operation, first);
        size_t stripped = end;
        while (stripped > first && is_stripped_user_code(&frames[stripped - 1]))
            stripped--;
        if (stripped < end && end <= site)
            return stripped;
    }
    return site;
}

/* With no name to go by, any of the module's frames may have decided, so all of them count. */
static struct side nameless_side(const struct search *search, size_t first)
{
    size_t last = end_of_module(search->operation, first) - 1;
    if (search->together >= first && search->together < last)
        last = search->together;
    return (struct side){search->operation, first, first, last, search->together, false};
}

/* A blocking copy or memset takes no stream, so no caller can have given it the wrong one. */
static bool takes_no_stream(const struct record_operation *operation)
{
    static const char *const transfers[] = {"cudaMemcpy", "cudaMemset", "cuMemcpy", "cuMemset"};
    return starts_with_any(operation->api, transfers, COUNT_OF(transfers)) &&
           !strstr(operation->api, "Async");
}

static struct side find_side(const struct search *search)
{
    const struct record_operation *operation = search->operation;
    const struct frame *frames = operation->frames;
    size_t count = operation->frame_count, own = operation_own_frame(operation);
    size_t start = operation_runtime_frames(operation), site = start, together = search->together;
    while (site < count && !decides(search, site, own))
        site++;
    size_t stripped = stripped_callee(operation, start, site);
    if (site == count && stripped < count)
        return nameless_side(search, stripped);
    /* A program of nothing but wrappers still has a line to show. */
    for (size_t i = start; site == count && i < count; i++)
        if (frames[i].owner == OWNER_USER && frames[i].function)
            site = i;

    struct side side = {operation, site, site, site, together, false};
    if (site == count)
        return side;
    if (!search->is_about_order || together < site)
        side.first = stripped;
    while (side.first > start && is_stripped_beside(&frames[side.first - 1], &frames[site]))
        side.first--;
    if (search->is_about_order ||
        (search->kind == KIND_WRONG_STREAM && !takes_no_stream(operation)))
        side.last = stream_chooser(search, site);
    /* One call into a library on the wrong stream is one mistake, however many kernels it runs. */
    if (search->kind == KIND_WRONG_STREAM && site < own && own <= side.last && !frames[site].file)
        side.first = own;
    side.meeting_marks = together > side.last && together < count && !search->is_call_repeated &&
                         frames[together].owner == OWNER_USER && frames[together].function;
    return side;
}

static struct side lone_side(const struct record_operation *operation, enum kind kind)
{
    return find_side(&(struct search){operation, kind, false, operation->frame_count, false});
}

static const struct record_operation *find_role(const struct record *record, const char *role)
{
    for (size_t i = 0; i < record->operation_count; i++)
        if (operation_has_role(&record->operations[i], role))
            return &record->operations[i];
    return NULL;
}

/* When an upload's source changes, the mistake is as a rule that the upload was not awaited: its
 * buffer went back to a pool, and any code may be the next to write there. But a constructor's
 * buffer lives on in its object, so there it is the setter that must wait before it overwrites. */
static const struct record_operation *upload_culprit(const struct record *record,
                                                     const struct record_operation *copy)
{
    const struct record_operation *writer = find_role(record, "write");
    if (!writer && !(writer = find_role(record, "noticed")))
        return copy;
    struct side uploading = lone_side(copy, record->kind),
                writing = lone_side(writer, record->kind);
    const struct frame *maker = side_frame(&uploading), *changer = side_frame(&writing);
    if (!maker || !changer || !frame_is_setter(changer))
        return copy;
    /* A setter that ends with its upload makes a tail call, and is missing from that backtrace. */
    for (size_t i = writing.site + 1; i < writer->frame_count; i++)
        if (frames_are_equal(&writer->frames[i], maker))
            return writer;
    return is_in_module(changer, maker->module) && frame_is_constructor(maker) ? writer : copy;
}

static bool only_explains(const struct record_operation *operation)
{
    return operation_has_role(operation, "captured") || operation_has_role(operation, "noticed") ||
           operation_has_role(operation, "allocated");
}

static bool have_one_path(const struct record_operation *one, const struct record_operation *other)
{
    bool same = one->frame_count == other->frame_count;
    for (size_t i = 0; same && i < one->frame_count; i++)
        same = frames_are_equal(&one->frames[i], &other->frames[i]);
    return same;
}

/* Returns how many sides there are. */
static size_t pick_operations(const struct record *record, const struct record_operation *picked[2])
{
    const struct record_operation *operations = record->operations, *captured[2];
    const struct record_operation *copy = find_role(record, "copy");
    if (record->kind == KIND_HOST_BUFFER && copy) {
        picked[0] = upload_culprit(record, copy);
        return 1;
    }
    bool is_early_use = record->rule && strcmp(record->rule, "before-allocation") == 0;
    size_t count = 0, captured_count = 0;
    for (size_t i = 0; i < record->operation_count; i++) {
        if (i < 2 && (!i || is_early_use || !only_explains(&operations[i])))
            picked[count++] = &operations[i];
        if (captured_count < 2 && operation_has_role(&operations[i], "captured"))
            captured[captured_count++] = &operations[i];
    }
    /* A launch only repeats what was captured: a node that names a buffer of short life, or two
     * nodes that are unordered. */
    if (count && captured_count == count && (count == 1 || have_one_path(picked[0], picked[1])))
        memcpy(picked, captured, count * sizeof captured[0]);
    return count;
}

struct sides record_sides(const struct record *record)
{
    const struct record_operation *picked[2];
    struct sides sides = {.count = pick_operations(record, picked)};
    bool is_about_order = sides.count == 2 && record->kind != KIND_WRONG_STREAM;
    size_t common = is_about_order ? frames_in_common(picked[0], picked[1]) : 0;
    bool repeated = common && calls_one_function_twice(picked[0], picked[1], common);
    for (size_t i = 0; i < sides.count; i++)
        sides.of[i] = find_side(&(struct search){picked[i], record->kind, is_about_order,
                                                 picked[i]->frame_count - common, repeated});
    return sides;
}

const struct side *sides_leader(const struct sides *sides)
{
    const struct side *leader = sides->count ? sides->of : NULL;
    bool second_is_better = sides->count == 2 &&
                            sides->of[0].site == sides->of[0].operation->frame_count &&
                            (side_frame(&sides->of[1]) != NULL);
    return second_is_better ? &sides->of[1] : leader;
}

bool side_is_marked_by(const struct side *side, size_t frame)
{
    if (frame >= side->operation->frame_count || frame < side->first || frame > side->last)
        return side->meeting_marks && frame == side->meeting;
    return frame == side->site || frame == side->last ||
           frame_part(&side->operation->frames[frame]) != PART_WRAPPER;
}

struct side operation_as_side(const struct sides *sides, const struct record_operation *operation)
{
    for (size_t i = 0; i < sides->count; i++)
        if (sides->of[i].operation == operation)
            return sides->of[i];
    struct side side =
        find_side(&(struct search){operation, KIND_COUNT, true, operation->frame_count, false});
    side.first = side.last = side.site;
    return side;
}

const struct frame *side_frame(const struct side *side)
{
    const struct record_operation *operation = side->operation;
    return side->site < operation->frame_count ? &operation->frames[side->site] : NULL;
}

const struct frame *record_site(const struct record *record)
{
    struct sides sides = record_sides(record);
    const struct side *leader = sides_leader(&sides);
    return leader ? side_frame(leader) : NULL;
}
