/* Files, lines and inlined functions, through libdw where it is installed. */
#pragma once

#include "src/stack/names/symbols.h"

enum { INLINE_DEPTH = 64 };

struct Dwarf;

/* Enters the dynamic linker the first time, so call it before taking a lock. */
void debug_info_load(void);

/* NULL without libdw or without debug information. The file must stay mapped. */
struct Dwarf *debug_info_open(struct elf_file file);
void debug_info_close(struct Dwarf *debug_info);

/* Fills `frames` as in struct place, and returns their number. Function names point into the
 * debug information; file names are absolute where it allows, and are the caller's to keep. */
size_t debug_info_frames(struct Dwarf *debug_info, uint64_t address,
                         struct source_frame frames[INLINE_DEPTH]);
