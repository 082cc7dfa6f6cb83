/* The dynamic linker, as it is without our hooks. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The functions that our hooks of the same names stand in front of. */
struct next_functions {
    void *(*dlsym)(void *, const char *);
    void *(*dlopen)(const char *, int);
    void *(*dlmopen)(long, const char *, int);
    int (*dlclose)(void *);
    char *(*dlerror)(void);
    void (*exit)(int); /* _exit */
    int (*execve)(const char *, char *const *, char *const *);
    int (*execvpe)(const char *, char *const *, char *const *);
    int (*fexecve)(int, char *const *, char *const *);
    int (*fork)(void);
    int (*daemon)(int, int);
};

/* Works before our constructor has run, and calls nothing that a sanitizer intercepts. */
const struct next_functions *loader_next(void);

/* The rest may wipe dlerror(). */

/* dlsym, or dlvsym if `version` is set. RTLD_NEXT means after the checker. */
void *loader_symbol(void *scope, const char *symbol, const char *version);

/* The same in an object and its dependencies. Never loads anything, nor finds a hook of ours. */
void *loader_symbol_from(const struct link_map *object, const char *symbol, const char *version);

/* The first definition in any loaded object, those opened RTLD_LOCAL too. */
void *loader_symbol_anywhere(const char *symbol, const char *version);

bool loader_defines(const struct link_map *object, const char *symbol);

/* Whether `function` is in the program or an earlier preload, and not in CUDA itself. */
bool loader_is_interposer_ahead(const void *function);

/* NULL outside any object. */
const struct link_map *loader_object(const void *address);
const struct link_map *loader_own_object(void);
bool loader_precedes(const struct link_map *first, const struct link_map *second);
