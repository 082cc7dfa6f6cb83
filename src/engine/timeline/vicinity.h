/* The few calls of the journal that explain one finding. */
#pragma once

#include "src/checks/draft.h"

enum { VICINITY_CALLS = 48, NO_MENTION = -1 };

struct vicinity_call {
    struct journal_entry entry;
    size_t position; /* rises with the order of submission */
    int mention;     /* which of the draft's mentions it is, or NO_MENTION */
    bool parallel;   /* it is in the same graph launch or batch as the call before it */
    size_t skipped;  /* the calls on its stream that are left out just before it */
};

struct vicinity {
    struct vicinity_call calls[VICINITY_CALLS]; /* oldest first */
    size_t count;
    bool truncated; /* a mention is older than the journal */
};

/* The caller holds the engine lock. */
void vicinity_take(struct vicinity *vicinity, const struct journal *journal,
                   const struct draft *draft);

/* Whether the mention is one of the operations that lack an order. A change to an upload's source
 * has only one, since the CPU's write was not seen. */
bool is_conflicting(const struct draft *draft, int mention);

static inline bool is_host_wait(const struct journal_entry *entry)
{
    return entry->type == JOURNAL_EVENT_SYNC || entry->type == JOURNAL_STREAM_SYNC ||
           entry->type == JOURNAL_DEVICE_SYNC;
}

static inline bool waits_for_event(const struct journal_entry *entry)
{
    return entry->type == JOURNAL_WAIT || entry->type == JOURNAL_EVENT_SYNC;
}

/* All threads' per-thread default streams have one number. */
static inline bool on_same_stream(const struct journal_entry *one,
                                  const struct journal_entry *other)
{
    return one->stream.number == other->stream.number &&
           (one->stream.number != STREAM_PER_THREAD || one->site.thread == other->site.thread);
}
