/* The calling thread's Python frames, read without the GIL and without Python's headers. */
#pragma once

#include "src/stack/capture/trace.h"
#include "src/stack/loaded/objects.h"
#include "src/support/text.h"

/* Frames are read a window at a time, since the innermost nearly always reach the user's line. */
enum { PYTHON_WINDOW = 16, PYTHON_DEPTH = 4 * PYTHON_WINDOW };

/* Whether this object is a CPython whose frames can be read. May enter the dynamic linker. */
bool python_recognise(const struct object *object);

/* The object that python_recognise accepted, or NULL. */
const struct object *python_interpreter(void);

/* A hash of the lines that this thread is running, in the window that starts `skipped` frames from
 * the innermost; or 0 if there are none. */
uint64_t python_position(size_t skipped);

/* Calls `visit` for each of those lines, innermost first. Its strings last only for that call. */
void python_visit(size_t skipped, void (*visit)(void *context, struct python_line line),
                  void *context);
