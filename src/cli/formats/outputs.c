#include "src/cli/formats/outputs.h"

#include "src/cli/base.h"
#include "src/cli/files.h"
#include "src/cli/formats/source_path.h"
#include "src/finding/suppressions.h"
#include "src/support/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

json_t *test_result(const char *name, bool failed, const char *message)
{
    return must(json_pack("{so sb so}", "name", json_text(name), "failed", failed, "message",
                          json_text(message)));
}

/* One rule for each pair of lines at which the finding was met. */
static void add_rules(struct text *out, const struct results_entry *entry, json_t **written)
{
    bool headed = false;
    for (size_t i = 0; i <= entry->variant_count; i++) {
        struct text rule = {0};
        suppression_for_record(&rule, i ? &entry->variants[i - 1] : &entry->record);
        if (!json_object_get(*written, text_string(&rule))) {
            counts_add(written, text_string(&rule), 1);
            if (!headed) {
                text_printf(out, "# %s: ", severity_name(entry->record.severity));
                escape_text(out, entry->record.message);
                text_puts(out, "\n");
            }
            headed = true;
            text_printf(out, "%s\n", text_string(&rule));
        }
        text_free(&rule);
    }
}

static void format_suppressions(struct text *out, const struct conclusion *conclusion)
{
    json_t *written = NULL;
    for (size_t i = 0; i < conclusion->results->entry_count; i++)
        add_rules(out, &conclusion->results->entries[i], &written);
    json_decref(written);
}

static const struct {
    const char *option;
    size_t path_offset;
    void (*format)(struct text *out, const struct conclusion *conclusion);
} outputs[] = {
    {"--json", offsetof(struct options, json), format_json},
    {"--junit", offsetof(struct options, junit), format_junit},
    {"--sarif", offsetof(struct options, sarif), format_sarif},
    {"--html", offsetof(struct options, html), format_html},
    {"--gen-suppressions", offsetof(struct options, gen_suppressions), format_suppressions},
};

static const char *path_of(const struct options *options, size_t output)
{
    return *(const char *const *)((const char *)options + outputs[output].path_offset);
}

static bool make_folder_for(const char *path)
{
    char *copy = must(strdup(path));
    int failure = make_writable_folder(dirname(copy));
    free(copy);
    errno = failure;
    return !failure;
}

static bool can_write(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT && make_folder_for(path);
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
}

static bool is_stream(const char *path)
{
    return names_a_descriptor(path) || strcmp(path, "/dev/null") == 0;
}

/* Neither need exist yet. */
static bool name_one_file(const char *first, const char *second)
{
    if (!first || !second)
        return false;
    char *one = tidy_path(first), *other = tidy_path(second);
    bool same = strcmp(one, other) == 0 || is_same_file(first, second);
    free(one);
    free(other);
    return same;
}

void outputs_check(const struct options *options)
{
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *path = path_of(options, i);
        if (!path || strcmp(path, "/dev/stdout") == 0)
            continue;
        if (is_stream(path) ? access(path, F_OK) != 0 : !can_write(path))
            die("%s: cannot write %s: %s", outputs[i].option, path, strerror(errno));
        if (is_stream(path))
            continue;
        for (size_t j = 0; j < i; j++)
            if (name_one_file(path_of(options, j), path))
                die("%s and %s both name %s", outputs[j].option, outputs[i].option, path);
        if (outputs[i].format != format_suppressions && name_one_file(options->suppressions, path))
            die("--suppressions and %s both name %s", outputs[i].option, path);
    }
}

/* Every result is JSON or markup. Any other file was most likely named by mistake, as in
 * `streamsan --json ./program`, and stays until there is a result to put in its place. */
static bool holds_a_result(const char *path)
{
    struct stat status;
    if (is_stream(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    int first = getc(file);
    fclose(file);
    return first == '{' || first == '<';
}

void outputs_withdraw(const struct options *options, char *const *operands)
{
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *path = path_of(options, i);
        if (!path || !holds_a_result(path))
            continue;
        bool is_input = false;
        for (char *const *operand = operands; *operand; operand++)
            is_input |= is_same_file(*operand, path);
        /* A link, or a file that is mounted by itself, can only be emptied. */
        struct stat status;
        bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
        if (!is_input && (is_link || unlink(path) != 0) && truncate(path, 0) != 0 &&
            errno != ENOENT)
            die("%s: cannot write %s: %s", outputs[i].option, path, strerror(errno));
    }
}

static bool write_output(const struct conclusion *conclusion, size_t output)
{
    const char *path = path_of(conclusion->options, output);
    const char *rules_in_use = conclusion->options->suppressions;
    /* The rules in use hid their findings, so they would not be written again. */
    bool adds_rules = outputs[output].format == format_suppressions && rules_in_use &&
                      is_same_file(path, rules_in_use);
    struct text content = {0};
    if (adds_rules && conclusion->results->entry_count)
        text_puts(&content, "\n");
    outputs[output].format(&content, conclusion);
    bool written = save_file(path, &content, adds_rules || is_stream(path) ? O_APPEND : O_TRUNC);
    if (!written)
        say("%s: cannot write %s: %s", outputs[output].option, path, strerror(errno));
    text_free(&content);
    return written;
}

bool outputs_write(const struct conclusion *conclusion)
{
    bool all_written = true;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (path_of(conclusion->options, i) && !write_output(conclusion, i))
            all_written = false;
    return all_written;
}
