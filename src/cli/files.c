#include "src/cli/files.h"

#include "src/cli/base.h"
#include "src/support/common.h"
#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *absolute_path(const char *path)
{
    if (path[0] == '/')
        return must(strdup(path));
    char *here = getcwd(NULL, 0);
    if (!here)
        die("cannot resolve '%s': the current folder is gone (%s)", path, strerror(errno));
    char *whole = string_printf("%s/%s", here, path);
    free(here);
    return whole;
}

int make_writable_folder(const char *path)
{
    int failure = folder_make(path);
    return failure || access(path, W_OK | X_OK) == 0 ? failure : errno;
}

bool is_preloadable(const char *path)
{
    return !strpbrk(path, " :$");
}

char *make_private_folder(void)
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!places[i] || places[i][0] != '/' || !is_preloadable(places[i]))
            continue;
        char *folder = string_printf("%s/streamsan.XXXXXX", places[i]);
        if (mkdtemp(folder))
            return folder;
        free(folder);
    }
    return NULL;
}

bool has_room(const char *folder)
{
    static const char block[BUFSIZ];
    char *path = string_printf("%s/.streamsan-probe.XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    bool room = fd >= 0 && unlink(path) == 0;
    /* A short write names no cause, but the next one does. */
    for (int i = 0; room && i < 2; i++)
        room = write(fd, block, sizeof block) > 0;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    free(path);
    errno = cause;
    return room;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

bool is_same_file(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool names_a_descriptor(const char *path)
{
    return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
           starts_with(path, "/proc/self/fd/");
}

bool save_file(const char *path, const struct text *content, int flag)
{
    if (content->cut) {
        errno = ENOMEM;
        return false;
    }
    /* Standard output may be a socket, which cannot be opened by name. */
    int fd = strcmp(path, "/dev/stdout") == 0
                 ? dup(STDOUT_FILENO)
                 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flag, 0666);
    if (fd < 0)
        return false;
    FILE *file = fdopen(fd, "w");
    if (!file) {
        close(fd);
        return false;
    }
    bool written = fwrite(text_string(content), 1, content->length, file) == content->length;
    return fclose(file) == 0 && written;
}
