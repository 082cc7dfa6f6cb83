/* All that is known about the program's streams and memory. It is guarded by the engine lock. */
#pragma once

#include "src/model/backlog.h"
#include "src/model/graph/captures.h"
#include "src/model/graph/graph.h"
#include "src/model/graph/user_objects.h"
#include "src/model/kernel/inference.h"
#include "src/model/kernel/origins.h"
#include "src/model/limits.h"
#include "src/model/memory/checksum.h"
#include "src/model/memory/guards.h"
#include "src/model/memory/history.h"
#include "src/model/memory/watches.h"
#include "src/model/order/handles.h"
#include "src/model/order/journal.h"
#include "src/model/order/worklog.h"

/* --thorough: see engine/recording/. */
struct learning {
    struct origins origins;
    uint32_t phase;        /* from 1; a test runner starts a new one for each test */
    uint32_t opening_left; /* launches that are recorded for being the phase's first */
    uint32_t sweep;
    uint64_t busy_launches, swept_at; /* beside other streams: so far, and at the last sweep */
    uint64_t sweep_cost;              /* the launches that it has recorded */
    uint64_t next_surprise; /* the first busy launch whose neighbours may be recorded with it */
    struct map suspicions;
    struct list watching; /* the suspicions whose sides are being recorded */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, laid out for the cache */
struct model {
    /* A routine call reads the end of the first of these, and the start of the last. In this order
     * all that lies on one page. */
    struct watches watches;
    struct captures captures;
    struct history history;
    struct learning learning;
    struct backlog backlog;

    struct order order;
    struct handles handles;
    struct graphs graphs;
    struct user_objects user_objects;
    struct memory memory;
    struct accesses accesses;
    struct guards guards;
    struct worklog log;
    struct host_reader reader;

    /* Launches whose arguments are unknown, which may write any pinned memory: the serial of the
     * last, and the frontier of all. */
    uint64_t opaque_serial;
    struct point opaque_launches;

    uint64_t unknown_serial; /* of the last call that the checker does not know */

    /* The last time that the host took an event that was never recorded for complete. */
    uint64_t empty_query_serial;
    struct call_site empty_query_site;

    /* Host functions that are running although the model has them done. Two threads that share a
     * stream may reach the driver in one order and the engine in the other. */
    unsigned late_host_calls;
    int first_thread; /* the first thread that the engine saw; any other sets `several_threads` */

    struct map
        first_notices; /* by an upload's backtrace: the call that first saw its source changed */
    unsigned limits_noted;     /* bit 1 << limit for each that has had its note */
    bool given_up;             /* at a limit that stops the ordering checks */
    struct model *before_fork; /* the parent's, which is left as it was */

    struct argument arguments[MAX_SLOTS]; /* scratch space for the launch in progress */
    struct journal journal;
};
