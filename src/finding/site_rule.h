/* The suppression rules that name one finding by its sites:
 *
 *     race:site=io::decode+12 < load+3 & model.py:forward+4
 *
 * " & " parts the two sides, which match in either order. " < " parts the frames that mark one side
 * (sides.h), callee first. A frame is a name and, if wanted, a position in it. */
#pragma once

#include "src/finding/sides.h"

#define SITE_RULE_PREFIX "site="

enum { MOST_MARKS = 24 };

struct mark {
    struct text name;
    const struct frame *frame; /* NULL where the side has no site */
};

/* A finding, made ready to be matched against many rules. */
struct marked_sides {
    struct {
        struct mark marks[MOST_MARKS];
        size_t count;
    } of[2];
    size_t count;
};

void marked_sides_fill(struct marked_sides *marked, const struct record *record);
void marked_sides_free(struct marked_sides *marked);

/* `rule` is what follows the prefix. */
bool site_rule_matches(const char *rule, const struct marked_sides *marked);

/* Appends what follows the prefix. */
void site_rule_write(struct text *out, const struct marked_sides *marked);
