/* What this folder knows of a module beyond modules.h. */
#pragma once

#include "src/stack/loaded/identity.h"
#include "src/stack/loaded/image.h"
#include "src/stack/loaded/modules.h"

#include <stdatomic.h>

struct object {
    struct module module;
    uint16_t number; /* from 1 */
    uintptr_t bias;  /* added to the file's addresses */
    const unsigned char *eh_frame_header;
    struct identity identity;
    bool is_program;
    atomic_bool unloaded, in_a_backtrace;
    /* Under LOCK_SYMBOLS. */
    struct image image;
    struct symbols *symbols;
};

/* Changes when an object that is in a backtrace is unloaded. */
extern _Atomic uintptr_t objects_generation;

struct object *object_at(uintptr_t address);

/* NULL for 0. */
struct object *object_numbered(uint16_t number);
