/* Operations that are no driver call of their own. */
#pragma once

#include "src/model/operation.h"

/* Gives the engine and the intrusive modes an operation that needs no forwarding: a second effect
 * of a call that has succeeded. Call it after checker_enter. */
void operation_submit(struct operation *op);
