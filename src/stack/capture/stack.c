/* The path that came next last time is tried before the table of all paths. Either way every frame
 * is checked on every call, so a backtrace is never wrong. */
#include "src/stack/capture/stack.h"

#include "src/stack/capture/paths.h"
#include "src/stack/capture/python.h"
#include "src/stack/capture/trace.h"
#include "src/stack/capture/visits.h"
#include "src/support/map.h"

static PER_THREAD uint64_t last_three_ids;

/* Thread-local variables lie at the top of a thread's stack, so a depth that counts from one is the
 * same in all threads that run the same code. */
static inline ALWAYS_INLINE struct visit *visit_at(uintptr_t stack_pointer, uint64_t position,
                                                   const void *companion)
{
    uintptr_t depth = (uintptr_t)&last_three_ids - stack_pointer;
    return visit_enter(
        (uint32_t)(map_key(last_three_ids ^ (uintptr_t)companion, depth ^ position) >> 32),
        companion);
}

static inline stack_id remembered(stack_id id)
{
    last_three_ids = (last_three_ids << PATH_ID_BITS | id) & ((1ULL << 3 * PATH_ID_BITS) - 1);
    return id;
}

static NEVER_INLINE stack_id find_answer(struct visit *visit, stack_id path, uint64_t position,
                                         uint64_t tag)
{
    bool by_position;
    stack_id id = path_with_python_lines(path, position, &by_position);
    if (by_position)
        atomic_store_explicit(&visit->answer, tag | id, memory_order_release);
    return id;
}

static inline stack_id under_python(struct visit *visit, stack_id path, uint64_t position)
{
    uint64_t tag = map_key(path, position) >> PATH_ID_BITS << PATH_ID_BITS;
    uint64_t answer = atomic_load_explicit(&visit->answer, memory_order_acquire) ^ tag;
    return LIKELY(answer && answer < 1 << PATH_ID_BITS) ? (stack_id)answer
                                                        : find_answer(visit, path, position, tag);
}

static inline ALWAYS_INLINE stack_id capture_from(struct frame_state state, uint64_t position,
                                                  const void *companion, bool for_finding)
{
    uintptr_t root = atomic_load_explicit(&objects_generation, memory_order_relaxed) |
                     (position ? BELOW_PYTHON : 0);
    struct visit *visit = visit_at(state.stack_pointer, position, companion);
    const struct imprint *guess = atomic_load_explicit(&visit->imprint, memory_order_acquire);
    struct found_path path;
    if (LIKELY(guess && guess->root == root && imprint_matches(guess, state))) {
        path = (struct found_path){guess->path, guess->in_python, guess};
    } else {
        path = path_find(state, root, for_finding);
        atomic_store_explicit(&visit->imprint, path.imprint, memory_order_release);
    }
    /* The interpreter is first recognised when a path runs through it. */
    if (path.in_python && (position || (position = python_position(0))))
        return remembered(under_python(visit, path.id, position));
    return remembered(path.id);
}

NEVER_INLINE stack_id stack_capture(void)
{
    return capture_from(frame_of_caller(), python_position(0), NULL, false);
}

HOT_CODE stack_id stack_capture_from(const struct frame_state *frame, const void *companion)
{
    return capture_from(*frame, python_position(0), companion, false);
}

NEVER_INLINE stack_id stack_capture_for_finding(void)
{
    return capture_from(frame_of_caller(), python_position(0), NULL, true);
}

HOT_CODE NEVER_INLINE stack_id stack_capture_briefly(void)
{
    uint64_t position = python_position(0);
    stack_id path = position ? path_with_no_frames() : 0;
    return path ? remembered(under_python(
                      visit_at((uintptr_t)__builtin_dwarf_cfa(), position, NULL), path, position))
                : capture_from(frame_of_caller(), position, NULL, false);
}

/* Every address in a path is taken for a return address, and looked up one byte before it. */
stack_id stack_capture_interrupted(uintptr_t instruction, uintptr_t stack_pointer,
                                   uintptr_t frame_pointer)
{
    struct frame_state state = {
        .address = instruction + 1, .stack_pointer = stack_pointer, .frame_pointer = frame_pointer};
    return capture_from(state, python_position(0), NULL, true);
}
