/* Memory for the small things that the checker keeps for good and reads on every call. Scattered
 * through the program's heap, each would cost a cache and a TLB miss; here, what is
 * allocated together lies together. Safe from any thread. */
#pragma once

#include <stddef.h>

/* Zeroed memory that is never freed, or NULL. A size that is a multiple of CACHE_LINE starts on
 * one. */
void *lasting_allocate(size_t size);
