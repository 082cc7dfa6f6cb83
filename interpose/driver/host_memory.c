#include "interpose/driver/host_memory.h"

#include "src/model/memory/checksum.h"
#include "src/support/thread_stack.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { KERNEL_SIGSET_BYTES = 8 };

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
    if (size == 0 || stack_holds(thread_stack_live(), address, size))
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

/* Not through libc: a sanitizer would object to our reading memory that the program freed. The
 * process's id leads to no memory once the main thread has ended, and a cached id may be from
 * before a fork. */
static long read_own_memory(struct iovec destination, const struct iovec *sources, size_t count)
{
    return syscall(SYS_process_vm_readv, syscall(SYS_gettid), &destination, 1, sources, count, 0);
}

bool host_read(void *destination, uintptr_t source, size_t size)
{
    long copied = read_own_memory((struct iovec){destination, size},
                                  &(struct iovec){(void *)source, size}, 1);
    bool forbidden = copied < 0 && (errno == ENOSYS || errno == EPERM); /* as in some sandboxes */
    return forbidden ? host_peek(destination, source, size) : copied == (long)size;
}

bool host_gather(void *destination, const uintptr_t *sources, size_t count, size_t size)
{
    struct iovec pieces[MOST_GATHERED];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)sources[i], size};
    return read_own_memory((struct iovec){destination, count * size}, pieces, count) ==
           (long)(count * size);
}
