#include "src/output/counters.h"

#include "src/support/shelter.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/* A block outlives its thread and goes, counts and all, to the next new one. So there are only as
 * many as the most threads that ever ran at once. */
struct block {
    _Atomic uint64_t slots[COUNTER_SLOTS];
    atomic_bool taken;
    struct block *next;
};

PER_THREAD _Atomic uint64_t *counter_block;

/* Shared by the threads for which memory ran out. */
static struct block spare = {.taken = true};
static struct block *_Atomic blocks = &spare;

static pthread_key_t thread_end;
static bool have_thread_end;

static void release_block(void *block)
{
    counter_block = NULL;
    ((struct block *)block)->taken = false;
}

static void create_thread_end(void)
{
    have_thread_end = pthread_key_create(&thread_end, release_block) == 0;
}

static struct block *take_block(void)
{
    for (struct block *block = blocks; block; block = block->next)
        if (!block->taken && !atomic_exchange(&block->taken, true))
            return block;
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->taken = true;
    block->next = blocks;
    while (!atomic_compare_exchange_weak(&blocks, &block->next, block))
        continue;
    return block;
}

void counter_add_slowly(unsigned counter, uint64_t amount)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    shelter_begin();
    pthread_once(&once, create_thread_end);

    struct block *block = take_block();
    if (block) {
        counter_block = block->slots;
        if (have_thread_end)
            pthread_setspecific(thread_end, block);
    }
    shelter_end();
    (block ? block : &spare)->slots[counter] += amount;
    errno = saved_errno;
}

uint64_t counter_total(unsigned counter)
{
    uint64_t total = 0;
    for (struct block *block = blocks; block; block = block->next)
        total += atomic_load_explicit(&block->slots[counter], memory_order_relaxed);
    return total;
}

void counters_reset(void)
{
    for (struct block *block = blocks; block; block = block->next) {
        for (unsigned i = 0; i < COUNTER_SLOTS; i++)
            atomic_store_explicit(&block->slots[i], 0, memory_order_relaxed);
        block->taken = block == &spare || block->slots == counter_block;
    }
}
