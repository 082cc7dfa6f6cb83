#include "src/finding/identity.h"

#include "src/finding/names.h"
#include "src/support/hash.h"
#include "src/support/map.h"

enum { INNERMOST_OPERATIONS = 2, INNERMOST_FRAMES = 3 };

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

static uint64_t hash_kind(const struct record *record)
{
    return hash_string(0, rule_is_also_a_race(record->rule) ? kind_name(KIND_RACE)
                                                            : record_kind_name(record));
}

static const char *rule_of(const struct record *record)
{
    return rule_is_also_a_race(record->rule) ? RULE_UNORDERED : record->rule ? record->rule : "";
}

uint64_t record_mistake(const struct record *record, enum identity_scope scope)
{
    uint64_t rule = hash_string(hash_kind(record), rule_of(record));
    if (record_is_catch_all(record))
        return rule;
    struct sides sides = record_sides(record);
    uint64_t places = sum_of_sides(&sides, hash_frame_place, scope);
    return map_key(rule, places ? places : sum_of_call_names(&sides));
}

/* One call into an NVIDIA library on the wrong stream is known by the library's function, whichever
 * kernels it runs. */
static uint64_t hash_innermost_names(enum kind kind, const struct record_operation *operation)
{
    const struct frame *entry =
        kind == KIND_WRONG_STREAM ? operation_library_entry(operation) : NULL;
    uint64_t hash = entry ? hash_string(0, entry->function) : hash_call_name(0, operation);
    size_t taken = 0;
    for (size_t i = entry ? (size_t)(entry + 1 - operation->frames) : 0;
         i < operation->frame_count && taken < INNERMOST_FRAMES; i++) {
        const struct frame *frame = &operation->frames[i];
        if (frame->owner != OWNER_USER || !frame->function)
            continue;
        hash = hash_frame_name(hash, frame, ACROSS_BUILDS);
        taken++;
    }
    return hash;
}

static bool is_marked_by_innermost_names(const struct side *side)
{
    size_t passed = 0;
    bool all_named = true;
    for (size_t i = 0; i < side->operation->frame_count; i++) {
        const struct frame *frame = &side->operation->frames[i];
        if (frame->owner == OWNER_USER) {
            passed++;
            all_named &= frame->function != NULL;
        }
        /* The kernel's name stands for a function of NVIDIA's. */
        bool is_hashed = frame->function && frame->owner != OWNER_TOOLKIT && all_named &&
                         passed <= INNERMOST_FRAMES;
        if (!is_hashed && side_is_marked_by(side, i))
            return false;
    }
    return true;
}

bool record_is_told_by_innermost_names(const struct record *record)
{
    struct sides sides = record_sides(record);
    bool told = !record_is_catch_all(record);
    for (size_t i = 0; told && i < sides.count; i++)
        told = sides.of[i].operation - record->operations < INNERMOST_OPERATIONS &&
               is_marked_by_innermost_names(&sides.of[i]);
    return told;
}

uint64_t record_fingerprint(const struct record *record, enum identity_scope scope)
{
    const char *words = rule_of(record);
    uint64_t rule = hash_bytes(hash_kind(record), words, strcspn(words, "/"));
    if (record_is_catch_all(record))
        return rule;
    if (record_is_told_by_innermost_names(record)) {
        uint64_t sum = 0;
        for (size_t i = 0; i < record->operation_count && i < INNERMOST_OPERATIONS; i++)
            sum += hash_innermost_names(record->kind, &record->operations[i]);
        return map_key(rule, sum);
    }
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
