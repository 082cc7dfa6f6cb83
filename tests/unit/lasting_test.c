/* Lasting memory is zeroed, aligned and nobody else's, also when threads race for it. */
#include "src/support/common.h"
#include "src/support/lasting.h"
#include "tests/support/test.h"

#include <pthread.h>

enum { THREADS = 4, PIECES = 2000, HUGE_PIECE = 1 << 20 };

static struct taker {
    pthread_t thread;
    unsigned char *pieces[PIECES];
    unsigned char mark;
    bool all_zero;
} takers[THREADS];

static size_t size_of(size_t piece)
{
    return piece == PIECES / 2 ? HUGE_PIECE : 1 + piece * 37 % 700;
}

static bool holds_only(const unsigned char *bytes, size_t size, unsigned char value)
{
    return bytes && bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void *take_pieces(void *argument)
{
    struct taker *taker = argument;
    for (size_t i = 0; i < PIECES && taker->all_zero; i++) {
        taker->pieces[i] = lasting_allocate(size_of(i));
        taker->all_zero = holds_only(taker->pieces[i], size_of(i), 0);
        if (taker->all_zero)
            memset(taker->pieces[i], taker->mark, size_of(i));
    }
    return NULL;
}

TEST threads_get_zeroed_and_aligned_pieces_of_their_own(void)
{
    for (size_t i = 0; i < THREADS; i++) {
        takers[i].mark = (unsigned char)(i + 1);
        takers[i].all_zero = true;
        ASSERT_EQ(0, pthread_create(&takers[i].thread, NULL, take_pieces, &takers[i]));
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(takers[i].thread, NULL);
    for (const struct taker *taker = takers; taker < takers + THREADS; taker++) {
        ASSERT(taker->all_zero);
        for (size_t i = 0; i < PIECES; i++) {
            ASSERT(holds_only(taker->pieces[i], size_of(i), taker->mark));
            ASSERT_EQ(0,
                      (uintptr_t)taker->pieces[i] % (size_of(i) % CACHE_LINE ? WORD : CACHE_LINE));
        }
    }
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(threads_get_zeroed_and_aligned_pieces_of_their_own);
    GREATEST_MAIN_END();
}
