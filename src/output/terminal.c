#include "src/output/terminal.h"

#include "src/support/shelter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { LOCK_WAIT_MS = 10000, PAUSED_READER_MS = 200, DESCRIPTORS_SEARCHED = 1024 };

/* Descriptor 2 is trusted while it is one of the first two files, or captured. Otherwise the
 * program may have closed it and given the number to its data, so text goes to our copy. */
static struct descriptor at_load, at_first_call, copy;
static bool loaded, started;

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void note_standard_error(void)
{
    int saved_errno = errno;
    if (!loaded)
        descriptor_watch(&at_load, STDERR_FILENO);
    loaded = true;
    errno = saved_errno;
}

void terminal_start(void)
{
    note_standard_error();
    started = true;
    /* Redirection clears close-on-exec, so a descriptor that has it landed there by accident. */
    if (at_load.open && fcntl(STDERR_FILENO, F_GETFD) == 0 &&
        descriptor_watch(&at_first_call, STDERR_FILENO))
        descriptor_copy(&copy, STDERR_FILENO);
}

void terminal_after_fork_in_child(void)
{
    writing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    /* A daemon must be able to let go of its parent's pipe. */
    descriptor_close(&copy);
}

static bool is_known(const struct descriptor *descriptor)
{
    return descriptor_same_file(descriptor, &at_load) ||
           descriptor_same_file(descriptor, &at_first_call);
}

/* A test framework that captures standard error keeps the old one, to put it back. */
static bool is_captured(void)
{
    struct descriptor kept;
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS_SEARCHED; fd++)
        if (!(copy.open && fd == copy.fd) && descriptor_watch(&kept, fd) && is_known(&kept))
            return true;
    return false;
}

struct descriptor terminal_target(void)
{
    struct descriptor now;
    descriptor_watch(&now, STDERR_FILENO);
    if (!started || is_known(&now) || (fcntl(STDERR_FILENO, F_GETFD) == 0 && is_captured()))
        return now;
    return descriptor_is_intact(&copy) ? copy : (struct descriptor){0};
}

struct style terminal_style(void)
{
    struct descriptor target = terminal_target();
    return (struct style){.pid = getpid(), .colour = target.open && colour_wanted(target.fd)};
}

/* A pipe splits long writes, so processes take turns by locking a byte that no program would. */
static bool set_lock(int fd, short type)
{
    struct flock lock = {.l_type = type, .l_start = INT64_MAX - 1, .l_len = 1};
    for (int waited = 0; waited < LOCK_WAIT_MS; waited++) {
        if (fcntl(fd, F_SETLK, &lock) == 0)
            return true;
        if (errno != EAGAIN && errno != EACCES)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

/* The reader of a pipe or terminal may have paused, and signals must not wait for it. A piece of
 * PIPE_BUF bytes does not block once there is room. */
static void write_to_reader(int fd, const struct text *text)
{
    for (size_t at = 0; at < text->length; at += PIPE_BUF) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, PAUSED_READER_MS) == 0)
            shelter_admit_signals();
        size_t left = text->length - at;
        if (write_fully(fd, text->bytes + at, left < PIPE_BUF ? left : PIPE_BUF))
            return;
    }
}

void terminal_write(const struct text *text, bool abrupt)
{
    if (!abrupt)
        pthread_mutex_lock(&writing);
    struct descriptor target = terminal_target();
    if (target.open) {
        bool locked = !abrupt && !S_ISREG(target.mode) && set_lock(target.fd, F_WRLCK);
        if (S_ISREG(target.mode))
            write_fully(target.fd, text->bytes, text->length);
        else
            write_to_reader(target.fd, text);
        if (locked)
            set_lock(target.fd, F_UNLCK);
    }
    if (!abrupt)
        pthread_mutex_unlock(&writing);
}
