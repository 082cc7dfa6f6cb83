/* Queued work, oldest first. Whoever holds the lock does the work that is ready; a thread of the
 * driver's own runs host functions and polls wait-values. */
#include <signal.h>
#include <unistd.h>

#include "tests/standin/driver/driver.h"

#include "tests/standin/newer.h"

#define POLL_MICROSECONDS 100

static struct work *pending;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static bool lanes_ordered(struct lane first, struct lane second)
{
    if (first.context != second.context)
        return false;
    return first.id == second.id || !first.id || !second.id || (first.legacy && second.blocking) ||
           (second.legacy && first.blocking);
}

static bool word_matches(const CUstreamBatchMemOpParams *word)
{
    bool wide = word->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    if (!wide && word->operation != CU_STREAM_MEM_OP_WAIT_VALUE_32)
        return true;
    void *place = bytes_at(word->waitValue.address);
    uint64_t seen = wide ? __atomic_load_n((uint64_t *)place, __ATOMIC_ACQUIRE)
                         : (uint64_t)__atomic_load_n((uint32_t *)place, __ATOMIC_ACQUIRE) << 32;
    uint64_t wanted = wide ? word->waitValue.value64 : (uint64_t)word->waitValue.value << 32;
    switch (word->waitValue.flags & CU_STREAM_WAIT_VALUE_NOR) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(seen - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == wanted;
    case CU_STREAM_WAIT_VALUE_AND:
        return (seen & wanted) != 0;
    default:
        return ~(seen | wanted) >> (wide ? 0 : 32) != 0;
    }
}

static void write_word(const CUstreamBatchMemOpParams *word)
{
    const struct reduction_member *reduction = (const void *)word;
    bool reduces = reduction->operation == ATOMIC_REDUCTION;
    void *place = bytes_at(reduces ? reduction->address : word->writeValue.address);
    if (reduces)
        __atomic_add_fetch((uint32_t *)place, (uint32_t)reduction->value, __ATOMIC_RELEASE);
    else if (word->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
        __atomic_store_n((uint32_t *)place, word->writeValue.value, __ATOMIC_RELEASE);
    else if (word->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
        __atomic_store_n((uint64_t *)place, word->writeValue.value64, __ATOMIC_RELEASE);
}

static bool is_ready(const struct work *work)
{
    for (const struct work *earlier = pending; earlier && earlier != work; earlier = earlier->next)
        if (earlier->ticket == work->after || lanes_ordered(earlier->lane, work->lane))
            return false;
    return work->lane.context->fault || word_matches(&work->word);
}

/* After a fault the device does nothing more. */
static void run_on_device(const struct work *work)
{
    if (work->lane.context->fault)
        return;
    if (work->faults)
        work->lane.context->fault = knobs()->fault_code;
    else if (work->job.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        copy_run(&work->job.memcpy.copyParams);
    else if (work->job.type == CU_GRAPH_NODE_TYPE_MEMSET)
        memset_run(&work->job.memset);
    else if (work->job.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        write_word(&work->word);
    else if (work->job.type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        allocation_free(allocation_at(work->job.free.dptr));
}

static void retire(struct work *work)
{
    struct work **link = &pending;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    free(work->staged);
    holdings_free(work->holdings);
    free(work);
    pthread_cond_broadcast(&changed);
}

/* After a fault callbacks still run, and host functions do not. */
static void run_on_host(const struct work *work)
{
    CUresult fault = work->lane.context->fault;
    pthread_mutex_unlock(&driver_lock);
    if (work->callback)
        work->callback(work->callback_stream, fault, work->job.host.userData);
    else if (!fault)
        work->job.host.fn(work->job.host.userData);
    pthread_mutex_lock(&driver_lock);
}

/* Does all device work that is ready, and returns the first host function that is. */
static struct work *advance(void)
{
    struct work *host = NULL;
    for (struct work *work = pending, *next = NULL; work; work = next) {
        next = work->next;
        if (!is_ready(work))
            continue;
        if (work->job.type != CU_GRAPH_NODE_TYPE_HOST) {
            run_on_device(work);
            retire(work);
        } else if (!host) {
            host = work;
        }
    }
    return host;
}

static void *serve(void *unused IGNORED)
{
    in_host_function = true;
    pthread_mutex_lock(&driver_lock);
    for (;;) {
        struct work *host = advance();
        if (host) {
            run_on_host(host);
            retire(host);
        } else if (pending) {
            pthread_mutex_unlock(&driver_lock);
            usleep(POLL_MICROSECONDS);
            pthread_mutex_lock(&driver_lock);
        } else {
            pthread_cond_wait(&changed, &driver_lock);
        }
    }
    return NULL;
}

static void start_server(void)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve, NULL) != 0)
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(thread);
}

uint64_t queue_push(struct lane lane, struct work work)
{
    work.lane = lane;
    work.ticket = next_id();
    if (work.job.type != CU_GRAPH_NODE_TYPE_HOST && is_ready(&work)) {
        run_on_device(&work);
        free(work.staged);
        holdings_free(work.holdings);
        if (pending && work.job.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
            advance();
        return work.ticket;
    }
    struct work **last = &pending;
    while (*last)
        last = &(*last)->next;
    *last = duplicate(&work, sizeof work);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_server);
    pthread_cond_broadcast(&changed);
    return work.ticket;
}

bool queue_idle(void)
{
    return !pending;
}

CUresult queue_poll(CUcontext context, uint64_t ticket)
{
    for (const struct work *work = pending; work; work = work->next)
        REQUIRE(work->ticket != ticket, NOT_READY);
    context->fault_seen = context->fault != CUDA_SUCCESS;
    return context->fault;
}

CUresult queue_wait(CUcontext context, uint64_t ticket)
{
    while (queue_poll(context, ticket) == CUDA_ERROR_NOT_READY)
        pthread_cond_wait(&changed, &driver_lock);
    return context->fault;
}

uint64_t lane_mark(struct lane lane, uint64_t after)
{
    return queue_push(lane, (struct work){.after = after, .job.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

/* An idle blocking stream is not busy with earlier legacy work. */
static bool lane_busy(struct lane lane, uint64_t before)
{
    for (const struct work *work = pending; work && work->ticket < before; work = work->next)
        if (lanes_ordered(work->lane, lane) && !(work->lane.legacy && lane.id && !lane.legacy))
            return true;
    return false;
}

CUresult lane_poll(struct lane lane)
{
    return lane_busy(lane, UINT64_MAX) ? CUDA_ERROR_NOT_READY : queue_poll(lane.context, 0);
}

CUresult lane_wait(struct lane lane)
{
    for (uint64_t now = next_id(); lane_busy(lane, now);)
        pthread_cond_wait(&changed, &driver_lock);
    return queue_poll(lane.context, 0);
}

static void queue_record(struct lane lane, CUevent event)
{
    event->ticket = lane_mark(lane, 0);
    event->recorded = true;
    event->capture_id = 0;
}

void queue_job(struct lane lane, const CUgraphNodeParams *job)
{
    switch (job->type) {
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        if (handle_live(EVENTS, job->eventRecord.event))
            queue_record(lane, job->eventRecord.event);
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        lane_mark(lane, job->eventWait.event->ticket);
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        graph_queue(lane, job->graph.graph);
        break;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        for (unsigned i = 0; i < job->memOp.count; i++)
            queue_push(lane, (struct work){.job = *job, .word = job->memOp.paramArray[i]});
        break;
    default:
        queue_push(lane, (struct work){.job = *job,
                                       .faults = job->type == CU_GRAPH_NODE_TYPE_KERNEL &&
                                                 launch_faults(job->kernel.func)});
    }
}
