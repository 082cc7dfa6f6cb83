/* Reading suppression files. */
#include "src/finding/suppressions.h"

#include "src/finding/names.h"
#include "src/support/array.h"
#include "src/support/escape.h"
#include "src/support/file.h"
#include "src/support/suggest.h"

#include <stdio.h>
#include <stdlib.h>

enum { FILE_SIZE_LIMIT = 16 << 20 };

static const char built_in_rules[] =
    "# NVIDIA's libraries use the legacy stream for their own set-up under these calls.\n"
    "# Each of these rules is matched only against the outermost frame in those libraries.\n"
    "wrong-stream:^cufft*Plan*\n"
    "wrong-stream:^curandCreateGenerator\n"
    "wrong-stream:^curandGeneratePoisson\n"
    "# PyTorch seeds a graph's random numbers on the capture stream, and again at each replay\n"
    "# with no event between the two. This rule is matched against every frame.\n"
    "race:^at::cuda::CUDAGraph::capture_begin\n"
    "# XLA's timer and its delay kernel shake hands through a word of pinned memory.\n"
    "host-access:^stream_executor::gpu::CudaTimer::GetElapsedDuration\n";

static const char *const rule_kinds[KIND_COUNT + 1] = {
#define KIND(constant, name, meaning) name,
#include "src/finding/kinds.def"
#undef KIND
    "*"};

static size_t space_length(const char *bytes, size_t available)
{
    if (available >= 2 && memcmp(bytes, "\xc2\xa0", 2) == 0) /* pasted from a web page */
        return 2;
    if (available >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) /* a byte-order mark */
        return 3;
    return available && strchr(" \t\f\v\x1a", *bytes) ? 1 : 0;
}

static struct span trim(struct span span)
{
    for (size_t skip; (skip = space_length(span.start, span.length));)
        span = (struct span){span.start + skip, span.length - skip};
    size_t end = 0;
    for (size_t at = 0; at < span.length;) {
        size_t skip = space_length(span.start + at, span.length - at);
        at += skip ? skip : 1;
        if (!skip)
            end = at;
    }
    return (struct span){span.start, end};
}

static struct span unquote(struct span span)
{
    if (span.length >= 2 && strchr("\"'", span.start[0]) &&
        span.start[span.length - 1] == span.start[0])
        return (struct span){span.start + 1, span.length - 2};
    return span;
}

/* A # inside a word, as in "{lambda()#1}", starts no comment. */
static struct span without_comment(struct span line)
{
    for (size_t at = 0; at < line.length; at++)
        if (line.start[at] == '#' && (!at || space_length(line.start + at - 1, 1)))
            return (struct span){line.start, at};
    return line;
}

static bool add_rule(struct suppressions *set, enum kind kind, struct span glob, unsigned line)
{
    if (!ARRAY_RESERVE(set->rules, set->count + 1, set->capacity))
        return false;
    char *text;
    if (asprintf(&text, "%s:%.*s", rule_kinds[kind], (int)glob.length, glob.start) < 0)
        return false;
    set->rules[set->count++] = (struct suppression){
        .text = text, .glob = strchr(text, ':') + 1, .kind = kind, .line = line};
    return true;
}

static bool reject(struct text *cause, const char *problem, struct span quoted)
{
    text_printf(cause, "%s '", problem);
    escape_bytes(cause, quoted.start, quoted.length < 200 ? quoted.length : 200);
    text_puts(cause, "'");
    return false;
}

static bool parse_line(struct suppressions *set, struct span line, unsigned number,
                       struct text *cause)
{
    line = unquote(trim(without_comment(trim(line))));
    if (!line.length)
        return true;
    const char *colon = memchr(line.start, ':', line.length);
    if (!colon)
        return reject(cause, "expected KIND:GLOB, such as race:my_function, but found", line);
    size_t before = (size_t)(colon - line.start);
    struct span word = trim((struct span){line.start, before});
    struct span glob = unquote(trim((struct span){colon + 1, line.length - before - 1}));

    enum kind kind = 0;
    while (kind <= KIND_COUNT && !name_matches(word.start, word.length, rule_kinds[kind]))
        kind++;
    if (kind > KIND_COUNT) {
        reject(cause, "unknown kind", word);
        suggest_values(cause, word.start, word.length, rule_kinds, COUNT_OF(rule_kinds));
        return false;
    }
    if (!glob.length)
        return reject(cause, "a name, or * for all, must follow the colon in", line);
    return add_rule(set, kind, glob, number) || reject(cause, "out of memory at", line);
}

bool suppressions_parse(struct suppressions *set, const char *bytes, size_t length,
                        const char *file_name, struct text *error)
{
    if (length && memchr(bytes, '\0', length)) {
        escape_text(error, file_name);
        text_puts(error, ": the file holds NUL bytes, as UTF-16 does; save it as UTF-8");
        return false;
    }
    struct text cause = {0};
    unsigned number = 1;
    for (size_t at = 0; at < length; number++) {
        size_t end = at;
        while (end < length && bytes[end] != '\n' && bytes[end] != '\r')
            end++;
        if (!parse_line(set, (struct span){bytes + at, end - at}, number, &cause)) {
            escape_text(error, file_name);
            text_printf(error, ":%u: %s", number, text_string(&cause));
            text_free(&cause);
            return false;
        }
        at = end + (end + 1 < length && bytes[end] == '\r' && bytes[end + 1] == '\n' ? 2 : 1);
    }
    return true;
}

bool suppressions_load(struct suppressions *set, const char *path, struct text *error)
{
    struct text content = {0};
    int failure = file_read(path, FILE_SIZE_LIMIT, &content);
    if (failure) {
        text_puts(error, "cannot read the suppression file '");
        escape_text(error, path);
        text_printf(error, "': %s", strerror(failure));
    }
    bool loaded =
        !failure && suppressions_parse(set, text_string(&content), content.length, path, error);
    text_free(&content);
    return loaded;
}

bool suppressions_add_built_in(struct suppressions *set)
{
    size_t first = set->count;
    struct text error = {0};
    bool added = suppressions_parse(set, built_in_rules, strlen(built_in_rules), "", &error);
    text_free(&error);
    for (size_t i = first; i < set->count; i++)
        set->rules[i].built_in = true;
    return added;
}

void suppressions_print_built_in(struct text *out)
{
    text_puts(out, built_in_rules);
}

void suppressions_free(struct suppressions *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->rules[i].text);
    free(set->rules);
    *set = (struct suppressions){0};
}
