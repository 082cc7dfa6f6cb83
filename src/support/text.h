/* A growing string. Start from {0}. If memory runs out, what fitted stays and `cut` is set. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct text {
    char *bytes;
    size_t length, capacity;
    bool cut;
};

void text_add(struct text *text, const char *bytes, size_t length);
void text_puts(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Never NULL. Valid until the text next changes. */
const char *text_string(const struct text *text);

/* Frees the bytes and leaves the text empty, ready for use. */
void text_free(struct text *text);
