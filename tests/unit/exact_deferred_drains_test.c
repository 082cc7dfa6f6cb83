#include "interpose/intrusive/exact/module/deferred_drains.h"
#include "tests/support/test.h"

/* Each stream's handle is also its bit in `launched`. */
enum { FIRST = 0x10, SECOND = 0x20, GRAPH = 7 };

static handle launched;

static void launch(const struct deferred_drain *drain)
{
    launched += drain->stream;
}

static handle launched_before(struct operation op)
{
    deferred_drains_flush(NULL, launch);
    deferred_drains_add((struct deferred_drain){.stream = FIRST});
    deferred_drains_add((struct deferred_drain){.stream = SECOND, .graph = GRAPH});
    launched = 0;
    deferred_drains_launch(&op, launch);
    deferred_drains_launch(&op, launch);
    return launched;
}

#define LAUNCHED_BEFORE(...) launched_before((struct operation){__VA_ARGS__})

TEST work_elsewhere_drains_nothing(void)
{
    ASSERT_EQ(0, LAUNCHED_BEFORE(.type = OP_KERNEL, .stream = 0x40));
    ASSERT_EQ(0, LAUNCHED_BEFORE(.type = OP_STREAM_SYNC, .stream = STREAM_PER_THREAD));
    ASSERT_EQ(0, LAUNCHED_BEFORE(.type = OP_ALLOC));
    PASS();
}

TEST any_use_of_a_stream_launches_its_drain_once(void)
{
    ASSERT_EQ(FIRST, LAUNCHED_BEFORE(.type = OP_KERNEL, .stream = FIRST));
    ASSERT_EQ(FIRST, LAUNCHED_BEFORE(.type = OP_FREE, .stream = FIRST));
    ASSERT_EQ(SECOND, LAUNCHED_BEFORE(.type = OP_CAPTURE_BEGIN, .stream = SECOND));
    ASSERT_EQ(SECOND, LAUNCHED_BEFORE(.type = OP_STREAM_DESTROY, .stream = SECOND));
    PASS();
}

TEST what_may_wait_for_every_stream_drains_all(void)
{
    ASSERT_EQ(FIRST + SECOND, LAUNCHED_BEFORE(.type = OP_CONTEXT_SYNC));
    ASSERT_EQ(FIRST + SECOND, LAUNCHED_BEFORE(.type = OP_FREE));
    ASSERT_EQ(FIRST + SECOND, LAUNCHED_BEFORE(.type = OP_COPY, .stream = STREAM_LEGACY));
    PASS();
}

TEST a_graph_launch_drains_that_graphs_last_launch(void)
{
    ASSERT_EQ(SECOND, LAUNCHED_BEFORE(.type = OP_GRAPH_LAUNCH, .stream = 0x40, .graph = GRAPH));
    ASSERT_EQ(0, LAUNCHED_BEFORE(.type = OP_GRAPH_LAUNCH, .stream = 0x40, .graph = GRAPH + 1));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(work_elsewhere_drains_nothing);
    RUN_TEST(any_use_of_a_stream_launches_its_drain_once);
    RUN_TEST(what_may_wait_for_every_stream_drains_all);
    RUN_TEST(a_graph_launch_drains_that_graphs_last_launch);
    GREATEST_MAIN_END();
}
