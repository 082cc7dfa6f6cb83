#include "src/engine/timeline/vicinity.h"

#include <stdlib.h>

/* How many calls are shown on each side of a conflicting one, and how many of the host's waits. */
enum { NEIGHBOURS = 2, HOST_WAITS = 2 };

enum direction { BACK = -1, FORWARD = 1 };

/* Journal entry N has the position 2N + 1. The even positions are for mentions that the journal
 * lacks: the call in progress, a pool's news, an access by the CPU, or a forgotten call. */
static size_t position_of(size_t index)
{
    return 2 * index + 1;
}

struct choice {
    struct vicinity *vicinity;
    const struct journal *journal;
    size_t start, end; /* the positions between which calls are chosen */
};

static bool has_pair(const struct draft *draft)
{
    return draft->mention_count > 1 && draft->allocation_mention != 1 && !draft->last_only_noticed;
}

bool is_conflicting(const struct draft *draft, int mention)
{
    return mention == 0 || (mention == 1 && has_pair(draft));
}

static bool is_call_of(const struct journal_entry *entry, const struct mention *mention)
{
    const struct call_site *site = &mention->actor.site;
    return entry->site.api == site->api && entry->site.thread == site->thread;
}

/* A mention has the serial of one of its call's turns, so it is its thread's next entry. */
static size_t find_by_serial(const struct journal *journal, const struct mention *mention)
{
    size_t length = journal_length(journal), index = length;
    while (index && journal_at(journal, index - 1)->serial >= mention->serial)
        index--;
    if (!index && journal->count > length)
        return 0;
    for (size_t next = index; next < length; next++) {
        const struct journal_entry *entry = journal_at(journal, next);
        if (entry->site.thread == mention->actor.site.thread)
            return is_call_of(entry, mention) ? position_of(next) : 2 * index;
    }
    return 2 * index;
}

static size_t find_mention(const struct journal *journal, const struct mention *mention)
{
    if (mention->serial)
        return find_by_serial(journal, mention);
    if (mention->current)
        return 2 * journal_length(journal);
    for (size_t index = journal_length(journal); index--;)
        if (is_call_of(journal_at(journal, index), mention) &&
            journal_at(journal, index)->site.stack == mention->actor.site.stack)
            return position_of(index);
    return 0;
}

static bool has_position(const struct vicinity *vicinity, size_t position)
{
    for (size_t i = 0; i < vicinity->count; i++)
        if (vicinity->calls[i].position == position)
            return true;
    return false;
}

static void add_mention(struct choice *choice, const struct draft *draft, int number)
{
    const struct mention *mention = &draft->mentions[number];
    struct vicinity *vicinity = choice->vicinity;
    size_t position = find_mention(choice->journal, mention);
    bool in_journal = position % 2, conflicting = is_conflicting(draft, number);
    bool repeated = in_journal && has_position(vicinity, position);
    /* An allocation in no stream's order matters only if it came between the two operations. */
    bool timeless = (size_t)number == draft->allocation_mention && !mention->actor.stream.number &&
                    mention->serial <= draft->mentions[has_pair(draft)].serial;
    if (!conflicting && (repeated || timeless || !position))
        return;
    struct journal_entry entry = {
        .serial = mention->serial, .site = mention->actor.site, .type = JOURNAL_WORK};
    if (in_journal)
        entry = *journal_at(choice->journal, position / 2);
    if (conflicting || !in_journal) {
        entry.kernel = mention->actor.kernel;
        entry.stream = mention->actor.stream;
    }
    if (mention->actor.node_api)
        entry.site.api = mention->actor.node_api;
    if (mention->actor.node_stack)
        entry.site.stack = mention->actor.node_stack;
    vicinity->calls[vicinity->count++] = (struct vicinity_call){entry, position, number, false, 0};
    vicinity->truncated |= !position && choice->journal->count > JOURNAL_CAPACITY;
    choice->end = position > choice->end ? position : choice->end;
}

typedef bool filter(const struct journal_entry *entry, const struct journal_entry *origin);

/* Adds the `count` entries nearest to `origin` that pass the filter. */
static void add_nearest(struct choice *choice, const struct vicinity_call *origin,
                        enum direction direction, size_t count, filter *passes)
{
    struct vicinity *vicinity = choice->vicinity;
    size_t index = direction == BACK ? origin->position / 2 - 1 : (origin->position + 1) / 2;
    /* Going back, the index wraps round from 0 and so ends the loop. */
    for (; count && index < choice->end / 2 && index >= choice->start / 2;
         index += (size_t)direction) {
        const struct journal_entry *entry = journal_at(choice->journal, index);
        if (!passes(entry, &origin->entry))
            continue;
        count--;
        if (vicinity->count < VICINITY_CALLS && !has_position(vicinity, position_of(index)))
            vicinity->calls[vicinity->count++] =
                (struct vicinity_call){*entry, position_of(index), NO_MENTION, false, 0};
    }
}

/* Allocations and frees would crowd out the work. */
static bool is_neighbour(const struct journal_entry *entry, const struct journal_entry *origin)
{
    return entry->stream.number && on_same_stream(entry, origin) && !is_host_wait(entry) &&
           entry->type != JOURNAL_LIFETIME;
}

