/* Source files' paths as a code host knows them: relative to the repository. */
#pragma once

/* The part of `file` below its root, or NULL if it lies outside. The root is `root` if that is
 * given; else the git repository around the current folder, the one around the file, or the current
 * folder. A relative path is taken as it is. The caller frees the result. */
char *repository_path(const char *file, const char *root);

/* The path without "." and ".." steps, which compilers leave in. The caller frees it. */
char *tidy_path(const char *path);
