/* The kernel of oracle.c. */
#pragma once

#include <stdint.h>

struct planned_access {
    uint32_t offset; /* a multiple of `size` */
    uint8_t size;    /* 1, 2, 4, 8 or 16, but 4 if atomic; 0 for none */
    uint8_t mode;    /* enum access_mode */
};

#ifdef __cplusplus
extern "C"
#endif
    /* Thread i makes access i. `count` is a multiple of 256. */
    void
    launch_accesses(const struct planned_access *plan, unsigned count, char *memory, void *stream);