static bool is_wait_there(const struct journal_entry *entry, const struct journal_entry *origin)
{
    return entry->type == JOURNAL_WAIT && on_same_stream(entry, origin);
}

static bool is_record_there(const struct journal_entry *entry, const struct journal_entry *origin)
{
    return entry->type == JOURNAL_RECORD && on_same_stream(entry, origin);
}

static bool is_any_host_wait(const struct journal_entry *entry, const struct journal_entry *origin)
{
    (void)origin;
    return is_host_wait(entry);
}

static bool is_host_wait_for_it(const struct journal_entry *entry,
                                const struct journal_entry *origin)
{
    return entry->type == JOURNAL_DEVICE_SYNC ||
           (entry->type == JOURNAL_STREAM_SYNC && on_same_stream(entry, origin));
}

static bool is_awaited_record(const struct journal_entry *entry, const struct journal_entry *wait)
{
    return entry->type == JOURNAL_RECORD && entry->event == wait->event;
}

/* Besides its neighbours, the calls that usually hold the mistake: a wait that came too early or
 * for the wrong event, and a record that nothing waits for. */
static void add_surroundings(struct choice *choice, const struct vicinity_call *call)
{
    add_nearest(choice, call, BACK, NEIGHBOURS, is_neighbour);
    add_nearest(choice, call, FORWARD, call->position ? NEIGHBOURS : 0, is_neighbour);
    /* How far its stream had got when the other operation came. */
    add_nearest(choice, &(struct vicinity_call){.entry = call->entry, .position = choice->end},
                BACK, 1, is_neighbour);
    add_nearest(choice, call, BACK, 1, is_wait_there);
    add_nearest(choice, call, FORWARD, 1, is_record_there);
    add_nearest(choice, call, BACK, 1, is_host_wait_for_it);
}

static size_t first_conflicting(const struct vicinity *vicinity, const struct draft *draft)
{
    size_t first = SIZE_MAX;
    for (const struct vicinity_call *call = vicinity->calls;
         call < vicinity->calls + vicinity->count; call++)
        if (is_conflicting(draft, call->mention) && call->position < first)
            first = call->position;
    return first;
}

/* All that came before a wait for the whole device is done, and would only distract. */
static size_t device_sync_before(const struct journal *journal, size_t position)
{
    for (size_t index = position / 2; index--;)
        if (journal_at(journal, index)->type == JOURNAL_DEVICE_SYNC)
            return position_of(index);
    return 0;
}

/* A draft mentions the later of two operations first. */
static int by_submission(const void *first, const void *second)
{
    const struct vicinity_call *one = first, *other = second;
    if (one->position != other->position)
        return one->position < other->position ? -1 : 1;
    if (one->entry.serial != other->entry.serial)
        return one->entry.serial < other->entry.serial ? -1 : 1;
    return other->mention - one->mention;
}

static void count_skipped(struct vicinity *vicinity, const struct journal *journal, size_t number)
{
    struct vicinity_call *call = &vicinity->calls[number];
    if (!is_neighbour(&call->entry, &call->entry))
        return;
    for (size_t before = number; before--;) {
        if (!is_neighbour(&vicinity->calls[before].entry, &call->entry))
            continue;
        for (size_t i = (vicinity->calls[before].position + 1) / 2; i < call->position / 2; i++)
            call->skipped += is_neighbour(journal_at(journal, i), &call->entry);
        return;
    }
}

void vicinity_take(struct vicinity *vicinity, const struct journal *journal,
                   const struct draft *draft)
{
    *vicinity = (struct vicinity){0};
    struct choice choice = {.vicinity = vicinity, .journal = journal};
    struct vicinity_call *calls = vicinity->calls;
    for (int mention = 0; mention < (int)draft->mention_count; mention++)
        add_mention(&choice, draft, mention);
    /* A change that is noticed at exit may have been made after any call. */
    if (!has_pair(draft) && !draft->last_only_noticed)
        choice.end = 2 * journal_length(journal);
    size_t first = first_conflicting(vicinity, draft);
    choice.start = device_sync_before(journal, first);
    for (size_t i = 0, mentions = vicinity->count; i < mentions; i++)
        if (is_conflicting(draft, calls[i].mention))
            add_surroundings(&choice, &calls[i]);
    choice.start = first; /* the host may have waited between the two, for something else */
    add_nearest(&choice, &(struct vicinity_call){.position = choice.end}, BACK, HOST_WAITS,
                is_any_host_wait);
    choice.start = 0; /* a wait for a stale record is a common mistake */
    for (size_t i = 0, chosen = vicinity->count; i < chosen; i++)
        if (waits_for_event(&calls[i].entry) && calls[i].entry.event)
            add_nearest(&choice, &calls[i], BACK, 1, is_awaited_record);

    qsort(calls, vicinity->count, sizeof *calls, by_submission);
    for (size_t i = 1; i < vicinity->count; i++) {
        calls[i].parallel = calls[i].position % 2 && calls[i].position == calls[i - 1].position;
        count_skipped(vicinity, journal, i);
    }
}
