/* Shares SIGSEGV and SIGTRAP with the program. The guards' handlers stay installed and SIGSEGV
 * stays unblocked, while the program sees the actions and masks that it asked for. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef void fault_catcher(int signal, siginfo_t *info, void *context);

/* Keeps SIGSEGV out of every mask from now on. A thread inherits its mask and no other
 * thread can change it, so this must come before the program starts threads. */
void signals_keep_unblocked(void);

/* Installs the handlers, which run with every signal blocked. */
void signals_take_over(fault_catcher *on_fault, fault_catcher *on_trap);

/* sigaction as the program has it, for the checker's other handlers of these signals. Works without
 * --guard too. */
int signals_change_action(int signal, const struct sigaction *action, struct sigaction *old);

/* False if the program has replaced a handler by a way that bypasses libc's exports. */
bool signals_are_ours(void);

/* For the handlers: does with a signal what the kernel would have done without them. */
void signals_pass_on(int signal, siginfo_t *info, void *context);

/* In the child of a fork. */
void signals_in_child(void);
