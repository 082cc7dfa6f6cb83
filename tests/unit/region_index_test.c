/* A search of the index gives what a comparison byte by byte gives. */
#include "src/model/memory/region_index.h"
#include "src/support/common.h"
#include "tests/support/test.h"

enum { BASE = 4099, BYTES = 8192, ENTRIES = 60, ROUNDS = 3000 };

static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

/* Few pitches, so that many regions have one in common. */
static struct region random_region(void)
{
    struct region region = region_linear(BASE + below(BYTES / 2), 1 + below(below(8) ? 6 : 32));
    if (below(4)) {
        region.rows = 1 + below(4);
        region.row_pitch = below(8) ? 64 : 32 + 16 * below(5);
        region.slices = 1 + below(2) * below(4);
        region.slice_pitch = below(8) ? 512 : 500;
    }
    return region_normalize(&region);
}

static bool share_a_byte(const struct region *a, const struct region *b)
{
    for (size_t i = 0; i < a->rows * a->slices; i++)
        for (size_t j = 0; j < b->rows * b->slices; j++)
            if (region_row(a, i) < region_row(b, j) + b->width &&
                region_row(b, j) < region_row(a, i) + a->width)
                return true;
    return false;
}

TEST search_gives_each_region_that_shares_a_byte_once(void)
{
    struct region_index index = {0};
    struct indexed_region entries[ENTRIES];
    struct region regions[ENTRIES];
    size_t shared = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t slot = round % ENTRIES, count = round < ENTRIES ? round + 1 : ENTRIES;
        if (round >= ENTRIES)
            region_index_remove(&index, &entries[slot]);
        regions[slot] = random_region();
        ASSERT(region_index_add(&index, &entries[slot], &regions[slot], slot));
        ASSERT_EQ(&entries[slot], region_index_find(&index, &regions[slot], slot));

        struct region wanted = random_region();
        struct region_search search = {.index = &index, .region = &wanted};
        int found[ENTRIES] = {0};
        for (const struct indexed_region *each; (each = region_search_next(&search));)
            found[each - entries] += indexed_region_meets(each, &wanted) != 0;
        for (size_t i = 0; i < count; i++) {
            ASSERT_EQ(share_a_byte(&regions[i], &wanted), found[i]);
            shared += (size_t)found[i];
        }
    }
    for (struct indexed_region *each; (each = region_index_any(&index));)
        region_index_remove(&index, each);
    ASSERT(shared > ROUNDS / 10);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(search_gives_each_region_that_shares_a_byte_once);
    GREATEST_MAIN_END();
}
