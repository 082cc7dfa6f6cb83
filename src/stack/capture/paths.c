/* Call paths are interned in a radix tree, innermost frame first. The unwinder runs when a path is
 * first seen. Later, the path is recognised by following the tree: each frame's rule gives the
 * slot that holds the next return address, and that address is compared with the recorded one. */
#include "src/stack/capture/paths.h"

#include "src/output/locks.h"
#include "src/output/note.h"
#include "src/stack/capture/python.h"
#include "src/stack/capture/stack.h"
#include "src/stack/capture/trace.h"
#include "src/stack/capture/unwinder.h"
#include "src/stack/names/frame_names.h"
#include "src/support/hash.h"
#include "src/support/lasting.h"
#include "src/support/map.h"
#include "src/support/roomy_stack.h"
#include "src/support/shared_map.h"
#include "src/support/shelter.h"

#include <stdlib.h>

enum { MIB = 1 << 20, NATIVE_BYTES = 20 * MIB, FINDING_BYTES = 2 * MIB, PYTHON_BYTES = 12 * MIB };

enum { IMPRINT_BYTES = 8 * MIB };

/* What a node costs in the indexes. It also bounds how many there can be. */
enum {
    NODE_OVERHEAD = 96,
    NODE_LIMIT = (NATIVE_BYTES + FINDING_BYTES + PYTHON_BYTES) / NODE_OVERHEAD
};

_Static_assert(NODE_LIMIT < 1 << PATH_ID_BITS, "every id must fit");

/* The unwinder's list starts with this folder's own frames. */
enum { OWN_FRAMES = 24 };

struct step {
    uintptr_t address; /* a path ends with a step whose address is 0 */
    struct frame_rule rule;
};

/* A whole path: the parent's first `shared` steps, then its own. A Python node adds no steps. */
struct node {
    const struct node *parent;
    const struct python_line *python;
    const struct imprint *_Atomic imprint; /* once the path has recurred */
    atomic_bool has_recurred;
    uint16_t *objects; /* the number of each own step's object */
    stack_id id;
    uint8_t shared, count, python_count;
    bool in_vendor_library;
    bool in_python; /* Python lines follow; in a Python node, because it has none of the user's */
    uintptr_t from; /* the step that it branches off after; at the root, the generation */
    struct step steps[];
};

/* A path being added. */
struct path {
    struct step steps[STACK_DEPTH + 1];
    uint16_t objects[STACK_DEPTH + 1];
    size_t count;
    bool in_vendor_library, in_python;
};

static struct shared_map branches;
static struct node *nodes[NODE_LIMIT + 1];
static stack_id node_count;
static atomic_size_t native_bytes, python_bytes, imprint_bytes;
static bool
    in_vendor_library[NODE_LIMIT + 1]; /* by id; apart from the nodes, as each launch asks */

static const struct node *branch(uintptr_t from, uintptr_t address)
{
    const struct node *node = shared_map_get(&branches, map_key(from, address));
    return node && node->from == from ? node : NULL;
}

/* The path that the thread is on, if it is known and every rule on it can be followed. */
static inline const struct node *recognise(struct frame_state state, uintptr_t from)
{
    for (;;) {
        const struct node *node = branch(from, state.address);
        if (!node)
            return NULL;
        const struct step *step = node->steps;
        do {
            if (!state.address)
                return node;
            if (!frame_rule_apply(step->rule, &state))
                return NULL;
        } while (LIKELY(state.address == (++step)->address));
        from = (uintptr_t)(step - 1);
    }
}

/* Where a list of addresses leaves the tree. */
struct departure {
    const struct node *node; /* the last one entered, or NULL */
    uintptr_t from;
    size_t depth;
    bool complete; /* it does not leave: `node` is the path */
};

static struct departure look_up(uintptr_t root, const uintptr_t *addresses)
{
    struct departure at = {.from = root};
    for (const struct node *node; (node = branch(at.from, addresses[at.depth]));) {
        at.node = node;
        for (const struct step *step = node->steps; step->address == addresses[at.depth]; step++) {
            at.complete = !step->address || step->rule.base == BASE_OUTERMOST;
            if (at.complete)
                return at;
            at.from = (uintptr_t)step;
            at.depth++;
        }
    }
    return at;
}

/* Finds each frame's rule, and keeps it only if it leads to where the unwinder went. */
static void describe(struct path *path, const uintptr_t *addresses, struct frame_state state,
                     uintptr_t root)
{
    *path = (struct path){0};
    bool followed = true, ended = false;
    for (size_t i = 0; addresses[i] && !ended; i++, path->count++) {
        struct object *object = object_at(addresses[i] - 1);
        struct frame_rule rule = frame_rule_at(object, addresses[i]);
        ended = rule.base == BASE_OUTERMOST || i + 1 == STACK_DEPTH ||
                ((root & BELOW_PYTHON) && object == python_interpreter());
        followed = followed && !ended && frame_rule_apply(rule, &state) &&
                   state.address == addresses[i + 1];
        if (!followed)
            rule = (struct frame_rule){.base = ended ? BASE_OUTERMOST : BASE_UNKNOWN};
        path->steps[i] = (struct step){addresses[i], rule};
        if (!object)
            continue;
        object->in_a_backtrace = true;
        path->objects[i] = object->number;
        path->in_vendor_library |= object->module.role == MODULE_VENDOR;
        path->in_python = path->in_python || python_recognise(object);
    }
    path->count++;
}

