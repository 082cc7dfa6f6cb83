#include "interpose/intrusive/exact/module/debts.h"

#include <pthread.h>
#include <stdlib.h>

struct entry {
    struct entry *next;
    struct debt debt;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* about one for each stream that ends in a launch */

bool debts_add(struct debt debt)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    pthread_mutex_lock(&lock);
    *entry = (struct entry){entries, debt};
    entries = entry;
    pthread_mutex_unlock(&lock);
    return true;
}

/* Returns the entries that `matches`, as a list. The caller locks. */
static struct entry *remove_all(bool (*matches)(const struct debt *, const void *), const void *key)
{
    struct entry *removed = NULL;
    for (struct entry **link = &entries; *link;) {
        struct entry *entry = *link;
        if (matches(&entry->debt, key)) {
            *link = entry->next;
            entry->next = removed;
            removed = entry;
        } else {
            link = &entry->next;
        }
    }
    return removed;
}

static void pay_all(struct entry *list, void (*pay)(const struct debt *))
{
    for (struct entry *next; list; list = next) {
        next = list->next;
        pay(&list->debt);
        free(list);
    }
}

static bool is_context_wide(const struct operation *op)
{
    return op->stream == STREAM_LEGACY || op->flags & OP_PEER || op->type == OP_CONTEXT_SYNC ||
           op->type == OP_CONTEXT_RECORD || op->type == OP_CONTEXT_DESTROY ||
           (op->type == OP_FREE && !op->stream);
}

/* A graph's launch follows its earlier launches on any stream. */
static bool is_on_another_awaited_stream(const struct debt *debt, const void *key)
{
    const struct operation *op = key;
    return debt->stream != op->stream &&
           (is_context_wide(op) || (op->type == OP_GRAPH_LAUNCH && debt->graph == op->graph));
}

static bool is_on_same_stream(const struct debt *debt, const void *key)
{
    return debt->stream == ((const struct operation *)key)->stream;
}

static bool is_owned_by(const struct debt *debt, const void *owner)
{
    return debt->owner == owner;
}

/* Another stream is paid under the lock, or its thread might destroy or capture it meanwhile. The
 * call's own is paid outside, since that blocks while the stream's queue is full. */
void debts_pay(const struct operation *op, void (*pay)(const struct debt *))
{
    if (!op->stream && !is_context_wide(op))
        return;
    pthread_mutex_lock(&lock);
    pay_all(remove_all(is_on_another_awaited_stream, op), pay);
    struct entry *own = remove_all(is_on_same_stream, op);
    pthread_mutex_unlock(&lock);
    pay_all(own, pay);
}

void debts_clear(const struct exact_context *owner, void (*pay)(const struct debt *))
{
    pthread_mutex_lock(&lock);
    pay_all(remove_all(is_owned_by, owner), pay);
    pthread_mutex_unlock(&lock);
}
