#include "src/finding/site_rule.h"

#include "src/finding/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static const char side_separator[] = " & ", frame_separator[] = " < ";

/* A Python function, and a lambda that was inlined, have names that are in every file. */
static void name_frame(struct text *name, const struct frame *frame)
{
    if (!frame->function) {
        const char *path = frame->file ? frame->file : frame->module;
        text_puts(name, path ? path_base(path) : "-");
    } else if (frame->file && (frame->python || starts_with(frame->function, "operator"))) {
        text_printf(name, "%s:%s", path_base(frame->file), frame->function);
    } else {
        function_add_plain(name, frame->function);
    }
}

/* Opposite a site, the many kernels of a framework's own thread are all one side. */
static void name_call(struct text *name, const struct record_operation *operation, bool any_site)
{
    if (any_site)
        text_puts(name, "-");
    else
        function_add_plain(name, operation->kernel ? operation->kernel : operation->api);
}

void marked_sides_fill(struct marked_sides *marked, const struct record *record)
{
    struct sides sides = record_sides(record);
    *marked = (struct marked_sides){.count = sides.count};
    for (size_t i = 0; i < sides.count; i++) {
        const struct side *side = &sides.of[i];
        struct mark *marks = marked->of[i].marks;
        size_t count = 0;
        for (size_t at = side->first; at < side->operation->frame_count && count < MOST_MARKS;
             at++) {
            if (!side_is_marked_by(side, at))
                continue;
            marks[count].frame = &side->operation->frames[at];
            name_frame(&marks[count].name, marks[count].frame);
            count++;
        }
        if (!count)
            name_call(&marks[count++].name, side->operation, side_frame(sides_leader(&sides)));
        marked->of[i].count = count;
    }
}

void marked_sides_free(struct marked_sides *marked)
{
    for (size_t i = 0; i < marked->count; i++)
        for (size_t j = 0; j < marked->of[i].count; j++)
            text_free(&marked->of[i].marks[j].name);
}

enum position_unit { LINES_INTO_FUNCTION, LINE_OF_FILE, BYTES, UNIT_COUNT };

static const char *const position_signs[UNIT_COUNT] = {
    [LINES_INTO_FUNCTION] = "+", [LINE_OF_FILE] = ":", [BYTES] = "+0x"};

/* Returns false if the frame does not show its position in that unit. A template's instances
 * differ in their bytes, but are one function. */
static bool frame_position(const struct frame *frame, enum position_unit unit, uint64_t *position)
{
    if (unit == BYTES) {
        *position = frame->function ? frame->function_offset : frame->offset;
        return !frame->file &&
               (frame->function ? !function_is_template(frame->function) : frame->module != NULL);
    }
    *position = frame->line - (unit == LINES_INTO_FUNCTION ? frame->function_line : 0);
    return unit == LINE_OF_FILE ? frame->line != 0
                                : frame->function_line && frame->function_line <= frame->line;
}

static void write_mark(struct text *out, const struct mark *mark)
{
    /* A wildcard stands in for what could end the rule, or a part of it, or not be text. */
    for (const char *at = text_string(&mark->name); *at; at++)
        text_add(out, *at <= ' ' || *at > '~' || strchr("\"'", *at) ? "*" : at, 1);
    uint64_t position;
    for (enum position_unit unit = 0; mark->frame && unit < UNIT_COUNT; unit++) {
        if (frame_position(mark->frame, unit, &position)) {
            text_printf(out, unit == BYTES ? "%s%" PRIx64 : "%s%" PRIu64, position_signs[unit],
                        position);
            return;
        }
    }
}

/* The sides are sorted, so that a conflict that is met in both orders gets one rule. */
void site_rule_write(struct text *out, const struct marked_sides *marked)
{
    struct text sides[2] = {0};
    for (size_t i = 0; i < marked->count; i++) {
        for (size_t j = 0; j < marked->of[i].count; j++) {
            text_puts(&sides[i], j ? frame_separator : "");
            write_mark(&sides[i], &marked->of[i].marks[j]);
        }
    }
    bool swapped = marked->count == 2 && strcmp(text_string(&sides[0]), text_string(&sides[1])) > 0;
    text_printf(out, "%s%s%s", text_string(&sides[swapped]),
                marked->count == 2 ? side_separator : "", text_string(&sides[!swapped]));
    text_free(&sides[0]);
    text_free(&sides[1]);
}

/* A position that this build does not show, as a line without -g, is not held against it. */
static bool mark_matches(struct span pattern, const struct mark *mark)
{
    struct span name = span_of(text_string(&mark->name));
    if (glob_matches_whole(pattern, name))
        return true; /* also if the name ends in what looks like a position */
    const char *end = pattern.start + pattern.length;
    for (enum position_unit unit = 0; unit < UNIT_COUNT; unit++) {
        const char *digits = end, *sign = position_signs[unit];
        while (digits > pattern.start && (unit == BYTES ? isxdigit((unsigned char)digits[-1])
                                                        : isdigit((unsigned char)digits[-1])))
            digits--;
        size_t before = (size_t)(digits - pattern.start);
        if (digits == end || before < strlen(sign) || !starts_with(digits - strlen(sign), sign))
            continue;
        uint64_t position;
        if (mark->frame && frame_position(mark->frame, unit, &position) &&
            position != strtoull(digits, NULL, unit == BYTES ? 16 : 10))
            return false;
        pattern.length = before - strlen(sign);
        break;
    }
    return glob_matches_whole(pattern, name);
}

/* Takes what precedes the separator off `rest`, whose start is NULL after the last part. */
static struct span take_part(struct span *rest, const char *separator)
{
    const char *found = memmem(rest->start, rest->length, separator, strlen(separator));
    struct span part = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t taken = part.length + strlen(separator);
    *rest = found ? (struct span){rest->start + taken, rest->length - taken} : (struct span){0};
    return part;
}

static bool side_matches(struct span pattern, const struct marked_sides *marked, size_t side)
{
    for (size_t i = 0; i < marked->of[side].count; i++)
        if (!pattern.start ||
            !mark_matches(take_part(&pattern, frame_separator), &marked->of[side].marks[i]))
            return false;
    return !pattern.start;
}

bool site_rule_matches(const char *rule, const struct marked_sides *marked)
{
    struct span second = span_of(rule), first = take_part(&second, side_separator);
    if (!marked->count)
        return !*rule;
    if (marked->count != (second.start ? 2U : 1U))
        return false;
    for (size_t i = 0; i < marked->count; i++)
        if (side_matches(first, marked, i) && (!second.start || side_matches(second, marked, !i)))
            return true;
    return false;
}
