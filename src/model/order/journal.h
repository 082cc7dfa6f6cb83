/* The latest calls of all streams and threads, in the order of their submission. It is kept only
 * with --timeline, and only to draw findings: no check reads it. The caller holds the engine lock.
 */
#pragma once

#include "src/model/actor.h"

enum { JOURNAL_CAPACITY = 16384 };

enum journal_type {
    JOURNAL_UNLISTED,
    JOURNAL_WORK,
    JOURNAL_LIFETIME, /* an allocation or a free */
    JOURNAL_RECORD,
    JOURNAL_WAIT,        /* a stream waits for an event */
    JOURNAL_EVENT_SYNC,  /* the host waits for an event, or finds it complete */
    JOURNAL_STREAM_SYNC, /* likewise for a stream */
    JOURNAL_DEVICE_SYNC,
};

struct journal_entry {
    uint64_t serial; /* of the call's last turn */
    struct call_site site;
    const struct kernel *kernel;
    uint64_t event; /* the serial at which the call's event was recorded; 0 if it never was */
    struct stream_label stream;
    enum journal_type type : 8;
    bool blocking : 1; /* work that is done when its call returns */
};

struct journal {
    uint64_t count; /* of all entries ever added; entry N lies at N % JOURNAL_CAPACITY */
    struct journal_entry ring[JOURNAL_CAPACITY];
};

static inline size_t journal_length(const struct journal *journal)
{
    return journal->count < JOURNAL_CAPACITY ? (size_t)journal->count : JOURNAL_CAPACITY;
}

/* Index 0 is the oldest entry that is still kept. */
static inline const struct journal_entry *journal_at(const struct journal *journal, size_t index)
{
    return &journal->ring[(journal->count - journal_length(journal) + index) % JOURNAL_CAPACITY];
}
