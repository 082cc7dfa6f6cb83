/* Open stream captures, and what was known of each node when it was captured.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/actor.h"
#include "src/support/list.h"
#include "src/support/map.h"

#include <stdatomic.h>

struct capture {
    struct link link;
    uint64_t serial;
    handle origin, context, graph;
    struct actor began;
    struct actor suspect; /* a call that failed when the capture's state could not be asked */
    int suspect_result;
    bool invalidated;
};

struct captured_node {
    handle id;
    struct call_site site;
    uintptr_t source; /* a pageable source, which then has `hash`; or 0 */
    uint64_t hash;
    struct captured_node *next; /* in its graph */
};

/* Where a call stood in its capture. A graph keeps neither, but they tell which of its conflicts
 * one wait would order. */
struct captured_turn {
    uint64_t serial;
    handle stream;
};

struct captures {
    struct list open;
    _Atomic size_t open_count; /* may be read without the lock */
    struct map nodes;          /* by id */
    struct map graphs;         /* each one's newest node */
    struct map turns;          /* by backtrace: the latest captured_turn; they outlive graphs */
};

static inline struct capture *capture_at(const struct link *link)
{
    return CONTAINER(link, struct capture, link);
}

#define FOR_EACH_CAPTURE(each, captures)                                                           \
    for (struct capture *each = capture_at((captures)->open.first); each;                          \
         each = capture_at(each->link.next))

static inline bool captures_are_open(const struct captures *captures)
{
    return atomic_load_explicit(&captures->open_count, memory_order_relaxed);
}

void captures_open(struct captures *captures, const struct capture *capture);
void captures_close(struct captures *captures, struct capture *capture);

/* NULL at a limit. */
struct captured_node *captures_add_node(struct captures *captures, handle graph, handle id);
void captures_forget_graph(struct captures *captures, handle graph);

void captures_note_turn(struct captures *captures, stack_id stack, struct captured_turn turn);
