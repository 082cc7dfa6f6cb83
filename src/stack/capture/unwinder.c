#include "src/stack/capture/unwinder.h"

#include "src/output/descriptor.h"
#include "src/stack/loaded/library.h"
#include "src/stack/loaded/objects.h"
#include "src/support/common.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

typedef int backtrace_function(void **addresses, int capacity);

void __tsan_init(void) __attribute__((weak, visibility("default")));

static backtrace_function *_Atomic libunwind_backtrace;

/* libunwind tests addresses by writing them to a pipe of its own. If the program has closed that
 * pipe, it would read, write and close whatever files have those numbers now. */
static struct descriptor probe_pipe[2];

static bool find_free_pair(int pair[2])
{
    if (pipe2(pair, O_CLOEXEC) != 0)
        return false;
    close(pair[0]);
    close(pair[1]);
    return true;
}

/* Old versions give addresses inside the calls, not return addresses. */
static NEVER_INLINE bool gives_return_addresses(backtrace_function *function)
{
    void *addresses[4];
    for (int i = function(addresses, 4); i-- > 0;)
        if (addresses[i] == __builtin_return_address(0))
            return true;
    return false;
}

/* Runs it once, and learns where its pipe went. False if it fails or that cannot be told. */
static bool try_out(backtrace_function *function)
{
    int before[2];
    if (!find_free_pair(before) || before[0] <= STDERR_FILENO)
        return false;
    return gives_return_addresses(function) && descriptor_watch(&probe_pipe[0], before[0]) &&
           descriptor_watch(&probe_pipe[1], before[1]) && S_ISFIFO(probe_pipe[0].mode) &&
           descriptor_same_file(&probe_pipe[0], &probe_pipe[1]);
}

static void load_libunwind(void *unused)
{
    (void)unused;
    /* Its thread destructor runs after ThreadSanitizer's, and then crashes in a wrapped call. */
    if (__tsan_init)
        return;
    /* Never linked, never global: its _Unwind_* would displace those that C++ programs use. */
    dlerror_guard_begin();
    void *library = library_open("libunwind.so.8");
    backtrace_function *function = library ? dlsym(library, "unw_backtrace") : NULL;
    dlerror_guard_end();
    if (function && try_out(function))
        libunwind_backtrace = function;
}

size_t unwinder_backtrace(void **addresses, size_t capacity)
{
    /* No thread waits for the loading one, which may itself wait for the dynamic linker. */
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&tried))
        run_sheltered(load_libunwind, NULL);

    /* unw_backtrace never forgets the frame sizes of an unloaded library. */
    backtrace_function *function = libunwind_backtrace;
    if (!function || objects_generation || !descriptor_is_intact(&probe_pipe[0]) ||
        !descriptor_is_intact(&probe_pipe[1]))
        function = backtrace;
    /* No shelter, since a path through generated code comes here at every call. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int count = function(addresses, (int)capacity);
    pthread_setcancelstate(cancel_state, NULL);
    return count > 0 ? (size_t)count : 0;
}
