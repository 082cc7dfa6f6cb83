/* An object's file, held as an inaccessible mapping. That costs no descriptor and no memory, and
 * keeps the symbols readable after the file is deleted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct image {
    char *bytes; /* NULL if there is none */
    size_t size;
    dev_t device;
    ino_t inode;
};

bool image_map(struct image *image, const char *path);
void image_unmap(struct image *image);

/* Private and writable, since libelf unpacks compressed sections in place. */
bool image_make_readable(const struct image *image);

bool image_is_at(const struct image *image, const char *path);

/* Whether the file was cut or rewritten in place, after which reading the mapping can fault. */
bool image_was_overwritten(const struct image *image, const char *path);

/* Takes over what modules_hold_file kept for the loaded object with this name, if anything. */
bool image_take_held(struct image *image, const char *loaded_name);

/* Lets go of the held files that are no longer loaded. */
void images_release_unloaded(void);
