/* Where --shake, --blame and --exact join in. Called only when one of them is on. */
#pragma once

#include "src/engine/backend.h"
#include "src/options/options.h"

/* At the first CUDA call, before it is forwarded and before the engine starts. */
void intrusive_start(const struct options *options, struct backend *backend);

/* After engine_before and after engine_after. CUDA calls made here pass the hooks unseen.
 * An operation that is no call of its own gets only the second. */
void intrusive_before(struct operation *op);
void intrusive_after(struct operation *op);

/* At exit, after engine_finish. */
void intrusive_finish(void);
