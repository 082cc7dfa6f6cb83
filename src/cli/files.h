/* Paths, folders and files. The caller frees returned paths; failures leave errno set. */
#pragma once

#include "src/support/text.h"

/* Relative to the current folder. The file need not exist. */
char *absolute_path(const char *path);

/* Makes the folder if it is missing. Returns 0 if files can be made in it, or an errno value. */
int make_writable_folder(const char *path);

/* A new folder that only this user can enter, in $TMPDIR or else /tmp. Its path is absolute and
 * fit for LD_PRELOAD. NULL if neither place can be written. */
char *make_private_folder(void);

/* Whether a block of data can be written in the folder now. */
bool has_room(const char *folder);

/* Like rm -r; follows no link. */
void remove_tree(const char *path);

bool is_same_file(const char *first, const char *second);

/* Such a path, as from a shell's <(...), leads elsewhere in each process. */
bool names_a_descriptor(const char *path);

/* Whether the dynamic linker would read the path as itself in LD_PRELOAD. */
bool is_preloadable(const char *path);

/* `flag` is O_TRUNC, O_APPEND or O_EXCL. */
bool save_file(const char *path, const struct text *content, int flag);
