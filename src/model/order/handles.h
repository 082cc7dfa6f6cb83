/* The streams and events that the program has made, and those that it has lately destroyed.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/order/order.h"

enum handle_type { HANDLE_STREAM, HANDLE_EVENT, HANDLE_TYPES };

struct event {
    struct point point;
    uint64_t recorded; /* the serial of the turn that took `point`; 0 if it was never recorded */
    bool shared;       /* another process may record it, or wait for it */
    bool early;        /* a kernel launch recorded it, so it may fire while that kernel runs */
};

struct handle_entry {
    handle id, context;
    enum handle_type type;
    uint64_t serial; /* of the operation that made it: handles are reused, and this is not */
    struct call_site created, destroyed;
    bool dead, with_context;
    bool buried; /* the destruction has succeeded, and `stream` and `event` are gone */
    struct link link;
    struct stream_label label;
    struct stream *stream;
    struct event event;
};

struct handles {
    struct map entries[HANDLE_TYPES];
    struct list buried;
};

static inline struct handle_entry *handles_find(const struct handles *handles,
                                                enum handle_type type, handle id)
{
    return map_get(&handles->entries[type], id);
}

/* Gives the handle a new identity, whatever it was before. NULL at a limit. */
struct handle_entry *handles_add(struct handles *handles, struct order *order,
                                 enum handle_type type, handle id, handle context, uint64_t serial);

/* Completes a destruction. The entry stays as a tombstone until the handle is reused. */
void handles_bury(struct handles *handles, struct order *order, struct handle_entry *entry);

/* Buries all that belongs to the context, but for what was made after operation number `newest`. */
void handles_bury_context(struct handles *handles, struct order *order, handle context,
                          uint64_t newest, struct call_site site);

/* Drops every tombstone. */
void handles_forget_dead(struct handles *handles);
