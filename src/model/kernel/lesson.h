/* A lesson is what a recording teaches about later launches of the same shape: through which words
 * of the arguments the kernel reads and writes, and how far from them. The caller holds the engine
 * lock. */
#pragma once

#include "src/model/kernel/snapshot.h"

/* The bytes from `from` up to `to`, counted from the pointer at `offset` in the arguments. */
struct reach {
    uint32_t offset;
    uint8_t mode;   /* enum access_mode */
    bool has_holes; /* only some of those bytes were touched */
    bool is_shared; /* another word held the same address, and may be the one that was used */
    intptr_t from, to;
};

struct lesson {
    bool unexplained; /* it touched memory that no argument points into */
    bool on_slices;   /* it left most of some pointer's owner alone */
    size_t count;
    struct reach reaches[]; /* by offset, mode and place */
};

/* Gathers one launch's accesses. */
struct study;

/* Keeps `snapshot`. NULL if memory runs out. */
struct study *study_begin(const struct snapshot *snapshot);

/* The launch touched [start, end). Each mode's ranges should come by address. */
void study_add(struct study *study, enum access_mode mode, uintptr_t start, uintptr_t end,
               bool has_holes);

/* Whether any range within [start, end) could only lengthen a reach that has holes already. */
bool study_is_coarse(const struct study *study, enum access_mode mode, uintptr_t start,
                     uintptr_t end);

/* Frees the study. NULL if memory runs out; else the caller frees the lesson. */
struct lesson *study_finish(struct study *study);

/* Of its reaches. */
uint64_t lesson_hash(const struct lesson *lesson);

/* The reaches that certainly belong to their words, and have no holes. As study_finish. */
struct lesson *lesson_core(const struct lesson *lesson);

/* Keeps of `core` only what `lesson` has too. Of a reach whose length differs, that is its first
 * byte. Returns whether anything was lost. */
bool lesson_narrow(struct lesson *core, const struct lesson *lesson);
