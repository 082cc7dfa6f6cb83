/* What tells one finding from another. All of it is worked out from the record's frames, so that
 * a log of release 0.1 gets the same answers as a new one. */
#pragma once

#include "src/finding/sides.h"

enum identity_scope {
    WITHIN_BUILD,  /* code without lines is told apart by its addresses */
    ACROSS_BUILDS, /* addresses are left out */
};

/* Equal for two records of one kind and rule whose sides have the same sites, whoever called those
 * and whatever the kernels, buffers and severities. */
uint64_t record_mistake(const struct record *record, enum identity_scope scope);

/* Whether the names of the three innermost functions of the user's, in the first two operations,
 * tell this mistake from others. They do not in stripped code, or below many wrappers. */
bool record_is_told_by_innermost_names(const struct record *record);

/* Has no lines, so it survives edits. Users store it, so the formula must not change: it hashes the
 * innermost names where those tell, as in release 0.1, and otherwise the frames that mark the
 * sides. */
uint64_t record_fingerprint(const struct record *record, enum identity_scope scope);

/* Equal for two records that have the same severity and the same whole backtraces. */
uint64_t record_path(const struct record *record);

/* Stands for the two lines, in the function that calls both sides, between which a wait is missing.
 * 0 if there are no such lines. */
uint64_t sides_meeting(const struct sides *sides);
