/* Names as people write them: in any letter case, with - or _, and misspelt. */
#pragma once

#include "src/support/text.h"

#include <stdbool.h>
#include <stddef.h>

/* Whether the `length` bytes of `word` spell `name`, letter case and - for _ aside. */
bool name_matches(const char *word, size_t length, const char *name);

/* The name that `word` most likely misspells, or NULL if none is close. Skips NULL names. */
const char *suggest_nearest(const char *word, size_t length, const char *const *names,
                            size_t count);

/* Appends "; did you mean 'x'? Valid values: x, y", or just the list if no name is close. */
void suggest_values(struct text *message, const char *word, size_t length, const char *const *names,
                    size_t count);
