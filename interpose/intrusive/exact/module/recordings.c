#include "interpose/intrusive/exact/module/recordings.h"

#include "interpose/intrusive/exact/module/runs.h"
#include "src/support/array.h"
#include "src/support/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A ring entry's key is 0 until a drain writes it. This one has ticket 0, so it is nobody's. */
enum { KEY_COLLECTED = 1 };

/* Bounds what waits for a program that seldom synchronizes. */
enum { MAX_HELD = 2 * RING_RUNS };

struct recordings {
    struct mailbox *mailbox;
    struct recording *in_flight;
    uint16_t free_tickets[TICKETS];
    size_t free_count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_id;
static uint64_t last_id;
static size_t held;
static void (*gap_listener)(enum gap, const char *);

void recordings_on_gap(void (*listener)(enum gap gap, const char *name))
{
    gap_listener = listener;
}

struct recordings *recordings_open(struct mailbox *mailbox)
{
    struct recordings *recordings = calloc(1, sizeof *recordings);
    if (!recordings)
        return NULL;
    recordings->mailbox = mailbox;
    for (uint16_t ticket = TICKETS - 1; ticket > 0; ticket--)
        recordings->free_tickets[recordings->free_count++] = ticket;
    return recordings;
}

static void discard(struct recording *recording)
{
    map_remove(&by_id, recording->id);
    held -= recording->result.touched_count;
    free(recording->result.touched);
    free(recording->result.hidden);
    free(recording);
}

/* Nothing more will arrive for it. */
static void settle(struct recording *recording, bool ticket_is_clean)
{
    struct recordings *recordings = recording->recordings;
    if (recording->ticket && ticket_is_clean)
        recordings->free_tickets[recordings->free_count++] = (uint16_t)recording->ticket;
    recording->recordings = NULL;
    free(recording->nodes);
    recording->nodes = NULL;
    if (!recording->wanted)
        discard(recording);
    else if ((recording->gap || recording->partial_gap) && gap_listener)
        gap_listener(recording->gap ? recording->gap : recording->partial_gap, recording->name);
}

/* Copies them to `runs`, unless that is NULL. Other drains may be writing between them. */
static size_t remove_runs(struct mailbox *mailbox, unsigned ticket, struct byte_run *runs)
{
    const struct receipt *receipt = &mailbox->receipts[ticket];
    size_t count = 0;
    for (word64 position = receipt->begin; position < receipt->end; position++) {
        struct byte_run *run = &mailbox->ring[position % RING_RUNS];
        if (key_ticket(__atomic_load_n(&run->key, __ATOMIC_RELAXED)) != ticket)
            continue;
        if (runs)
            runs[count++] = *run;
        run->key = KEY_COLLECTED;
    }
    word64 tail = mailbox->ring_tail;
    for (; mailbox->ring[tail % RING_RUNS].key == KEY_COLLECTED; tail++)
        mailbox->ring[tail % RING_RUNS].key = 0;
    __atomic_store_n(&mailbox->ring_tail, tail, __ATOMIC_RELEASE);
    return count;
}

static void receive(struct recording *recording, struct mailbox *mailbox)
{
    struct receipt *receipt = &mailbox->receipts[recording->ticket];
    if (!recording->gap)
        recording->gap = receipt->gap < GAP_COUNT ? (enum gap)receipt->gap : GAP_NOT_DRAINED;
    size_t span = receipt->end > receipt->begin ? receipt->end - receipt->begin : 0;
    bool keep = span && recording->wanted && !recording->gap;
    struct byte_run *runs = keep && held < MAX_HELD ? malloc(span * sizeof *runs) : NULL;
    size_t count = remove_runs(mailbox, recording->ticket, runs);
    if (keep)
        recording->gap =
            runs ? runs_to_touched(runs, count, recording->nodes, recording->node_count,
                                   &recording->result.touched, &recording->result.touched_count)
                 : GAP_HOST_MEMORY;
    held += recording->result.touched_count;
    free(runs);
    for (unsigned i = 0; i < recording->compared_count; i++)
        recording_add_hidden(
            recording, (struct hidden_access){HIDDEN_COMPARED,
                                              receipt->changed[i] ? ACCESS_WRITE : ACCESS_READ,
                                              recording->compared[i].offset, 0});
    receipt->done = 0;
}

static void collect(struct recordings *recordings)
{
    for (struct recording **link = &recordings->in_flight; *link;) {
        struct recording *recording = *link;
        if (__atomic_load_n(&recordings->mailbox->receipts[recording->ticket].done,
                            __ATOMIC_ACQUIRE)) {
            *link = recording->next;
            receive(recording, recordings->mailbox);
            settle(recording, true);
        } else {
            link = &recording->next;
        }
    }
}

void recordings_close(struct recordings *recordings)
{
    pthread_mutex_lock(&lock);
    collect(recordings);
    while (recordings->in_flight) {
        struct recording *recording = recordings->in_flight;
        recordings->in_flight = recording->next;
        recording->gap = GAP_NOT_DRAINED;
        settle(recording, false);
    }
    pthread_mutex_unlock(&lock);
    free(recordings);
}

struct recording *recordings_begin(struct recordings *recordings)
{
    struct recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return NULL;
    pthread_mutex_lock(&lock);
    collect(recordings);
    recording->id = ++last_id;
    recording->recordings = recordings;
    if (!map_put(&by_id, recording->id, recording)) {
        free(recording);
        recording = NULL;
    } else if (recordings->free_count) {
        recording->ticket = recordings->free_tickets[--recordings->free_count];
    } else {
        recording->gap = GAP_TOO_MANY_LAUNCHES;
    }
    pthread_mutex_unlock(&lock);
    return recording;
}

void recording_add_node(struct recording *recording, unsigned number, handle node)
{
    if (!ARRAY_RESERVE(recording->nodes, number + 1, recording->node_count)) {
        recording->gap = GAP_HOST_MEMORY;
        return;
    }
    if (recording->nodes[number])
        recording->gap = GAP_TOO_MANY_NODES;
    recording->nodes[number] = node;
}

void recording_add_hidden(struct recording *recording, struct hidden_access hidden)
{
    struct recorded *result = &recording->result;
    if (ARRAY_RESERVE(result->hidden, result->hidden_count + 1, recording->hidden_capacity))
        result->hidden[result->hidden_count++] = hidden;
    else
        recording->gap = GAP_HOST_MEMORY;
}

void recordings_submit(struct recording *recording, enum drain_state drain, bool wanted)
{
    pthread_mutex_lock(&lock);
    recording->wanted = wanted;
    if (drain == DRAIN_ENQUEUED) {
        recording->next = recording->recordings->in_flight;
        recording->recordings->in_flight = recording;
    } else {
        if (drain == DRAIN_FAILED)
            recording->gap = GAP_NOT_DRAINED;
        settle(recording, drain == DRAIN_NEEDLESS);
    }
    pthread_mutex_unlock(&lock);
}

static enum recording_status take(struct recording *recording, struct recorded *recorded)
{
    if (recording->recordings && recording->wanted)
        collect(recording->recordings);
    if (recording->recordings)
        return RECORDING_PENDING;
    enum recording_status status = recording->gap ? RECORDING_UNCOVERED : RECORDING_COMPLETE;
    if (status == RECORDING_COMPLETE) {
        *recorded = recording->result;
        recording->result.touched = NULL;
        recording->result.hidden = NULL;
    }
    discard(recording);
    return status;
}

enum recording_status recordings_take(uint64_t id, struct recorded *recorded)
{
    pthread_mutex_lock(&lock);
    struct recording *recording = map_get(&by_id, id);
    enum recording_status status = recording ? take(recording, recorded) : RECORDING_UNCOVERED;
    pthread_mutex_unlock(&lock);
    return status;
}

void recordings_finish(bool after_fault)
{
    pthread_mutex_lock(&lock);
    size_t cursor = 0;
    for (const struct recording *recording; (recording = map_next(&by_id, &cursor));)
        if (recording->recordings && recording->name && gap_listener)
            gap_listener(after_fault ? GAP_FAULT : GAP_UNFINISHED, recording->name);
    pthread_mutex_unlock(&lock);
}
