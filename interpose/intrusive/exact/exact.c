/* --exact and --thorough: loads the library in module/, and says what it cannot cover. Without that
 * library, every launch only counts as not covered. */
#include "interpose/intrusive/contexts.h"
#include "interpose/intrusive/exact/module/module.h"
#include "interpose/intrusive/exact/sanitizer_api.h"
#include "interpose/intrusive/shared_memory.h"
#include "interpose/linker/loader.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/output/note.h"
#include "src/stack/names/symbols.h"
#include "src/support/roomy_stack.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_REASONS = 32 };

/* The first launch for each reason. */
struct gap_note {
    const char *reason, *kernel;
};

static HOT_DATA struct exact_services services = {STREAMSAN_VERSION,
                                                  &driver,
                                                  shared_memory_create,
                                                  shared_memory_drop,
                                                  .is_capturing = engine_is_capturing,
                                                  .list_buffers = engine_list_buffers};
static HOT_DATA const struct exact_module *module;
static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gap_note notes[MAX_REASONS];
static HOT_DATA atomic_size_t noted, told;

static void on_uncovered(const char *reason, const char *kernel)
{
    counter_add(COUNTER_INEXACT_LAUNCHES, 1);
    pthread_mutex_lock(&notes_lock);
    size_t i = 0;
    while (i < noted && notes[i].reason != reason)
        i++;
    if (i == noted && i < MAX_REASONS) {
        notes[i] = (struct gap_note){reason, kernel};
        noted++;
    }
    pthread_mutex_unlock(&notes_lock);
}

static const char *option_name(void)
{
    return services.on_demand ? "--thorough" : "--exact";
}

static void tell_gap(void *argument)
{
    const struct gap_note *note = argument;
    char *name = symbols_demangle(note->kernel);
    report_note("%s does not cover a launch of %.300s: %s. Such launches are judged by their "
                "arguments",
                option_name(), name ? name : note->kernel, note->reason);
    free(name);
}

/* Prints the notes that came up while locks were held. */
static void tell_gaps(void)
{
    for (size_t next = told; next < noted; next = told)
        if (atomic_compare_exchange_strong(&told, &next, next + 1))
            run_with_roomy_stack(tell_gap, &notes[next]);
}

/* The module lies in a folder beside the checker, wherever links to that may lie. */
static void find_module(struct text *path)
{
    char checker[PATH_MAX];
    const char *slash =
        realpath(loader_own_object()->l_name, checker) ? strrchr(checker, '/') : NULL;
    if (slash)
        text_add(path, checker, (size_t)(slash + 1 - checker));
    text_puts(path, "streamsan/libstreamsan-exact.so");
}

static void load_module(const char *path, struct text *problem)
{
    if (access(path, F_OK) != 0) {
        text_printf(problem, "%s is missing; it is built only where nvcc and the Sanitizer API are",
                    path);
        return;
    }
    if (!sanitizer_api_load(problem, &services.is_api_13_5))
        return;
    void *library = loader_next()->dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    exact_start_function *start =
        library ? loader_symbol(library, "streamsan_exact_start", NULL) : NULL;
    const char *cause = start ? NULL : loader_next()->dlerror();
    if (start)
        module = start(&services, &cause);
    text_puts(problem, cause ? cause : "");
}

/* Runs within the checker's start, which guards dlerror(). */
static bool start_exact(const struct options *options, struct backend *backend)
{
    if (!options->exact && !options->thorough)
        return false;
    services.uncovered = on_uncovered;
    services.on_demand = !options->exact;
    struct text path = {0}, problem = {0};
    find_module(&path);
    load_module(text_string(&path), &problem);
    if (module)
        backend->take_recording = module->take_recording;
    else
        report_note("%s cannot record kernels: %s. Kernels are judged by their arguments%s",
                    option_name(), text_string(&problem),
                    options->thorough ? "; the page guards stay on" : "");
    text_free(&path);
    text_free(&problem);
    return true;
}

static void *open_context(void)
{
    return module ? module->open_context() : NULL;
}

static void close_context(void *tools)
{
    module->close_context(tools);
}

static HOT_CODE void prepare(const struct operation *op)
{
    if (module)
        module->prepare(op);
}

/* Graphs are made and changed on no stream, so those calls come with no placement. */
static struct exact_context *context_of(const struct operation *op, struct placement placement)
{
    if (operation_is_launch(op))
        return placement.tools;
    return operation_shapes_graph(op) && op->context
               ? contexts_tools(op->context)->of_mode[MODE_exact]
               : NULL;
}

static HOT_CODE void before(struct operation *op, struct placement placement)
{
    if (module && services.on_demand)
        module->begin_call(context_of(op, placement), op);
    if (module && placement.on_stream && operation_is_launch(op))
        module->begin_launch(placement.tools, op);
}

static void end_launch(struct exact_context *context, const struct operation *op)
{
    if (module)
        module->end_launch(context, op);
    else if (op->result == CUDA_SUCCESS)
        counter_add(COUNTER_INEXACT_LAUNCHES, 1);
}

static void learn_graph(const struct operation *op)
{
    CUstreamCaptureMode mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    module->learn_graph(contexts_tools(op->context)->of_mode[MODE_exact], op);
    exchange_capture_mode(mode);
}

static HOT_CODE void after(const struct operation *op, struct placement placement)
{
    if (placement.on_stream && operation_is_launch(op))
        end_launch(placement.tools, op);
    tell_gaps();
    if (module && op->type == OP_GRAPH_INSTANTIATE && op->result == CUDA_SUCCESS && op->context)
        learn_graph(op);
    if (module && services.on_demand)
        module->end_call(placement.tools, op);
}

static void finish(void)
{
    if (module)
        module->finish(engine_has_stopped());
    tell_gaps();
}

const struct mode exact_mode = {
    .start = start_exact,
    .open_context = open_context,
    .close_context = close_context,
    .prepare = prepare,
    .before = before,
    .after = after,
    .finish = finish,
};
