/* Puts functions of ours in the place of libc's, in a running process. Exporting them would do the
 * same, but every program that is checked without --guard would then pass through them too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct replacement {
    const char *name;
    void *function;  /* NULL only asks for the original */
    void **original; /* set to libc's function, or to NULL if this libc has none */
};

/* From now on the program's calls reach the replacements: those of loaded objects, of objects that
 * are loaded later, and through dlsym. The checker's own calls do not. Nor do libc's calls to
 * itself, except for those of a FILE to its _IO_file_read and _IO_file_write. */
void rebind(const struct replacement *replacements, size_t count);

/* After rebind. Safe in a signal handler. */
bool rebind_is_libc_code(uintptr_t address);
