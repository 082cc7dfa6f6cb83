#include "src/finding/frame_part.h"

#include "src/finding/names.h"

#include <ctype.h>
#include <strings.h>

/* A wrapper's name is made of these words alone, and has at least one of the verbs. So
 * `cuda_memcpy_async_impl` and `launchKernel` are wrappers, and `copy_column_views` is not. */
static const char verbs[] =
    " alloc allocate allocator calloc copy cpy d2d d2h deallocate dispatch download dtod dtoh "
    "enqueue forall foreach free h2d htod invoke launch launcher malloc memcpy memmove memset "
    "realloc submit sync synchronize transfer upload ";
static const char fillers[] =
    " 1d 2d 3d and async batch batched blocking bytes call check checked cpu cu cuda data detail "
    "dev device do ex from gpu helper host impl internal kernel make managed mem memory my n new "
    "on or pageable pinned raw safe std stream throw to try with wrap wrapper ";
/* These count as verbs where the function makes or destroys one: `make_host_vector`, `~buffer`. */
static const char containers[] = " array buf buffer ptr span uvector vector ";

/* First words: of decorators and the like, and of functions that overwrite what an object holds. */
static const char glue[] = " decorate inner operator wrap wrapped wrapper ";
static const char setters[] = " assign fill put reset set store update ";

/* Allocators, frameworks and bindings, whose callers choose the stream and own the memory. */
static const char *const wrapper_scopes[] = {
    "at::",     "c10::",  "c10d::",     "torch::",    "xla::",  "stream_executor::",
    "thrust::", "cub::",  "cuda::",     "std::",      "rmm::",  "__gnu_cxx::",
    "Kokkos::", "RAJA::", "pybind11::", "nanobind::", "__pyx_", "__Pyx_",
};

/* The same for installed packages, and with them the test runners. */
static const char *const wrapper_packages[] = {
    "torch",  "functorch", "triton",      "cupy",      "cupy_backends", "cupyx",
    "jax",    "jaxlib",    "jax_plugins", "numba",     "numba_cuda",    "numpy",
    "cuda",   "nvidia",    "rmm",         "librmm",    "pytest",        "_pytest",
    "pluggy", "xdist",     "execnet",     "streamsan",
};

/* How a lambda looks among a template's arguments, from gcc and from nvcc. */
static const char *const lambda_types[] = {"{lambda(", "<lambda(", "__nv_dl_wrapper_t",
                                           "__nv_hdl_wrapper_t"};

static bool is_listed(const char *list, struct span word)
{
    for (const char *at = list; (at = strchr(at, ' ')) && at[1]; at++)
        if (strncasecmp(at + 1, word.start, word.length) == 0 && at[word.length + 1] == ' ')
            return true;
    return false;
}

