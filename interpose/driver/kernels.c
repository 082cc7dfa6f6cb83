#include "interpose/driver/kernels.h"

#include "interpose/driver/compute_sanitizer.h"
#include "interpose/driver/driver.h"
#include "interpose/driver/host_memory.h"
#include "src/output/note.h"
#include "src/support/array.h"
#include "src/support/hash.h"
#include "src/support/lasting.h"
#include "src/support/map.h"
#include "src/support/thread_stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_KERNELS = 1 << 18, /* distinct ones, and handles to them */
    RECENT_HANDLES = 1 << 10,
};

/* Never freed, so that `recent` can be read without the lock. */
struct known_handle {
    handle function;
    struct kernel *_Atomic kernel;
    _Atomic unsigned generation;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map handles, kernels;
static struct known_handle *_Atomic recent[RECENT_HANDLES];
static HOT_DATA _Atomic unsigned generation;
static struct kernel unknown_kernel;

typedef CUresult parameter_query(void *, size_t, size_t *, size_t *);

/* There is no call for the count: the first index past the end is an invalid value. */
static void read_parameters(struct kernel *kernel, parameter_query *query, handle function)
{
    struct kernel_parameter *parameters = NULL;
    size_t count = 0, capacity = 0, end = 0, offset = 0, size = 0;
    CUresult result = CUDA_ERROR_NOT_SUPPORTED;
    while (query && count < MOST_ARGUMENT_BYTES &&
           (result = query((void *)function, count, &offset, &size)) == CUDA_SUCCESS) {
        if (!ARRAY_RESERVE(parameters, count + 1, capacity))
            break;
        parameters[count++] = (struct kernel_parameter){(uint32_t)offset, (uint32_t)size};
        end = offset + size > end ? offset + size : end;
    }
    kernel->parameters = parameters;
    kernel->described = result == CUDA_ERROR_INVALID_VALUE;
    kernel->parameter_count = kernel->described ? (uint32_t)count : 0;
    kernel->argument_bytes = kernel->described ? (uint32_t)end : 0;
}

/* A launch may carry either kind of handle, and each family of queries rejects the other's. */
static struct kernel ask_driver(handle function)
{
    struct kernel kernel = {0};
    if (DRIVER_ASK(function_name, &kernel.name, (void *)function) == CUDA_SUCCESS)
        read_parameters(&kernel, driver.function_parameter, function);
    else if (DRIVER_ASK(kernel_name, &kernel.name, (void *)function) == CUDA_SUCCESS)
        read_parameters(&kernel, driver.kernel_parameter, function);
    else
        kernel.name = NULL;
    return kernel;
}

/* A copy of `found` that is never freed. NULL at the limit or out of memory. */
static struct kernel *intern(struct kernel found)
{
    uint64_t key = XXH3_64bits(found.name, strlen(found.name));
    for (uint32_t i = 0; i < found.parameter_count; i++)
        key = map_key(key, (uint64_t)found.parameters[i].offset << 32 | found.parameters[i].size);
    struct kernel *kernel = map_get(&kernels, key);
    if (kernel || kernels.count >= MOST_KERNELS)
        return kernel;
    /* All that a launch reads lies together: these two and the handle. */
    size_t size = found.parameter_count * sizeof *found.parameters;
    char *name = strdup(found.name);
    kernel = name ? lasting_allocate(sizeof *kernel + size) : NULL;
    if (!kernel || !map_put(&kernels, key, kernel)) {
        free(name);
        return NULL;
    }
    *kernel = found;
    kernel->name = name;
    kernel->parameters = size ? memcpy(kernel + 1, found.parameters, size) : NULL;
    return kernel;
}

static struct known_handle *_Atomic *recent_slot(handle function)
{
    return &recent[(hash_word(0, function) >> 32) % RECENT_HANDLES];
}

static void remember(handle function, struct kernel *kernel, unsigned as_of)
{
    struct known_handle *known = map_get(&handles, function);
    if (!known) {
        known = handles.count < MOST_KERNELS ? lasting_allocate(sizeof *known) : NULL;
        if (!known || !map_put(&handles, function, known))
            return; /* the driver is asked again next time */
        known->function = function;
    }
    known->kernel = kernel;
    known->generation = as_of;
    *recent_slot(function) = known;
}

static NEVER_INLINE struct known_handle *look_up(handle function)
{
    pthread_mutex_lock(&lock);
    struct known_handle *known = map_get(&handles, function);
    pthread_mutex_unlock(&lock);
    if (known)
        *recent_slot(function) = known;
    return known;
}

static inline struct kernel *recall(handle function)
{
    struct known_handle *known = *recent_slot(function);
    if (UNLIKELY(!known || known->function != function))
        known = look_up(function);
    return LIKELY(known && known->generation == generation) ? known->kernel : NULL;
}

static NEVER_INLINE struct kernel *learn(handle function)
{
    if (compute_sanitizer_objects_to_failed_queries()) {
        report_note("under compute-sanitizer, kernels that are launched without the CUDA runtime "
                    "go unnamed and their memory unchecked: it would report our queries as errors");
        return &unknown_kernel;
    }
    unsigned as_of = generation;
    struct kernel found = ask_driver(function);
    if (!found.name) {
        free((void *)found.parameters);
        return &unknown_kernel;
    }
    pthread_mutex_lock(&lock);
    struct kernel *kernel = intern(found);
    if (kernel)
        remember(function, kernel, as_of);
    pthread_mutex_unlock(&lock);
    free((void *)found.parameters);
    if (!kernel)
        report_note("no room for more kernels (the limit is %d): the memory that further kernels "
                    "use is not checked",
                    MOST_KERNELS);
    return kernel ? kernel : &unknown_kernel;
}

HOT_CODE void kernel_prefetch(handle function)
{
    prefetch_lines(recent_slot(function), 1);
}

HOT_CODE struct kernel *kernel_of(handle function, bool proven)
{
    struct kernel *kernel = recall(function);
    if (LIKELY(kernel))
        return kernel;
    return proven || host_readable(function, 1, sizeof(void *)) ? learn(function) : &unknown_kernel;
}

/* `certain` is known to be readable: the live stack, or all memory once the driver has read it. */
static inline ALWAYS_INLINE bool is_readable(struct stack_bounds certain, const void *source,
                                             size_t size)
{
    return LIKELY(stack_holds(certain, (uintptr_t)source, size)) ||
           host_readable((uintptr_t)source, 1, size);
}

static inline ALWAYS_INLINE struct stack_bounds
certain_memory(const struct passed_arguments *passed)
{
    return passed->proven ? (struct stack_bounds){1, UINTPTR_MAX} : thread_stack_live();
}

/* `extra` is a list of keys and values, which gives the arguments already laid out. Returns those
 * and, in `size`, how many of the kernel's bytes they fill; or NULL. */
static NEVER_INLINE const void *read_extra(const struct kernel *kernel, void *const *extra,
                                           struct stack_bounds certain, size_t *size)
{
    const void *packed = NULL;
    *size = 0;
    for (; extra && is_readable(certain, extra, WORD) && extra[0] != CU_LAUNCH_PARAM_END;
         extra += 2) {
        if (!is_readable(certain, extra + 1, WORD))
            return NULL;
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE &&
                 is_readable(certain, extra[1], sizeof *size))
            memcpy(size, extra[1], sizeof *size);
        else
            return NULL;
    }
    *size = *size < kernel->argument_bytes ? *size : kernel->argument_bytes;
    return packed && is_readable(certain, packed, *size) ? packed : NULL;
}

