#include "src/support/spares.h"

#include <stdatomic.h>

static unsigned own_shelf(void)
{
    static _Atomic unsigned threads;
    static PER_THREAD unsigned number; /* from 1 */
    if (UNLIKELY(!number))
        number = ++threads;
    return number % SHELVES;
}

void spares_put(struct spares *spares, struct link *link)
{
    struct shelf *shelf = &spares->shelves[own_shelf()];
    link->next = shelf->top;
    shelf->top = link;
}

struct link *spares_take(struct spares *spares)
{
    for (unsigned own = own_shelf(), i = 0; i < SHELVES; i++) {
        struct shelf *shelf = &spares->shelves[(own + i) % SHELVES];
        struct link *link = shelf->top;
        if (LIKELY(link)) {
            shelf->top = link->next;
            return link;
        }
    }
    return NULL;
}
