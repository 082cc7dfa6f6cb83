/* host-buffer: host memory is changed, freed or unregistered while a copy may still use it.
 * src/engine/watching.c notices the changes. */
#pragma once

#include "src/checks/draft.h"

/* What has become of host memory since its checksum was taken. */
enum change { UNCHANGED, CHANGED, UNMAPPED };

/* The source of an unfinished upload has changed. */
void host_buffer_draft_change(struct outbox *outbox, const struct watch *watch, enum change change,
                              doubt_set doubts);

/* The later side of the conflict frees or unregisters the memory. */
void host_buffer_draft_release(struct outbox *outbox, const struct conflict *conflict,
                               struct certainty certainty);

/* A graph's copy node reads, or writes, pageable memory that has changed since its capture. */
void host_buffer_draft_captured(struct outbox *outbox, struct party party, enum access_mode mode,
                                enum change change);
