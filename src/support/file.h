/* Whole files and folders. Each function returns 0 or an errno value. */
#pragma once

#include "src/support/text.h"

/* /proc/self/maps is empty once the main thread has ended. */
#define OWN_MAPS "/proc/thread-self/maps"

/* Appends the file's bytes. EFBIG, with what was read so far kept, once `content` is longer than
 * `limit`; pass SIZE_MAX for none. */
int file_read(const char *path, size_t limit, struct text *content);

/* Appends this process's arguments, each ended by a NUL. A very long command line is cut. */
int file_read_command_line(struct text *words);

/* Like mkdir -p. */
int folder_make(const char *path);
