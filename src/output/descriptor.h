/* Descriptors that the program may close or reuse at any time, and writing to them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct descriptor {
    bool open;
    int fd;
    dev_t device;
    ino_t inode;
    mode_t mode;
};

/* Notes which file `fd` is now. Returns false if it is closed. */
bool descriptor_watch(struct descriptor *descriptor, int fd);

/* The same for a close-on-exec copy of `fd`, numbered out of the program's way. */
bool descriptor_copy(struct descriptor *descriptor, int fd);

bool descriptor_same_file(const struct descriptor *left, const struct descriptor *right);

/* Whether the number still stands for the same file. Ask before each use. */
bool descriptor_is_intact(const struct descriptor *descriptor);

/* Closes it if it is still ours. */
void descriptor_close(struct descriptor *descriptor);

/* Writes everything, raising neither SIGPIPE nor SIGXFSZ. Returns 0 or an errno value. */
int write_fully(int fd, const char *bytes, size_t length);
