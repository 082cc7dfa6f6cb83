/* The results as the page's scripts read them; results.js gives the types. */
#pragma once

#include "src/cli/formats/outputs.h"

/* A new object. */
json_t *page_data(const struct conclusion *conclusion);
