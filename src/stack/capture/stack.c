/* Programs repeat themselves, so the path that came next last time is tried before the table of
 * all paths. Either way every frame is checked on every call, so a backtrace is never wrong. */
#include "src/stack/capture/stack.h"

#include "src/stack/capture/paths.h"
#include "src/stack/capture/python.h"
#include "src/stack/capture/trace.h"
#include "src/support/map.h"

enum { GUESS_BITS = 15, ANSWER_BITS = 13 };

/* A guess is the path that last came after the same two, at the same depth and Python position. */
static const struct imprint *_Atomic guesses[1 << GUESS_BITS];
static PER_THREAD uint64_t last_two_paths;

/* An answer is the id of a path with its Python lines, under a tag that says which. */
static _Atomic uint64_t answers[1 << ANSWER_BITS];

static inline stack_id under_python(stack_id path, uint64_t position)
{
    uint64_t key = map_key(path, position),
             tag = key << ANSWER_BITS >> PATH_ID_BITS << PATH_ID_BITS;
    _Atomic uint64_t *slot = &answers[key >> (64 - ANSWER_BITS)];
    uint64_t answer = atomic_load_explicit(slot, memory_order_acquire) ^ tag;
    if (LIKELY(answer && answer < 1 << PATH_ID_BITS))
        return (stack_id)answer;
    bool by_position;
    stack_id id = path_with_python_lines(path, &by_position);
    if (by_position)
        atomic_store_explicit(slot, tag | id, memory_order_release);
    return id;
}

static inline ALWAYS_INLINE stack_id capture_from(struct frame_state state, uint64_t position,
                                                  bool for_finding)
{
    uintptr_t root = atomic_load_explicit(&objects_generation, memory_order_relaxed) |
                     (position ? BELOW_PYTHON : 0);
    const struct imprint *_Atomic *slot =
        &guesses[map_key(state.stack_pointer ^ position, last_two_paths) >> (64 - GUESS_BITS)];
    const struct imprint *guess = atomic_load_explicit(slot, memory_order_acquire);
    struct found_path path;
    if (LIKELY(guess && guess->root == root && imprint_matches(guess, state))) {
        path = (struct found_path){guess->path, guess->in_python, guess};
    } else {
        path = path_find(state, root, for_finding);
        atomic_store_explicit(slot, path.imprint, memory_order_release);
    }
    last_two_paths = last_two_paths << 32 | path.id;
    /* The interpreter is first recognised when a path runs through it. */
    if (path.in_python && (position || (position = python_position(0))))
        return under_python(path.id, position);
    return path.id;
}

/* Inlined, so that the built-ins describe the caller of the function that it is in. */
static inline ALWAYS_INLINE stack_id capture(uint64_t position, bool for_finding)
{
    struct frame_state caller = {.address = (uintptr_t)__builtin_return_address(0),
                                 .stack_pointer = (uintptr_t)__builtin_dwarf_cfa(),
                                 .frame_pointer = *(uintptr_t *)__builtin_frame_address(0)};
    return capture_from(caller, position, for_finding);
}

__attribute__((noinline)) stack_id stack_capture(void)
{
    return capture(python_position(0), false);
}

__attribute__((noinline)) stack_id stack_capture_for_finding(void)
{
    return capture(python_position(0), true);
}

__attribute__((noinline)) stack_id stack_capture_briefly(void)
{
    uint64_t position = python_position(0);
    stack_id path = position ? path_with_no_frames() : 0;
    return path ? under_python(path, position) : capture(position, false);
}

/* Every address in a path is taken for a return address, and looked up one byte before it. */
stack_id stack_capture_interrupted(uintptr_t instruction, uintptr_t stack_pointer,
                                   uintptr_t frame_pointer)
{
    struct frame_state state = {
        .address = instruction + 1, .stack_pointer = stack_pointer, .frame_pointer = frame_pointer};
    return capture_from(state, python_position(0), true);
}
