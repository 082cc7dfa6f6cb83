#include "src/support/roomy_stack.h"

#include "src/support/thread_stack.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

enum { OWN_STACK_SIZE = 2 << 20 };

/* makecontext would do, but unwinders stop at its first frame. This one's frame pointer leads them
 * back to the old stack. */
void call_on_stack(void *argument, void (*function)(void *), char *top);

// clang-format off
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack: .cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp;      .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave;          .cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
        "stp x29, x30, [sp, #-16]!\n"
        ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "mov x29, sp;            .cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], #16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");
// clang-format on

/* One stack is kept between uses, since a fiber may need it at each call. */
static char *_Atomic spare;

/* The lowest address of the stack that this thread has moved to, if it has. */
static PER_THREAD char *in_use;

static bool has_room(struct stack_bounds stack, size_t room)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= stack.low + room && here < stack.high;
}

void run_on_own_stack(void (*function)(void *), void *argument)
{
    char *outer = in_use, *stack = atomic_exchange(&spare, NULL);
    if (!stack)
        stack = mmap(NULL, OWN_STACK_SIZE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        function(argument);
        return;
    }
    in_use = stack;
    call_on_stack(argument, function, stack + OWN_STACK_SIZE);
    in_use = outer;
    if ((stack = atomic_exchange(&spare, stack)))
        munmap(stack, OWN_STACK_SIZE);
}

void run_with_room(size_t room, void (*function)(void *), void *argument)
{
    struct stack_bounds own = {(uintptr_t)in_use, (uintptr_t)in_use + OWN_STACK_SIZE};
    if (has_room(in_use ? own : thread_stack_bounds(), room))
        function(argument);
    else
        run_on_own_stack(function, argument);
}
