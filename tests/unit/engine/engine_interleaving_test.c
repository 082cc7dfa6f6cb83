/* Correct programs whose threads share streams, events and buffers. Each call has three moments:
 * its first turn, its effect in the driver, and its second turn. Those of different threads are
 * interleaved at random. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, BUFFERS = 4, MOMENTS = 900, LONGEST_JOB = 10, FLAG_BYTES = 4 };

/* Behind the shared streams comes each thread's temporary one. */
enum { LEGACY, LAST_BLOCKING = 2, SHARED = 5, STREAMS = SHARED + THREADS, IDLE = -1 };

/* What the programs do besides copies, launches, events, waits, frees and host functions. */
enum habit { POLLS_FLAGS = 1 << 0, MIXES_DEFAULT_STREAMS = 1 << 1, EXACT = 1 << 2 };

/* By stream, the last of its operations that comes before. */
struct past {
    unsigned ticks[STREAMS];
};

/* One thread at a time holds it, as if under a mutex. */
static struct buffer {
    uintptr_t device, host;
    const struct thread *holder;
    bool from_pool;
    int last_stream;   /* follows all its unfinished uses; or IDLE */
    struct past lands; /* its unfinished download */
} buffers[BUFFERS];

struct plan {
    struct operation op;
    int stream, event;
    struct transfer transfer;
    uintptr_t words[2];
    bool hands_over; /* the device tells another thread at once that the buffer is free */
};

static struct thread {
    struct fake_caller caller;
    struct buffer *buffer;
    struct plan job[LONGEST_JOB];
    size_t length, moment;
} threads[THREADS];

/* What is given back is handed out again at once. */
struct spares {
    uintptr_t items[BUFFERS];
    size_t count;
};

static struct driver {
    handle streams[STREAMS], events[STREAMS]; /* each event is recorded on its own stream only */
    struct past queued[STREAMS], recorded[STREAMS], complete;
    struct spares device, host, handles;
} driver;

static unsigned habits, random_state;

static int pick(int count)
{
    return rand_r(&random_state) % count;
}

static void merge(struct past *into, const struct past *from)
{
    for (int i = 0; i < STREAMS; i++)
        if (into->ticks[i] < from->ticks[i])
            into->ticks[i] = from->ticks[i];
}

static bool waits_implicitly(int one, int other)
{
    return (one == LEGACY || other == LEGACY) && one <= LAST_BLOCKING && other <= LAST_BLOCKING;
}

static void enqueue(int stream)
{
    for (int other = 0; other < STREAMS; other++)
        if (waits_implicitly(stream, other))
            merge(&driver.queued[stream], &driver.queued[other]);
    driver.queued[stream].ticks[stream]++;
}

/* Downloads land as late as they can. */
static void complete(const struct past *past)
{
    merge(&driver.complete, past);
    for (struct buffer *each = buffers; each < buffers + BUFFERS; each++) {
        struct past both = driver.complete;
        merge(&both, &each->lands);
        if (memcmp(&each->lands, &(struct past){0}, sizeof both) != 0 &&
            memcmp(&both, &driver.complete, sizeof both) == 0) {
            scribble(each->host);
            each->lands = (struct past){0};
        }
    }
}

static void complete_everything(void)
{
    for (int i = 0; i < STREAMS; i++)
        complete(&driver.queued[i]);
}

static void recycle(struct buffer *buffer, struct plan *plan)
{
    struct operation *op = &plan->op;
    bool on_host = op->memory == MEMORY_PINNED;
    struct spares *memory = on_host ? &driver.host : &driver.device, *handles = &driver.handles;
    if (op->type == OP_FREE) {
        memory->items[memory->count++] = op->address;
    } else if (op->type == OP_ALLOC) {
        op->address = *(on_host ? &buffer->host : &buffer->device) = memory->items[--memory->count];
        if (on_host)
            scribble(op->address);
    } else if (op->type == OP_STREAM_DESTROY) {
        handles->items[handles->count++] = op->stream;
    } else if (op->type == OP_STREAM_CREATE) {
        op->stream = driver.streams[plan->stream] =
            handles->count ? handles->items[--handles->count] : new_handle();
    }
}

static void act_on_stream(struct buffer *buffer, const struct plan *plan)
{
    const struct operation *op = &plan->op;
    struct past *queued = &driver.queued[plan->stream];
    if (op->type != OP_STREAM_SYNC || plan->stream == LEGACY)
        enqueue(plan->stream);
    if (op->type == OP_EVENT_RECORD)
        driver.recorded[plan->event] = *queued;
    else if (op->type == OP_EVENT_WAIT)
        merge(queued, &driver.recorded[plan->event]);
    else if (plan->transfer.destination.address == buffer->host)
        buffer->lands = *queued;
    if (op->type == OP_STREAM_SYNC || (op->flags & OP_BLOCKING) || plan->hands_over)
        complete(queued);
}

