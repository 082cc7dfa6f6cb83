/* The table of all call paths, behind stack.c's caches. Safe from any thread. */
#pragma once

#include "src/finding/call_site.h"
#include "src/stack/capture/imprint.h"

enum { PATH_ID_BITS = 20 };

/* A path grows from a root, which is objects_generation. Under Python's own lines, the native
 * frames beyond the interpreter's first are never shown. So paths whose root has this bit end
 * there. */
#define BELOW_PYTHON ((uintptr_t)1 << 62)

struct found_path {
    stack_id id; /* 0 if there is no room for it */
    bool in_python;
    const struct imprint *imprint; /* NULL until the path has recurred */
};

/* The native path from `state` outwards. Some room is kept for findings once the table is full. */
struct found_path path_find(struct frame_state state, uintptr_t root, bool for_finding);

/* A path for Python lines to be added to. 0 if memory runs out. */
stack_id path_with_no_frames(void);

/* Adds the thread's Python lines, and tells whether `position`, which is python_position(0), alone
 * decides the result. */
stack_id path_with_python_lines(stack_id path, uint64_t position, bool *by_first_window);
