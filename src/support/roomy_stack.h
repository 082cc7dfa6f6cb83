/* A small thread, a fiber or a signal handler may have only a few KiB of stack. The unwinder and
 * the dynamic linker use tens of them, and libdw and the demangler hundreds. So such work moves to
 * a stack of its own. A backtrace that is taken there goes on into the caller's frames. */
#pragma once

#include <stddef.h>

enum { ROOM_MODEST = 64 << 10, ROOM_AMPLE = 512 << 10 };

/* Calls `function`, on a stack of its own if the thread's has less than `room` bytes left. */
void run_with_room(size_t room, void (*function)(void *), void *argument);

/* The same, whatever room is left: finding that out may allocate. */
void run_on_own_stack(void (*function)(void *), void *argument);

static inline void run_with_roomy_stack(void (*function)(void *), void *argument)
{
    run_with_room(ROOM_AMPLE, function, argument);
}
