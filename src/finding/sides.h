/* Where a finding's mistake was made. An operation's *site* is the first frame of its backtrace
 * that made a decision. A finding's *sides* are the one or two operations that make the mistake;
 * others, such as the allocation, only help to explain it. */
#pragma once

#include "src/finding/record.h"

/* Frames are given by their index, and the operation's frame_count stands for none. */
struct side {
    const struct record_operation *operation;
    size_t site;
    /* The frames from `first` to `last`, wrappers aside, tell this mistake from any other. Those
     * before the site are stripped functions; those after it chose the stream that it was given. */
    size_t first, last;
    size_t meeting;     /* the function that calls both sides, where their missing order belongs */
    bool meeting_marks; /* that frame tells the mistake from others too */
};

struct sides {
    struct side of[2];
    size_t count;
};

struct sides record_sides(const struct record *record);

/* The side that the summary line names: the first that has a site. NULL if there is no side. */
const struct side *sides_leader(const struct sides *sides);

/* Whether the frame is one of those that tell the mistake from others. */
bool side_is_marked_by(const struct side *side, size_t frame);

/* The operation's side, or for any other operation a likeness of one. */
struct side operation_as_side(const struct sides *sides, const struct record_operation *operation);

/* The frame that the summary line names, or NULL. */
const struct frame *side_frame(const struct side *side);

/* The first frame of the program itself, past libraries that have no source; or frame_count. */
size_t operation_own_frame(const struct record_operation *operation);

bool operation_has_role(const struct record_operation *operation, const char *role);
