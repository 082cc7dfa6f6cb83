/* --guard: what the engine may ask of the layer that protects the program's pages, and what that
 * layer tells the engine. */
#pragma once

#include "src/model/memory/memory.h"
#include "src/model/order/order.h"

/* These are called under the engine lock. A range stands for all the pages that it touches. */
struct page_guards {
    /* The part of a pinned or managed allocation that may be guarded. It may be empty. */
    struct address_range (*guardable)(const struct allocation *allocation);

    /* From now on the CPU's writes to the pages, and its reads if `device_writes`, are passed to
     * engine_host_touch. Guards may overlap. Returns false if nothing can be guarded any more. */
    bool (*raise)(struct address_range range, bool device_writes, bool is_managed);

    /* Undoes one `raise`. Returns false if some page had lost its guard meanwhile. */
    bool (*lower)(struct address_range range, bool device_writes);

    /* Counts the times that a page which should refuse reads was left open to a thread that might
     * poll it. The second gives the count as of the last such time for any of these pages. */
    uint64_t (*exposures)(void);
    uint64_t (*last_exposure)(struct address_range range);
};

/* An instruction, or a system call, that uses a guarded page. */
struct host_touch {
    struct address_range bytes; /* it touches at least these */
    bool writes;
    bool is_word;   /* one instruction on 8 bytes or fewer */
    bool is_atomic; /* it is a read-modify-write, which may be a poll too */

    /* libc's string functions read whole vectors beyond the ends of a string. Such a read counts
     * only if the work uses all of the aligned OVERREAD_BYTES around it. */
    bool may_overread;

    struct call_site site; /* `api` names the system call, or says that it is an instruction */
};

enum { OVERREAD_BYTES = 128 };

/* These three take the engine lock, and may be called from the handler of a fault. */

enum touched_bytes { BYTES_FREE, BYTES_GUARDED, BYTES_UNKNOWN /* the lock is not to be had */ };

/* Whether unfinished work uses the bytes. Needs no `site`, little stack and no memory. */
enum touched_bytes engine_look_at(const struct host_touch *touch);

/* Judges and reports the touch, before it happens. Returns whether the verdict waits for the next
 * touch, so that the page must keep its guard. */
bool engine_host_touch(const struct host_touch *touch);

/* After engine_after, on the same thread. */
void engine_end_guarded_call(void);
