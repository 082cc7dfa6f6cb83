#include "src/output/roll.h"

#include "src/output/descriptor.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool roll_is_reachable(const struct options *options)
{
    static const char start[] = "/memfd:" ROLL_NAME_START;
    char target[128] = "";
    if (!options->roll || !options->run || readlink(options->roll, target, sizeof target - 1) < 0 ||
        strncmp(target, start, strlen(start)) != 0)
        return false;
    /* The kernel puts " (deleted)" after the name. */
    const char *id = target + strlen(start);
    size_t length = strcspn(options->run, "/");
    return strcspn(id, " ") == length && strncmp(id, options->run, length) == 0;
}

void roll_add_log(const struct options *options, const char *path)
{
    if (!roll_is_reachable(options))
        return;
    struct text entry = {0};
    text_add(&entry, options->run, strlen(options->run) + 1);
    text_add(&entry, path, strlen(path) + 1);
    /* If this fails, the log is still found in its folder, and its own writes tell of a loss. */
    int fd = entry.cut ? -1 : open(options->roll, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0) {
        write_fully(fd, entry.bytes, entry.length);
        close(fd);
    }
    text_free(&entry);
}

void roll_mark_loss(const struct options *options)
{
    if (roll_is_reachable(options))
        chmod(options->roll, S_IRUSR | S_IWUSR | ROLL_LOSS_BIT);
}
