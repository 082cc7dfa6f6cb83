/* The call table as data: one row per hooked symbol. */
#pragma once

#include "interpose/table/each.h"

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t word;

enum role {
#define ROLE(name, ...) ROLE_##name,
#include "interpose/table/roles.def"
#undef ROLE
    ROLE_COUNT
};

#define ROLE(name, ...) typedef __VA_ARGS__ parameter_##name;
#include "interpose/table/roles.def"
#undef ROLE

/* For EACH: a parameter list that agrees with the real function's in the calling convention. */
#define DECLARE_PARAMETER(position, role) parameter_##role p##position

enum library { LIBRARY_DRIVER, LIBRARY_RUNTIME_12, LIBRARY_RUNTIME_13 };

/* What stream 0 means to the symbol. FLAVOUR_ONLY is legacy too, for want of a twin. */
enum flavour { FLAVOUR_ONLY, FLAVOUR_LEGACY, FLAVOUR_PER_THREAD };

enum trait {
    WORKS = 1 << 0, /* enqueues on its stream or waits for it, so the stream is checked */
    KERNEL = 1 << 1,
    LAUNCHES = WORKS | KERNEL,
    NO_RUNTIME_TWIN = 1 << 2, /* the runtime calls the plain symbol even in a per-thread build */
    UNCOUNTED = 1 << 3,       /* housekeeping that the runtime does unasked */
    INCIDENTAL = 1 << 4,      /* made by every runtime call; matters only inside a host function */
    LOOKS_UP = 1 << 5,
};

enum row_id {
#define SYMBOL(id, ...) ROW_##id,
#include "interpose/table/symbols.h"
    ROW_COUNT
};

struct row {
    const char *symbol;
    const struct translator *translator;
    uint8_t library, flavour, traits;
    uint8_t position[ROLE_COUNT]; /* of the parameter with that role, from 1; 0 if there is none */
};

extern const struct row rows[ROW_COUNT];

static inline enum row_id row_id(const struct row *row)
{
    return (enum row_id)(row - rows);
}

/* Not for FLAVOUR_ONLY. */
static inline const struct row *row_twin(const struct row *row)
{
    return row->flavour == FLAVOUR_PER_THREAD ? row - 1 : row + 1;
}

/* The first row for `symbol` at or after `from`, or NULL. A runtime symbol has one per version. */
const struct row *row_find(const struct row *from, const char *symbol);

/* The ELF version of the row's symbol, or NULL for the driver's. */
const char *row_version(const struct row *row);

/* The exported hook, which calls what the caller would have been linked to. */
void *row_linked_hook(const struct row *row);

/* The hook that is handed out for a looked-up driver function. NULL for the runtime's rows. */
void *row_looked_up_hook(const struct row *row);
