#include "tests/workloads/call_counts.h"

#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/files.h"
#include "tests/support/result.h"
#include "tests/support/run.h"
#include "tests/workloads/cupti_counts.h"

/* The checker does not count these. */
#define UNCOUNTED "cuGetProcAddress?(_v2)|cuCtxGetCurrent"
/* CUPTI misses some calls to these: it starts inside cuInit, and stops before the runtimes' exit
 * handlers run. Its count is then a lower bound. */
#define PARTLY_WITNESSED "cuInit|cuLibraryUnload|cuDevicePrimaryCtxRelease?(_v2)"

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

static bool counts_agree(const char *function, json_int_t seen, json_int_t same, json_int_t bare)
{
    if (fnmatch("@(" UNCOUNTED ")", function, FNM_EXTMATCH) == 0)
        return true;
    if (seen > same)
        return fnmatch("@(" PARTLY_WITNESSED ")", function, FNM_EXTMATCH) == 0;
    return seen == same || seen == bare;
}

int count_differences(const json_t *checker, const json_t *same_run, const json_t *bare_run)
{
    int differences = 0;
    char *rest = (char *)format("%s", hooked_driver_functions());
    for (const char *function; (function = strsep(&rest, " \n"));) {
        json_int_t seen = calls_to(checker, function);
        json_int_t same = calls_to(same_run, function);
        json_int_t bare = calls_to(bare_run, function);
        if (counts_agree(function, seen, same, bare))
            continue;
        printf("  %s: the checker counted %lld; CUPTI %lld, and %lld in the bare run\n", function,
               seen, same, bare);
        differences++;
    }
    return differences;
}
