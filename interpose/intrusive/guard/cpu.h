/* All that the guards know of the processor. `context` is a signal handler's third argument. Only
 * x86-64 can be stepped; elsewhere the rest is never called. */
#pragma once

#include "src/engine/page_guards.h"

#include <signal.h>

#ifdef __x86_64__
#define CPU_CAN_STEP true
#else
#define CPU_CAN_STEP false
#endif

struct registers {
    uintptr_t instruction, stack_pointer, frame_pointer;
};

struct registers cpu_registers(const ucontext_t *context);

enum fault_cause { FAULT_READ, FAULT_WRITE, FAULT_EXECUTE };

enum fault_cause cpu_fault_cause(const ucontext_t *context);

/* What the instruction that faulted at `address` does there; all but `site`. `may_overread` is set
 * for any instruction of the sort that string functions use. */
struct host_touch cpu_touch(const ucontext_t *context, uintptr_t address);

/* With stepping on, SIGTRAP comes after the next instruction. */
bool cpu_is_stepping(const ucontext_t *context);
void cpu_set_stepping(ucontext_t *context, bool on);

/* Calls `function` on the stack that ends at `top`. A backtrace goes on through this call. */
void cpu_call_on_stack(void *argument, void (*function)(void *), void *top);
