/* Takes the place of src/report, and keeps what the engine hands to it. */
#pragma once

#include "src/finding/finding.h"
#include "src/support/common.h"
#include "tests/support/test.h"

struct findings {
    size_t count;
    stack_id pairs[4096][2];   /* each one's first two backtraces */
    bool all_repeats;          /* report_repeat has seen everything before */
    bool is_slow;              /* each takes a while, as when symbols are read */
    _Atomic bool is_under_way; /* a slow one has begun */
    const char *suppressed_kernel;
};

extern struct findings findings;

void findings_clear(void);

/* "error race unordered", ..., joined by "; ". */
const char *verdicts(void);

/* Their messages, hints, roles and details; and the notes. */
const char *findings_text(void);
const char *notes_text(void);

/* A program with a fault, and its fixed twin, which must be silent. */
struct twins {
    const char *name;
    void (*program)(bool bug);
    const char *verdicts; /* "" if it is correct either way */
    const char *says;     /* or NULL */
};

#define TWINS(program, verdicts, says)                                                             \
    {                                                                                              \
#program, program, verdicts, says                                                          \
    }

void run_twins(const struct twins *table, size_t count);
