#include "src/checks/race.h"

#include "src/checks/wording.h"

enum variant { ACROSS_STREAMS, AFTER_EMPTY_EVENT, WITHIN_GRAPH, WITHIN_BATCH };

enum { LISTED_PAIRS = 16 };

const char race_folded_rule[] = "shared-arguments";

static struct {
    struct folded_pair *pairs;
    size_t count, capacity;
    struct map places; /* of a pair of kernels in `pairs`, from 1 */
} folded;

static void word_cause(struct text *hint, const struct draft *draft)
{
    struct stream_label later = draft->mentions[0].actor.stream;
    struct stream_label earlier = draft->mentions[1].actor.stream;
    bool per_thread = later.number == STREAM_PER_THREAD || earlier.number == STREAM_PER_THREAD;
    bool legacy = later.number == STREAM_LEGACY || earlier.number == STREAM_LEGACY;
    if (draft->variant == AFTER_EMPTY_EVENT)
        text_printf(hint,
                    "The event given to {%zu} was never recorded, so it counts as complete and "
                    "orders nothing. ",
                    draft->mention_count - 1);
    if (draft->roles[1] == ROLE_STAGED_WRITE)
        text_puts(hint, "A blocking copy from pageable memory returns once the data is staged, "
                        "which is before it has reached the device. ");
    if (per_thread && later.blocking && earlier.blocking)
        text_puts(hint, "The per-thread default stream does not synchronize with other streams; "
                        "the legacy default stream would have ordered these two. ");
    else if (legacy && later.blocking != earlier.blocking)
        text_puts(hint, "A non-blocking stream does not synchronize with the legacy default "
                        "stream. ");
}

static void word_race(const struct draft *draft, struct account *account)
{
    struct text *message = &account->message, *hint = &account->hint;
    word_actor(message, account, 0);
    text_printf(message, " %s %s that ", role_verb(draft->roles[0]), memory_words(draft->memory));
    if (draft->variant == WITHIN_BATCH)
        text_puts(message, "another copy of the same batch");
    else
        word_actor(message, account, 1);
    text_printf(message, " %s, and nothing orders them", role_verb(draft->roles[1]));
    word_caveats(message, draft);

    if (draft->variant == WITHIN_BATCH) {
        text_puts(hint, "The copies of a batch run in any order. Put these two in separate calls.");
    } else if (draft->variant == WITHIN_GRAPH) {
        text_puts(hint, "They are on parallel branches of one graph. Add an edge between the two "
                        "nodes; in a capture, record an event after one and make the other's "
                        "stream wait for it.");
    } else {
        word_cause(hint, draft);
        word_missing_edge(hint, account, 1, 0);
        text_puts(hint, ", or put both on one stream.");
    }
}

static bool is_known_writer(enum role role, enum role against)
{
    if (role == ROLE_POINTER)
        return !role_is_inferred(against);
    return role_may_write(role) && role != ROLE_WORD;
}

static uintptr_t identity(const struct actor *actor)
{
    return actor->kernel ? (uintptr_t)actor->kernel : (uintptr_t)actor->site.api;
}

static void fold(const struct conflict *conflict)
{
    uintptr_t one = identity(&conflict->later.actor), other = identity(&conflict->earlier.actor);
    uint64_t key = one < other ? map_key(one, other) : map_key(other, one);
    size_t place = (size_t)map_get(&folded.places, key);
    if (!place) {
        if (limit_is_full(LIMIT_FOLDED, folded.count) ||
            !model_grow(&folded.pairs, folded.count, &folded.capacity, sizeof *folded.pairs) ||
            !model_put(&folded.places, key, (void *)(folded.count + 1)))
            return;
        folded.pairs[folded.count] =
            (struct folded_pair){conflict->later.actor, conflict->earlier.actor, 0};
        place = ++folded.count;
    }
    folded.pairs[place - 1].count++;
}

static const char *heading(enum role role, bool earlier)
{
    if (role == ROLE_WORD)
        return earlier ? "earlier use" : "use";
    if (role_may_write(role))
        return earlier ? "earlier write" : "write";
    return earlier ? "earlier read" : "read";
}

void race_check(struct outbox *outbox, const struct conflict *conflict)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    if (!is_known_writer(earlier->role, later->role) &&
        !is_known_writer(later->role, earlier->role)) {
        fold(conflict);
        return;
    }
    struct draft draft = {
        .kind = KIND_RACE,
        .severity = conflict_severity(conflict),
        .rule = "unordered",
        .word = word_race,
        .doubt = conflict->doubt,
    };
    draft_mention_party(&draft, outbox, heading(later->role, false), later);
    draft_mention_party(&draft, outbox, heading(earlier->role, true), earlier);
    draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    if (conflict_is_within_call(conflict)) {
        draft.variant = later->actor.node_api ? WITHIN_GRAPH : WITHIN_BATCH;
    } else if (conflict->empty_event) {
        draft.variant = AFTER_EMPTY_EVENT;
        draft_mention(&draft, "never-recorded event used",
                      &(struct actor){.site = *conflict->empty_event}, false);
    }
    outbox_add(outbox, &draft);
}

struct folded_pair *race_take_folded(size_t *count)
{
    struct folded_pair *pairs = folded.pairs;
    *count = folded.count;
    map_free(&folded.places);
    folded.pairs = NULL;
    folded.count = folded.capacity = 0;
    return pairs;
}

struct account *race_word_folded(const struct folded_pair *pairs, size_t count)
{
    struct account *account = account_new(KIND_RACE, SEVERITY_WARNING, race_folded_rule);
    if (!account)
        return NULL;
    if (count == 1)
        text_puts(&account->message, "{0} and {1} are");
    else
        text_printf(&account->message, "%zu pairs of operations, such as {0} and {1}, are", count);
    text_puts(&account->message, " given the same memory with nothing to order them, but neither "
                                 "side is known to write it (inferred from kernel arguments)");
    if (count > LISTED_PAIRS)
        text_printf(&account->message, ". The first %d pairs follow", LISTED_PAIRS);
    text_puts(&account->hint, "Run with --exact to check the bytes that the kernels really touch. "
                              "Sharing an input is harmless, and a const pointer parameter says "
                              "so; anything else needs an event between the two streams.");
    for (size_t i = 0; i < count && i < LISTED_PAIRS; i++) {
        struct text *detail = account_mention(account, "use", &pairs[i].later, false);
        text_printf(detail, "pair %zu, seen %llu time%s", i + 1, (unsigned long long)pairs[i].count,
                    pairs[i].count == 1 ? "" : "s");
        account_mention(account, "unordered with", &pairs[i].earlier, false);
    }
    return account;
}
