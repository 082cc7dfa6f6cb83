/* Records as text for people. */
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

enum { RUN_HEAD = 6, RUN_TAIL = 2, LONG_RUN = 12 };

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
static void add_lines(struct text *out, const char *lines, const char *indent)
{
    for (;;) {
        size_t length = strcspn(lines, "\n");
        escape_bytes(out, lines, length);
        text_puts(out, "\n");
        if (!lines[length] || !lines[length + 1])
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

static void add_module_place(struct text *out, const struct frame *frame)
{
    if (!frame->module) {
        text_printf(out, "0x%" PRIx64 " (generated code)", frame->offset);
        return;
    }
    text_puts(out, "(");
    escape_text(out, frame->function ? path_base(frame->module) : frame->module);
    text_printf(out, "+0x%" PRIx64 ")", frame->offset);
    if (frame->build_id && !frame->function) {
        text_puts(out, " (build id ");
        escape_text(out, frame->build_id);
        text_puts(out, ")");
    }
}

void render_frame(struct text *out, const struct frame *frame)
{
    if (frame->function) {
        add_function(out, frame->function, frame->owner == OWNER_USER);
        if (!frame->file && frame->function_offset)
            text_printf(out, "+0x%" PRIx64, frame->function_offset);
        text_puts(out, " ");
    }
    if (!frame->file) {
        add_module_place(out, frame);
        return;
    }
    escape_text(out, frame->file);
    if (frame->line)
        text_printf(out, ":%u", frame->line);
}

/* The length of the run of native toolkit frames that starts at `first`. */
static size_t toolkit_run(const struct record_operation *operation, size_t first)
{
    size_t end = first;
    while (end < operation->frame_count && operation->frames[end].owner == OWNER_TOOLKIT &&
           !operation->frames[end].python)
        end++;
    return end - first;
}

static void add_frame(struct text *out, const struct frame *frame, size_t number,
                      struct style style)
{
    if (frame->owner != OWNER_USER)
        set_colour(out, style, FAINT);
    text_printf(out, "    #%zu ", number);
    render_frame(out, frame);
    text_puts(out, frame->inlined ? " (inlined)" : frame->python ? " (Python)" : "");
    if (frame->owner != OWNER_USER)
        set_colour(out, style, PLAIN);
    text_puts(out, "\n");
}

/* Thrust and PyTorch put dozens of frames between the call and the user's line. */
static void add_frames(struct text *out, const struct record_operation *operation,
                       struct style style)
{
    for (size_t first = 0, run; first < operation->frame_count; first += run) {
        run = toolkit_run(operation, first);
        run += !run;
        for (size_t i = 0; i < run; i++) {
            if (run < LONG_RUN || i < RUN_HEAD || i >= run - RUN_TAIL)
                add_frame(out, &operation->frames[first + i], first + i, style);
            else if (i == RUN_HEAD)
                text_printf(out, "    ... %zu more library frames\n", run - RUN_HEAD - RUN_TAIL);
        }
    }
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

static void add_operation(struct text *out, const struct record_operation *operation, bool alone,
                          struct style style)
{
    /* A lone call is described by the first and the summary lines. */
    bool shortened = operation->kernel && function_is_long(operation->kernel);
    if (operation->role || !alone || !operation->frame_count || shortened) {
        text_puts(out, "  ");
        if (operation->role) {
            add_coloured(out, style, BOLD, operation->role);
            text_puts(out, ": ");
        }
        add_call(out, operation, true);
        text_puts(out, "\n");
    }
    if (operation->detail && *operation->detail) {
        text_puts(out, "    ");
        add_lines(out, operation->detail, "    ");
    }
    add_frames(out, operation, style);
}

static void add_summary(struct text *out, const struct record *record, struct style style)
{
    for (size_t i = 0; i < record->operation_count; i++) {
        const struct frame *frame = operation_user_frame(&record->operations[i]);
        if (!frame)
            continue;
        text_puts(out, "  ");
        add_coloured(out, style, BOLD, "summary:");
        text_puts(out, " ");
        escape_text(out, record_kind_name(record));
        text_puts(out, " in ");
        render_frame(out, frame);
        text_puts(out, ": ");
        add_call(out, &record->operations[i], false);
        text_puts(out, "\n");
        return;
    }
}

void render_record(struct text *out, const struct record *record, struct style style)
{
    add_prefix(out, style);
    add_coloured(out, style, record->severity == SEVERITY_ERROR ? RED : MAGENTA,
                 severity_name(record->severity));
    text_puts(out, ": ");
    escape_text(out, record_kind_name(record));
    text_puts(out, ": ");
    add_coloured(out, style, BOLD, record->message);
    text_puts(out, "\n");
    for (size_t i = 0; i < record->operation_count; i++)
        add_operation(out, &record->operations[i], record->operation_count == 1, style);
    add_summary(out, record, style);
    if (record->count > 1)
        text_printf(out, "  seen %" PRIu64 " times\n", record->count);
    if (record->hint) {
        text_puts(out, "  ");
        add_coloured(out, style, CYAN, "hint:");
        text_puts(out, " ");
        add_lines(out, record->hint, "        ");
    }
}

void render_note(struct text *out, const char *note, struct style style)
{
    add_prefix(out, style);
    add_coloured(out, style, CYAN, "note");
    text_puts(out, ": ");
    add_lines(out, note, "    ");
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
