/* Text from the checked program stays text in every output. */
#pragma once

#include "src/support/text.h"

/* For a terminal or XML: control characters (newline too), bytes that are not UTF-8 and
 * characters that reorder or break lines become \xNN. The result is valid UTF-8. */
void escape_text(struct text *out, const char *string);
void escape_bytes(struct text *out, const char *bytes, size_t length);

/* Bytes that are not UTF-8 become the text \xNN, as in escape_json; all else stays. */
void escape_invalid_utf8(struct text *out, const char *string);

/* A quoted JSON string, or null. Bytes that are not UTF-8 become the text \xNN. */
void escape_json(struct text *out, const char *string);

/* Copies JSON that a library wrote. The characters that JSON allows raw but escape_text does not,
 * such as U+009B and U+202E, become \uNNNN, which parses to the same value. */
void escape_dumped_json(struct text *out, const char *json, size_t length);
