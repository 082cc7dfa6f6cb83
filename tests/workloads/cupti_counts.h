/* The file in which the CUPTI subscriber counts driver calls: one entry per callback id. All the
 * processes of a run map it, so it is complete however they end. */
#pragma once

#include <stdint.h>

#define CUPTI_COUNTS_VARIABLE "CUPTI_COUNTS_FILE"

enum { CUPTI_COUNTS_ENTRIES = 2048 };

struct cupti_count {
    char function[120]; /* empty for an id that is not in use */
    uint64_t calls;
};
