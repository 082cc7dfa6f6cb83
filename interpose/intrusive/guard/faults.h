/* The handlers that catch the CPU at a guarded page, and step it over a harmless instruction. */
#pragma once

#include <stdbool.h>

/* Installs the handlers, and tries them on a page of our own. Returns false if the processor does
 * not stop after one instruction, as under an emulator. */
bool faults_start(void);
