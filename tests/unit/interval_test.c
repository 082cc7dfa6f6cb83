/* However a tree was changed, a search gives what a look at every range gives, and stays short. */
#include "src/support/interval.h"
#include "tests/support/test.h"

enum { PLACES = 512, ROUNDS = 20000, SPACING = 16, DEEPEST = 40 };

/* Each place has one start, and two nodes that take turns to stand for it. */
static struct interval nodes[PLACES][2], *in_tree[PLACES], *root;
static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static struct interval *next_in_tree(size_t place)
{
    while (place < PLACES && !in_tree[place])
        place++;
    return place < PLACES ? in_tree[place] : NULL;
}

static void change(size_t place)
{
    struct interval *old = in_tree[place], *next = next_in_tree(place);
    struct interval *node = &nodes[place][old == nodes[place]];
    *node = (struct interval){.start = place * SPACING,
                              .end = place * SPACING + 1 + below(below(8) ? SPACING : PLACES)};
    bool has_a_neighbour = below(2);
    if (old && has_a_neighbour)
        interval_replace(&root, old, node);
    else if (old)
        interval_remove(&root, old);
    else if (next && has_a_neighbour)
        interval_insert_before(&root, next, node);
    else
        interval_insert(&root, node);
    in_tree[place] = old && !has_a_neighbour ? NULL : node;
}

static size_t depth_of(const struct interval *node)
{
    size_t depth = 0;
    for (; node; node = node->up)
        depth++;
    return depth;
}

TEST search_gives_each_overlap_in_order(void)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        change(round < PLACES ? round : below(PLACES));
        uintptr_t start = below((size_t)PLACES * SPACING), end = start + 1 + below(SPACING);
        const struct interval *found = NULL;
        for (size_t place = 0; place < PLACES; place++) {
            const struct interval *each = in_tree[place];
            if (!each || each->start >= end || each->end <= start)
                continue;
            found = interval_next(root, found, start, end);
            ASSERT_EQ(each, found);
            ASSERT(depth_of(found) < DEEPEST);
        }
        ASSERT_EQ(NULL, interval_next(root, found, start, end));
    }
    PASS();
}

TEST disjoint_search_gives_the_first_overlap(void)
{
    struct interval *disjoint = NULL;
    static struct interval ranges[PLACES];
    for (size_t place = 0; place < PLACES; place++) {
        uintptr_t start = place * SPACING + below(SPACING);
        ranges[place] =
            (struct interval){.start = start, .end = start + 1 + below(SPACING - start % SPACING)};
        if (below(4))
            interval_insert(&disjoint, &ranges[place]);
    }
    for (uintptr_t start = 0; start < (uintptr_t)PLACES * SPACING; start++) {
        uintptr_t end = start + 1 + below((size_t)3 * SPACING);
        ASSERT_EQ(interval_next(disjoint, NULL, start, end),
                  interval_first_disjoint(disjoint, start, end));
    }
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(search_gives_each_overlap_in_order);
    RUN_TEST(disjoint_search_gives_the_first_overlap);
    GREATEST_MAIN_END();
}
