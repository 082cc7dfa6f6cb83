/* Which stream each call should use: --expect, streamsan_expect_push, or a drop-in's own rule.
 * It needs no model, so both hook layers ask it directly. Safe from any thread. */
#pragma once

#include "src/options/options.h"
#include "src/output/counters.h"
#include "src/output/inbox.h"
#include "src/policy/mixed_defaults.h"
#include "src/policy/wrong_stream.h"
#include "src/stack/loaded/modules.h"
#include "src/support/common.h"
#include "streamsan.h"

void policy_start(const struct options *options);

/* The calls in streamsan.h. They may come before policy_start. */
void policy_expect_push(void *stream, int per_thread);
void policy_expect_pop(void);
void policy_ignore_begin(void);
void policy_ignore_end(void);
void policy_set_custom(const struct streamsan_policy *policy);
bool policy_is_custom(void);

/* Replaces --expect for all threads; NULL puts it back. May come before policy_start. */
void policy_override_expect(const enum expect *expect);

/* What `stream` means in a file built with, or without, per-thread default streams. */
handle policy_stream_named(void *stream, int per_thread);

/* Reports the call if its stream is wrong. `caller` is its return address. Returns a drop-in's
 * objection, for the hook to call before it forwards, or NULL. */
typedef void policy_objection(void);
policy_objection *policy_judge(struct stream_use *use, const void *caller);

/* The rest is the fast path, inline because it runs on every call. */

struct policy_state {
    atomic_bool compares_modules; /* --expect=auto */
    atomic_bool barred[3];        /* by default stream */
    const struct streamsan_policy *_Atomic custom;
};

struct policy_scopes {
    unsigned expecting, ignoring;
};

extern struct policy_state policy;
extern PER_THREAD struct policy_scopes policy_scopes;

static inline bool policy_ignoring(void)
{
    return UNLIKELY(policy_scopes.ignoring | inbox_ignores());
}

static inline void policy_count(handle stream)
{
    counter_add(stream == STREAM_LEGACY       ? COUNTER_LEGACY_CALLS
                : stream == STREAM_PER_THREAD ? COUNTER_PER_THREAD_CALLS
                                              : COUNTER_CREATED_CALLS,
                1);
}

/* Whether --expect alone decides. It never objects to a created stream. */
static inline bool policy_is_plain(void)
{
    return LIKELY(!policy_scopes.expecting) && LIKELY(!policy.custom);
}

/* True if policy_judge would surely have nothing to say. */
static inline bool policy_settled(handle stream, bool was_zero, const void *caller)
{
    if (UNLIKELY(!policy_is_plain()))
        return false;
    if (LIKELY(!stream_is_default(stream)))
        return true;
    if (was_zero && policy.compares_modules)
        return mixed_defaults_include(module_at(caller), stream);
    return !policy.barred[stream];
}
