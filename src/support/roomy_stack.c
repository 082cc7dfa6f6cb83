#include "src/support/roomy_stack.h"

#include "src/support/thread_stack.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ROOM_NEEDED = 512 << 10, OWN_STACK_SIZE = 2 << 20 };

struct call {
    void (*function)(void *);
    void *argument;
    ucontext_t caller, callee;
};

static PER_THREAD struct call *current_call;

static bool has_room(void)
{
    struct stack_bounds stack = thread_stack_bounds();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= stack.low + ROOM_NEEDED && here < stack.high;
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
