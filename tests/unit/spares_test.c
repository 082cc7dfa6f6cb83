/* Structs that wait to be used again. */
#include "src/support/spares.h"
#include "tests/support/test.h"

#include <pthread.h>

static struct spares spares;

static void *put(void *link)
{
    spares_put(&spares, link);
    return NULL;
}

/* Without the second half, a thread that only frees would make another allocate for ever. */
TEST a_thread_takes_its_own_first_and_then_the_others(void)
{
    struct link older, newer, foreign;
    pthread_t other;
    put(&older);
    put(&newer);
    ASSERT_EQ(0, pthread_create(&other, NULL, put, &foreign));
    pthread_join(other, NULL);
    ASSERT_EQ(&newer, spares_take(&spares));
    ASSERT_EQ(&older, spares_take(&spares));
    ASSERT_EQ(&foreign, spares_take(&spares));
    ASSERT_EQ(NULL, spares_take(&spares));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(a_thread_takes_its_own_first_and_then_the_others);
    GREATEST_MAIN_END();
}
