#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The block is on the stack, which in the checked program may be small. */
enum { BLOCK_SIZE = 4096, COMMAND_LINE_LIMIT = 64 << 10 };

static int read_to_end(int fd, size_t limit, struct text *content)
{
    char block[BLOCK_SIZE];
    while (content->length <= limit && !content->cut) {
        ssize_t got = read(fd, block, sizeof block);
        if (got > 0)
            text_add(content, block, (size_t)got);
        else if (got == 0)
            return 0;
        else if (errno != EINTR)
            return errno;
    }
    return content->cut ? ENOMEM : EFBIG;
}

int file_read(const char *path, size_t limit, struct text *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int failure = read_to_end(fd, limit, content);
    close(fd);
    return failure;
}

int file_read_command_line(struct text *words)
{
    return file_read("/proc/thread-self/cmdline", COMMAND_LINE_LIMIT, words);
}

static int make_one_folder(const char *path)
{
    if (mkdir(path, 0777) == 0)
        return 0;
    int failure = errno == EEXIST ? ENOTDIR : errno;
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : failure;
}

int folder_make(const char *path)
{
    char *parent = strdup(path);
    int failure = parent ? 0 : ENOMEM;
    for (char *slash = parent; !failure && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        failure = make_one_folder(parent);
        *slash = '/';
    }
    free(parent);
    return failure ? failure : make_one_folder(path);
}
