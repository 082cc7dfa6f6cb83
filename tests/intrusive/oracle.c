/* Drives the --exact module directly: kernels on several streams make random accesses, and each
 * recording must equal its plan, byte for byte. Usage: oracle MODULE */
#include "tests/intrusive/oracle.h"
#include "interpose/intrusive/exact/module/module.h"
#include "interpose/intrusive/shared_memory.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum { BYTES = 1 << 22, ACCESSES = 1 << 17, STREAMS = 4, ROUNDS = 12 };

struct driver_functions driver;

struct trial {
    cudaStream_t stream;
    struct planned_access *plan;
    struct operation op;
};

static const struct exact_module *module;
static char *memory;

static void check(cudaError_t error)
{
    if (error != cudaSuccess)
        errx(2, "%s", cudaGetErrorName(error));
}

static void on_uncovered(const char *reason, const char *kernel)
{
    (void)kernel;
    errx(1, "not covered: %s", reason);
}

static void load_module(const char *path)
{
    static const struct exact_services services = {STREAMSAN_VERSION, &driver, shared_memory_create,
                                                   shared_memory_drop, .uncovered = on_uncovered};
    void *api = dlopen(SANITIZER_FALLBACK "/libsanitizer-public.so", RTLD_NOW);
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *library = dlopen(path, RTLD_NOW);
    if (!api || !cuda || !library)
        errx(2, "%s", dlerror());
#define ASK(member, symbol, parameters) driver.member = dlsym(cuda, symbol);
#include "interpose/driver/driver.def"
#undef ASK
    const char *problem;
    module = ((exact_start_function *)dlsym(library, "streamsan_exact_start"))(&services, &problem);
    if (!module)
        errx(2, "%s", problem);
}

static uint32_t below(uint32_t bound)
{
    return (uint32_t)random() % bound;
}

/* Threads in a row with one size and mode: dense, strided, all alike, backwards or scattered. */
static void plan_stretch(struct planned_access *plan, unsigned count)
{
    static const uint32_t strides[] = {1, 1, 1, 0, 2, 3, UINT32_MAX, 7919};
    uint8_t mode = (uint8_t)below(4);
    uint8_t size = (uint8_t)(mode >= ACCESS_ATOMIC ? 4 : 1 << below(5));
    uint32_t first = below(BYTES), stride = strides[below(COUNT_OF(strides))];
    bool has_holes = below(4) == 0;
    for (unsigned i = 0; i < count; i++)
        plan[i] = (struct planned_access){(first + i * stride) * size % BYTES,
                                          has_holes && below(3) == 0 ? 0 : size, mode};
}

static void start_trial(struct exact_context *context, struct trial *trial, unsigned longest)
{
    for (unsigned done = 0, count; done < ACCESSES; done += count) {
        count = 1 + below(longest < ACCESSES - done ? longest : ACCESSES - done);
        plan_stretch(trial->plan + done, count);
    }
    trial->op = (struct operation){.type = OP_KERNEL, .stream = (handle)trial->stream};
    module->begin_launch(context, &trial->op);
    launch_accesses(trial->plan, ACCESSES, memory, trial->stream);
    module->end_launch(context, &trial->op);
}

static void add_touched(uint8_t *modes, const struct touched *touched)
{
    for (uint64_t byte = 0; byte < touched->repeats * 64; byte++) {
        uintptr_t offset = touched->address + byte - (uintptr_t)memory;
        if (offset < BYTES && touched->mask >> byte % 64 & 1)
            modes[offset] |= (uint8_t)(1 << touched->mode);
    }
}

static void judge_trial(const struct trial *trial)
{
    struct recorded result;
    module->prepare(&(struct operation){.type = OP_STREAM_SYNC, .stream = trial->op.stream});
    check(cudaStreamSynchronize(trial->stream));
    if (module->take_recording(trial->op.recording, &result) != RECORDING_COMPLETE)
        errx(1, "a finished launch has no recording");
    uint8_t *recorded = calloc(2, BYTES), *planned = recorded + BYTES;
    if (!recorded)
        err(2, "calloc");
    for (size_t i = 0; i < result.touched_count; i++)
        add_touched(recorded, &result.touched[i]);
    for (const struct planned_access *access = trial->plan; access < trial->plan + ACCESSES;
         access++)
        for (unsigned byte = 0; byte < access->size; byte++)
            planned[access->offset + byte] |= (uint8_t)(1 << access->mode);
    for (size_t i = 0; i < BYTES; i++)
        if (recorded[i] != planned[i])
            errx(1, "byte %zu: modes %#x recorded, %#x planned", i, recorded[i], planned[i]);
    free(recorded);
    free(result.touched);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(64, "usage: oracle MODULE");
    load_module(argv[1]);
    check(cudaMalloc((void **)&memory, BYTES));
    struct exact_context *context = module->open_context();
    struct trial trials[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        check(cudaStreamCreate(&trials[i].stream));
        check(cudaMallocHost((void **)&trials[i].plan, ACCESSES * sizeof *trials[i].plan));
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STREAMS; i++)
            start_trial(context, &trials[i], 4U << 5 * i);
        for (int i = 0; i < STREAMS; i++)
            judge_trial(&trials[i]);
    }
    printf("%d recordings match\n", ROUNDS * STREAMS);
    return 0;
}
