#include "src/cli/base.h"

#include "src/support/array.h"
#include "src/support/escape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void say_list(const char *format, va_list arguments)
{
    struct text words = {0};
    struct text line = {0};
    text_vprintf(&words, format, arguments);
    text_puts(&line, "streamsan: ");
    escape_text(&line, text_string(&words));
    text_puts(&line, "\n");
    show(&line);
    text_free(&words);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(EXIT_USAGE);
}

void show(struct text *text)
{
    fwrite(text_string(text), 1, text->length, stderr);
    text_free(text);
}

void *must(void *pointer)
{
    if (!pointer) {
        fputs("streamsan: out of memory\n", stderr);
        exit(EXIT_USAGE);
    }
    return pointer;
}

void *append_zeroed(void *array, size_t count, size_t item_size)
{
    /* An array is full exactly when its count is a power of two, so no capacity is stored. */
    size_t capacity = count;
    if ((count & (count - 1)) == 0 && !array_reserve(&array, count + 1, &capacity, item_size))
        must(NULL);
    return array;
}

char *string_printf(const char *format, ...)
{
    char *string = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : string);
}

bool ends_with(const char *string, const char *end)
{
    size_t length = strlen(string);
    return length >= strlen(end) && strcmp(string + length - strlen(end), end) == 0;
}
