#include "src/model/order/worklog.h"

#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

static NEVER_INLINE void grow(struct worklog *log, struct lane_log *lane)
{
    uint32_t capacity = lane->capacity ? 2 * lane->capacity : FIRST_CAPACITY;
    struct work *ring = model_calloc(capacity, sizeof *ring);
    if (!ring)
        return;
    for (uint32_t i = 0; i < lane->capacity; i++)
        ring[i] = *worklog_entry(lane, i);
    free(lane->ring);
    log->capacity += capacity - lane->capacity;
    lane->ring = ring;
    lane->next = lane->capacity;
    lane->capacity = capacity;
}

struct work *worklog_add(struct worklog *log, const struct knowledge *known, stamp own)
{
    struct lane_log *lane = &log->lanes[stamp_lane(own)];
    if (UNLIKELY(!lane->capacity)) {
        grow(log, lane);
        if (!lane->capacity)
            return NULL;
    }
    stamp oldest = lane->ring[lane->next].stamp;
    if (!stamp_is_done(known, oldest)) {
        if (lane->capacity < limits[LIMIT_LANE_LOG] && log->capacity < limits[LIMIT_LOG])
            grow(log, lane);
        else
            lane->last_lost = oldest;
    }
    struct work *work = &lane->ring[lane->next];
    lane->next = (lane->next + 1) & (lane->capacity - 1);
    work->stamp = own;
    __builtin_prefetch(work + 2);
    return work;
}

void worklog_describe(struct work *work, const struct operation *op, uint64_t serial)
{
    const struct launch *launch = &op->launch;
    bool is_kernel = op->type == OP_KERNEL;
    size_t bytes =
        is_kernel && launch->kernel && launch->arguments ? launch->kernel->argument_bytes : 0;
    struct work_detail *detail = work->detail;
    if (!detail || detail->capacity < bytes) {
        detail = model_realloc(detail, 1, sizeof *detail + bytes);
        if (!detail)
            return;
        detail->capacity = bytes;
        work->detail = detail;
    }
    detail->serial = serial;
    detail->argument_bytes = bytes;
    if (bytes)
        memcpy(detail->arguments, launch->arguments, bytes);
    if (is_kernel) {
        memcpy(detail->grid, launch->grid, sizeof detail->grid);
        memcpy(detail->block, launch->block, sizeof detail->block);
    } else if (op->type == OP_COPY || op->type == OP_MEMSET) {
        detail->transfer = op->transfer_count ? op->transfers[0] : (struct transfer){0};
    }
}
