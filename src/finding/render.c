/* Records as text for people. */
#include "src/finding/excerpt.h"
#include "src/finding/names.h"
#include "src/finding/record.h"
#include "src/support/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define MAGENTA "\033[1;35m"
#define CYAN "\033[36m"
#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

/* A finding fits 30 lines, of which merged results take two to say which tests and ranks met it. */
enum { MOST_LINES = 28 };

/* How much of a finding is shown. */
struct allowance {
    size_t frames;     /* of each side; other operations get three at most */
    size_t per_role;   /* operations with one heading, such as a fault's suspects */
    size_t text_lines; /* of a detail or the hint */
    size_t operations;
};

/* From the most to the least. A finding gets the first that keeps it within MOST_LINES. */
static const struct allowance allowances[] = {
    {6, 8, 16, 12}, {5, 8, 16, 12}, {4, 8, 16, 12}, {3, 8, 16, 12}, {2, 8, 16, 12}, {2, 5, 16, 12},
    {2, 3, 16, 12}, {2, 2, 16, 12}, {1, 2, 12, 12}, {2, 1, 12, 12}, {1, 1, 8, 8},   {1, 1, 4, 3},
};

static const struct allowance everything = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

static const struct {
    const char *one, *many;
} counter_words[] = {
#define COUNTER(constant, key, one, many) {one, many},
#include "src/finding/counters.def"
#undef COUNTER
};

bool colour_wanted(int fd)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fd);
}

static void set_colour(struct text *out, struct style style, const char *colour)
{
    if (style.colour)
        text_puts(out, colour);
}

static void add_coloured(struct text *out, struct style style, const char *colour,
                         const char *string)
{
    set_colour(out, style, colour);
    escape_text(out, string);
    set_colour(out, style, PLAIN);
}

static void add_prefix(struct text *out, struct style style)
{
    if (style.pid)
        text_printf(out, "==%d== ", style.pid);
    text_puts(out, "streamsan: ");
}

/* Every line but the first is indented, so that none can pass for the start of a report. */
static void add_lines(struct text *out, const char *lines, const char *indent, size_t most)
{
    for (size_t count = 1;; count++) {
        size_t length = strcspn(lines, "\n");
        bool is_last = !lines[length] || !lines[length + 1];
        escape_bytes(out, lines, length);
        text_puts(out, is_last || count < most ? "\n" : " ... (--verbose shows the rest)\n");
        if (is_last || count == most)
            return;
        lines += length + 1;
        text_puts(out, indent);
    }
}

static void add_function(struct text *out, const char *function, bool in_full)
{
    struct text name = {0};
    if (!in_full)
        function_add_short(&name, function);
    escape_text(out, in_full ? function : text_string(&name));
    text_free(&name);
}

static void add_module_place(struct text *out, const struct frame *frame, bool for_addr2line)
{
    if (!frame->module) {
        text_printf(out, "0x%" PRIx64 " (generated code)", frame->offset);
        return;
    }
    text_puts(out, "(");
    escape_text(out, for_addr2line ? frame->module : path_base(frame->module));
    text_printf(out, "+0x%" PRIx64 ")", frame->offset);
    if (frame->build_id && for_addr2line) {
        text_puts(out, " (build id ");
        escape_text(out, frame->build_id);
        text_puts(out, ")");
    }
}

enum detail { IN_A_SENTENCE, IN_A_BACKTRACE, IN_FULL };

static void add_place(struct text *out, const struct frame *frame, enum detail detail)
{
    if (frame->function) {
        add_function(out, frame->function, detail == IN_FULL || !function_is_long(frame->function));
        if (!frame->file && frame->function_offset)
            text_printf(out, "+0x%" PRIx64, frame->function_offset);
        text_puts(out, " ");
    }
    if (!frame->file) {
        add_module_place(out, frame, !frame->function && detail != IN_A_SENTENCE);
        return;
    }
    escape_text(out, frame->file);
    if (frame->line)
        text_printf(out, ":%u", frame->line);
}

