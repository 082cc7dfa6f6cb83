/* The host's side of --exact, with the test in the drain kernel's place. */
#include "interpose/intrusive/exact/module/node_names.h"
#include "interpose/intrusive/exact/module/recordings.h"
#include "tests/support/test.h"

#include <stdlib.h>

static const uintptr_t BASE = 0x7f1200000000;
static const word64 ALL = ~0ULL, EVEN = 0x5555555555555555;

static struct mailbox *mailbox;
static struct recordings *recordings;
static word64 head;
static enum gap last_gap;
static struct touched *touched;
static size_t count;

struct flight {
    uint64_t id;
    unsigned ticket;
    struct receipt receipt;
};

static void on_gap(enum gap gap, const char *name)
{
    (void)name;
    last_gap = gap;
}

static void set_up(void *unused)
{
    (void)unused;
    if (recordings)
        recordings_close(recordings);
    free(mailbox);
    mailbox = calloc(1, sizeof *mailbox);
    recordings = recordings_open(mailbox);
    head = 0;
    last_gap = GAP_NONE;
    recordings_on_gap(on_gap);
}

/* Its nodes are 0, 100, 200, ... */
static struct flight submit(unsigned nodes, enum drain_state drain)
{
    struct recording *recording = recordings_begin(recordings);
    struct flight flight = {recording->id, recording->ticket, {.begin = ALL}};
    for (unsigned i = 0; i < nodes; i++)
        recording_add_node(recording, i % NODES, i * 100);
    recording->name = "kernel";
    recordings_submit(recording, recording->ticket ? drain : DRAIN_NEEDLESS, true);
    return flight;
}

static struct flight launch(void)
{
    return submit(1, DRAIN_ENQUEUED);
}

static void send_for(struct flight *flight, unsigned node, enum access_mode mode, word64 block,
                     word64 mask, unsigned repeats)
{
    block += BASE / BLOCK_BYTES;
    word64 key = make_key(make_owner(flight->ticket, node), mode, block / PAGE_BLOCKS);
    if (flight->receipt.begin == ALL)
        flight->receipt.begin = head;
    mailbox->ring[head++ % RING_RUNS] = (struct byte_run){key, mask, block % PAGE_BLOCKS, repeats};
    flight->receipt.end = head;
}

static void send_write(struct flight *flight, word64 block, word64 mask, unsigned repeats)
{
    send_for(flight, 0, ACCESS_WRITE, block, mask, repeats);
}

static void sign(struct flight *flight)
{
    flight->receipt.done = 1;
    mailbox->receipts[flight->ticket] = flight->receipt;
}

static enum recording_status take(struct flight flight)
{
    free(touched);
    struct recorded recorded = {0};
    enum recording_status status = recordings_take(flight.id, &recorded);
    touched = recorded.touched;
    count = recorded.touched_count;
    return status;
}

TEST a_recording_is_pending_until_its_receipt_and_taken_once(void)
{
    struct flight flight = launch();
    send_write(&flight, 3, EVEN, 2);
    ASSERT_EQ(RECORDING_PENDING, take(flight));
    sign(&flight);
    ASSERT_EQ(RECORDING_COMPLETE, take(flight));
    ASSERT_EQ(1, count);
    ASSERT_EQ(BASE + 3 * 64, touched[0].address);
    ASSERT_EQ(EVEN, touched[0].mask);
    ASSERT_EQ(2, touched[0].repeats);
    ASSERT_EQ(ACCESS_WRITE, touched[0].mode);
    ASSERT_EQ(RECORDING_UNCOVERED, take(flight));
    PASS();
}

TEST a_kernel_may_touch_nothing(void)
{
    struct flight flight = launch();
    sign(&flight);
    ASSERT_EQ(RECORDING_COMPLETE, take(flight));
    ASSERT_EQ(0, count);
    PASS();
}

