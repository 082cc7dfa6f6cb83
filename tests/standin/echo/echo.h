/* The echo build of the stand-in: libraries that define every row of the call table and only tell
 * the program which one was reached, and with what. */
#pragma once

#include "interpose/table/table.h"

#include <stddef.h>

struct echo_argument {
    const void *bytes;
    size_t size;
};

#define ECHO_ARGUMENT(position, role)                                                              \
    {                                                                                              \
        &p##position, sizeof p##position                                                           \
    }

/* The program defines this. The call returns what it returns. */
int echo_reached(enum row_id id, const struct echo_argument *arguments, size_t count);
