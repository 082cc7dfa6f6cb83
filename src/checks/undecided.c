#include "src/checks/undecided.h"

enum { LISTED_PAIRS = 16 };

const char folded_rule[] = "shared-arguments";

static struct {
    struct folded_pair *pairs;
    size_t count, capacity;
    struct map places; /* of a pair of kernels in `pairs`, from 1 */
} folded;

static uintptr_t identity(const struct actor *actor)
{
    return actor->kernel ? (uintptr_t)actor->kernel : (uintptr_t)actor->site.api;
}

void folded_add(enum kind kind, const struct actor *later, const struct actor *earlier)
{
    uintptr_t one = identity(later), other = identity(earlier);
    uint64_t key = one < other ? map_key(one, other) : map_key(other, one);
    size_t place = (size_t)map_get(&folded.places, key);
    if (!place) {
        if (limit_is_full(LIMIT_FOLDED, folded.count) ||
            !model_grow(&folded.pairs, folded.count, &folded.capacity, sizeof *folded.pairs) ||
            !model_put(&folded.places, key, (void *)(folded.count + 1)))
            return;
        folded.pairs[folded.count] = (struct folded_pair){kind, *later, *earlier, 0};
        place = ++folded.count;
    }
    folded.pairs[place - 1].count++;
}

struct folded_pair *folded_take(size_t *count)
{
    struct folded_pair *pairs = folded.pairs;
    *count = folded.count;
    map_free(&folded.places);
    folded.pairs = NULL;
    folded.count = folded.capacity = 0;
    return pairs;
}

/* It is a race warning unless all its pairs are about lifetimes. */
static enum kind kind_of(const struct folded_pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs[i].kind == KIND_RACE)
            return KIND_RACE;
    return KIND_USE_AFTER_FREE;
}

static void word_summary(struct account *account, size_t count)
{
    struct text *message = &account->message;
    if (account->kind != KIND_RACE)
        text_puts(message,
                  "{0} has a word in a large struct argument that points to memory outside "
                  "its lifetime, as set by {1}, but such words are often stale");
    else
        text_puts(message, "{0} and {1} are given the same memory with nothing to order them, but "
                           "neither is known to write it");
    text_puts(message, " (inferred from kernel arguments)");
    if (count > 1)
        text_printf(message, ". There are %zu such pairs", count);
    if (count > LISTED_PAIRS)
        text_printf(message, ", of which %d follow", LISTED_PAIRS);
    text_puts(&account->hint, "Run with --exact to check the bytes that the kernels really touch.");
    if (account->kind == KIND_RACE)
        text_puts(&account->hint,
                  " Sharing an input is harmless, and a const pointer parameter says "
                  "so; anything else needs an event between the two streams.");
}

static void mention_pairs(struct account *account, const struct folded_pair *pairs, size_t count,
                          enum kind kind)
{
    for (const struct folded_pair *pair = pairs; pair < pairs + count; pair++) {
        size_t listed = account->mention_count / 2;
        if (pair->kind != kind || listed == LISTED_PAIRS)
            continue;
        text_printf(account_mention(account, "use", &pair->later, false),
                    "pair %zu, seen %llu time%s", listed + 1, (unsigned long long)pair->count,
                    pair->count == 1 ? "" : "s");
        account_mention(account, kind == KIND_RACE ? "unordered with" : "allocated or freed",
                        &pair->earlier, false);
    }
}

struct account *folded_word(const struct folded_pair *pairs, size_t count)
{
    struct account *account = account_new(kind_of(pairs, count), SEVERITY_WARNING, folded_rule);
    if (!account)
        return NULL;
    word_summary(account, count);
    mention_pairs(account, pairs, count, KIND_RACE);
    mention_pairs(account, pairs, count, KIND_USE_AFTER_FREE);
    return account;
}
