#include "interpose/intrusive/guard/system_calls.h"

#include "interpose/driver/host_memory.h"
#include "interpose/entry/thread.h"
#include "interpose/intrusive/guard/guardable.h"
#include "interpose/intrusive/guard/rebind.h"
#include "interpose/intrusive/guard/touches.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* Every one of these functions takes only words, which the ABI passes in the same registers
 * whatever their types. */
enum { ARGUMENTS = 6 };
typedef long any_function(long, long, long, long, long, long);
#define ANY_PARAMETERS long a, long b, long c, long d, long e, long f
#define ANY_ARGUMENTS a, b, c, d, e, f

enum direction { SENDS, FILLS };
enum form { BYTES, VECTOR, MESSAGE };

struct transfer_call {
    const char *name;
    enum direction direction;
    enum form form;
    int argument;
    any_function *original;
};

enum {
#define TRANSFER(function, ...) CALL_##function,
#include "interpose/intrusive/guard/system_calls.def"
#undef TRANSFER
};

static struct transfer_call transfer_calls[] = {
#define TRANSFER(function, name, direction, form, argument)                                        \
    {name "()", direction, form, argument, NULL},
#include "interpose/intrusive/guard/system_calls.def"
#undef TRANSFER
};

static HOT_DATA struct {
    long (*syscall)(long, ...);
    any_function *mprotect, *munmap, *mremap;
    void (*free)(void *);
    void *(*realloc)(void *, size_t);
    size_t (*malloc_usable_size)(void *);
} libc;

static struct address_range bytes_at(const void *start, size_t size)
{
    return (struct address_range){(uintptr_t)start, (uintptr_t)start + size};
}

static void hold_pages(struct address_range bytes, enum hold hold, bool holding)
{
    int saved_errno = errno;
    (holding ? pages_hold : pages_release)(bytes, hold);
    errno = saved_errno;
}

/* A call's buffers. */
struct buffers {
    const struct iovec *each;
    size_t count;
    struct iovec only;
};

/* Leaves none if the kernel is going to refuse the pointer. */
static void find_buffers(struct buffers *buffers, enum form form, const long *given)
{
    int saved_errno = errno;
    struct msghdr message = {0};
    if (form == BYTES) {
        buffers->only = (struct iovec){(void *)given[0], (size_t)given[1]};
        message = (struct msghdr){.msg_iov = &buffers->only, .msg_iovlen = 1};
    } else if (form == VECTOR) {
        message = (struct msghdr){.msg_iov = (void *)given[0], .msg_iovlen = (unsigned)given[1]};
    } else {
        host_peek(&message, (uintptr_t)given[0], sizeof message);
    }
    bool valid = form == BYTES || (message.msg_iovlen <= IOV_MAX &&
                                   host_readable((uintptr_t)message.msg_iov, message.msg_iovlen,
                                                 sizeof *message.msg_iov));
    buffers->each = message.msg_iov;
    buffers->count = valid ? message.msg_iovlen : 0;
    errno = saved_errno;
}

/* Judges the first `size` bytes of the buffers. */
static void judge(const struct transfer_call *call, const struct buffers *buffers, size_t size)
{
    for (size_t i = 0; i < buffers->count && size && !touches_are_own(); i++) {
        size_t part = buffers->each[i].iov_len < size ? buffers->each[i].iov_len : size;
        struct address_range bytes = bytes_at(buffers->each[i].iov_base, part);
        if (guardable_is_possible(bytes))
            touches_judge_call(call->name, bytes, call->direction == FILLS);
        size -= part;
    }
}

enum { HELD_RANGES = 8 };

/* The last range grows to cover all further buffers. Returns how many ranges there are. */
static size_t find_possible(const struct buffers *buffers, struct address_range held[HELD_RANGES])
{
    size_t count = 0;
    for (size_t i = 0; i < buffers->count; i++) {
        struct address_range bytes = bytes_at(buffers->each[i].iov_base, buffers->each[i].iov_len);
        struct address_range *last = &held[HELD_RANGES - 1];
        if (!guardable_is_possible(bytes))
            continue;
        if (count < HELD_RANGES)
            held[count++] = bytes;
        else
            *last = (struct address_range){bytes.start < last->start ? bytes.start : last->start,
                                           bytes.end > last->end ? bytes.end : last->end};
    }
    return count;
}

/* A guard may be raised while the call blocks, so pages are held whether they have one or not. What
 * is sent is judged first, since its receiver may answer before the call returns. What is filled is
 * judged last, when its size is known. With no `function`, makes the system call `number`. */
