#include "src/cli/base.h"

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

void *grow(void *array, size_t count, size_t element_size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        array = must(reallocarray(array, count ? 2 * count : 1, element_size));
    memset((char *)array + count * element_size, 0, element_size);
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

bool starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

bool ends_with(const char *string, const char *end)
{
    size_t length = strlen(string);
    return length >= strlen(end) && strcmp(string + length - strlen(end), end) == 0;
}

json_t *json_text(const char *string)
{
    struct text quoted = {0};
    escape_json(&quoted, string);
    json_t *value = must(json_loads(text_string(&quoted), JSON_DECODE_ANY, NULL));
    text_free(&quoted);
    return value;
}

void text_add_json(struct text *out, const json_t *value, size_t flags)
{
    char *dump = must(json_dumps(value, flags | JSON_ENCODE_ANY));
    text_puts(out, dump);
    free(dump);
}
