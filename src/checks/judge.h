/* Two operations on the same memory that nothing orders: the evidence for a race, or for a use
 * outside a lifetime. */
#pragma once

#include "src/checks/draft.h"

struct conflict {
    struct party earlier, later;
    uintptr_t address;
    const struct allocation *allocation; /* or NULL */
    enum doubt doubt;
    const struct site *empty_event; /* a use of a never-recorded event that may be the cause */
};

/* Of the same batch or graph launch. */
static inline bool conflict_is_within_call(const struct conflict *conflict)
{
    return conflict->earlier.serial == conflict->later.serial;
}

static inline bool conflict_is_inferred(const struct conflict *conflict)
{
    return role_is_inferred(conflict->earlier.role) || role_is_inferred(conflict->later.role);
}

/* Only what is certain is an error. */
static inline enum severity conflict_severity(const struct conflict *conflict)
{
    return conflict->doubt || conflict_is_inferred(conflict) ? SEVERITY_WARNING : SEVERITY_ERROR;
}

/* Hands the conflict to the check that it is a matter for, unless it is harmless. */
void conflict_judge(struct outbox *outbox, struct conflict *conflict);

/* The conflict between two extents, with no doubt. */
struct conflict conflict_between(const struct footprint *earlier, const struct extent *of_earlier,
                                 const struct footprint *later, const struct extent *of_later,
                                 uintptr_t address);

/* Judges the members of a batch, or the nodes of a graph that its `topology` leaves unordered: the
 * pairs in which --exact records neither side, or else those in which it records one. */
void conflict_judge_members(struct outbox *outbox, struct footprint *footprint,
                            const struct topology *topology, bool recorded);

/* Whether one side may poll a flag that the other sets: it atomically reads what the other writes
 * atomically, or by a copy or the like. */
bool conflict_shares_flag(struct footprint *a, struct footprint *b);
