/* --exact: loads the module in exact/, and says what it cannot cover. Safe from any thread. */
#pragma once

#include "src/engine/backend.h"

struct exact_context;

/* Sets backend->take_recording, or says why the option cannot work. Without the module, the
 * functions below only count the launches as not covered. */
void exact_start(struct backend *backend);

/* These are as in exact/module.h. */
struct exact_context *exact_open(void);
void exact_close(struct exact_context *context);
void exact_prepare(const struct operation *op);
void exact_begin_launch(struct exact_context *context, struct operation *op);
void exact_end_launch(struct exact_context *context, const struct operation *op);
void exact_learn_graph(struct exact_context *context, const struct operation *op);
void exact_finish_module(void);

/* Prints the notes that came up while locks were held. */
void exact_tell_gaps(void);
