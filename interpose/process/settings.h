/* The options, as the environment gives them to this process. */
#pragma once

#include "src/options/options.h"

/* In the order in which they apply: a script that replaces STREAMSAN_OPTIONS keeps what the
 * launcher asked for, and overrides it. */
enum settings_source { SETTINGS_OF_LAUNCHER, SETTINGS_OF_PROCESS, SETTINGS_SOURCES };

/* At load: keeps a copy, as the process may clear its environment before it uses CUDA. */
void settings_keep(void);

/* NULL if the variable is not set. */
const char *settings_text(enum settings_source source);

/* The defaults, then each source from `first` on. False, with the cause in `error`, if one is bad.
 */
bool settings_read(struct options *options, enum settings_source first, struct text *error);

/* Says what is wrong and ends the process. Going on with other options than the user meant would
 * pass tests that were never checked. */
_Noreturn void settings_refuse(const struct text *error);
