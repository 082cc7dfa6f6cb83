#include "src/cli/page/sources.h"

#include "src/cli/base.h"
#include "src/support/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CONTEXT_LINES = 2, LONGEST_LINE = 240, LARGEST_FILE = 16 << 20, NUMBER_SIZE = 24 };

void sources_want(json_t *wanted, const struct frame *frame)
{
    if (!frame->file || !frame->line)
        return;
    json_t *lines = json_incref(json_object_get(wanted, frame->file));
    for (long step = -CONTEXT_LINES; step <= CONTEXT_LINES; step++) {
        char number[NUMBER_SIZE];
        (void)snprintf(number, sizeof number, "%ld", frame->line + step);
        counts_add(&lines, number, 1);
    }
    json_object_set_new(wanted, frame->file, lines);
}

/* Only a regular file: a log could name a pipe or a device, which would never end. */
static bool read_text(const char *path, struct text *content)
{
    struct stat status;
    text_free(content);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read(path, LARGEST_FILE, content) == 0 &&
           strlen(text_string(content)) == content->length;
}

/* Logs may come from another machine, so ever shorter ends of the path are tried under `root`. */
static bool find_source(const char *file, const char *root, struct text *content)
{
    bool found = read_text(file, content);
    for (const char *end = file; root && end && !found; end = strchr(end + 1, '/')) {
        char *moved = string_printf("%s/%s", root, end);
        found = read_text(moved, content);
        free(moved);
    }
    return found;
}

static json_t *line_json(const char *line, size_t length)
{
    size_t kept = length < LONGEST_LINE ? length : LONGEST_LINE;
    while (kept && kept < length && (line[kept] & 0xc0) == 0x80) /* inside a UTF-8 sequence */
        kept--;
    char *copy = string_printf("%.*s%s", (int)kept, line, kept < length ? "..." : "");
    json_t *value = json_text(copy);
    free(copy);
    return value;
}

/* Compilers and Python end a line at LF, CRLF or a lone CR, and skip a byte-order mark. */
static json_t *pick_lines(const char *at, const json_t *numbers)
{
    json_t *lines = must(json_object());
    at += starts_with(at, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t line = 1; *at; line++) {
        char number[NUMBER_SIZE];
        (void)snprintf(number, sizeof number, "%zu", line);
        size_t length = strcspn(at, "\r\n");
        if (json_object_get(numbers, number))
            json_object_set_new(lines, number, line_json(at, length));
        at += length;
        at += starts_with(at, "\r\n") ? 2 : *at != '\0';
    }
    return lines;
}

json_t *sources_read(json_t *wanted, const char *root)
{
    json_t *sources = must(json_object()), *numbers;
    struct text content = {0};
    const char *file;
    json_object_foreach(wanted, file, numbers)
    {
        if (*file && find_source(file, root, &content))
            json_object_set_new(sources, file, pick_lines(text_string(&content), numbers));
    }
    text_free(&content);
    return sources;
}
