/* Finds and loads NVIDIA's Sanitizer API, which comes with the toolkit or as a Python wheel. */
#pragma once

#include "src/support/text.h"

/* Loads the first copy that suits the driver, so that the module's need for it is met by name.
 * If there is none, says in `problem` why, and what to install. `is_13_5`: that version or a later
 * one. May wipe dlerror(). */
bool sanitizer_api_load(struct text *problem, bool *is_13_5);
