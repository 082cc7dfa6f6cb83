#include "tests/workloads/call_counts.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#include "src/support/common.h"
#include "tests/support/files.h"
#include "tests/support/result.h"
#include "tests/support/run.h"
#include "tests/workloads/cupti_counts.h"

/* Programs call these before cuInit has loaded the subscriber. The checker counts only cuInit. */
static const char *const called_before_cupti[] = {"cuGetProcAddress", "cuGetProcAddress_v2",
                                                  "cuInit", "cuCtxGetCurrent"};

static json_int_t calls_to(const json_t *counts, const char *function)
{
    return json_integer_value(json_object_get(counts, function));
}

static void add_calls(json_t *counts, const char *function, json_int_t calls)
{
    json_object_set_new(counts, function, json_integer(calls_to(counts, function) + calls));
}

/* The "functions" of a log's last summary, or NULL. */
static json_t *functions_in_log(const char *path)
{
    json_t *functions = NULL;
    char *rest = (char *)read_file(path);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        json_t *record = json_loads(line, 0, NULL);
        if (record && strcmp(string_of(keep(record), "type"), "summary") == 0)
            functions = json_object_get(record, "functions");
    }
    return functions;
}

json_t *counts_from_logs(const char *folder)
{
    json_t *counts = keep(json_object());
    char *paths = (char *)run("find '%s' -name '*.jsonl'", folder).out;
    for (const char *path; *paths && (path = strsep(&paths, "\n"));) {
        json_t *functions = functions_in_log(path);
        const char *function;
        json_t *calls;
        json_object_foreach(functions, function, calls)
            add_calls(counts, function, json_integer_value(calls));
    }
    return counts;
}

json_t *counts_from_cupti(const char *path)
{
    json_t *counts = keep(json_object());
    FILE *file = fopen(path, "re");
    if (!file)
        return counts;
    for (struct cupti_count entry; fread(&entry, sizeof entry, 1, file) == 1;)
        if (entry.calls)
            add_calls(counts, entry.function, (json_int_t)entry.calls);
    fclose(file);
    return counts;
}

/* From the library's exports: its log would not name a function whose every call it missed. */
static const char *hooked_driver_functions(void)
{
    static const char *names;
    if (!names) {
        const char *path = format("%s/hooked", scratch_folder());
        run("nm -D --defined-only '%s' | grep -o ' cu[A-Z][A-Za-z0-9_]*' >'%s'", CHECKER, path);
        names = read_file(path);
    }
    if (!names || !*names)
        errx(EXIT_FAILURE, "nm lists no driver function in %s", CHECKER);
    return names;
}

static bool is_called_before_cupti(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(called_before_cupti); i++)
        if (strcmp(function, called_before_cupti[i]) == 0)
            return true;
    return false;
}

int count_differences(const json_t *checker, const json_t *same_run, const json_t *bare_run)
{
    int differences = 0;
    char *rest = (char *)format("%s", hooked_driver_functions());
    for (const char *function; (function = strsep(&rest, " \n"));) {
        json_int_t seen = calls_to(checker, function);
        json_int_t same = calls_to(same_run, function);
        json_int_t bare = calls_to(bare_run, function);
        if (seen == same || (seen < same && seen == bare) || is_called_before_cupti(function))
            continue;
        printf("  %s: the checker counted %lld; CUPTI %lld, and %lld in the bare run\n", function,
               seen, same, bare);
        differences++;
    }
    return differences;
}
