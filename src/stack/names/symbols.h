/* From addresses to functions, files and lines. Reads local files only. */
#pragma once

#include "src/stack/loaded/objects.h"

struct source_frame {
    const char *function; /* mangled, or NULL */
    const char *file;     /* or NULL */
    unsigned line;
    unsigned function_line; /* on which the function starts, or 0 */
};

/* What is at one address: the inlined functions, innermost first, and last the one in the file. */
struct place {
    uint64_t function_offset;
    size_t count;
    struct source_frame frames[];
};

/* Kept for the life of the process. NULL if nothing can be read. May enter the dynamic linker. */
const struct place *symbols_place(struct object *object, uint64_t offset);

/* Whether the CUDA runtime is linked into this object, as far as its symbols show. */
bool symbols_have_static_runtime(struct object *object);

/* Lets go of the object's files; they are opened again at need. Under LOCK_SYMBOLS. */
void symbols_close(struct object *object);

/* The name as its author wrote it. The caller frees it; NULL if memory runs out. */
char *symbols_demangle(const char *name);
