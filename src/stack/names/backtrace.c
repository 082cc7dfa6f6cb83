#include "src/stack/names/backtrace.h"

#include "src/finding/names.h"
#include "src/output/note.h"
#include "src/stack/capture/python.h"
#include "src/stack/capture/trace.h"
#include "src/stack/names/frame_names.h"
#include "src/stack/names/symbols.h"

#include <stdlib.h>

/* How far up from the driver a static runtime's entry point is looked for. */
enum { RUNTIME_DEPTH = 24, FRAME_LIMIT = 256 };

static bool is_cuda_or_checker(const struct object *object)
{
    return object && object->module.role != MODULE_USER && object->module.role != MODULE_VENDOR;
}

/* A return address may be on the next line, so the call is looked up one byte before it. */
static uint64_t offset_of(const struct trace *trace, size_t index)
{
    return trace->addresses[index] - 1 - (trace->objects[index] ? trace->objects[index]->bias : 0);
}

static const char *symbol_of(const struct trace *trace, size_t index)
{
    const struct place *place = symbols_place(trace->objects[index], offset_of(trace, index));
    return place ? place->frames[place->count - 1].function : NULL;
}

/* The first frame beyond the checker, the driver and a shared runtime, which may get there through
 * the C library's pthread_once. */
static size_t skip_shared_cuda(const struct trace *trace)
{
    size_t first = 0;
    for (size_t i = 0; i < trace->count && trace->objects[i]; i++) {
        if (is_cuda_or_checker(trace->objects[i]))
            first = i + 1;
        else if (!is_system_library(trace->objects[i]->module.name))
            break;
    }
    return first;
}

static const char *shared_runtime_entry(const struct trace *trace, size_t end)
{
    for (size_t i = 0; i < end; i++) {
        const char *symbol =
            trace->objects[i]->module.role == MODULE_RUNTIME ? symbol_of(trace, i) : NULL;
        if (symbol && is_runtime_entry(symbol))
            return symbol;
    }
    return NULL;
}

/* Where the program's own frames start. */
struct boundary {
    size_t first;
    const char *runtime_entry; /* the runtime's symbol that it called, or NULL */
};

/* A _ptsz or versioned form may be a wrapper around the plain one. */
static bool called_by_twin(const struct trace *trace, size_t index)
{
    bool same_object =
        index + 1 < trace->count && trace->objects[index + 1] == trace->objects[index];
    const char *caller = same_object ? symbol_of(trace, index + 1) : NULL;
    return caller && span_equals(api_as_written(caller), api_as_written(symbol_of(trace, index)));
}

static struct boundary skip_static_runtime(const struct trace *trace, size_t first)
{
    struct object *object = first < trace->count ? trace->objects[first] : NULL;
    if (!object || !symbols_have_static_runtime(object))
        return (struct boundary){first, NULL};
    for (size_t i = first, end = first + RUNTIME_DEPTH; i < trace->count && i < end; i++) {
        const struct object *other = trace->objects[i];
        if (other != object && other &&
            (is_cuda_or_checker(other) || is_system_library(other->module.name)))
            continue;
        if (other != object)
            break;
        const char *symbol = symbol_of(trace, i);
        if (symbol && is_runtime_entry(symbol))
            return (struct boundary){i + (called_by_twin(trace, i) ? 2 : 1), symbol};
        if (symbol && is_runtime_internal(symbol))
            first = i + 1;
    }
    return (struct boundary){first, NULL};
}

/* `known_entry`: the runtime's symbol if a hook saw the call, else NULL. */
static struct boundary find_boundary(const struct trace *trace, const char *known_entry)
{
    size_t first = skip_shared_cuda(trace);
    const char *entry = known_entry ? known_entry : shared_runtime_entry(trace, first);
    return entry ? (struct boundary){first, entry} : skip_static_runtime(trace, first);
}

const char *backtrace_runtime_entry(stack_id stack)
{
    struct trace trace;
    stack_read(stack, &trace);
    return find_boundary(&trace, NULL).runtime_entry;
}

static void add_frame(struct backtrace *backtrace, struct frame frame)
{
    if (backtrace->count < FRAME_LIMIT)
        backtrace->frames[backtrace->count++] = frame;
}

static void add_native(struct backtrace *backtrace, struct bag *bag, const struct trace *trace,
                       size_t index)
{
    struct object *object = trace->objects[index];
    struct frame frame = {.offset = offset_of(trace, index), .owner = OWNER_TOOLKIT};
    if (!object) {
        add_frame(backtrace, frame);
        return;
    }
    frame.module = object->module.path;
    frame.build_id = *object->identity.build_id ? object->identity.build_id : NULL;
    const struct place *place = symbols_place(object, frame.offset);
    for (size_t i = 0, count = place ? place->count : 1; i < count; i++) {
        struct source_frame source = place ? place->frames[i] : (struct source_frame){0};
        frame.function = source.function ? bag_keep(bag, symbols_demangle(source.function)) : NULL;
        frame.file = source.file;
        frame.line = source.line;
        frame.function_line = source.function_line;
        frame.inlined = i + 1 < count;
        frame.function_offset = place && !frame.inlined ? place->function_offset : 0;
        frame.owner = object->module.role == MODULE_VENDOR ? OWNER_VENDOR : owner_of(&frame);
        add_frame(backtrace, frame);
    }
}