static bool publish(struct node *node, uint64_t key)
{
    node->id = node_count + 1;
    if (node->id > NODE_LIMIT)
        return false;
    nodes[node->id] = node;
    in_vendor_library[node->id] = node->in_vendor_library;
    if (!shared_map_put(&branches, key, node))
        return false;
    node_count++;
    return true;
}

static const struct node *add_path(const struct path *path, struct departure at)
{
    size_t count = path->count - at.depth;
    size_t size = sizeof(struct node) + count * (sizeof(struct step) + sizeof(uint16_t));
    struct node *node = lasting_allocate(size);
    if (!node)
        return NULL;
    *node = (struct node){.parent = at.node,
                          .objects = (uint16_t *)(node->steps + count),
                          .shared = (uint8_t)at.depth,
                          .count = (uint8_t)count,
                          .in_vendor_library = path->in_vendor_library,
                          .in_python = path->in_python,
                          .from = at.from};
    memcpy(node->steps, path->steps + at.depth, count * sizeof(struct step));
    memcpy(node->objects, path->objects + at.depth, count * sizeof(uint16_t));
    native_bytes += size + NODE_OVERHEAD;
    return publish(node, map_key(at.from, node->steps[0].address)) ? node : NULL;
}

/* The unwinder's addresses from `first` on, ending with 0. False if `first` is not among them. */
static bool unwind_from(uintptr_t first, uintptr_t addresses[STACK_DEPTH + 1])
{
    void *all[OWN_FRAMES + STACK_DEPTH];
    size_t count = unwinder_backtrace(all, COUNT_OF(all)), own = 0, kept = 0;
    while (own < count && (uintptr_t)all[own] != first && (uintptr_t)all[own] != first - 1)
        own++;
    for (; own + kept < count && kept < STACK_DEPTH; kept++)
        addresses[kept] = (uintptr_t)all[own + kept];
    addresses[0] = first; /* see stack_capture_interrupted */
    addresses[kept] = 0;
    return kept;
}

static const struct node *add_new_path(const uintptr_t *addresses, uintptr_t root,
                                       struct frame_state state)
{
    struct path path;
    shelter_begin();
    describe(&path, addresses, state, root);
    report_lock(LOCK_STACKS);
    struct departure at = look_up(root, addresses);
    const struct node *node = at.complete             ? at.node
                              : at.depth < path.count ? add_path(&path, at)
                                                      : NULL;
    report_unlock(LOCK_STACKS);
    shelter_end();
    if (!node)
        report_note("out of memory: some operations will be shown without a backtrace");
    return node;
}

struct lesson {
    struct frame_state state;
    uintptr_t root;
    const struct node *node;
};

static void unwind_and_add(void *argument)
{
    struct lesson *lesson = argument;
    uintptr_t addresses[STACK_DEPTH + 1];
    if (!unwind_from(lesson->state.address, addresses))
        return;
    struct departure at = look_up(lesson->root, addresses);
    lesson->node = at.complete ? at.node : add_new_path(addresses, lesson->root, lesson->state);
}

static NEVER_INLINE const struct node *learn(struct frame_state state, uintptr_t root,
                                             size_t budget)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (native_bytes >= budget) {
        if (!atomic_flag_test_and_set(&said))
            report_note("the table of backtraces is full (%d MiB): an earlier operation on a new "
                        "call path will be shown without one",
                        NATIVE_BYTES / MIB);
        return NULL;
    }
    struct lesson lesson = {state, root, NULL};
    run_with_room(ROOM_MODEST, unwind_and_add, &lesson);
    return lesson.node;
}

/* Under LOCK_STACKS. */
static const char *intern_string(const char *string)
{
    static struct map strings;
    uint64_t key = hash_string(0, string);
    char *kept = map_get(&strings, key);
    if (kept || !(kept = strdup(string)))
        return kept;
    if (!map_put(&strings, key, kept)) {
        free(kept);
        return NULL;
    }
    python_bytes += strlen(string) + NODE_OVERHEAD;
    return kept;
}

struct python_lines {
    struct python_line lines[PYTHON_DEPTH];
    size_t count;
    bool reaches_user;
};

static void collect_line(void *context, struct python_line line)
{
    struct python_lines *list = context;
    list->reaches_user |=
        owner_of(&(struct frame){.file = line.file, .python = true}) == OWNER_USER;
    line.function = intern_string(line.function);
    line.file = intern_string(line.file);
    list->lines[list->count++] = line;
}

