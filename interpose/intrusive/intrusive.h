/* Runs the intrusive modes that are on (modes.def). mode.h says when each function is called. */
#pragma once

#include "src/engine/backend.h"
#include "src/options/options.h"

/* Returns whether any mode is on. */
bool intrusive_start(const struct options *options, struct backend *backend);

void intrusive_before(struct operation *op);
void intrusive_after(const struct operation *op);
void intrusive_finish(void);

/* In the child of a fork. */
void intrusive_in_child(void);
