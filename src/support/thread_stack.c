#include "src/support/thread_stack.h"

#include "src/support/shelter.h"

#include <errno.h>
#include <pthread.h>

PER_THREAD struct stack_bounds thread_stack_known;

void thread_stack_find(void)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    shelter_begin();
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    shelter_end();
    thread_stack_known = size ? (struct stack_bounds){(uintptr_t)low, (uintptr_t)low + size}
                              : (struct stack_bounds){0, 1};
    errno = saved_errno;
}
