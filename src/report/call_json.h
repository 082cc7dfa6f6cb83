/* One call of a timeline, named as a finding would name it. */
#pragma once

#include "src/finding/call_site.h"
#include "src/support/text.h"

/* Appends `,"thread":...,"name":...,"site":...`. `kernel` is mangled, or NULL. Hold no lock. */
void call_json_members(struct text *out, struct call_site site, const char *kernel);
