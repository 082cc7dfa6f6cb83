#include "interpose/intrusive/exact/module/debts.h"
#include "tests/support/test.h"

/* Each stream's handle is also its bit in `paid`. */
enum { FIRST = 0x10, SECOND = 0x20, GRAPH = 7 };

static handle paid;

static void pay(const struct debt *debt)
{
    paid += debt->stream;
}

static handle paid_before(struct operation op)
{
    debts_clear(NULL, pay);
    debts_add((struct debt){.stream = FIRST});
    debts_add((struct debt){.stream = SECOND, .graph = GRAPH});
    paid = 0;
    debts_pay(&op, pay);
    debts_pay(&op, pay);
    return paid;
}

#define PAID_BEFORE(...) paid_before((struct operation){__VA_ARGS__})

TEST work_elsewhere_pays_nothing(void)
{
    ASSERT_EQ(0, PAID_BEFORE(.type = OP_KERNEL, .stream = 0x40));
    ASSERT_EQ(0, PAID_BEFORE(.type = OP_STREAM_SYNC, .stream = STREAM_PER_THREAD));
    ASSERT_EQ(0, PAID_BEFORE(.type = OP_ALLOC));
    PASS();
}

TEST any_use_of_a_stream_pays_its_debt_once(void)
{
    ASSERT_EQ(FIRST, PAID_BEFORE(.type = OP_KERNEL, .stream = FIRST));
    ASSERT_EQ(FIRST, PAID_BEFORE(.type = OP_FREE, .stream = FIRST));
    ASSERT_EQ(SECOND, PAID_BEFORE(.type = OP_CAPTURE_BEGIN, .stream = SECOND));
    ASSERT_EQ(SECOND, PAID_BEFORE(.type = OP_STREAM_DESTROY, .stream = SECOND));
    PASS();
}

TEST what_may_wait_for_every_stream_pays_all(void)
{
    ASSERT_EQ(FIRST + SECOND, PAID_BEFORE(.type = OP_CONTEXT_SYNC));
    ASSERT_EQ(FIRST + SECOND, PAID_BEFORE(.type = OP_FREE));
    ASSERT_EQ(FIRST + SECOND, PAID_BEFORE(.type = OP_COPY, .stream = STREAM_LEGACY));
    PASS();
}

TEST a_graph_launch_pays_for_that_graphs_last_launch(void)
{
    ASSERT_EQ(SECOND, PAID_BEFORE(.type = OP_GRAPH_LAUNCH, .stream = 0x40, .graph = GRAPH));
    ASSERT_EQ(0, PAID_BEFORE(.type = OP_GRAPH_LAUNCH, .stream = 0x40, .graph = GRAPH + 1));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(work_elsewhere_pays_nothing);
    RUN_TEST(any_use_of_a_stream_pays_its_debt_once);
    RUN_TEST(what_may_wait_for_every_stream_pays_all);
    RUN_TEST(a_graph_launch_pays_for_that_graphs_last_launch);
    GREATEST_MAIN_END();
}
