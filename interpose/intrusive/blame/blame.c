/* --blame: after each operation its stream writes the operation's tick to host memory, where it
 * can be read after a fault. */
#include "interpose/driver/driver.h"
#include "interpose/intrusive/mode.h"
#include "interpose/intrusive/shared_memory.h"
#include "src/output/note.h"
#include "src/support/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { LANES = 1 << 14, LOCKS = 64, TURN_PATIENCE_SECONDS = 1 };

/* Never freed, since a lane's last marker outlives its context. */
struct markers {
    struct markers *next;
    const volatile uint32_t *finished; /* by lane */
    CUdeviceptr on_device;
    bool retired; /* its context is gone, so another may pin the pages */
};

static _Atomic(struct markers *) all_markers;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t turns[LOCKS] = {[0 ... LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER};
static _Atomic uint32_t last_marked[LANES];
static PER_THREAD pthread_mutex_t *turn_held;

static struct markers *revive_markers(void)
{
    for (struct markers *markers = all_markers; markers; markers = markers->next) {
        if (markers->retired && shared_memory_pin((void *)markers->finished,
                                                  LANES * sizeof(uint32_t), &markers->on_device)) {
            markers->retired = false;
            return markers;
        }
    }
    return NULL;
}

static struct markers *create_markers(void)
{
    struct markers *markers = calloc(1, sizeof *markers);
    if (markers)
        markers->finished = shared_memory_create(LANES * sizeof(uint32_t), &markers->on_device);
    if (!markers || !markers->finished) {
        free(markers);
        return NULL;
    }
    markers->next = all_markers;
    all_markers = markers;
    return markers;
}

static void *open_markers(void)
{
    pthread_mutex_lock(&list_lock);
    struct markers *markers = revive_markers();
    if (!markers)
        markers = create_markers();
    pthread_mutex_unlock(&list_lock);
    return markers;
}

static void retire_markers(void *tools)
{
    struct markers *markers = tools;
    pthread_mutex_lock(&list_lock);
    markers->retired = true;
    pthread_mutex_unlock(&list_lock);
}

/* Threads that share a stream take turns, so that ticks rise in the stream's real order. Returns
 * what to unlock after the marker, or NULL.
 *
 * A launch blocks while its stream's queue is full, perhaps until this thread has launched. So
 * the wait is bounded: without the turn, a report may only confuse two adjacent launches. */
static pthread_mutex_t *take_turn(const struct operation *op)
{
    if (op->stream == STREAM_PER_THREAD)
        return NULL;
    pthread_mutex_t *turn = &turns[(map_key(op->context, op->stream) >> 32) % LOCKS];
    if (pthread_mutex_trylock(turn) == 0)
        return turn;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += TURN_PATIENCE_SECONDS;
    return pthread_mutex_timedlock(turn, &deadline) == 0 ? turn : NULL;
}

/* False if another thread has already marked a later tick, which this one must not overwrite. */
static bool is_latest(uint32_t lane, uint32_t tick)
{
    uint32_t latest = last_marked[lane];
    while (latest < tick)
        if (atomic_compare_exchange_weak(&last_marked[lane], &latest, tick))
            return true;
    return false;
}

/* The default flags make the write wait for all before it; with NO_MEMORY_BARRIER it is lost in a
 * fault. */
static void mark(struct markers *markers, const struct operation *op)
{
    if (!markers) {
        report_note("--blame cannot pin host memory for its markers, so it narrows nothing");
    } else if (op->lane >= LANES) {
        report_note("--blame marks only the first %d streams in use at once", LANES - 1);
    } else if (is_latest(op->lane, op->tick) &&
               DRIVER_ASK(write_value, (CUstream)op->stream,
                          markers->on_device + op->lane * sizeof(uint32_t), op->tick,
                          CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_ERROR_NOT_SUPPORTED) {
        report_note("--blame needs cuStreamWriteValue32, which this device or driver lacks");
    }
}

/* A lane may have served in several contexts, and its ticks only rise. */
static uint32_t progress_of(uint32_t lane)
{
    uint32_t progress = 0;
    for (struct markers *markers = all_markers; markers && lane < LANES; markers = markers->next) {
        uint32_t finished = markers->finished[lane];
        if (finished > progress)
            progress = finished;
    }
    return progress;
}

static bool start(const struct options *options, struct backend *backend)
{
    if (options->blame)
        backend->progress = progress_of;
    return options->blame;
}

static void before(struct operation *op, struct placement placement)
{
    if (placement.on_stream && operation_is_launch(op))
        turn_held = take_turn(op);
}

static void after(const struct operation *op, struct placement placement)
{
    if (!placement.on_stream)
        return;
    if (op->lane && op->result == CUDA_SUCCESS)
        mark(placement.tools, op);
    if (turn_held)
        pthread_mutex_unlock(turn_held);
    turn_held = NULL;
}

const struct mode blame_mode = {
    .start = start,
    .open_context = open_markers,
    .close_context = retire_markers,
    .before = before,
    .after = after,
};