void render_frame(struct text *out, const struct frame *frame)
{
    add_place(out, frame, IN_A_SENTENCE);
}

static void add_frame(struct text *out, const struct frame *frame, size_t number,
                      struct style style)
{
    if (frame->owner != OWNER_USER)
        set_colour(out, style, FAINT);
    text_printf(out, "    #%zu ", number);
    add_place(out, frame, style.verbose ? IN_FULL : IN_A_BACKTRACE);
    text_puts(out, frame->inlined ? " (inlined)" : frame->python ? " (Python)" : "");
    if (frame->owner != OWNER_USER)
        set_colour(out, style, PLAIN);
    text_puts(out, "\n");
}

/* Frames keep their numbers, so a gap shows where some were left out. */
static void add_frames(struct text *out, const struct side *side, size_t most, struct style style)
{
    struct excerpt excerpt = excerpt_of(side);
    for (size_t i = 0; i < side->operation->frame_count; i++)
        if (style.verbose || excerpt_has(&excerpt, most, i))
            add_frame(out, &side->operation->frames[i], i, style);
}

static void add_name(struct text *out, const struct record_operation *operation, bool in_full)
{
    text_puts(out, operation->kernel ? "kernel " : "");
    add_function(out, operation->kernel ? operation->kernel : operation->api,
                 in_full || !operation->kernel);
}

void render_operation_name(struct text *out, const struct record_operation *operation)
{
    add_name(out, operation, false);
}

/* "kernel scale(float*) on stream 3, thread 4242" */
static void add_call(struct text *out, const struct record_operation *operation, bool in_full)
{
    add_name(out, operation, in_full);
    if (operation->stream) {
        bool numbered = strstr(operation->stream, "stream");
        text_puts(out, numbered ? " on " : " on the ");
        escape_text(out, operation->stream);
        text_puts(out, numbered ? "" : " stream");
    }
    if (operation->thread)
        text_printf(out, ", thread %d", operation->thread);
}

static void add_heading(struct text *out, const struct record *record,
                        const struct record_operation *operation, struct style style)
{
    /* A lone call is described by the first and the summary lines. */
    bool has_more = style.verbose && operation->kernel && function_is_long(operation->kernel);
    if (!operation->role && record->operation_count == 1 && operation->frame_count && !has_more)
        return;
    text_puts(out, "  ");
    if (operation->role) {
        add_coloured(out, style, BOLD, operation->role);
        text_puts(out, ": ");
    }
    add_call(out, operation, style.verbose);
    text_puts(out, "\n");
}

static size_t earlier_with_role(const struct record *record, size_t index)
{
    const char *role = record->operations[index].role;
    size_t count = 0;
    for (size_t i = 0; role && i < index; i++)
        count += operation_has_role(&record->operations[i], role);
    return count;
}

static void add_operations(struct text *out, const struct record *record,
                           const struct allowance *allowance, struct style style)
{
    struct sides sides = record_sides(record);
    size_t shown = 0;
    for (size_t i = 0; i < record->operation_count && shown < allowance->operations; i++) {
        const struct record_operation *operation = &record->operations[i];
        if (earlier_with_role(record, i) >= allowance->per_role)
            continue;
        shown++;
        add_heading(out, record, operation, style);
        if (operation->detail && *operation->detail) {
            text_puts(out, "    ");
            add_lines(out, operation->detail, "    ", allowance->text_lines);
        }
        struct side side = operation_as_side(&sides, operation);
        bool is_side = operation == sides.of[0].operation || operation == sides.of[1].operation;
        add_frames(out, &side, is_side || allowance->frames < 3 ? allowance->frames : 3, style);
    }
    if (shown < record->operation_count)
        text_printf(out, "  and %zu more, which --verbose shows\n",
                    record->operation_count - shown);
}

