/* Turns the runs that a drain sent, in any order, into what the engine takes. */
#pragma once

#include "interpose/intrusive/exact/module/layout.h"
#include "src/engine/backend.h"

/* Sorts by address and joins neighbours; `runs` is left in no order. `nodes` gives the handle for
 * each node number in the keys. The caller frees `*touched`. */
enum gap runs_to_touched(struct byte_run *runs, size_t run_count, const handle *nodes,
                         size_t node_count, struct touched **touched, size_t *count);
