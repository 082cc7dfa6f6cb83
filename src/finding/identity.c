#include "src/finding/identity.h"

#include "src/finding/names.h"
#include "src/support/hash.h"
#include "src/support/map.h"

static uint64_t hash_span(uint64_t hash, struct span span)
{
    return hash_bytes(hash, span.start, span.length);
}

static uint64_t hash_address(uint64_t hash, const struct frame *frame)
{
    const char *module = frame->module ? path_base(frame->module) : NULL;
    return map_key(hash_string(hash, frame->build_id ? frame->build_id : module), frame->offset);
}

static uint64_t hash_call_name(uint64_t hash, const struct record_operation *operation)
{
    return operation->kernel ? hash_span(hash, function_identifier(operation->kernel))
                             : hash_string(hash, operation->api);
}

/* Bare names only: all else changes with a rebuild, a build folder or the optimizer. */
static uint64_t hash_frame_name(uint64_t hash, const struct frame *frame, enum identity_scope scope)
{
    if (!frame->function)
        return scope == WITHIN_BUILD && !frame->file ? hash_address(hash, frame) : hash;
    hash = hash_span(hash, function_identifier(frame->function));
    return frame->python && frame->file ? hash_string(hash, path_base(frame->file)) : hash;
}

/* By source line where there is one, so that the copies in an unrolled loop are one place. */
static uint64_t hash_frame_place(uint64_t hash, const struct frame *frame,
                                 enum identity_scope scope)
{
    hash = hash_frame_name(hash, frame, scope);
    if (frame->file)
        return map_key(hash_string(hash, path_base(frame->file)), frame->line);
    if (!frame->function)
        return hash;
    struct text name = {0};
    function_add_plain(&name, frame->function);
    hash = hash_string(hash, text_string(&name));
    text_free(&name);
    bool by_address = scope == WITHIN_BUILD && !function_is_template(frame->function);
    return by_address ? map_key(hash, frame->function_offset) : hash;
}

typedef uint64_t frame_hash(uint64_t hash, const struct frame *frame, enum identity_scope scope);

static uint64_t hash_side(const struct side *side, frame_hash *hash_frame,
                          enum identity_scope scope)
{
    uint64_t hash = 0;
    for (size_t i = side->first; i < side->operation->frame_count; i++)
        if (side_is_marked_by(side, i))
            hash = hash_frame(hash, &side->operation->frames[i], scope);
    return hash;
}

uint64_t sides_meeting(const struct sides *sides)
{
    uint64_t places[2] = {0};
    for (size_t i = 0; i < sides->count; i++) {
        const struct side *side = &sides->of[i];
        if (side->meeting < side->operation->frame_count &&
            side->operation->frames[side->meeting].owner == OWNER_USER)
            places[i] = hash_frame_place(0, &side->operation->frames[side->meeting], WITHIN_BUILD);
    }
    return places[0] && places[1] && places[0] != places[1] ? map_key(places[0], places[1]) : 0;
}

/* A sum, because which thread's operation comes first can differ from run to run. */
static uint64_t sum_of_call_names(const struct sides *sides)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < sides->count; i++)
        sum += hash_call_name(0, sides->of[i].operation);
    return sum;
}

static uint64_t sum_of_sides(const struct sides *sides, frame_hash *hash_frame,
                             enum identity_scope scope)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < sides->count; i++)
        sum += hash_side(&sides->of[i], hash_frame, scope);
    return sum;
}

uint64_t record_mistake(const struct record *record, enum identity_scope scope)
{
    uint64_t rule = hash_string(hash_string(0, record_kind_name(record)), record->rule);
    if (record_is_catch_all(record))
        return rule;
    struct sides sides = record_sides(record);
    uint64_t places = sum_of_sides(&sides, hash_frame_place, scope);
    return map_key(rule, places ? places : sum_of_call_names(&sides));
}

uint64_t record_fingerprint(const struct record *record, enum identity_scope scope)
{
    const char *words = record->rule ? record->rule : "";
    uint64_t rule =
        hash_bytes(hash_string(0, record_kind_name(record)), words, strcspn(words, "/"));
    if (record_is_catch_all(record))
        return rule;
    struct sides sides = record_sides(record);
    return map_key(map_key(rule, sum_of_sides(&sides, hash_frame_name, scope)),
                   sum_of_call_names(&sides));
}

uint64_t record_path(const struct record *record)
{
    uint64_t hash = hash_string(map_key(record->kind, record->severity), record->rule);
    for (size_t i = 0; i < record->operation_count; i++) {
        const struct record_operation *operation = &record->operations[i];
        hash = hash_string(hash_string(hash, operation->api), operation->mangled_kernel);
        for (size_t j = 0; j < operation->frame_count; j++) {
            const struct frame *frame = &operation->frames[j];
            hash = hash_string(hash, frame->function);
            if (frame->file)
                hash = map_key(hash_string(hash, path_base(frame->file)), frame->line);
            else if (frame->module)
                hash = hash_address(hash, frame);
        }
    }
    return hash;
}
