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
            engine_finish(); /* the pool's news may be waiting in the backlog */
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

/* Known bytes: the pool has a few units, and a vector clock for each stream is the judge. */
enum { UNITS = 4, UNIT = TOUCHED_BLOCK, ROUNDS = 100, CALLS = 24 };

struct unit_pool {
    uintptr_t base;
    handle streams[STREAMS];
    int block_of[UNITS]; /* its first unit plus 1; 0 if it is free */
    unsigned clocks[STREAMS][STREAMS], written[UNITS][STREAMS];
    bool raced;
    bool was_full; /* a block had no room for more predecessors, so a race may go unseen */
};

/* As real pools do, it cuts a block from the front of a free stretch. */
static void allocate_or_free(struct unit_pool *pool, int unit, int most)
{
    int owner = pool->block_of[unit], first = unit, count = 0;
    while (first && pool->block_of[first - 1] == owner)
        first--;
    while (first + count < UNITS && pool->block_of[first + count] == owner &&
           (owner || count < most))
        pool->block_of[first + count++] = owner ? 0 : first + 1;
    tell(owner ? OP_FREE : OP_ALLOC, POOL_PYTORCH, pool->base + (size_t)first * UNIT,
         (size_t)count * UNIT);
    const struct allocation *block =
        memory_keeper(&engine.model->memory, pool->base + (size_t)first * UNIT);
    pool->was_full |= block->predecessor_count == MOST_PREDECESSORS;
}

static void write_unit(struct unit_pool *pool, int unit, int stream, bool by_kernel)
{
    unsigned *clock = pool->clocks[stream];
    for (int other = 0; other < STREAMS; other++)
        pool->raced |= pool->written[unit][other] > clock[other];
    pool->written[unit][stream] = ++clock[stream];
    struct touched bytes = {pool->base + (size_t)unit * UNIT, UINT64_MAX, 1, ACCESS_WRITE, 0};
    if (by_kernel)
        recorded_launch(&writer, bytes.address, pool->streams[stream], &bytes, 1);
    else
        transfer(copy_of(bytes.address, 0, UNIT), pool->streams[stream], 0);
}

static void join_streams(struct unit_pool *pool, int first, int then)
{
    join(pool->streams[first], pool->streams[then]);
    for (int i = 0; i < STREAMS; i++)
        if (pool->clocks[then][i] < pool->clocks[first][i])
            pool->clocks[then][i] = pool->clocks[first][i];
}

TEST known_bytes_give_an_error_just_if_they_race(unsigned seed)
{
    fake_start(NULL);
    fake.options.exact = seed % 2;
    struct unit_pool pool = {on_device(), .streams = {new_stream(), new_stream(), new_stream()}};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CALLS && !pool.raced; i++) {
            int unit = rand_r(&seed) % UNITS, stream = rand_r(&seed) % STREAMS;
            int choice = rand_r(&seed) % 8;
            if (choice < 2)
                join_streams(&pool, stream, rand_r(&seed) % STREAMS);
            else if (choice < 4 || !pool.block_of[unit])
                allocate_or_free(&pool, unit, 1 + rand_r(&seed) % UNITS);
            else
                write_unit(&pool, unit, stream, fake.options.exact && choice % 2);
        }
        sync_device();
        bool found = strstr(verdicts(), "error");
        ASSERT(found == pool.raced || (!found && pool.was_full));
        memset(pool.written, 0, sizeof pool.written);
        pool.raced = pool.was_full = false;
        findings_clear();
    }
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    const char *seeds = getenv("SEEDS");
    for (unsigned seed = 1; seed <= (seeds ? strtoul(seeds, NULL, 10) : DEFAULT_SEEDS); seed++) {
        RUN_TEST1(reuse_is_never_invented, seed);
        RUN_TEST1(known_bytes_give_an_error_just_if_they_race, seed);
    }
    GREATEST_MAIN_END();
}
