/* RMM's blocks are seen at two levels. rmm::device_buffer knows its stream, on any resource. The
 * pool and the arena below it also serve Thrust's temporaries; without them, a temporary in a freed
 * buffer's place would look like a use of that buffer.
 *
 * An allocation may throw through these hooks, so they change nothing until it has returned. */
#include "interpose/pools/rmm.h"

#include "interpose/entry/entry.h"
#include "interpose/pools/news.h"
#include "interpose/pools/originals.h"
#include "src/output/note.h"
#include "src/policy/policy.h"

/* The first members of rmm::device_buffer. 26.6 put `alignment` in front of `capacity`. */
struct device_buffer {
    void *data;
    size_t size;
    union {
        struct {
            size_t capacity;
            void *stream;
        } plain;
        struct {
            size_t alignment, capacity;
            void *stream;
        } aligned;
    };
};

/* rmm::mr::detail::block, and what is left when the pool has cut one from another. */
struct pool_block {
    char *pointer;
    size_t size;
    bool is_head;
};

struct split_block {
    struct pool_block allocated, remainder;
};

/* The block that this thread has just told of. The next level tells of the same one. */
static PER_THREAD const void *told_by_arena, *freed_by_buffer;
static PER_THREAD size_t size_told_by_arena; /* a resource in between takes larger blocks */

/* In a build for per-thread default streams, 0 means another stream. That one and the legacy stream
 * wait for each other, so taking one for the other can only hide a finding. */
static handle stream_of(void *stream)
{
    return policy_stream_named(stream, false);
}

static void note_once(atomic_flag *said, const char *words)
{
    struct entry entry = checker_enter();
    if (!entry.nested && !atomic_flag_test_and_set(said))
        report_note("%s", words);
    checker_leave(entry);
}

enum layout { LAYOUT_UNDECIDED, LAYOUT_PLAIN, LAYOUT_ALIGNED, LAYOUT_UNKNOWN };

static size_t capacity_of(const struct device_buffer *buffer, enum layout layout)
{
    return layout == LAYOUT_PLAIN ? buffer->plain.capacity : buffer->aligned.capacity;
}

static bool tell_of_buffer(enum op_type type, const char *api, const struct device_buffer *buffer,
                           enum layout layout)
{
    bool plain = layout == LAYOUT_PLAIN;
    return pool_tell(&(struct block_news){
        type, api, POOL_RMM, buffer->data, capacity_of(buffer, layout),
        stream_of(plain ? buffer->plain.stream : buffer->aligned.stream), OP_ABOVE_POOL});
}

/* 26.6 changed the layout but not the names. It is also the first release to export its pool. */
static void buffer_allocated(_Atomic enum layout *known, struct original *pool_function,
                             const void *caller, const struct device_buffer *buffer, size_t size)
{
    static atomic_flag said_unknown = ATOMIC_FLAG_INIT, said_unseen = ATOMIC_FLAG_INIT;
    enum layout layout = *known;
    if (!size || layout == LAYOUT_UNKNOWN)
        return;
    if (layout == LAYOUT_UNDECIDED)
        *known = layout = original_for(pool_function, caller) ? LAYOUT_ALIGNED : LAYOUT_PLAIN;
    if (buffer->size != size || capacity_of(buffer, layout) != size)
        *known = layout = LAYOUT_UNKNOWN;
    if (layout == LAYOUT_UNKNOWN)
        note_once(&said_unknown, RMM_UNKNOWN_NOTE);
    else if ((buffer->data != told_by_arena || size != size_told_by_arena) &&
             tell_of_buffer(OP_ALLOC, "rmm::device_buffer", buffer, layout))
        note_once(&said_unseen,
                  "an RMM resource does not show its blocks, as before 26.6: of its memory only "
                  "device_buffers are checked, and only while they live. "
                  "cuda_async_memory_resource shows all");
    told_by_arena = NULL;
}

