/* Random programs on one pool, against a record of each byte's history: a block's first use gives a
 * finding only if the last use of one of its bytes was on another stream, and is unfinished. */
#include <stdlib.h>

#include "src/engine/turn.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

enum { POOL_BYTES = 512, LARGEST_BLOCK = 40, STREAMS = 3, STEPS = 2000, DEFAULT_SEEDS = 40 };

struct pool_state {
    uintptr_t base;
    handle streams[STREAMS];
    size_t size_at[POOL_BYTES]; /* of the live block that starts there */
    bool is_taken[POOL_BYTES];
    handle busy_on[POOL_BYTES];
};

static void tell(enum op_type type, enum pool pool, uintptr_t address, size_t size)
{
    call((struct operation){type, .address = address, .size = size, .allocator = ALLOCATOR_BLOCK,
                            .pool = pool});
}

/* Takes the free bytes from `at` on, at most `size`. Returns how many. */
static size_t take(struct pool_state *state, size_t at, size_t size)
{
    size_t taken = 0;
    for (; taken < size && at + taken < POOL_BYTES && !state->is_taken[at + taken]; taken++)
        state->is_taken[at + taken] = true;
    return taken ? state->size_at[at] = taken : 0;
}

/* Returns whether another stream was still using one of the bytes. */
static bool fill(struct pool_state *state, size_t at, handle stream)
{
    bool clashes = false;
    for (size_t i = at; i < at + state->size_at[at]; i++) {
        clashes |= state->busy_on[i] && state->busy_on[i] != stream;
        state->busy_on[i] = stream;
    }
    launch(&writer, state->base + at, 0, stream);
    return clashes;
}

static void finish_all(struct pool_state *state)
{
    sync_device();
    memset(state->busy_on, 0, sizeof state->busy_on);
    findings_clear();
}

TEST reuse_is_never_invented(unsigned seed)
{
    fake_start(NULL);
    enum pool pool = seed % 2 ? POOL_PYTORCH : POOL_RMM;
    struct pool_state state = {on_device(), .streams = {new_stream(), new_stream(), new_stream()}};
    size_t clashes = 0, found = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t at = (size_t)rand_r(&seed) % POOL_BYTES;
        if (state.is_taken[at]) {
            while (!state.size_at[at])
                at--;
            const struct allocation *block =
                memory_keeper(&engine.model->memory, state.base + at + state.size_at[at] - 1);
            ASSERT(!block->is_freed && block->base == state.base + at);
            tell(OP_FREE, pool, state.base + at, 0);
            memset(&state.is_taken[at], 0, state.size_at[at]);
            state.size_at[at] = 0;
            continue;
        }
        tell(OP_ALLOC, pool, state.base + at,
             take(&state, at, 1 + (size_t)rand_r(&seed) % LARGEST_BLOCK));
        bool clashed =
            rand_r(&seed) % 4 && fill(&state, at, state.streams[rand_r(&seed) % STREAMS]);
        ASSERT(clashed || !findings.count);
        clashes += clashed;
        found += findings.count > 0;
        if (clashed)
            finish_all(&state);
    }
    /* A block in the middle of a freed one hides the front of that, which real pools seldom do. */
    ASSERT_GT(2 * found, clashes);
    release(state.base, ALLOCATOR_PLAIN, 0);
    ASSERT_EQ(0, engine.model->memory.block_count);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    const char *seeds = getenv("SEEDS");
    for (unsigned seed = 1; seed <= (seeds ? strtoul(seeds, NULL, 10) : DEFAULT_SEEDS); seed++)
        RUN_TEST1(reuse_is_never_invented, seed);
    GREATEST_MAIN_END();
}