static long transfer(const struct transfer_call *call, any_function *function, long number,
                     const long arguments[ARGUMENTS])
{
    struct buffers buffers = {0};
    struct address_range held[HELD_RANGES];
    enum hold hold = call->direction == FILLS ? HOLD_WRITABLE : HOLD_READABLE;
    if (guardable_is_any_expected())
        find_buffers(&buffers, call->form, &arguments[call->argument]);
    size_t held_count = find_possible(&buffers, held);
    if (held_count && call->direction == SENDS)
        judge(call, &buffers, SIZE_MAX);
    for (size_t i = 0; i < held_count; i++)
        hold_pages(held[i], hold, true);
    const long *at = arguments;
    long result = function ? function(at[0], at[1], at[2], at[3], at[4], at[5])
                           : libc.syscall(number, at[0], at[1], at[2], at[3], at[4], at[5]);
    if (held_count && call->direction == FILLS && result > 0)
        judge(call, &buffers, (size_t)result);
    for (size_t i = 0; i < held_count; i++)
        hold_pages(held[i], hold, false);
    return result;
}

#define TRANSFER(function, ...)                                                                    \
    static long our_##function(ANY_PARAMETERS)                                                     \
    {                                                                                              \
        const struct transfer_call *call = &transfer_calls[CALL_##function];                       \
        return transfer(call, call->original, 0, (long[]){ANY_ARGUMENTS});                         \
    }
#include "interpose/intrusive/guard/system_calls.def"
#undef TRANSFER

static const struct transfer_call *transfer_call_numbered(long number)
{
    static const struct {
        long number;
        int call;
    } numbered[] = {{SYS_read, CALL_read},     {SYS_pread64, CALL_pread},
                    {SYS_readv, CALL_readv},   {SYS_getrandom, CALL_getrandom},
                    {SYS_write, CALL_write},   {SYS_pwrite64, CALL_pwrite},
                    {SYS_writev, CALL_writev}, {SYS_process_vm_readv, CALL_process_vm_readv}};
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (numbered[i].number == number)
            return &transfer_calls[numbered[i].call];
    return NULL;
}

/* libstdc++ and most lock libraries reach the futex this way. */
static long our_syscall(long number, ANY_PARAMETERS)
{
    const struct transfer_call *call = transfer_call_numbered(number);
    if (call)
        return transfer(call, NULL, number, (long[]){ANY_ARGUMENTS});
    bool holds = number == SYS_futex && guardable_is_possible(byte_at((uintptr_t)a));
    if (holds)
        hold_pages(byte_at((uintptr_t)a), HOLD_WRITABLE, true);
    long result = libc.syscall(number, ANY_ARGUMENTS);
    if (holds)
        hold_pages(byte_at((uintptr_t)a), HOLD_WRITABLE, false);
    return result;
}

/* From now on the pages' protection is the program's business: lowering a guard must not undo it,
 * nor change whatever is mapped there next. */
static bool hand_over(struct address_range bytes)
{
    if (!guardable_is_possible(bytes))
        return false;
    int saved_errno = errno;
    pages_abandon(bytes);
    errno = saved_errno;
    return true;
}

static long our_mprotect(ANY_PARAMETERS)
{
    if (hand_over(bytes_at((void *)a, (size_t)b)) && c != (PROT_READ | PROT_WRITE))
        guardable_changed();
    return libc.mprotect(ANY_ARGUMENTS);
}

static long our_munmap(ANY_PARAMETERS)
{
    hand_over(bytes_at((void *)a, (size_t)b));
    return libc.munmap(ANY_ARGUMENTS);
}

static long our_mremap(ANY_PARAMETERS)
{
    hand_over(bytes_at((void *)a, (size_t)b));
    return libc.mremap(ANY_ARGUMENTS);
}

/* Registered memory that goes back to malloc. A fault inside malloc, which holds its lock, could
 * not be reported, so the block is judged and opened first. */
static NEVER_INLINE void give_back(const char *function, void *block)
{
    if (!block || touches_are_own())
        return;
    struct address_range bytes = bytes_at(block, libc.malloc_usable_size(block));
    struct address_range pages = {page_of(bytes.start + PAGE_BYTES - 1), page_of(bytes.end)};
    if (!guardable_is_possible(pages))
        return;
    touches_judge_call(function, bytes, true);
    hand_over(bytes);
}

static HOT_CODE void our_free(void *block)
{
    if (UNLIKELY(guardable_any_foreign))
        give_back("free()", block);
    libc.free(block);
}

static void *our_realloc(void *block, size_t size)
{
    if (UNLIKELY(guardable_any_foreign))
        give_back("realloc()", block);
    return libc.realloc(block, size);
}

void system_calls_replace(void)
{
#define REPLACE(name)                                                                              \
    {                                                                                              \
#name, our_##name, (void **)&libc.name                                                     \
    }
    const struct replacement replacements[] = {
        REPLACE(syscall),
        REPLACE(mprotect),
        REPLACE(munmap),
        REPLACE(mremap),
        REPLACE(free),
        REPLACE(realloc),
        {"malloc_usable_size", NULL, (void **)&libc.malloc_usable_size},
#define TRANSFER(function, ...)                                                                    \
    {#function, our_##function, (void **)&transfer_calls[CALL_##function].original},
#include "interpose/intrusive/guard/system_calls.def"
#undef TRANSFER
    };
    rebind(replacements, COUNT_OF(replacements));
}
