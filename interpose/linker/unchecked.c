#include "interpose/linker/unchecked.h"

#include "src/output/note.h"
#include "src/support/file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic(const char *) bypass_method;
static _Atomic(char *) bypass_path;

void unchecked_library(const char *path, const char *how)
{
    const char *none = NULL;
    if (path && atomic_compare_exchange_strong(&bypass_method, &none, how))
        bypass_path = strdup(path);
}

bool unchecked_cuda_was_used(void)
{
    /* dl_iterate_phdr does not show other namespaces. */
    FILE *maps = bypass_path ? fopen(OWN_MAPS, "re") : NULL;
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

void unchecked_write_notes(void)
{
    if (unchecked_cuda_was_used())
        report_note("%s was loaded with %s, which bypasses the checker: any CUDA calls that it "
                    "makes are not checked",
                    bypass_path, bypass_method);
}
