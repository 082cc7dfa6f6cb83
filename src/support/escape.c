#include "src/support/escape.h"

#include <stdint.h>
#include <string.h>

/* The length of the UTF-8 character at `bytes`, or 0 if there is none. The C library's decoder
 * would depend on the checked program's locale. */
static size_t decode(const unsigned char *bytes, size_t available, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
        return 0;
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < least[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

/* Controls, line separators, direction marks and overrides, and the two characters that XML
 * forbids. */
static bool is_unsafe(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) || character == 0x61c ||
           character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xfffe ||
           character == 0xffff;
}

void escape_bytes(struct text *out, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t character;
        size_t size = decode((const unsigned char *)bytes + at, length - at, &character);
        if (size && !is_unsafe(character)) {
            text_add(out, bytes + at, size);
            at += size;
        } else {
            text_printf(out, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
}

void escape_text(struct text *out, const char *string)
{
    escape_bytes(out, string, strlen(string));
}

void escape_invalid_utf8(struct text *out, const char *string)
{
    for (size_t at = 0, length = strlen(string); at < length;) {
        uint32_t character;
        size_t size = decode((const unsigned char *)string + at, length - at, &character);
        if (size)
            text_add(out, string + at, size);
        else
            text_printf(out, "\\x%02x", (unsigned char)string[at]);
        at += size ? size : 1;
    }
}

void escape_dumped_json(struct text *out, const char *json, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0, size; at < length; at += size ? size : 1) {
        uint32_t character;
        size = decode((const unsigned char *)json + at, length - at, &character);
        /* Controls below the space are escaped already, or are the line ends between values. */
        if (!size || character < ' ' || !is_unsafe(character))
            continue;
        text_add(out, json + copied, at - copied);
        text_printf(out, "\\u%04x", character);
        copied = at + size;
    }
    text_add(out, json + copied, length - copied);
}

void escape_json(struct text *out, const char *string)
{
    if (!string) {
        text_puts(out, "null");
        return;
    }
    text_puts(out, "\"");
    for (size_t at = 0, length = strlen(string); at < length;) {
        uint32_t character;
        size_t size = decode((const unsigned char *)string + at, length - at, &character);
        if (!size)
            text_printf(out, "\\\\x%02x", (unsigned char)string[at]);
        else if (is_unsafe(character))
            text_printf(out, "\\u%04x", character);
        else if (character == '"' || character == '\\')
            text_printf(out, "\\%c", string[at]);
        else
            text_add(out, string + at, size);
        at += size ? size : 1;
    }
    text_puts(out, "\"");
}
