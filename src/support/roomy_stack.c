#include "src/support/roomy_stack.h"

#include "src/support/common.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ROOM_NEEDED = 512 << 10, OWN_STACK_SIZE = 2 << 20 };

struct call {
    void (*function)(void *);
    void *argument;
    ucontext_t caller, callee;
};

static PER_THREAD struct call *current_call;
static PER_THREAD uintptr_t stack_bottom, stack_size;

static bool has_room(void)
{
    pthread_attr_t attributes;
    if (!stack_size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *bottom;
        size_t size;
        if (pthread_attr_getstack(&attributes, &bottom, &size) == 0) {
            stack_bottom = (uintptr_t)bottom;
            stack_size = size;
        }
        pthread_attr_destroy(&attributes);
    }
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - stack_bottom;
    return room >= ROOM_NEEDED && room < stack_size;
}

static void run_current_call(void)
{
    current_call->function(current_call->argument);
}

/* The contexts are large, so they live at the top of the new stack's mapping. */
static void switch_and_run(char *stack, void (*function)(void *), void *argument)
{
    struct call *call = current_call = (struct call *)(stack + OWN_STACK_SIZE) - 1;
    call->function = function;
    call->argument = argument;
    getcontext(&call->callee);
    call->callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = OWN_STACK_SIZE - sizeof *call};
    call->callee.uc_link = &call->caller;
    makecontext(&call->callee, run_current_call, 0);
    swapcontext(&call->caller, &call->callee);
}

void run_with_roomy_stack(void (*function)(void *), void *argument)
{
    char *stack = has_room() ? MAP_FAILED
                             : mmap(NULL, OWN_STACK_SIZE, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        function(argument);
        return;
    }
    switch_and_run(stack, function, argument);
    munmap(stack, OWN_STACK_SIZE);
}
