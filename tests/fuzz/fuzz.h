/* Shared by the libFuzzer targets. Each checks a property, beyond not crashing. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first null byte. The caller frees it. */
static inline char *input_string(const uint8_t *data, size_t size)
{
    char *string = strndup((const char *)data, size);
    assert(string);
    return string;
}

/* Whether text could move a terminal's cursor or change its colour. */
static inline int has_control_characters(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' && *text != '\n')
            return 1;
    return 0;
}
