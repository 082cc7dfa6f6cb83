/* The process's memory mappings, as /proc shows them. Not for a signal handler. */
#pragma once

#include "interpose/intrusive/guard/pages.h"

/* Whether the pages are readable and writable, not executable, and no part of a stack that we know.
 */
bool mappings_are_plain_data(struct address_range pages);

/* Protecting part of a mapping splits it, and those of managed memory never join again. This gives
 * up guarding before the program runs out of mappings (vm.max_map_count). Usually very cheap. */
void mappings_keep_room(void);
