/* Gets the checker's library into a command and its children. */
#pragma once

#include <jansson.h>

/* The folder that holds libstreamsan.so, found from where this program lies. Dies if there is
 * none. The caller frees it. */
char *find_library_folder(void);

/* Adds the library in `folder` to LD_PRELOAD and keeps the user's entries. */
void preload_add(json_t *environment, const char *folder);

/* A copy of a command in which `env LD_PRELOAD=...`, CMake's too, keeps the library in `folder`.
 * An empty list opts out. The caller frees the copy and its words. */
char **preload_keep_through_env(char *const *words, const char *folder);

/* Takes out what an enclosing launcher has added. */
void preload_remove(json_t *environment);