/* A closed library's inner frames are bare offsets, which tell a user nothing. */
static bool is_nameless_inside_vendor(const struct trace *trace, size_t index)
{
    const struct object *object = trace->objects[index];
    const struct object *caller = index + 1 < trace->count ? trace->objects[index + 1] : NULL;
    return object && object->module.role == MODULE_VENDOR && caller &&
           caller->module.role == MODULE_VENDOR && !symbol_of(trace, index);
}

static bool ends_with_main(const struct backtrace *backtrace)
{
    const char *last = backtrace->count ? backtrace->frames[backtrace->count - 1].function : NULL;
    return last && strcmp(last, "main") == 0;
}

static void add_natives(struct backtrace *backtrace, struct bag *bag, const struct trace *trace,
                        size_t first)
{
    for (size_t i = first; i < trace->count && !ends_with_main(backtrace); i++) {
        /* Python's own lines say more than the interpreter's frames. */
        if (trace->python_count && trace->objects[i] == python_interpreter())
            return;
        if (!is_cuda_or_checker(trace->objects[i]) && !is_nameless_inside_vendor(trace, i))
            add_native(backtrace, bag, trace, i);
    }
    if (trace->count == STACK_DEPTH && !ends_with_main(backtrace))
        report_note("a call path is deeper than %d frames: its outer ones are neither shown nor "
                    "matched by suppressions",
                    STACK_DEPTH);
    while (backtrace->count > 1 && is_start_up(&backtrace->frames[backtrace->count - 1]))
        backtrace->count--;
}

static void add_python(struct backtrace *backtrace, const struct trace *trace)
{
    if (backtrace->count + trace->python_count > FRAME_LIMIT)
        backtrace->count = FRAME_LIMIT - trace->python_count;
    for (size_t i = 0; i < trace->python_count; i++) {
        const struct python_line *line = &trace->python[i];
        struct frame frame = {.function = line->function,
                              .file = line->file,
                              .line = line->line,
                              .function_line = line->function_line,
                              .python = true};
        frame.owner = owner_of(&frame);
        add_frame(backtrace, frame);
    }
}

/* nvcc gives each kernel a host function of the same name, which calls the stub. It is missing
 * from the stack if it made a tail call. */
static bool is_kernel_function(const struct frame *frame, const struct frame *stub,
                               const char *kernel)
{
    if (stub->inlined)
        return true;
    if (!kernel || !frame->function)
        return false;
    bool bare_name = frame->inlined && !strchr(frame->function, '(');
    return bare_name
               ? span_equals(function_identifier(frame->function), function_identifier(kernel))
               : span_equals(span_of(frame->function), span_of(kernel)) ||
                     span_equals(span_of(frame->function), function_without_parameters(kernel));
}

static void drop_wrappers(struct backtrace *backtrace, struct bag *bag)
{
    const struct frame *stub = NULL;
    for (; backtrace->count > 1; backtrace->frames++, backtrace->count--) {
        const struct frame *frame = backtrace->frames;
        if (is_launch_stub(frame)) {
            stub = frame;
            char *mangled = backtrace->kernel ? NULL : bag_keep(bag, kernel_of_stub(frame));
            if (mangled)
                backtrace->kernel = bag_keep(bag, symbols_demangle(mangled));
        } else if (stub && is_kernel_function(frame, stub, backtrace->kernel)) {
            backtrace->frames++;
            backtrace->count--;
            return;
        } else if (stub || !is_inline_wrapper(frame, backtrace->api)) {
            return;
        }
    }
}

struct backtrace backtrace_resolve(struct bag *bag, struct call_site site, const char *kernel)
{
    struct backtrace backtrace = {.api = site.api ? site.api : "a CUDA call", .kernel = kernel};
    if (!site.stack ||
        !(backtrace.frames = bag_keep(bag, malloc(FRAME_LIMIT * sizeof(struct frame)))))
        return backtrace;
    struct trace trace;
    stack_read(site.stack, &trace);
    struct boundary boundary =
        find_boundary(&trace, is_runtime_entry(backtrace.api) ? backtrace.api : NULL);
    if (boundary.runtime_entry && starts_with(backtrace.api, "cu"))
        backtrace.api = boundary.runtime_entry;
    add_natives(&backtrace, bag, &trace, boundary.first);
    add_python(&backtrace, &trace);
    drop_wrappers(&backtrace, bag);
    return backtrace;
}
