/* A finding, as the checks yield it: plain data that borrows all its strings. */
#pragma once

#include "src/finding/call_site.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum kind {
#define KIND(constant, name, meaning) KIND_##constant,
#include "src/finding/kinds.def"
#undef KIND
    KIND_COUNT
};

#define RULE_UNORDERED "unordered"
#define RULE_RECYCLED "recycled-in-use"

/* A recycled block's two owners race, and release 0.1 reported just that. So whatever selects races
 * (--checks, a suppression, a stored fingerprint) selects this use-after-free too. */
static inline bool rule_is_also_a_race(const char *rule)
{
    return rule && strcmp(rule, RULE_RECYCLED) == 0;
}

enum severity { SEVERITY_WARNING, SEVERITY_ERROR };

/* How well an access, or a finding that rests on it, is known; from best to worst. */
enum evidence {
    EVIDENCE_OBSERVED,  /* a call names the bytes, or the device or the CPU was caught at them */
    EVIDENCE_INFERRED,  /* there is good reason to think so, such as a parameter's type */
    EVIDENCE_UNDECIDED, /* a launch was given the memory, and no more is known */
};

struct finding_operation {
    const char *role;      /* heads its backtrace: "write", "earlier read", "allocated"; or NULL */
    struct call_site site; /* a driver name here gives way to a runtime name found in the stack */
    const char *kernel;    /* mangled, or NULL */
    const char *stream;    /* "legacy", "per-thread", "stream 3"; NULL if it has none */
    const char *detail;    /* lines shown before the backtrace, or NULL; not in the fingerprint */
    uint64_t serial;       /* tells which of two calls was submitted first; 0 if unknown */
    uint64_t stream_id;    /* differs between any two streams; 0 if it has none */
    bool on_default_stream;
    bool current; /* this thread is inside that call now */
};

/* In `message` and `hint`, {N} stands for operation N's name ("cudaMemcpyAsync", "kernel
 * scale(float*)"), and {mN} for the file name of the module that made the call. */
struct finding {
    enum kind kind;
    enum severity severity;
    /* A stable word for the rule broken; in the fingerprint, unlike the prose. What follows a "/"
     * keeps findings from folding together, but is not in the fingerprint. */
    const char *rule;
    const char *message;
    const char *hint;
    const struct finding_operation *operations;
    size_t operation_count;
    enum evidence evidence;
    /* What would make it harmless, and so keeps it from being an error; or NULL. */
    const char *doubt;
    const char *timeline; /* a JSON object (engine/timeline/timeline.h), or NULL */
};
