#include "src/output/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { HIGH_DESCRIPTOR = 768, FULL_PIPE_WAIT_MS = 10000 };

bool descriptor_watch(struct descriptor *descriptor, int fd)
{
    struct stat status;
    *descriptor = fstat(fd, &status) == 0
                      ? (struct descriptor){true, fd, status.st_dev, status.st_ino, status.st_mode}
                      : (struct descriptor){0};
    return descriptor->open;
}

bool descriptor_copy(struct descriptor *descriptor, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (copy < 0)
        copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return descriptor_watch(descriptor, copy);
}

bool descriptor_same_file(const struct descriptor *left, const struct descriptor *right)
{
    return left->open && right->open && left->device == right->device &&
           left->inode == right->inode;
}

bool descriptor_is_intact(const struct descriptor *descriptor)
{
    struct descriptor now;
    return descriptor->open && descriptor_watch(&now, descriptor->fd) &&
           descriptor_same_file(descriptor, &now);
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_is_intact(descriptor))
        close(descriptor->fd);
    descriptor->open = false;
}

static int write_until_done(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(fd, bytes, length);
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, FULL_PIPE_WAIT_MS) == 0)
                return EAGAIN;
        } else if (written == 0 || errno != EINTR) {
            return written ? errno : EIO;
        }
    }
    return 0;
}

int write_fully(int fd, const char *bytes, size_t length)
{
    sigset_t blocked, before, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sigpending(&pending);

    int failure = write_until_done(fd, bytes, length);

    /* Swallow the signal that this write raised, but not one that the program had coming. */
    int raised = failure == EPIPE ? SIGPIPE : failure == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&blocked);
        sigaddset(&blocked, raised);
        sigtimedwait(&blocked, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}
