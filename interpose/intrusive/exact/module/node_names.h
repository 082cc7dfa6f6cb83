/* The program's handle for each kernel of an executable graph. The Sanitizer API gives that handle
 * only while the graph it was made from exists, but a kernel's grid id stays. Safe from any thread.
 */
#pragma once

#include "src/model/operation.h"

/* The first `node` that was given for this kernel. */
handle node_name(handle executable, uint64_t grid_id, handle node);

void node_names_forget(handle executable);
