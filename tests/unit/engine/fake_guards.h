/* Plays the layer that protects pages, and the CPU that meets them. */
#pragma once

#include "src/engine/page_guards.h"

/* After fake_start: turns --guard on. */
void fake_guards_start(void);

/* Guards that are up. */
extern int guards_up;

/* As if a thread could have read the guarded pages unseen. */
void expose_guards(void);

/* One instruction, from the call path `stack`. */
void cpu_reads(uintptr_t address, stack_id stack);
void cpu_writes(uintptr_t address, stack_id stack);

/* A loop that reads each int in `size` bytes. */
void cpu_scans(uintptr_t address, size_t size);
