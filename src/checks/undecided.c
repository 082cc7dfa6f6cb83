#include "src/checks/undecided.h"

enum { LISTED_PAIRS = 16 };

const char undecided_rule[] = "shared-arguments";

static struct {
    struct undecided_pair *pairs;
    size_t count, capacity;
    struct map places; /* of a pair of kernels in `pairs`, from 1 */
} undecided_pairs;

static uintptr_t identity(const struct actor *actor)
{
    return actor->kernel ? (uintptr_t)actor->kernel : (uintptr_t)actor->site.api;
}

void undecided_add(enum kind kind, const struct actor *later, const struct actor *earlier)
{
    uintptr_t one = identity(later), other = identity(earlier);
    uint64_t key = one < other ? map_key(one, other) : map_key(other, one);
    size_t place = (size_t)map_get(&undecided_pairs.places, key);
    if (!place) {
        if (limit_is_full(LIMIT_UNDECIDED, undecided_pairs.count) ||
            !model_grow(&undecided_pairs.pairs, undecided_pairs.count, &undecided_pairs.capacity,
                        sizeof *undecided_pairs.pairs) ||
            !model_put(&undecided_pairs.places, key, (void *)(undecided_pairs.count + 1)))
            return;
        undecided_pairs.pairs[undecided_pairs.count] =
            (struct undecided_pair){kind, *later, *earlier, 0};
        place = ++undecided_pairs.count;
    }
    undecided_pairs.pairs[place - 1].count++;
}

struct undecided_pair *undecided_take(size_t *count)
{
    struct undecided_pair *pairs = undecided_pairs.pairs;
    *count = undecided_pairs.count;
    map_free(&undecided_pairs.places);
    undecided_pairs.pairs = NULL;
    undecided_pairs.count = undecided_pairs.capacity = 0;
    return pairs;
}

/* It is a race warning unless all its pairs are about lifetimes. */
static enum kind kind_of(const struct undecided_pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs[i].kind == KIND_RACE)
            return KIND_RACE;
    return KIND_USE_AFTER_FREE;
}

static void word_summary(struct account *account, size_t count)
{
    struct text *message = &account->message;
    bool one = count == 1;
    text_printf(message, "%zu pair%s of operations %s undecided: ", count, one ? "" : "s",
                one ? "is" : "are");
    if (account->kind == KIND_RACE)
        text_puts(message, "given the same memory with nothing to order them, but not known to "
                           "write it");
    else
        text_puts(message, "a word of a kernel's arguments points to memory outside its lifetime, "
                           "but such words are often stale");
    text_puts(&account->hint, "This is common in correct programs.");
}

static void mention_pairs(struct account *account, const struct undecided_pair *pairs, size_t count,
                          enum kind kind)
{
    for (const struct undecided_pair *pair = pairs; pair < pairs + count; pair++) {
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

struct account *undecided_word(const struct undecided_pair *pairs, size_t count)
{
    struct account *account =
        account_new(kind_of(pairs, count), undecided_certainty, undecided_rule);
    if (!account)
        return NULL;
    word_summary(account, count);
    mention_pairs(account, pairs, count, KIND_RACE);
    mention_pairs(account, pairs, count, KIND_USE_AFTER_FREE);
    return account;
}
