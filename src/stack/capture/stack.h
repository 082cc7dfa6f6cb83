/* Backtraces, kept as addresses until a finding is printed. Safe from any thread. */
#pragma once

#include "src/finding/call_site.h"

#include <stdbool.h>

/* The calling thread's backtrace; equal call paths give equal ids. It may enter the dynamic
 * linker, so hold no lock. */
stack_id stack_capture(void);

/* The same from one of the thread's frames on, so that the id does not depend on the way from there
 * to here. `companion` is lasting memory that comes with the call, as a kernel does with a launch.
 * When the call is about to recur, the start of that memory is fetched ahead of it. */
struct frame_state;
stack_id stack_capture_from(const struct frame_state *frame, const void *companion);

/* The same, but only its Python lines if it has any, which is quicker. */
stack_id stack_capture_briefly(void);

/* The same in the handler of a fault, from the instruction that faulted on. */
stack_id stack_capture_interrupted(uintptr_t instruction, uintptr_t stack_pointer,
                                   uintptr_t frame_pointer);

/* Whether the call was made inside one of NVIDIA's libraries (cuBLAS, cuDNN, NCCL, ...), the
 * runtime and the driver aside. Cheap, and never enters the dynamic linker. */
bool stack_in_vendor_library(stack_id stack);

/* The runtime function, static or shared, that the call came through, as its symbol without _ptsz
 * or _ptds; or NULL. Never freed. Reads symbols the first time for each stack, so hold no lock. */
const char *stack_runtime_function(stack_id stack);
