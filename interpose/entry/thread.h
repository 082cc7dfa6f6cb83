/* Where the calling thread is, as far as the hooks know. */
#pragma once

#include "src/support/common.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

struct thread_state {
    struct runtime_call *runtime; /* the hooked runtime call that this thread is inside */
    const struct call *driver;    /* its latest driver call; valid only inside that call's hook */
    struct driver_call *launch;   /* the same for its latest kernel launch */
    bool in_driver;  /* inside a checked driver call: calls made meanwhile are the driver's own */
    bool in_checker; /* between checker_enter and checker_leave */
    bool in_host_function;
    int id;
    int *errno_at; /* NULL at first; asking libc each time would be a call */
};

extern PER_THREAD struct thread_state this_thread;

static inline int this_thread_id(void)
{
    if (UNLIKELY(!this_thread.id))
        this_thread.id = (int)syscall(SYS_gettid);
    return this_thread.id;
}
