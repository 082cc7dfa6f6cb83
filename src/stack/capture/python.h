/* The calling thread's Python frames, read without the GIL and without Python's headers. */
#pragma once

#include "src/stack/loaded/objects.h"
#include "src/support/text.h"

enum { PYTHON_DEPTH = 16 };

/* Whether this object is a CPython whose frames can be read. May enter the dynamic linker. */
bool python_recognise(const struct object *object);

/* The object that python_recognise accepted, or NULL. */
const struct object *python_interpreter(void);

/* A hash of the lines that this thread is running, or 0 if there are none. */
uint64_t python_position(void);

/* Calls `visit` for each of those lines, innermost first. */
void python_visit(void (*visit)(void *context, const char *function, const char *file,
                                unsigned line),
                  void *context);