static void buffer_is_freed(enum layout layout, const struct device_buffer *buffer)
{
    if (layout != LAYOUT_PLAIN && layout != LAYOUT_ALIGNED)
        return;
    tell_of_buffer(OP_FREE, "rmm::~device_buffer", buffer, layout);
    freed_by_buffer = buffer->data;
}

static void resource_frees(const char *api, const void *pointer, size_t size, handle stream)
{
    if (pointer != freed_by_buffer)
        pool_tell(&(struct block_news){OP_FREE, api, POOL_RMM, pointer, size, .stream = stream});
    told_by_arena = NULL;
}

/* Defines a hook with that mangled name, in whose body ORIGINAL is the library's function. */
#define HOOK(result, name, mangled, ...)                                                           \
    EXPORT result name(__VA_ARGS__) __asm__(mangled);                                              \
    static struct original name##_original = {.symbol = mangled};                                  \
    result name(__VA_ARGS__)
#define ORIGINAL(name)                                                                             \
    ((__typeof__(name) *)original_for(&name##_original, __builtin_return_address(0)))

#define RELEASE(tag, space, detail)                                                                \
    static _Atomic enum layout layout_##tag;                                                       \
    HOOK(struct split_block, pool_allocate_##tag, RMM_POOL_ALLOCATE(space, detail), void *pool,    \
         const struct pool_block *from, size_t size)                                               \
    {                                                                                              \
        pool_tell(                                                                                 \
            &(struct block_news){OP_ALLOC, "RMM's pool", POOL_RMM, from->pointer, .size = size});  \
        return ORIGINAL(pool_allocate_##tag)(pool, from, size);                                    \
    }                                                                                              \
    HOOK(struct pool_block, pool_free_##tag, RMM_POOL_FREE(space), void *pool, void *pointer,      \
         size_t size)                                                                              \
    {                                                                                              \
        resource_frees("RMM's pool", pointer, size, 0);                                            \
        return ORIGINAL(pool_free_##tag)(pool, pointer, size);                                     \
    }                                                                                              \
    HOOK(void *, arena_allocate_##tag, RMM_ARENA_ALLOCATE(space), void *arena, void *stream,       \
         size_t size, size_t alignment)                                                            \
    {                                                                                              \
        void *pointer = ORIGINAL(arena_allocate_##tag)(arena, stream, size, alignment);            \
        pool_tell(&(struct block_news){OP_ALLOC, "RMM's arena", POOL_RMM, pointer, size,           \
                                       .stream = stream_of(stream)});                              \
        size_told_by_arena = size;                                                                 \
        told_by_arena = pointer;                                                                   \
        return pointer;                                                                            \
    }                                                                                              \
    HOOK(void, arena_deallocate_##tag, RMM_ARENA_DEALLOCATE(space), void *arena, void *stream,     \
         void *pointer, size_t size, size_t alignment)                                             \
    {                                                                                              \
        resource_frees("RMM's arena", pointer, size, stream_of(stream));                           \
        ORIGINAL(arena_deallocate_##tag)(arena, stream, pointer, size, alignment);                 \
    }                                                                                              \
    HOOK(void, allocate_##tag, RMM_BUFFER_ALLOCATE(space), struct device_buffer *buffer,           \
         size_t size)                                                                              \
    {                                                                                              \
        told_by_arena = NULL;                                                                      \
        ORIGINAL(allocate_##tag)(buffer, size);                                                    \
        buffer_allocated(&layout_##tag, &pool_free_##tag##_original, __builtin_return_address(0),  \
                         buffer, size);                                                            \
    }                                                                                              \
    HOOK(void, deallocate_##tag, RMM_BUFFER_DEALLOCATE(space), struct device_buffer *buffer)       \
    {                                                                                              \
        buffer_is_freed(layout_##tag, buffer);                                                     \
        ORIGINAL(deallocate_##tag)(buffer);                                                        \
        freed_by_buffer = NULL;                                                                    \
    }

RMM_RELEASES(RELEASE)
