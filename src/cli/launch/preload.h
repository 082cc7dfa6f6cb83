/* Gets the checker's library into a command and its children. */
#pragma once

#include <jansson.h>

/* The folder that holds libstreamsan.so, found from where this program lies. Dies if there is
 * none. The caller frees it. */
char *find_library_folder(void);

/* Adds the library in `folder` to LD_PRELOAD and keeps the user's entries. */
void preload_add(json_t *environment, const char *folder);

/* That value of LD_PRELOAD with the library in `folder` added. The caller frees it. */
char *preload_with_checker(const char *list, const char *folder);

/* Takes out what an enclosing launcher has added. */
void preload_remove(json_t *environment);
