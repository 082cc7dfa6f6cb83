#include "interpose/linker/unchecked.h"

#include "interpose/linker/stubs.h"
#include "src/output/counters.h"
#include "src/output/note.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *_Atomic counted_targets[COUNTING_STUBS];
_Atomic uint64_t counted_calls;

static atomic_bool out_of_stubs;
static _Atomic(const char *) bypass_method;
static _Atomic(char *) bypass_path;

void *unchecked_counting_stub(void *real)
{
    for (size_t i = 0; i < COUNTING_STUBS; i++) {
        void *known = NULL;
        if (atomic_compare_exchange_strong(&counted_targets[i], &known, real) || known == real)
            return (void *)counting_stubs[i];
    }
    out_of_stubs = true;
    return real;
}

void unchecked_library(const char *path, const char *how)
{
    const char *none = NULL;
    if (path && atomic_compare_exchange_strong(&bypass_method, &none, how))
        bypass_path = strdup(path);
}

static bool library_may_use_cuda(void)
{
    /* dl_iterate_phdr does not show other namespaces. */
    FILE *maps = bypass_path ? fopen("/proc/self/maps", "re") : NULL;
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, maps) > 0)
        found = strstr(line, "/libcuda.so") || strstr(line, "/libcudart");
    free(line);
    (void)fclose(maps);
    return found;
}

bool unchecked_cuda_was_used(void)
{
    return counted_calls || library_may_use_cuda();
}

void unchecked_count_calls(void)
{
    uint64_t calls = atomic_exchange(&counted_calls, 0);
    if (calls)
        counter_add(COUNTER_UNCHECKED_CALLS, calls);
}

void unchecked_write_notes(void)
{
    if (out_of_stubs)
        report_note("more than %d unknown driver functions were looked up; calls to the rest are "
                    "neither checked nor counted",
                    COUNTING_STUBS);
    if (library_may_use_cuda())
        report_note("%s was loaded with %s, which bypasses the checker: any CUDA calls that it "
                    "makes are not checked",
                    bypass_path, bypass_method);
}
