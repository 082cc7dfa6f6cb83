/* The inbox is a file through which a test runner, such as the pytest plugin, gets each finding at
 * once. The runner writes the header and every checked process appends lines; docs/formats.md has
 * the format. Safe from any thread. */
#pragma once

#include "src/finding/record.h"

#include <stdatomic.h>

struct inbox_header {
    _Atomic uint32_t phase;   /* from 1; rises at each test's setup, body and teardown */
    _Atomic uint32_t ignored; /* not 0 while a test that is left out runs */
    char test[1016];          /* its name, padded with NULs; empty between tests */
};

/* Mapped from the file, so that a worker process that outlives a test follows it too. All zero
 * while there is no inbox. */
extern const struct inbox_header *_Atomic inbox_header;

static inline uint32_t inbox_phase(void)
{
    return atomic_load_explicit(&inbox_header->phase, memory_order_relaxed);
}

static inline bool inbox_ignores(void)
{
    return atomic_load_explicit(&inbox_header->ignored, memory_order_relaxed);
}

/* Uses this inbox from now on. Returns 0 or an errno value. */
int inbox_open(const char *path);

/* Opens the inbox that the environment names, unless one is open. */
void inbox_start(void);

/* Appends the finding's text, and says so in the log. `fails`: under --fail-on. */
void inbox_deliver(const struct record *record, bool fails);
