#include "interpose/intrusive/exact/module/deferred_drains.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct entry {
    struct entry *next;
    struct deferred_drain drain;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* about one for each stream that ends in a launch */
static atomic_size_t unlaunched;

bool deferred_drains_add(struct deferred_drain drain)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    pthread_mutex_lock(&lock);
    *entry = (struct entry){entries, drain};
    entries = entry;
    unlaunched++;
    pthread_mutex_unlock(&lock);
    return true;
}

/* Returns the entries that `matches`, as a list. The caller locks. */
static struct entry *remove_all(bool (*matches)(const struct deferred_drain *, const void *),
                                const void *key)
{
    struct entry *removed = NULL;
    for (struct entry **link = &entries; *link;) {
        struct entry *entry = *link;
        if (matches(&entry->drain, key)) {
            *link = entry->next;
            entry->next = removed;
            removed = entry;
        } else {
            link = &entry->next;
        }
    }
    return removed;
}

static void launch_all(struct entry *list, void (*launch)(const struct deferred_drain *))
{
    for (struct entry *next; list; list = next) {
        next = list->next;
        launch(&list->drain);
        free(list);
        unlaunched--;
    }
}

bool deferred_drains_exist(void)
{
    return unlaunched;
}

static bool is_context_wide(const struct operation *op)
{
    return op->stream == STREAM_LEGACY || op->flags & OP_PEER || op->type == OP_CONTEXT_SYNC ||
           op->type == OP_CONTEXT_RECORD || op->type == OP_CONTEXT_DESTROY ||
           (op->type == OP_FREE && !op->stream);
}

/* A graph's launch follows its earlier launches on any stream. */
static bool is_on_another_awaited_stream(const struct deferred_drain *drain, const void *key)
{
    const struct operation *op = key;
    return drain->stream != op->stream &&
           (is_context_wide(op) || (op->type == OP_GRAPH_LAUNCH && drain->graph == op->graph));
}

static bool is_on_same_stream(const struct deferred_drain *drain, const void *key)
{
    return drain->stream == ((const struct operation *)key)->stream;
}

static bool is_owned_by(const struct deferred_drain *drain, const void *owner)
{
    return drain->owner == owner;
}

/* Launch another stream's drain while holding the lock, because that stream's thread might destroy
 * or capture it meanwhile. Launch the call's own outside it, because a launch blocks while the
 * stream's queue is full. */
void deferred_drains_launch(const struct operation *op,
                            void (*launch)(const struct deferred_drain *))
{
    if (!op->stream && !is_context_wide(op))
        return;
    pthread_mutex_lock(&lock);
    launch_all(remove_all(is_on_another_awaited_stream, op), launch);
    struct entry *own = remove_all(is_on_same_stream, op);
    pthread_mutex_unlock(&lock);
    launch_all(own, launch);
}

void deferred_drains_flush(const struct exact_context *owner,
                           void (*launch)(const struct deferred_drain *))
{
    pthread_mutex_lock(&lock);
    launch_all(remove_all(is_owned_by, owner), launch);
    pthread_mutex_unlock(&lock);
}
