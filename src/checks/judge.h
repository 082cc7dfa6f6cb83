/* Gets a verdict on each conflict, and hands it to the check for its kind of finding. All of these
 * run under the engine lock. */
#pragma once

#include "src/checks/use_after_free.h"

void judge_conflict(struct outbox *outbox, const struct conflict *conflict);

/* `party` does not follow the point in a stream where the allocation's life starts. */
void judge_early_use(struct outbox *outbox, const struct party *party,
                     const struct allocation *allocation, uintptr_t address, doubt_set doubts);

/* `party` was submitted after the call that freed the allocation. */
void judge_late_use(struct outbox *outbox, const struct party *party,
                    const struct allocation *allocation, uintptr_t address, enum late_use how);

/* The conflict between an extent of each of two footprints, with no doubt about their order. */
struct conflict conflict_between(const struct footprint *earlier, const struct extent *of_earlier,
                                 const struct footprint *later, const struct extent *of_later,
                                 uintptr_t address);

/* For a conflict between past operations: sets the block that owned the address at each one's turn.
 */
void conflict_find_owners(struct conflict *conflict, struct memory *memory);

/* Judges the members of a batch, or the nodes of a graph that its `topology` leaves unordered.
 * `recorded` chooses the pairs: those with a recorded launch on either side, or all the others. */
void judge_members(struct outbox *outbox, struct footprint *footprint,
                   const struct topology *topology, bool recorded);
