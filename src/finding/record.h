/* A finding with its frames resolved: what a log line holds and what the command reads back.
 * Plain data that borrows its strings. Nothing declared here touches process state. */
#pragma once

#include "src/finding/counter.h"
#include "src/finding/finding.h"
#include "src/support/common.h"
#include "src/support/text.h"

#include <stdint.h>

enum { LOG_FORMAT_VERSION = 1 };

/* Whose code a frame is. */
enum frame_owner {
    OWNER_USER,
    OWNER_TOOLKIT, /* Thrust, CUB, the C and C++ libraries, the Python interpreter */
    OWNER_VENDOR,  /* inside cuBLAS, cuFFT, NCCL, ... */
};

/* Each string is NULL, and each number 0, where it is unknown. */
struct frame {
    const char *function; /* demangled */
    const char *file;
    unsigned line;
    unsigned function_line; /* the line on which the function starts */
    const char *module;     /* its path; NULL for Python and JIT frames */
    const char *build_id;
    uint64_t offset;          /* in the module, as addr2line takes it; else the address */
    uint64_t function_offset; /* from the function's start */
    enum frame_owner owner;
    bool inlined; /* into the next frame */
    bool python;
};

/* Any string but `api` may be NULL. */
struct record_operation {
    const char *role;
    const char *api;
    const char *kernel;         /* demangled */
    const char *mangled_kernel; /* as the driver names it */
    const char *stream;
    const char *detail;
    int thread;
    const struct frame *frames; /* innermost first; Python's come after the native ones */
    size_t frame_count;
};

struct record {
    enum kind kind;           /* KIND_COUNT for one from a newer version's log ... */
    const char *foreign_kind; /* ... which has this name */
    enum severity severity;
    enum evidence evidence;
    const char *doubt; /* why it is no error, or NULL */
    const char *rule;  /* may be NULL */
    const char *message;
    const char *hint;        /* may be NULL */
    const char *fingerprint; /* record_fingerprint, in hex */
    const char *id;          /* record_path, in hex */
    const char *same_as;     /* the id of an earlier record of the same mistake, or NULL */
    uint64_t count;          /* 0 if it is counted with another record */
    const struct record_operation *operations;
    size_t operation_count;
    const char *timeline;     /* a JSON object, or NULL */
    bool is_of_first_release; /* read from a log of 0.1 */
};

/* What the summary line says. Errors and warnings count distinct findings, not repeats. */
struct totals {
    uint64_t errors, warnings, suppressed;
    uint64_t counters[COUNTER_COUNT];
};

/* The words used in logs. Each parser returns false for a word that it does not know. */
const char *kind_name(enum kind kind);
const char *severity_name(enum severity severity);
const char *evidence_name(enum evidence evidence);
const char *owner_name(enum frame_owner owner);
const char *counter_key(enum counter counter);
bool kind_from_name(const char *name, enum kind *kind);
bool severity_from_name(const char *name, enum severity *severity);
bool evidence_from_name(const char *name, enum evidence *evidence);
bool owner_from_name(const char *name, enum frame_owner *owner);

/* kind_name, or the foreign kind's, which needs escaping. */
const char *record_kind_name(const struct record *record);

/* The one warning that stands for all undecided pairs, which are its operations. */
static inline bool record_is_catch_all(const struct record *record)
{
    return record->evidence == EVIDENCE_UNDECIDED;
}

/* The frame that the summary line names (sides.h), or NULL. */
const struct frame *record_site(const struct record *record);

/* The outermost frame inside NVIDIA's libraries: the function that the user called. Or NULL. */
const struct frame *operation_library_entry(const struct record_operation *operation);

/* How text is headed: "==4242== streamsan: ", or just "streamsan: " when pid is 0. */
struct style {
    int pid;
    bool colour;
    bool verbose; /* every operation and frame, however many lines that takes */
};

/* Whether text for this descriptor gets colour: a terminal, and NO_COLOR is unset or empty. */
bool colour_wanted(int fd);

/* These append whole lines, with all that came from the program escaped. A variant is a
 * record that was folded into another's finding. */
void render_record(struct text *out, const struct record *record, struct style style);
void render_variant(struct text *out, const struct record *record, struct style style);
void render_note(struct text *out, const char *note, struct style style);
void render_totals(struct text *out, const struct totals *totals, struct style style);

/* Appends "function file:line", or the best that is known, with no newline. */
void render_frame(struct text *out, const struct frame *frame);

/* Likewise "race in function file:line: cudaMemcpyAsync on stream 3", as the summary line has it.
 */
void render_summary(struct text *out, const struct record *record);

/* Likewise "cudaMemcpyAsync" or "kernel scale(float*)", shortened if it is long. */
void render_operation_name(struct text *out, const struct record_operation *operation);

/* Appends the frame as a JSON object. */
void frame_json(struct text *out, const struct frame *frame);

/* Appends `"kind":...,"operations":[...]`, with no braces, so that callers can add members. */
void record_json_members(struct text *out, const struct record *record);

/* Likewise `"errors":...,"calls":...`. */
void totals_json_members(struct text *out, const struct totals *totals);
