/* Structs that wait to be used again. A thread takes back its own first, since they are in its
 * CPU's cache and another's would have to be fetched from there. The caller holds a lock. Start
 * from {0}. */
#pragma once

#include "src/support/common.h"
#include "src/support/list.h"

enum { SHELVES = 8 };

/* Threads take the shelves in turn, so some may share one. */
struct spares {
    struct shelf {
        struct link *top; /* they are linked by `next` */
        char rest_of_cache_line[CACHE_LINE - WORD];
    } shelves[SHELVES];
};

void spares_put(struct spares *spares, struct link *link);

/* NULL if there is none on any shelf. */
struct link *spares_take(struct spares *spares);
