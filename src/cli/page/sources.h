/* The lines of source that the page shows around each frame. */
#pragma once

#include "src/cli/json_values.h"
#include "src/finding/record.h"

/* Adds the frame's lines to `wanted`, an object that starts empty. */
void sources_want(json_t *wanted, const struct frame *frame);

/* A new object: {file: {line number: text}}. A file that is not at its logged path is looked for
 * under `root`, which may be NULL. One that cannot be read as text is left out. */
json_t *sources_read(json_t *wanted, const char *root);
