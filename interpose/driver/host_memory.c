#include "interpose/driver/host_memory.h"

#include "src/support/common.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, KERNEL_SIGSET_BYTES = 8 };

static PER_THREAD uintptr_t stack_low, stack_high;

static void find_stack(void)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    stack_low = (uintptr_t)low;
    stack_high = size ? stack_low + size : 1;
    errno = saved_errno;
}

static bool in_live_stack(uintptr_t start, uintptr_t end)
{
    if (UNLIKELY(!stack_high))
        find_stack();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return stack_low <= here && here <= start && end <= stack_high;
}

/* The kernel reads the new signal mask before it rejects the invalid request. */
static bool page_readable(uintptr_t page)
{
    int saved_errno = errno;
    bool faulted =
        syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_BYTES) != 0 && errno == EFAULT;
    errno = saved_errno;
    return page && !faulted;
}

bool host_readable(uintptr_t address, size_t count, size_t item_size)
{
    size_t size;
    uintptr_t end;
    if (__builtin_mul_overflow(count, item_size, &size) ||
        __builtin_add_overflow(address, size, &end))
        return false;
    if (size == 0 || in_live_stack(address, end))
        return true;
    for (uintptr_t page = address - address % SMALLEST_PAGE; page < end; page += SMALLEST_PAGE)
        if (!page_readable(page))
            return false;
    return true;
}

bool host_peek(void *destination, uintptr_t source, size_t size)
{
    if (!host_readable(source, 1, size))
        return false;
    memcpy(destination, (const void *)source, size);
    return true;
}

bool host_read(void *destination, uintptr_t source, size_t size)
{
    int saved_errno = errno;
    struct iovec local = {destination, size}, remote = {(void *)source, size};
    /* Not through libc: a sanitizer would object to our reading memory that the program freed. */
    long copied = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0);
    bool forbidden = copied < 0 && (errno == ENOSYS || errno == EPERM); /* as in some sandboxes */
    errno = saved_errno;
    return forbidden ? host_peek(destination, source, size) : copied == (long)size;
}