static const struct node *add_python_lines(const struct node *inner, size_t skipped, uint64_t key)
{
    struct python_lines list = {.count = inner->python_count};
    if (list.count)
        memcpy(list.lines, inner->python, list.count * sizeof list.lines[0]);
    python_visit(skipped, collect_line, &list);
    size_t size = list.count * sizeof list.lines[0];
    struct node *node = lasting_allocate(sizeof *node + size);
    if (!node)
        return inner;
    *node = (struct node){.parent = inner,
                          .python = (const struct python_line *)node->steps,
                          .shared = (uint8_t)(inner->shared + inner->count),
                          .python_count = (uint8_t)list.count,
                          .in_vendor_library = inner->in_vendor_library,
                          .in_python = !list.reaches_user && skipped + PYTHON_WINDOW < PYTHON_DEPTH,
                          .from = (uintptr_t)inner};
    memcpy(node->steps, list.lines, size);
    python_bytes += sizeof *node + size + NODE_OVERHEAD;
    return publish(node, key) ? node : inner;
}

static const struct node *with_python_lines(const struct node *inner, size_t skipped,
                                            uint64_t position)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const struct node *node = position ? branch((uintptr_t)inner, position) : inner;
    if (node)
        return node;
    if (python_bytes >= PYTHON_BYTES) {
        if (!atomic_flag_test_and_set(&said))
            report_note("the table of Python lines is full (%d MiB): new call paths will show "
                        "only native frames",
                        PYTHON_BYTES / MIB);
        return inner;
    }
    shelter_begin();
    report_lock(LOCK_STACKS);
    node = branch((uintptr_t)inner, position);
    if (!node)
        node = add_python_lines(inner, skipped, map_key((uintptr_t)inner, position));
    report_unlock(LOCK_STACKS);
    shelter_end();
    return node;
}

stack_id path_with_python_lines(stack_id path, uint64_t position, bool *by_first_window)
{
    const struct node *node = nodes[path], *inner = NULL;
    for (size_t skipped = 0; node->in_python && node != inner; skipped += PYTHON_WINDOW)
        node =
            with_python_lines(inner = node, skipped, skipped ? python_position(skipped) : position);
    *by_first_window =
        node->parent == nodes[path] && (!node->in_python || node->python_count < PYTHON_WINDOW);
    return node->id;
}

/* Gives the path that the thread has just been found on an imprint, if there is room. */
static void take_imprint(struct node *node, struct frame_state state, uintptr_t root)
{
    struct frame_rule rules[STACK_DEPTH + 1];
    size_t count = node->shared + node->count - 1U, end = count;
    for (const struct node *part = node; part; part = part->parent)
        for (; end > part->shared; end--)
            rules[end - 1] = part->steps[end - 1 - part->shared].rule;
    imprint_bytes += sizeof(struct imprint) + MARKS_PER_FRAME * count * sizeof(uint64_t);
    shelter_begin();
    struct imprint *imprint = imprint_take(state, rules, count);
    shelter_end();
    if (!imprint)
        return;
    imprint->root = root;
    imprint->path = node->id;
    imprint->in_python = node->in_python;
    node->imprint = imprint;
}

struct found_path path_find(struct frame_state state, uintptr_t root, bool for_finding)
{
    const struct node *node = recognise(state, root);
    if (!node)
        node = learn(state, root, NATIVE_BYTES + (for_finding ? FINDING_BYTES : 0));
    else if (!node->has_recurred && !atomic_exchange(&nodes[node->id]->has_recurred, true) &&
             imprint_bytes < IMPRINT_BYTES)
        take_imprint(nodes[node->id], state, root);
    return node ? (struct found_path){node->id, node->in_python, node->imprint}
                : (struct found_path){0};
}

stack_id path_with_no_frames(void)
{
    static _Atomic stack_id known;
    static const struct path path = {.count = 1, .in_python = true};
    if (LIKELY(known))
        return known;
    shelter_begin();
    report_lock(LOCK_STACKS);
    const struct node *node =
        known ? NULL : add_path(&path, (struct departure){.from = UINTPTR_MAX});
    if (node)
        known = node->id;
    report_unlock(LOCK_STACKS);
    shelter_end();
    return known;
}

bool stack_in_vendor_library(stack_id stack)
{
    return in_vendor_library[stack];
}

void stack_read(stack_id stack, struct trace *trace)
{
    const struct node *node = nodes[stack];
    trace->python = node ? node->python : NULL;
    trace->python_count = node ? node->python_count : 0;
    trace->count = node ? node->shared + node->count - 1U : 0;
    for (size_t end = trace->count; node; node = node->parent) {
        for (; end > node->shared; end--) {
            trace->addresses[end - 1] = node->steps[end - 1 - node->shared].address;
            trace->objects[end - 1] = object_numbered(node->objects[end - 1 - node->shared]);
        }
    }
}
