#include "interpose/process/settings.h"

#include "interpose/linker/loader.h"
#include "src/support/escape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static const char *const variables[SETTINGS_SOURCES] = {
    [SETTINGS_OF_LAUNCHER] = "STREAMSAN_LAUNCHER_OPTIONS",
    [SETTINGS_OF_PROCESS] = "STREAMSAN_OPTIONS",
};
static char *at_load[SETTINGS_SOURCES];

/* secure_getenv gives nothing in a setuid process, whose caller must not choose its files. */
const char *settings_text(enum settings_source source)
{
    const char *text = secure_getenv(variables[source]);
    return text ? text : at_load[source];
}

void settings_keep(void)
{
    for (enum settings_source source = 0; source < SETTINGS_SOURCES; source++) {
        const char *text = settings_text(source);
        at_load[source] = text ? strdup(text) : NULL;
    }
}

bool settings_read(struct options *options, enum settings_source first, struct text *error)
{
    options_set_defaults(options);
    for (enum settings_source source = first; source < SETTINGS_SOURCES; source++)
        if (!options_parse(options, settings_text(source), error))
            return false;
    return true;
}

void settings_refuse(const struct text *error)
{
    struct text words = {0};
    escape_text(&words, text_string(error));
    dprintf(STDERR_FILENO, "==%d== streamsan: %s\n", getpid(), text_string(&words));
    (void)fflush(NULL);
    loader_next()->exit(EXIT_USAGE);
    __builtin_unreachable();
}
