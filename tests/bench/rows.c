#include "tests/bench/rows.h"

#include "src/support/common.h"

#define LAUNCH_PEERS (PEER(CALLBACK) | PEER(BLOCKING) | PEER(MEMCHECK))

/* One process launches up to 9% more slowly than the next, with the checker or without. */
#define MORE_PROCESSES .effort = {.sets = 12, .rounds = 11}

/* Python's speed varies as much from round to round, with the load on its core's other hardware
 * thread, and its process takes long to start. */
#define MORE_ROUNDS .effort = {.sets = 4, .rounds = 33}

const struct row rows[] = {
    {"copy", "--checks=wrong-stream, zero-byte cudaMemcpyAsync", "zero_byte_copies", 200000,
     SHARED_LOOP, ADDED_NS, 15, .options = "--checks=wrong-stream", .peers = PEER(CALLBACK)},
    {"launch", "Empty launches, static runtime", "empty_launches", 10000, STATIC_LOOP, RATIO, 1.07,
     MORE_PROCESSES, .peers = LAUNCH_PEERS},
    {"launch-shared", "Empty launches, shared runtime", "empty_launches", 10000, SHARED_LOOP, RATIO,
     1.07, MORE_PROCESSES, .peers = PEER(CALLBACK)},
    {"deep", "Launches from 35 frames deep, ten pointers, changing callers", "deep_launches", 10000,
     STATIC_LOOP, RATIO, 1.25, .peers = PEER(CALLBACK)},
    {"torch", "Small PyTorch operations", "torch_loop.py", 4000, PYTHON_LOOP, RATIO, 1.10,
     MORE_ROUNDS, .module = "torch", .peers = PEER(TORCH_SANITIZER), .needs_gpu = true},
    {"resnet", "A ResNet-50 training step", "resnet_loop.py", 10, PYTHON_LOOP, RATIO, 1.08,
     MORE_ROUNDS, .module = "torchvision", .needs_gpu = true, .is_threaded = true},
    {"cudf", "cuDF's steps on RMM's pool", "cudf_loop.py 1", 2, PYTHON_LOOP, RATIO, 1.08,
     MORE_ROUNDS, .module = "pylibcudf", .options = "--fail-on=never", .needs_gpu = true,
     .is_threaded = true},
    {"cudf-threads", "The same on four threads", "cudf_loop.py 4", 2, PYTHON_LOOP, RATIO, 1.08,
     MORE_ROUNDS, .module = "pylibcudf", .options = "--fail-on=never", .needs_gpu = true,
     .is_threaded = true},
    {"threads", "16 threads launching on their own streams", "threaded_launches", 16000,
     STATIC_LOOP, RATIO, 1.15, .peers = PEER(CALLBACK), .is_threaded = true},
    {"upload", "256 MiB pinned uploads", "large_uploads", 4, STATIC_LOOP, RATIO, 1.05,
     .needs_gpu = true},
    {"repeats", "A million repeats of one wrong-stream finding", "default_stream_copies", 1000000,
     SHARED_LOOP, ADDED_NS, 1000, .options = "--expect=non-default", .has_finding = true},
    {"race-repeats", "Repeats of one race", "racing_memsets", 10000, STATIC_LOOP, ADDED_NS, 1000,
     .has_finding = true},
    {"start-up", "Start-up of a program with no CUDA", NULL, 50, NO_CUDA_PROGRAM, ADDED_NS,
     .limit = 1e6},
    {"blame", "--blame, empty launches", "empty_launches", 10000, STATIC_LOOP, RATIO, 1.6,
     .options = "--blame", .peers = PEER(BLOCKING)},
    {"guard-resnet", "--guard, a ResNet-50 training step", "resnet_loop.py", 5, PYTHON_LOOP,
     OVER_DEFAULT, 1.15, .module = "torchvision", .options = "--guard",
     .peers = PEER(DEFAULT_CHECKS), .needs_gpu = true, .is_threaded = true},
    {"guard-cudf", "--guard, cuDF's steps on RMM's pool", "cudf_loop.py 1", 2, PYTHON_LOOP,
     OVER_DEFAULT, 1.15, .module = "pylibcudf", .options = "--guard --fail-on=never",
     .peers = PEER(DEFAULT_CHECKS), .needs_gpu = true, .is_threaded = true},
    {"thorough-resnet", "--thorough, a ResNet-50 training step", "resnet_loop.py", 5, PYTHON_LOOP,
     RATIO, 1.5, .module = "torchvision", .options = "--thorough", .needs_gpu = true,
     .is_threaded = true},
    {"thorough-cudf", "--thorough, cuDF's steps on RMM's pool", "cudf_loop.py 1", 2, PYTHON_LOOP,
     RATIO, 1.5, .module = "pylibcudf", .options = "--thorough --fail-on=never", .needs_gpu = true,
     .is_threaded = true},
    {"first-resnet", "--thorough, the first 12 ResNet-50 steps", "resnet_loop.py", 1,
     PYTHON_WARM_UP, BEAT_EXACT, .module = "torchvision", .options = "--thorough",
     .peers = PEER(EXACT), .needs_gpu = true, .is_threaded = true},
    {"first-cudf", "--thorough, the first pass through cuDF's steps", "cudf_loop.py 1", 1,
     PYTHON_WARM_UP, BEAT_EXACT, .module = "pylibcudf", .options = "--thorough --fail-on=never",
     .peers = PEER(EXACT), .needs_gpu = true, .is_threaded = true},
    {"exact", "--exact, 16M-element streaming kernel", "streaming_kernels", 10, STATIC_LOOP,
     BEAT_MEMCHECK, .options = "--exact", .peers = PEER(MEMCHECK), .needs_gpu = true},
    {"exact-suite", "--exact, the kernel suite", NULL, 1, KERNEL_SUITE, BEAT_MEMCHECK,
     .options = "--exact", .peers = PEER(MEMCHECK), .is_threaded = true, .needs_gpu = true},

    {"grow-calls", "Calls, with synchronizes", "calls_with_synchronizes", 10000000, STATIC_LOOP,
     .target = FLAT},
    {"grow-unsynced", "Calls, without synchronizes", "calls_without_synchronizes", 10000000,
     STATIC_LOOP, .target = FLAT},
    {"grow-streams", "Streams created and destroyed", "short_lived_streams", 100000, STATIC_LOOP,
     .target = FLAT},
    {"grow-events", "Events created and destroyed", "short_lived_events", 100000, STATIC_LOOP,
     .target = FLAT},
    {"grow-threads", "Threads created and destroyed", "short_lived_threads", 100000, STATIC_LOOP,
     .target = FLAT},
    {"grow-allocations", "Live allocations", "live_allocations", 100000, STATIC_LOOP,
     .target = FLAT},
    {"grow-blocks", "Blocks taken from pools and given back", "recycled_blocks", 10000000,
     STATIC_LOOP, .target = FLAT},
    {"grow-tiles", "Unfinished column tiles on two streams", "column_tiles", 80000, STATIC_LOOP,
     .target = FLAT},
    {"grow-windows", "Unfinished overlapping reads on two streams", "sliding_windows", 80000,
     STATIC_LOOP, .target = FLAT},
};
const size_t row_count = COUNT_OF(rows);
