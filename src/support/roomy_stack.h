/* libdw and the demangler use hundreds of KiB of stack, which a small thread or a fiber lacks. */
#pragma once

/* Calls `function`, on a stack of its own if the thread's has little room left. */
void run_with_roomy_stack(void (*function)(void *), void *argument);
