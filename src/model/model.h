/* All that is known about the program's streams and memory. It is guarded by the engine lock. */
#pragma once

#include "src/model/graph/captures.h"
#include "src/model/graph/graph.h"
#include "src/model/kernel/inference.h"
#include "src/model/limits.h"
#include "src/model/memory/checksum.h"
#include "src/model/memory/history.h"
#include "src/model/memory/watches.h"
#include "src/model/order/handles.h"
#include "src/model/order/worklog.h"

struct model {
    uint64_t serial; /* numbers the operations */
    struct order order;
    struct handles handles;
    struct memory memory;
    struct accesses accesses;
    struct watches watches;
    struct captures captures;
    struct graphs graphs;
    struct history history;
    struct worklog log;
    struct host_reader reader;

    /* The last launch whose arguments were unknown: it may write any pinned memory. */
    uint64_t opaque_serial;
    struct point opaque_launches;

    /* The last time that the host took an event that was never recorded for complete. */
    uint64_t empty_query_serial;
    struct site empty_query_site;

    /* Host functions that are running although the model has them done. Two threads that share a
     * stream may reach the driver in one order and the engine in the other. */
    unsigned late_host_calls;
    int first_thread; /* to take a turn before a call */

    struct map first_notices;  /* for each copy whose source changed, the site that first noticed */
    unsigned limits_noted;     /* bit 1 << limit */
    bool given_up;             /* at a limit that stops the ordering checks */
    struct model *before_fork; /* the parent's, which is left as it was */

    struct argument arguments[MAX_SLOTS]; /* room for one launch's */
};
