/* NVIDIA's checker in the same process must not take our queries for the program's. */
#pragma once

#include <stdbool.h>

/* Only once the driver has started. */
bool compute_sanitizer_is_present(void);

/* Whether compute-sanitizer would report a failing driver query, made now, as the program's error.
 * It overlooks those made inside a runtime call. */
bool compute_sanitizer_objects_to_failed_queries(void);
