/* One file: from its bytes to its records, and what is wrong with it. */
#include "src/cli/logs/log_reader.h"

#include "src/cli/base.h"
#include "src/cli/logs/log_records.h"
#include "src/cli/logs/stored_report.h"

#include <errno.h>
#include <string.h>

/* Far above any real finding. It bounds the memory that a damaged file can take. */
enum { LONGEST_LINE = 16 << 20 };

struct source {
    struct results *results;
    const char *name;
    struct reading *reading;
    size_t lines, records, bad_lines, first_bad_line;
    bool cut_short, has_report;
    json_error_t whole_error; /* why the file is not JSON as a whole, if that was tried */
};

void results_add_problem(struct results *results, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    counts_add(&results->problems, text_string(&message), 1);
    results->incomplete = true;
    text_free(&message);
}

enum line_end { END_OF_LINE, END_OF_FILE };

/* Leaves out the line end (LF, CRLF or CR), and the zero bytes that a crashed file system leaves.
 */
static enum line_end read_line(FILE *log, struct text *line)
{
    char block[4096];
    size_t used = 0;
    int letter;
    line->length = 0;
    while ((letter = getc_unlocked(log)) != EOF && letter != '\n' && letter != '\r') {
        if (!letter || line->length >= LONGEST_LINE)
            continue;
        block[used++] = (char)letter;
        if (used == sizeof block) {
            text_add(line, block, used);
            used = 0;
        }
    }
    text_add(line, block, used);
    int next = letter == '\r' ? getc_unlocked(log) : '\n';
    if (next != '\n')
        ungetc(next, log);
    return letter == EOF ? END_OF_FILE : END_OF_LINE;
}

static const char *skip_byte_order_mark(const char *line)
{
    static const char mark[] = "\xef\xbb\xbf";
    return starts_with(line, mark) ? line + strlen(mark) : line;
}

static void note_bad_line(struct source *source)
{
    if (!source->bad_lines++)
        source->first_bad_line = source->lines;
}

static void take_record(struct source *source, const json_t *line)
{
    source->records++;
    if (!reading_take(source->reading, line))
        note_bad_line(source);
}

static void take_line(struct source *source, const struct text *bytes, enum line_end end)
{
    source->lines++;
    const char *start = skip_byte_order_mark(text_string(bytes));
    if (!start[strspn(start, " \t\r")])
        return;
    json_t *line = json_loads(start, 0, NULL);
    if (member_string(line, "type"))
        take_record(source, line);
    else if (end == END_OF_FILE && !line && *start == '{')
        source->cut_short = true;
    else
        note_bad_line(source);
    json_decref(line);
}

static void describe_damage(const struct source *source, bool has_header)
{
    const char *name = source->name;
    struct results *results = source->results;
    if (source->cut_short)
        results_add_problem(results,
                            "%s is cut short in line %zu, as by a kill or a full disk; "
                            "the lines before it were read",
                            name, source->lines);
    else if (!source->records && !source->bad_lines)
        results_add_problem(results, "%s is empty: its process was killed or the disk was full",
                            name);
    if (source->bad_lines && !source->records && *source->whole_error.text)
        results_add_problem(results,
                            "%s is not a streamsan log, nor a whole JSON report (line %d: %s)",
                            name, source->whole_error.line, source->whole_error.text);
    else if (source->bad_lines && !source->records)
        results_add_problem(results, "%s is not a streamsan log, nor a whole JSON report", name);
    else if (source->bad_lines)
        results_add_problem(
            results, "%s has %zu damaged line%s, from line %zu on; the others were read", name,
            source->bad_lines, plural(source->bad_lines, "s"), source->first_bad_line);
    else if (source->records && !has_header && !source->has_report)
        results_add_problem(results, "%s lacks its first line; the others were read", name);
}

/* `line` holds the first line already. */
static void take_lines(struct source *source, FILE *log, struct text *line, enum line_end end)
{
    take_line(source, line, end);
    while (end != END_OF_FILE) {
        end = read_line(log, line);
        take_line(source, line, end);
    }
}

/* The values of a text that holds any number of them, with those of a list taken out of it. NULL
 * if it is not all JSON. */
static json_t *parse_values(const char *text, json_error_t *error)
{
    json_t *values = must(json_array());
    for (const char *end = text + strlen(text); text[strspn(text, " \t\r\n")];
         text += error->position) {
        json_t *value = json_loadb(text, (size_t)(end - text), JSON_DISABLE_EOF_CHECK, error);
        if (!value) {
            json_decref(values);
            return NULL;
        }
        if (json_array_extend(values, value) != 0)
            json_array_append(values, value);
        json_decref(value);
    }
    return values;
}

static void take_values(struct source *source, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);
        source->lines++;
        if (is_stored_report(value)) {
            source->records++;
            source->has_report = true;
            if (!stored_report_replay(value, source->name, source->results, source->reading))
                note_bad_line(source);
        } else if (member_string(value, "type")) {
            take_record(source, value);
        } else {
            note_bad_line(source);
        }
    }
}

/* A report spreads over many lines, and so does a log that jq has printed. The file may be a pipe,
 * so its text is kept, to be read by lines after all if it is damaged. */
static void take_whole_file(struct source *source, FILE *file, struct text *line, enum line_end end)
{
    struct text content = {0};
    char block[4096];
    text_printf(&content, "%s%s", skip_byte_order_mark(text_string(line)),
                end == END_OF_LINE ? "\n" : "");
    for (size_t got; (got = fread(block, 1, sizeof block, file));)
        text_add(&content, block, got);
    bool is_text = !content.cut && strlen(text_string(&content)) == content.length;
    json_t *values = is_text ? parse_values(text_string(&content), &source->whole_error) : NULL;
    if (values) {
        take_values(source, values);
    } else {
        FILE *again = must(fmemopen(must(content.bytes), content.length, "r"));
        take_lines(source, again, line, read_line(again, line));
        fclose(again);
    }
    json_decref(values);
    text_free(&content);
}

static bool may_spread_over_lines(const struct text *first_line)
{
    const char *start = skip_byte_order_mark(text_string(first_line));
    start += strspn(start, " \t");
    json_t *value = json_loads(start, 0, NULL);
    bool has_type = member_string(value, "type");
    json_decref(value);
    return !has_type && (!*start || *start == '{' || *start == '[');
}

void results_read_log(struct results *results, FILE *log, const char *name)
{
    struct source source = {
        .results = results, .name = name, .reading = reading_begin(results, name)};
    struct text line = {0};
    enum line_end end = read_line(log, &line);
    if (may_spread_over_lines(&line))
        take_whole_file(&source, log, &line, end);
    else
        take_lines(&source, log, &line, end);
    int failure = ferror(log) ? errno : 0;
    bool has_header = reading_end(source.reading);
    if (failure)
        results_add_problem(results, "cannot read all of %s: %s", name, strerror(failure));
    else
        describe_damage(&source, has_header);
    text_free(&line);
}

bool run_is_within(const char *id, const char *outer_run)
{
    size_t length = strlen(outer_run);
    return starts_with(id, outer_run) && (!id[length] || id[length] == '/');
}

bool log_is_of_run(FILE *log, const char *run)
{
    struct text bytes = {0};
    read_line(log, &bytes);
    rewind(log);
    /* Most logs in a shared folder are other runs', and need no parsing to tell. */
    json_t *line = strstr(text_string(&bytes), run) ? json_loads(bytes.bytes, 0, NULL) : NULL;
    const char *own = member_string(line, "run");
    bool matches = own && run_is_within(own, run);
    json_decref(line);
    text_free(&bytes);
    return matches;
}
