/* From a finding, with its interned stacks and placeholders, to a record. */
#pragma once

#include "src/finding/record.h"
#include "src/support/bag.h"

struct resolved {
    struct record record; /* borrows from the finding and from the fields below */
    uint64_t id;
    char id_text[17], fingerprint_text[17];
    struct bag bag;
};

/* If memory runs out, the record has less in it. Free it with bag_free. */
void resolve_finding(struct resolved *resolved, const struct finding *finding);

/* An operation's stack. One that is still running can have one even after the table is full. */
stack_id operation_stack(const struct finding_operation *operation);