static void take_effect(struct thread *thread, struct plan *plan)
{
    const struct operation *op = &plan->op;
    struct buffer *buffer = thread->buffer;
    if (plan->stream != IDLE)
        act_on_stream(buffer, plan);
    else if (op->type == OP_EVENT_SYNC)
        complete(&driver.recorded[plan->event]);
    else if (op->type != OP_ALLOC)
        complete_everything();
    recycle(buffer, plan);
    if (op->type == OP_HOST_FUNCTION)
        run_host_function(op->host_call);
    if (plan->hands_over) {
        buffer->holder = NULL;
        buffer->last_stream = IDLE;
    }
}

static struct plan *add(struct thread *thread, enum op_type type, int stream)
{
    struct plan *plan = &thread->job[thread->length++];
    *plan = (struct plan){.op.type = type, .stream = stream};
    return plan;
}

static void add_event_call(struct thread *thread, enum op_type type, int on, int event)
{
    struct plan *plan = add(thread, type, on);
    plan->event = event;
    plan->op.event = driver.events[event];
}

static struct plan *add_copy(struct thread *thread, int stream, struct transfer transfer)
{
    struct plan *plan = add(thread, transfer.source.width ? OP_COPY : OP_MEMSET, stream);
    plan->transfer = transfer;
    plan->op.transfers = &plan->transfer;
    plan->op.transfer_count = 1;
    return plan;
}

static struct plan *add_kernel(struct thread *thread, int stream, uintptr_t flag)
{
    struct plan *plan = add(thread, OP_KERNEL, stream);
    plan->words[0] = thread->buffer->device;
    plan->words[1] = flag;
    plan->op.launch = launch_of(&writer, plan->words);
    if (habits & EXACT)
        plan->op.recording =
            new_recording(&(struct touched){plan->words[0], ~0ULL, 1, ACCESS_WRITE, 0}, 1);
    return plan;
}

/* Puts what comes next on `stream` behind the buffer's last use. */
static void plan_order(struct thread *thread, int last, int stream)
{
    if (last == IDLE || last == stream || waits_implicitly(last, stream))
        return;
    int way = pick(12);
    if (way == 0) {
        add(thread, OP_CONTEXT_SYNC, IDLE);
    } else if (way == 1) {
        add(thread, OP_STREAM_SYNC, last);
    } else {
        add_event_call(thread, OP_EVENT_RECORD, last, last);
        add_event_call(thread, way == 2 ? OP_EVENT_SYNC : OP_EVENT_WAIT, way == 2 ? IDLE : stream,
                       last);
    }
}

/* With no stream, the free waits for the device. */
static void plan_reallocation(struct thread *thread, int stream, enum memory_kind kind)
{
    struct buffer *buffer = thread->buffer;
    struct operation *free = &add(thread, OP_FREE, stream)->op;
    struct operation *alloc = &add(thread, OP_ALLOC, stream)->op;
    free->address = kind == MEMORY_PINNED ? buffer->host : buffer->device;
    free->memory = alloc->memory = kind;
    alloc->size = SIZE;
    alloc->allocator = stream == IDLE ? ALLOCATOR_PLAIN : ALLOCATOR_POOL;
    if (kind == MEMORY_DEVICE)
        buffer->from_pool = stream != IDLE;
}

static void plan_fork(struct thread *thread, int stream)
{
    int temporary = SHARED + (int)(thread - threads);
    add(thread, OP_STREAM_CREATE, temporary)->op.flags = OP_NON_BLOCKING;
    add_event_call(thread, OP_EVENT_RECORD, stream, stream);
    add_event_call(thread, OP_EVENT_WAIT, temporary, stream);
    add_kernel(thread, temporary, 0);
    add_event_call(thread, OP_EVENT_RECORD, temporary, temporary);
    add(thread, OP_STREAM_DESTROY, temporary);
    add_event_call(thread, OP_EVENT_WAIT, stream, temporary);
}

static void plan_flag(struct thread *thread, int stream)
{
    const struct buffer *buffer = thread->buffer;
    struct plan *plan;
    int way = pick(3);
    if (way == 0) {
        plan = add_copy(thread, stream, copy_of(buffer->host, buffer->device, FLAG_BYTES));
    } else if (way == 1) {
        plan = add_kernel(thread, stream, buffer->host);
    } else {
        const struct graph_node nodes[] = {
            {1, OP_MEMSET, .transfer = copy_of(buffer->device, 0, SIZE)},
            {2, .type = OP_HOST_FUNCTION}};
        plan = add(thread, OP_GRAPH_LAUNCH, stream);
        plan->op.graph = instantiate(nodes, 2, &(struct graph_edge){0, 1}, 1);
    }
    plan->hands_over = true;
}

static void plan_wait(struct thread *thread, int stream)
{
    const struct buffer *buffer = thread->buffer;
    int way = pick(5);
    if (way == 0)
        plan_reallocation(thread, IDLE, MEMORY_PINNED);
    else if (way == 1 && !buffer->from_pool)
        plan_reallocation(thread, IDLE, MEMORY_DEVICE);
    else if (way == 2)
        add_copy(thread, stream, copy_of(buffer->host, buffer->device, SIZE))->op.flags =
            OP_BLOCKING;
    else
        add(thread, OP_STREAM_SYNC, stream);
}