TEST shuffled_neighbours_become_one_entry(void)
{
    enum { PIECES = 10007 };
    struct flight flight = launch();
    for (word64 i = 0; i < PIECES; i++)
        send_write(&flight, i * 7919 % PIECES * 100, ALL, 100);
    sign(&flight);
    ASSERT_EQ(RECORDING_COMPLETE, take(flight));
    ASSERT_EQ(1, count);
    ASSERT_EQ(PIECES * 100, touched[0].repeats);
    PASS();
}

TEST other_masks_modes_and_nodes_are_not_joined(void)
{
    struct flight flight = submit(3, DRAIN_ENQUEUED);
    send_for(&flight, 2, ACCESS_READ, 3, EVEN, 1);
    send_for(&flight, 0, ACCESS_READ, 2, EVEN, 1);
    send_write(&flight, 1, EVEN, 1);
    send_write(&flight, 0, ALL, 1);
    send_for(&flight, 2, ACCESS_READ, 5, EVEN, 1);
    sign(&flight);
    ASSERT_EQ(RECORDING_COMPLETE, take(flight));
    ASSERT_EQ(5, count);
    for (size_t i = 1; i < count; i++)
        ASSERT(touched[i - 1].address < touched[i].address);
    ASSERT_EQ(0, touched[2].node);
    ASSERT_EQ(200, touched[3].node);
    PASS();
}

TEST drains_that_interleave_are_kept_apart(void)
{
    struct flight slow = launch(), fast = launch();
    send_write(&fast, 0, EVEN, 1);
    send_write(&slow, 0, ~EVEN, 1);
    send_write(&fast, 1, EVEN, 1);
    sign(&fast);
    ASSERT_EQ(RECORDING_COMPLETE, take(fast));
    ASSERT(count == 1 && touched[0].mask == EVEN && touched[0].repeats == 2);
    ASSERT_EQ(1, mailbox->ring_tail);
    sign(&slow);
    ASSERT_EQ(RECORDING_COMPLETE, take(slow));
    ASSERT(count == 1 && touched[0].mask == ~EVEN);
    ASSERT_EQ(3, mailbox->ring_tail);
    PASS();
}

TEST tickets_and_the_ring_are_reused_before_anything_is_taken(void)
{
    enum { LAUNCHES = 2 * TICKETS, RUNS = 130 };
    struct flight *flights = keep(malloc(LAUNCHES * sizeof *flights));
    for (unsigned i = 0; i < LAUNCHES; i++) {
        flights[i] = launch();
        for (unsigned run = 0; run < RUNS; run++)
            send_write(&flights[i], i + run, ALL, 1);
        sign(&flights[i]);
    }
    ASSERT(head > RING_RUNS);
    for (unsigned i = 0; i < LAUNCHES; i++) {
        ASSERT_EQ(RECORDING_COMPLETE, take(flights[i]));
        ASSERT(count == 1 && touched[0].address == BASE + i * 64 && touched[0].repeats == RUNS);
    }
    PASS();
}

TEST an_overflow_uncovers_the_launch_and_frees_its_runs(void)
{
    struct flight flight = launch();
    send_write(&flight, 0, ALL, 1);
    flight.receipt.gap = GAP_TABLE_FULL;
    sign(&flight);
    ASSERT_EQ(RECORDING_UNCOVERED, take(flight));
    ASSERT_EQ(GAP_TABLE_FULL, last_gap);
    ASSERT_EQ(head, mailbox->ring_tail);
    PASS();
}

TEST launches_beyond_the_tickets_are_uncovered(void)
{
    for (unsigned i = 1; i < TICKETS; i++)
        ASSERT(launch().ticket != 0);
    ASSERT_EQ(RECORDING_UNCOVERED, take(launch()));
    ASSERT_EQ(GAP_TOO_MANY_LAUNCHES, last_gap);
    PASS();
}

TEST a_graph_beyond_the_node_numbers_is_uncovered(void)
{
    ASSERT_EQ(RECORDING_UNCOVERED, take(submit(NODES + 2, DRAIN_NEEDLESS)));
    ASSERT_EQ(GAP_TOO_MANY_NODES, last_gap);
    PASS();
}

