/* Messages, memory and strings for the command. Running out of memory ends it with a message. */
#pragma once

#include "src/finding/names.h"
#include "src/support/text.h"

#include <stddef.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Prints "streamsan: ..." and a newline on standard error, with control characters escaped. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says it and exits with EXIT_USAGE. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the text on standard error in one piece, and frees it. */
void show(struct text *text);

/* Passes on a pointer that is NULL only if memory ran out. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* APPEND adds a zeroed item to an array that has only ever grown this way, and points to it. */
void *append_zeroed(void *array, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define APPEND(array, count)                                                                       \
    ((array) = append_zeroed((array), (count), sizeof *(array)), &(array)[(count)++])

/* The caller frees the result. */
char *string_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

bool ends_with(const char *string, const char *end);

static inline const char *plural(size_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}
