#include "interpose/intrusive/exact/exact.h"

#include "interpose/intrusive/exact/module/module.h"
#include "interpose/intrusive/shared_memory.h"
#include "interpose/linker/loader.h"
#include "src/output/counters.h"
#include "src/report/report.h"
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

static const struct exact_module *module;
static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gap_note notes[MAX_REASONS];
static atomic_size_t noted, told;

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

static void tell_gap(void *argument)
{
    const struct gap_note *note = argument;
    char *name = symbols_demangle(note->kernel);
    report_note("--exact does not cover a launch of %.300s: %s. Such launches are judged by their "
                "arguments",
                name ? name : note->kernel, note->reason);
    free(name);
}

void exact_tell_gaps(void)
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
    static const struct exact_services services = {STREAMSAN_VERSION, &driver, shared_memory_create,
                                                   shared_memory_drop, on_uncovered};
    if (access(path, F_OK) != 0) {
        text_printf(problem, "%s is missing; it is built only where nvcc and the Sanitizer API are",
                    path);
        return;
    }
    void *library = loader_next()->dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    exact_start_function *start =
        library ? loader_symbol(library, "streamsan_exact_start", NULL) : NULL;
    const char *cause = start ? NULL : loader_next()->dlerror();
    if (start)
        module = start(&services, &cause);
    text_puts(problem, cause ? cause : "");
    if (!library && cause && strstr(cause, "libsanitizer-public"))
        text_puts(problem, " (add the toolkit's compute-sanitizer folder to LD_LIBRARY_PATH)");
}

/* Runs within the session's start, which guards dlerror(). */
void exact_start(struct backend *backend)
{
    struct text path = {0}, problem = {0};
    find_module(&path);
    load_module(text_string(&path), &problem);
    if (module)
        backend->take_recording = module->take_recording;
    else
        report_note("--exact cannot run: %s. Kernels are judged by their arguments",
                    text_string(&problem));
    text_free(&path);
    text_free(&problem);
}

struct exact_context *exact_open(void)
{
    return module ? module->open_context() : NULL;
}

void exact_close(struct exact_context *context)
{
    if (module)
        module->close_context(context);
}

void exact_prepare(const struct operation *op)
{
    if (module)
        module->prepare(op);
}

void exact_begin_launch(struct exact_context *context, struct operation *op)
{
    if (module)
        module->begin_launch(context, op);
}

void exact_end_launch(struct exact_context *context, const struct operation *op)
{
    if (module)
        module->end_launch(context, op);
    else if (op->result == CUDA_SUCCESS)
        counter_add(COUNTER_INEXACT_LAUNCHES, 1);
}

void exact_learn_graph(struct exact_context *context, const struct operation *op)
{
    if (module)
        module->learn_graph(context, op);
}

void exact_finish_module(void)
{
    if (module)
        module->finish();
}