TEST runs_of_an_unannounced_kernel_uncover_the_launch(void)
{
    struct flight flight = launch();
    send_for(&flight, 9, ACCESS_READ, 0, ALL, 1);
    sign(&flight);
    ASSERT_EQ(RECORDING_UNCOVERED, take(flight));
    ASSERT_EQ(GAP_UNKNOWN_NODE, last_gap);
    PASS();
}

TEST a_ticket_that_was_not_drained_is_not_reused(void)
{
    struct flight flight = submit(1, DRAIN_FAILED);
    ASSERT_EQ(RECORDING_UNCOVERED, take(flight));
    ASSERT(launch().ticket != flight.ticket);
    PASS();
}

TEST a_launch_still_running_at_exit_is_told_of(void)
{
    recordings_finish(false);
    ASSERT_EQ(GAP_NONE, last_gap);
    launch();
    recordings_finish(false);
    ASSERT_EQ(GAP_UNFINISHED, last_gap);
    recordings_finish(true);
    ASSERT_EQ(GAP_FAULT, last_gap);
    PASS();
}

TEST what_arrived_outlives_the_context(void)
{
    struct flight arrived = launch(), lost = launch();
    send_write(&arrived, 0, ALL, 1);
    sign(&arrived);
    set_up(NULL);
    ASSERT_EQ(RECORDING_UNCOVERED, take(lost));
    ASSERT_EQ(RECORDING_COMPLETE, take(arrived));
    ASSERT_EQ(1, count);
    PASS();
}

TEST the_context_word_keeps_its_parts(void)
{
    word64 arena = (1ULL << 49) - (1 << ARENA_ALIGNMENT_SHIFT);
    word64 word =
        make_context_word(WORD_HAS_ATOMIC_CODE | WORD_IS_GRAPH, arena, make_owner(TICKETS - 2, 5));
    word64 key = make_key(word, ACCESS_ATOMIC, 7);
    ASSERT_EQ(arena, (word64)word_arena(word));
    ASSERT(key_ticket(key) == TICKETS - 2 && key_node(key) == 5);
    ASSERT_EQ(ACCESS_ATOMIC, key_mode(key));
    ASSERT_EQ(3, node_number(5 * NODES + 1, NODES - 2));
    PASS();
}

TEST a_kernel_keeps_its_first_handle_while_its_graph_lives(void)
{
    ASSERT_EQ(100, node_name(1, 7, 100));
    ASSERT_EQ(100, node_name(1, 7, 200));
    ASSERT_EQ(300, node_name(2, 7, 300));
    node_names_forget(1);
    ASSERT_EQ(200, node_name(1, 7, 200));
    PASS();
}

SUITE(exact_recordings)
{
    SET_SETUP(set_up, NULL);
    RUN_TEST(a_recording_is_pending_until_its_receipt_and_taken_once);
    RUN_TEST(a_kernel_may_touch_nothing);
    RUN_TEST(shuffled_neighbours_become_one_entry);
    RUN_TEST(other_masks_modes_and_nodes_are_not_joined);
    RUN_TEST(drains_that_interleave_are_kept_apart);
    RUN_TEST(tickets_and_the_ring_are_reused_before_anything_is_taken);
    RUN_TEST(an_overflow_uncovers_the_launch_and_frees_its_runs);
    RUN_TEST(launches_beyond_the_tickets_are_uncovered);
    RUN_TEST(a_graph_beyond_the_node_numbers_is_uncovered);
    RUN_TEST(runs_of_an_unannounced_kernel_uncover_the_launch);
    RUN_TEST(a_ticket_that_was_not_drained_is_not_reused);
    RUN_TEST(a_launch_still_running_at_exit_is_told_of);
    RUN_TEST(what_arrived_outlives_the_context);
    RUN_TEST(a_kernel_keeps_its_first_handle_while_its_graph_lives);
    RUN_TEST(the_context_word_keeps_its_parts);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(exact_recordings);
    GREATEST_MAIN_END();
}