const unsigned char *kernel_arguments_in_place(const struct kernel *kernel,
                                               const struct passed_arguments *passed)
{
    struct stack_bounds certain = certain_memory(passed);
    if (!passed->parameters) {
        size_t size;
        const void *packed = read_extra(kernel, passed->extra, certain, &size);
        return size == kernel->argument_bytes ? packed : NULL;
    }
    return kernel->parameter_count == 1 && !kernel->parameters->offset &&
                   is_readable(certain, passed->parameters, WORD) &&
                   is_readable(certain, *passed->parameters, kernel->argument_bytes)
               ? *passed->parameters
               : NULL;
}

HOT_CODE unsigned char *kernel_pack_arguments(const struct kernel *kernel,
                                              const struct passed_arguments *passed,
                                              unsigned char *buffer)
{
    if (UNLIKELY(!kernel->argument_bytes))
        return kernel->described ? buffer : NULL;
    struct stack_bounds certain = certain_memory(passed);
    void *const *parameters = passed->parameters;
    memset(buffer, 0, kernel->argument_bytes);
    if (UNLIKELY(!parameters)) {
        size_t size;
        const void *packed = read_extra(kernel, passed->extra, certain, &size);
        return packed ? memcpy(buffer, packed, size) : NULL;
    }
    if (UNLIKELY(!is_readable(certain, parameters, (size_t)kernel->parameter_count * WORD)))
        return NULL;
    for (const struct kernel_parameter *each = kernel->parameters,
                                       *end = each + kernel->parameter_count;
         each < end; each++) {
        const void *value = *parameters++;
        if (UNLIKELY(!is_readable(certain, value, each->size)))
            return NULL;
        /* The usual sizes need no call. */
        if (each->size == sizeof(uint64_t))
            memcpy(buffer + each->offset, value, sizeof(uint64_t));
        else if (each->size == sizeof(uint32_t))
            memcpy(buffer + each->offset, value, sizeof(uint32_t));
        else
            memcpy(buffer + each->offset, value, each->size);
    }
    return buffer;
}

void kernels_forget_handles(void)
{
    generation++;
}

bool kernels_are_locked(void)
{
    return pthread_mutex_trylock(&lock) != 0 || pthread_mutex_unlock(&lock) != 0;
}