void render_summary(struct text *out, const struct record *record)
{
    struct sides sides = record_sides(record);
    const struct side *leader = sides_leader(&sides);
    escape_text(out, record_kind_name(record));
    if (!leader)
        return;
    if (side_frame(leader)) {
        text_puts(out, " in ");
        render_frame(out, side_frame(leader));
    }
    text_puts(out, ": ");
    add_call(out, leader->operation, false);
}

static void add_summary(struct text *out, const struct record *record, struct style style)
{
    text_puts(out, "  ");
    add_coloured(out, style, BOLD, "summary:");
    text_puts(out, " ");
    render_summary(out, record);
    text_puts(out, "\n");
}

static void add_hint(struct text *out, const struct record *record, size_t most_lines,
                     struct style style)
{
    if (!record->hint || !*record->hint)
        return;
    text_puts(out, "  ");
    add_coloured(out, style, CYAN, "hint:");
    text_puts(out, " ");
    add_lines(out, record->hint, "        ", most_lines);
}

static void add_first_line(struct text *out, const struct record *record, struct style style)
{
    add_prefix(out, style);
    add_coloured(out, style, record->severity == SEVERITY_ERROR ? RED : MAGENTA,
                 severity_name(record->severity));
    text_puts(out, ": ");
    escape_text(out, record_kind_name(record));
    text_puts(out, ": ");
    add_coloured(out, style, BOLD, record->message);
    text_puts(out, "\n");
}

static void add_record(struct text *out, const struct record *record,
                       const struct allowance *allowance, struct style style)
{
    add_first_line(out, record, style);
    add_operations(out, record, allowance, style);
    if (record->operation_count)
        add_summary(out, record, style);
    if (record->count > 1)
        text_printf(out, "  seen %" PRIu64 " times\n", record->count);
    add_hint(out, record, allowance->text_lines, style);
}

static size_t lines_from(const struct text *text, size_t start)
{
    size_t count = 0;
    for (size_t at = start; at < text->length; at++)
        count += text->bytes[at] == '\n';
    return count;
}

void render_record(struct text *out, const struct record *record, struct style style)
{
    if (style.verbose) {
        add_record(out, record, &everything, style);
        return;
    }
    if (record_is_catch_all(record)) {
        add_first_line(out, record, style);
        add_hint(out, record, 1, style);
        /* The hint's line end gives way to one more sentence. */
        out->length -= out->length > 0;
        text_puts(out, " --verbose lists the pairs.\n");
        return;
    }
    size_t start = out->length;
    for (size_t i = 0; i < COUNT_OF(allowances) && (!i || lines_from(out, start) > MOST_LINES);
         i++) {
        out->length = start;
        add_record(out, record, &allowances[i], style);
    }
}

void render_variant(struct text *out, const struct record *record, struct style style)
{
    struct text note = {0};
    text_printf(&note, "the same mistake again: %s", record->message);
    render_note(out, text_string(&note), style);
    text_free(&note);
    add_operations(out, record, &everything, style);
}

void render_note(struct text *out, const char *note, struct style style)
{
    add_prefix(out, style);
    add_coloured(out, style, CYAN, "note");
    text_puts(out, ": ");
    add_lines(out, note, "    ", SIZE_MAX);
}

static void add_count(struct text *out, uint64_t count, const char *one, const char *many)
{
    text_printf(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

void render_totals(struct text *out, const struct totals *totals, struct style style)
{
    add_prefix(out, style);
    add_count(out, totals->errors, "error, ", "errors, ");
    add_count(out, totals->warnings, "warning", "warnings");
    if (totals->suppressed)
        text_printf(out, ", %" PRIu64 " suppressed", totals->suppressed);
    text_puts(out, "; ");
    add_count(out, totals->counters[COUNTER_CALLS], "call checked (", "calls checked (");
    add_count(out, totals->counters[COUNTER_LAUNCHES], "launch)", "launches)");
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!counter_words[counter].one || !totals->counters[counter])
            continue;
        text_puts(out, "; ");
        add_count(out, totals->counters[counter], counter_words[counter].one,
                  counter_words[counter].many);
    }
    text_puts(out, "\n");
}