static void plan_use(struct thread *thread, int stream)
{
    const struct buffer *buffer = thread->buffer;
    int use = pick(16);
    if (use < 3)
        add_copy(thread, stream, copy_of(buffer->host, buffer->device, SIZE));
    else if (use < 6)
        add_copy(thread, stream, copy_of(buffer->device, buffer->host, SIZE));
    else if (use < 8)
        add_copy(thread, stream, copy_of(buffer->device, 0, SIZE));
    else if (use < 10)
        plan_wait(thread, stream);
    else if (use == 10)
        plan_reallocation(thread, stream, MEMORY_DEVICE);
    else if (use == 11)
        plan_fork(thread, stream);
    else if (use == 12)
        add(thread, OP_HOST_FUNCTION, stream)->hands_over = true;
    else if (use == 13 && (habits & POLLS_FLAGS))
        plan_flag(thread, stream);
    else
        add_kernel(thread, stream, 0);
}

static void plan_job(struct thread *thread)
{
    if (thread->buffer->holder == thread)
        thread->buffer->holder = NULL;
    do
        thread->buffer = &buffers[pick(BUFFERS)];
    while (thread->buffer->holder);
    struct buffer *buffer = thread->buffer;
    int stream = habits & MIXES_DEFAULT_STREAMS ? pick(SHARED) : 1 + pick(SHARED - 1);
    if (buffer->last_stream == IDLE)
        scribble(buffer->host);
    thread->length = thread->moment = 0;
    plan_order(thread, buffer->last_stream, stream);
    plan_use(thread, stream);
    buffer->holder = thread;
    /* A synchronize puts nothing on its stream, so it leaves the implicit order unmade. */
    if (thread->job[thread->length - 1].op.type != OP_STREAM_SYNC)
        buffer->last_stream = stream;
}

static void advance(struct thread *thread)
{
    caller = thread->caller;
    if (thread->moment == 3 * thread->length)
        plan_job(thread);
    struct plan *plan = &thread->job[thread->moment / 3];
    size_t moment = thread->moment++ % 3;
    if (moment == 0) {
        plan->op.stream = plan->stream == IDLE ? 0 : driver.streams[plan->stream];
        begin_call(&plan->op);
    } else if (moment == 1) {
        take_effect(thread, plan);
    } else {
        end_call(&plan->op);
    }
    thread->caller = caller;
}

static void set_up(void)
{
    fake_start(NULL);
    fake.options.exact = habits & EXACT;
    engine_start(&fake.options, &fake.backend);
    driver = (struct driver){.streams[LEGACY] = STREAM_LEGACY};
    for (int i = 0; i < STREAMS; i++) {
        driver.events[i] = new_event();
        if (i != LEGACY && i < SHARED)
            driver.streams[i] = i <= LAST_BLOCKING ? new_blocking_stream() : new_stream();
    }
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = (struct buffer){on_device(), pinned(), .last_stream = IDLE};
    /* Without --exact, the first kernel that may signal is only noticed once its launch returns. */
    if ((habits & POLLS_FLAGS) && !(habits & EXACT)) {
        launch(&writer, buffers[0].device, buffers[0].host, STREAM_LEGACY);
        sync_device();
    }
    for (int i = 0; i < THREADS; i++)
        threads[i] = (struct thread){.caller = {.context = caller.context, .thread = i + 1},
                                     .buffer = buffers};
}

/* A thread runs for a while, so that whole jobs fit within another's call. */
static void run_program(void)
{
    set_up();
    for (int moments = 0; moments < MOMENTS;) {
        struct thread *thread = &threads[pick(THREADS)];
        for (int run = 1 + pick(pick(2) ? 3 : 24); run; run--, moments++)
            advance(thread);
    }
    for (struct thread *thread = threads; thread < threads + THREADS; thread++)
        while (thread->moment % 3)
            advance(thread);
    complete_everything();
    sync_device();
    engine_finish();
}

/* Order that the checker cannot be sure of may give warnings. */
TEST correct_programs_pass(unsigned chosen)
{
    const char *seeds = getenv("SEEDS");
    habits = chosen;
    for (unsigned seed = 1; seed <= (seeds ? strtoul(seeds, NULL, 10) : 100); seed++) {
        random_state = seed;
        run_program();
        bool failed = habits & ~(unsigned)EXACT ? strstr(verdicts(), "error") != NULL : *verdicts();
        if (failed)
            printf("habits %u, seed %u: %s\n", habits, seed, verdicts());
        ASSERT_FALSE(failed);
    }
    PASS();
}

SUITE(interleavings)
{
    for (unsigned each = 0; each < 2 * EXACT; each++)
        RUN_TEST1(correct_programs_pass, each);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(interleavings);
    GREATEST_MAIN_END();
}
