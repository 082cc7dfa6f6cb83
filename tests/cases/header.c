#include "tests/cases/header.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/files.h"

#define MAX_CASES 1024

static struct test_case cases[MAX_CASES];
static size_t case_count;

/* What follows `prefix` on the line, up to one of `ends`. NULL if that is nothing. */
static const char *after(const char *line, const char *prefix, const char *ends)
{
    if (strncmp(line, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *value = line + strlen(prefix);
    int length = (int)strcspn(value, ends);
    return length ? format("%.*s", length, value) : NULL;
}

static const char *field(const char *line, const char *label)
{
    const char *comment = after(line, "// ", "\n") ?: after(line, "# ", "\n");
    return comment ? after(comment, label, "") : NULL;
}

static void read_line(struct test_case *current, const char *line)
{
#define FIELD(name) current->name = field(line, #name ": ") ?: current->name;
    CASE_FIELDS(FIELD)
#undef FIELD
    current->scenario = after(line, "SCENARIO(", ")") ?: current->scenario;
}

static void read_program(const char *path)
{
    struct test_case *current = NULL;
    for (const char *line = read_file(path); line && *line; line = strchrnul(line, '\n')) {
        line += strspn(line, "\n");
        if (field(line, "what: ") && case_count < MAX_CASES) {
            current = &cases[case_count++];
            current->program = after(strrchr(path, '/'), "/", ".");
            current->path = format("%s", path);
            current->is_python = strcmp(strrchr(path, '.'), ".py") == 0;
        }
        if (current)
            read_line(current, line);
    }
    if (!current || case_count == MAX_CASES) {
        (void)fprintf(stderr, "%s has no \"what:\" header, or there are too many cases\n", path);
        exit(EXIT_FAILURE);
    }
}

static void keep_chosen(const char *pattern)
{
    size_t kept = 0;
    for (struct test_case *each = cases; each < cases + case_count; each++) {
        each->name =
            each->scenario ? format("%s/%s", each->program, each->scenario) : each->program;
        if (fnmatch(pattern, each->name, FNM_EXTMATCH) == 0)
            cases[kept++] = *each;
    }
    case_count = kept;
}

const struct test_case *read_cases(size_t *count)
{
    glob_t files;
    if (!case_count &&
        glob("tests/cases/{*.cu,programs/*.cu,python/*_*.py}", GLOB_BRACE, NULL, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; i++)
            read_program(files.gl_pathv[i]);
        globfree(&files);
        keep_chosen(getenv("CASES") ?: "*");
    }
    *count = case_count;
    return cases;
}
