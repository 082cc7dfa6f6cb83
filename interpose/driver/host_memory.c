#include "interpose/driver/host_memory.h"

#include "src/support/thread_stack.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, KERNEL_SIGSET_BYTES = 8 };

static bool in_live_stack(uintptr_t start, uintptr_t end)
{
    struct stack_bounds stack = thread_stack_bounds();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return stack.low <= here && here <= start && end <= stack.high;
}

/* The kernel reads the new signal mask before it rejects the invalid request. */
static bool page_readable(uintptr_t page)
{
    bool faulted =
        syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_BYTES) != 0 && errno == EFAULT;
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
    struct iovec local = {destination, size}, remote = {(void *)source, size};
    /* Not through libc: a sanitizer would object to our reading memory that the program freed. */
    long copied = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0);
    bool forbidden = copied < 0 && (errno == ENOSYS || errno == EPERM); /* as in some sandboxes */
    return forbidden ? host_peek(destination, source, size) : copied == (long)size;
}
