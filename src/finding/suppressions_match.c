/* Matching findings against suppression rules, and writing a rule for a finding. */
#include "src/finding/names.h"
#include "src/finding/suppressions.h"

/* TSan's patterns: a match anywhere in the name, unless ^ or $ ties it to an end; * is any text. */
static bool glob_matches(const char *pattern, struct span name)
{
    struct span glob = span_of(pattern);
    bool tied_to_start = *pattern == '^';
    glob = (struct span){glob.start + tied_to_start, glob.length - tied_to_start};
    bool tied_to_end = glob.length && glob.start[glob.length - 1] == '$';
    glob.length -= tied_to_end;

    for (;;) {
        const char *star = memchr(glob.start, '*', glob.length);
        size_t length = star ? (size_t)(star - glob.start) : glob.length;
        if (length > name.length)
            return false;
        const char *from = name.start + (!star && tied_to_end ? name.length - length : 0);
        const char *found =
            memmem(from, name.length - (size_t)(from - name.start), glob.start, length);
        if (!found || (tied_to_start && found != name.start))
            return false;
        if (!star)
            return true;
        name = (struct span){found + length, name.length - (size_t)(found - name.start) - length};
        glob = (struct span){star + 1, glob.length - length - 1};
        tied_to_start = false;
    }
}

static bool function_matches(const char *glob, const char *function)
{
    return function && (glob_matches(glob, span_of(function)) ||
                        glob_matches(glob, function_qualified(function)));
}

static bool path_matches(const char *glob, const char *path)
{
    return path &&
           (glob_matches(glob, span_of(path)) || glob_matches(glob, span_of(path_base(path))));
}

static bool operation_matches(const char *glob, const struct record_operation *operation)
{
    if (function_matches(glob, operation->api) || function_matches(glob, operation->kernel) ||
        function_matches(glob, operation->mangled_kernel))
        return true;
    for (size_t i = 0; i < operation->frame_count; i++) {
        const struct frame *frame = &operation->frames[i];
        if (function_matches(glob, frame->function) || path_matches(glob, frame->file) ||
            path_matches(glob, frame->module))
            return true;
    }
    return false;
}

static bool library_entry_matches(const char *glob, const struct record_operation *operation)
{
    const struct frame *entry = operation_library_entry(operation);
    return entry && function_matches(glob, entry->function);
}

static bool rule_matches(const struct suppression *rule, const struct record *record)
{
    if (rule->kind != KIND_COUNT && rule->kind != record->kind)
        return false;
    bool entry_only = rule->built_in && rule->kind == KIND_WRONG_STREAM;
    for (size_t i = 0; i < record->operation_count; i++)
        if (entry_only ? library_entry_matches(rule->glob, &record->operations[i])
                       : operation_matches(rule->glob, &record->operations[i]))
            return true;
    return strcmp(rule->glob, "*") == 0;
}

const struct suppression *suppressions_match(const struct suppressions *set,
                                             const struct record *record)
{
    for (size_t i = 0; i < set->count; i++)
        if (rule_matches(&set->rules[i], record))
            return &set->rules[i];
    return NULL;
}

static struct span narrowest_name(const struct record *record)
{
    const struct frame *frame = record_user_frame(record);
    /* Python's "<module>" and "<lambda>", and a C++ lambda's bare name, are in every program. */
    if (frame && frame->function && frame->function[0] != '<' &&
        !starts_with(frame->function, "operator"))
        return function_qualified(frame->function);
    if (frame && frame->file)
        return span_of(path_base(frame->file));
    const struct record_operation *first = record->operation_count ? record->operations : NULL;
    if (first && first->kernel)
        return function_qualified(first->kernel);
    if (frame && frame->module)
        return span_of(path_base(frame->module));
    return span_of(first && first->api ? first->api : "");
}

void suppression_for_record(struct text *out, const struct record *record)
{
    struct span name = narrowest_name(record);
    const char *kind = record->kind < KIND_COUNT ? kind_name(record->kind) : "*";
    text_printf(out, "%s:%s", kind, name.length ? "^" : "*");
    for (size_t at = 0; at < name.length; at++) {
        /* A wildcard stands in for what could end the line, start a comment or not be text. */
        unsigned char byte = (unsigned char)name.start[at];
        bool comment = byte == '#' && at && name.start[at - 1] == ' ';
        text_add(out, byte < ' ' || byte > '~' || comment ? "*" : name.start + at, 1);
    }
    text_puts(out, name.length ? "$" : "");
}
