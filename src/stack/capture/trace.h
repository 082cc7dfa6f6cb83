/* Reading back the backtraces that stack.h interns. */
#pragma once

#include "src/finding/call_site.h"
#include "src/stack/loaded/objects.h"

enum { STACK_DEPTH = 128 };

struct python_line {
    const char *function, *file;
    unsigned line, function_line;
};

/* Innermost first. */
struct trace {
    size_t count;
    uintptr_t addresses[STACK_DEPTH];
    struct object *objects[STACK_DEPTH]; /* as loaded then; NULL for generated code */
    size_t python_count;
    const struct python_line *python;
};

void stack_read(stack_id stack, struct trace *trace);

/* stack_capture, with the room that is kept for findings once the table is full. */
stack_id stack_capture_for_finding(void);