/* Takes the first word off a snake_case or CamelCase name. Its length is 0 at the end. */
static struct span take_word(struct span *name)
{
    const char *start = name->start, *end = start + name->length;
    while (start < end && (*start == '_' || *start == '~'))
        start++;
    const char *at = start + (start < end);
    while (at < end && *at != '_' &&
           !(isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
        at++;
    *name = (struct span){at, (size_t)(end - at)};
    return (struct span){start, (size_t)(at - start)};
}

static bool has_wrapper_name(const char *function)
{
    struct span name = function_identifier(function);
    bool has_verb = false;
    for (struct span word; (word = take_word(&name)).length;) {
        if (is_listed(verbs, word) || is_listed(containers, word))
            has_verb = true;
        else if (!is_listed(fillers, word))
            return false;
    }
    return has_verb;
}

/* A template over a lambda, such as `parallel_for`, runs what its caller wrote. */
static bool runs_a_lambda(const char *function)
{
    struct span name = function_qualified(function), own = function_identifier(function);
    const char *arguments = own.start + own.length, *end = name.start + name.length;
    for (size_t i = 0; arguments < end && *arguments == '<' && i < COUNT_OF(lambda_types); i++)
        if (memmem(arguments, (size_t)(end - arguments), lambda_types[i], strlen(lambda_types[i])))
            return true;
    return false;
}

/* Whether the frame is in an installed package that may make decisions of its own. */
static bool is_in_deciding_package(const struct frame *frame)
{
    const char *path = frame->python ? frame->file : frame->module;
    const char *folder = path ? strstr(path, "-packages/") : NULL;
    if (!folder)
        return false;
    const char *start = strchr(folder, '/') + 1;
    struct span package = {start, strcspn(start, "/.")};
    for (size_t i = 0; i < COUNT_OF(wrapper_packages); i++)
        if (span_equals(package, span_of(wrapper_packages[i])))
            return false;
    return true;
}

enum frame_part frame_part(const struct frame *frame)
{
    bool is_users = frame->owner == OWNER_USER;
    if (!is_users && (frame->owner == OWNER_VENDOR || !is_in_deciding_package(frame)))
        return PART_WRAPPER;
    if (frame->module && starts_with(path_base(frame->module), "python3"))
        return PART_WRAPPER;
    if (!frame->function)
        return is_users && frame->file ? PART_USER : PART_UNNAMED;
    if (starts_with_any(function_qualified(frame->function).start, wrapper_scopes,
                        COUNT_OF(wrapper_scopes)) ||
        has_wrapper_name(frame->function) || runs_a_lambda(frame->function))
        return PART_WRAPPER;
    return is_users ? PART_USER : PART_LIBRARY;
}

enum stream_parameter frame_stream_parameter(const struct frame *frame)
{
    static const char *const stream_types[] = {"CUstream_st", "cuda_stream", "stream_ref",
                                               "stream_view", "Stream",      "exec_policy"};
    if (!frame->function || frame->python)
        return STREAM_PARAMETER_UNKNOWN;
    const char *parameters = frame->function + function_without_parameters(frame->function).length;
    if (!*parameters || strcmp(frame->function, "operator()") == 0)
        return STREAM_PARAMETER_UNKNOWN;
    return contains_any(parameters, stream_types, COUNT_OF(stream_types)) ? STREAM_PARAMETER_YES
                                                                          : STREAM_PARAMETER_NO;
}

bool frame_is_public(const struct frame *frame)
{
    static const char *const private_scopes[] = {
        "detail::", "impl::", "internal::", "Impl::", "(anonymous", "{lambda"};
    if (!frame->function)
        return false;
    struct span name = function_qualified(frame->function),
                own = function_identifier(frame->function);
    size_t scope_length = own.start > name.start ? (size_t)(own.start - name.start) : 0;
    for (size_t i = 0; i < COUNT_OF(private_scopes); i++)
        if (memmem(name.start, scope_length, private_scopes[i], strlen(private_scopes[i])))
            return false;
    /* A template that is compiled into a framework is part of its dispatcher. */
    if (!frame->python && frame->owner == OWNER_TOOLKIT && own.start[own.length] == '<' &&
        !is_in_deciding_package(frame) && !frame->file)
        return false;
    return !strchr("_<", *own.start) && !is_listed(glue, take_word(&own));
}

bool frame_is_constructor(const struct frame *frame)
{
    struct text name = {0};
    if (frame->function && !frame->python)
        function_add_plain(&name, frame->function);
    const char *plain = text_string(&name), *own = strrchr(plain, ':');
    size_t length = own ? strlen(++own) : 0, scope_length = own ? (size_t)(own - plain) : 0;
    bool is = length && scope_length >= length + 2 && memcmp(own - 2 - length, own, length) == 0;
    text_free(&name);
    return is;
}

bool frame_is_setter(const struct frame *frame)
{
    struct span name = function_identifier(frame->function ? frame->function : "");
    return name.length && is_listed(setters, take_word(&name));
}

static bool strings_are_equal(const char *one, const char *other)
{
    return one == other || (one && other && strcmp(one, other) == 0);
}

/* libcudart_static is one block of code, linked after the module's own. Its entry points lie at its
 * end, and reach the driver through up to three functions nearer its start. So in a backtrace
 * the addresses jump up to the entry point, and then fall below all the earlier ones. */
size_t operation_runtime_frames(const struct record_operation *operation)
{
    enum { DEEPEST_ENTRY = 3, LEAST_JUMP = 128 << 10, MOST_JUMP = 2 << 20 };
    const struct frame *frames = operation->frames;
    uint64_t lowest = UINT64_MAX;
    if (!starts_with(operation->api, "cu") || starts_with(operation->api, "cuda"))
        return 0;
    for (size_t i = 0; i <= DEEPEST_ENTRY && i + 1 < operation->frame_count; i++) {
        if (frames[i].function || !strings_are_equal(frames[i].module, frames[i + 1].module))
            return 0;
        if (i && frames[i].offset >= lowest + LEAST_JUMP &&
            frames[i].offset <= lowest + MOST_JUMP && frames[i + 1].offset < lowest)
            return i + 1;
        lowest = frames[i].offset < lowest ? frames[i].offset : lowest;
    }
    return 0;
}

bool frames_share_function(const struct frame *one, const struct frame *other)
{
    return one->function && strings_are_equal(one->function, other->function) &&
           strings_are_equal(one->module, other->module);
}

bool frames_are_equal(const struct frame *one, const struct frame *other)
{
    if (one->line || other->line)
        return one->line == other->line && strings_are_equal(one->file, other->file);
    return one->offset == other->offset && strings_are_equal(one->module, other->module);
}
