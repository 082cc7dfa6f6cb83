/* What is known of this process. */
#pragma once

#include "src/support/text.h"

/* Appends `path`, made absolute from the folder that the process started in. */
void process_resolve_path(struct text *out, const char *path);

void process_host(char *host, size_t size);

/* Appends `"pid":...,"host":...,"rank":...,"command":[...]`. */
void process_json_members(struct text *out);
