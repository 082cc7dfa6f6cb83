/* Each lane's latest operations, to say after a device fault what was still unfinished.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/actor.h"
#include "src/model/order/clock.h"

/* --blame: what the operation was given. */
struct work_detail {
    uint64_t serial;
    unsigned grid[3], block[3];
    struct transfer transfer; /* a copy's first */
    size_t argument_bytes, capacity;
    unsigned char arguments[];
};

struct work {
    stamp stamp;
    struct call_site site;
    const struct kernel *kernel;
    struct stream_label stream;
    enum op_type type;
    struct work_detail *detail; /* or NULL */
};

/* A ring that grows while its oldest entry is unfinished, up to LIMIT_LANE_LOG. Each has a cache
 * line to itself, as lanes mostly belong to different threads. */
struct lane_log {
    _Alignas(CACHE_LINE) struct work *ring;
    uint32_t capacity, next;
    stamp last_lost; /* the newest unfinished entry that was overwritten */
};

struct worklog {
    struct lane_log lanes[LANE_CAPACITY];
    size_t capacity;
};

/* The entry for the work at `own`, for the caller to fill in. NULL if memory runs out. */
struct work *worklog_add(struct worklog *log, const struct knowledge *known, stamp own);

static inline void work_fill_in(struct work *work, enum op_type type, struct call_site site,
                                const struct kernel *kernel, struct stream_label stream)
{
    work->site = site;
    work->kernel = kernel;
    work->stream = stream;
    work->type = type;
}

void worklog_describe(struct work *work, const struct operation *op, uint64_t serial);

/* Entry number `index` of `capacity`, oldest first. One that was never used has the stamp 0. */
static inline const struct work *worklog_entry(const struct lane_log *lane, uint32_t index)
{
    return &lane->ring[(lane->next + index) & (lane->capacity - 1)];
}
