/* Strings, paths and files for tests. What is returned lives until the program ends, so a failed
 * assertion leaks nothing. A helper that cannot do its job ends the program with the reason. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
const char *vformat(const char *pattern, va_list arguments) __attribute__((format(printf, 1, 0)));

/* The absolute path of one of the build's outputs, such as "bin/streamsan". */
const char *built(const char *relative_path);
#define LAUNCHER built("bin/streamsan")
#define CHECKER built("lib/libstreamsan.so")

/* A new, empty folder outside the checkout. It is removed at exit unless KEEP_SCRATCH is set. */
const char *scratch_folder(void);

/* Writes `content` to `name` in a new scratch folder and returns the file's path. */
const char *scratch_file(const char *name, const char *content);

void write_file(const char *path, const char *content);

/* NULL if the file cannot be opened. */
const char *read_file(const char *path);
bool file_exists(const char *path);

/* The number of entries in a folder, or -1 if it cannot be opened. */
int count_files(const char *folder);

/* Takes over a block from malloc, which must not be NULL, until the program ends. */
void *keep(void *block);
