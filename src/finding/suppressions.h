/* Suppression rules, KIND:GLOB: reading, matching and writing them. No process state. */
#pragma once

#include "src/finding/record.h"

struct suppression {
    char *text;       /* "kind:glob", with the kind in its usual spelling */
    const char *glob; /* inside `text` */
    enum kind kind;   /* KIND_COUNT for `*` */
    unsigned line;
    bool built_in; /* matches only the outermost frame inside NVIDIA's libraries */
};

/* Start from {0}. */
struct suppressions {
    struct suppression *rules;
    size_t count, capacity;
};

/* These add rules. On bad input they return false, with "FILE:LINE: cause" in `error`. */
bool suppressions_parse(struct suppressions *set, const char *bytes, size_t length,
                        const char *file_name, struct text *error);
bool suppressions_load(struct suppressions *set, const char *path, struct text *error);

/* Returns false if memory runs out. */
bool suppressions_add_built_in(struct suppressions *set);

/* The first rule that covers the finding, or NULL. */
const struct suppression *suppressions_match(const struct suppressions *set,
                                             const struct record *record);

void suppressions_free(struct suppressions *set);

/* Appends the built-in rules, with comments, as a suppression file. */
void suppressions_print_built_in(struct text *out);

/* Appends a rule that covers the record's mistake and no other, with no newline. */
void suppression_for_record(struct text *out, const struct record *record);
