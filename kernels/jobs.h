/* The GPU side of each job. All pointers here are the host's, and each call returns when its work
 * is complete. */
#pragma once

#include "kernels/suite.h"

#ifdef __cplusplus
extern "C" {
#endif

struct strings {
    uint32_t *offsets; /* one more than there are rows, from 0 */
    char *chars;       /* NULL on the device if every string is empty */
};

/* Two columns in Arrow's layout: nullable integers, and strings. */
struct table {
    uint32_t rows;
    int64_t *values;
    uint32_t *validity; /* a bit for each value, lowest first */
    struct strings strings;
};

static inline uint32_t validity_words(uint32_t rows)
{
    return (rows + 31) / 32;
}

struct grouped_values {
    uint32_t rows, groups;
    uint32_t *keys; /* each below `groups` */
    double *values;
};

/* The minimum, the three quartiles and the maximum. */
enum { QUANTILES = 5 };

/* Writes QUANTILES results for each group, interpolated linearly; NaN for an empty group. */
void gpu_quantiles(const struct run *run, const struct grouped_values *input, double *quantiles);

/* A table whose columns all lie in `buffer`, which the caller frees. */
struct packed_table {
    struct table table;
    void *buffer;
};

/* Part i gets the rows from bounds[i] up to bounds[i + 1]. */
void gpu_split(const struct run *run, const struct table *input, const uint32_t *bounds,
               uint32_t count, struct packed_table *parts);

enum uri_component {
    URI_SCHEME,
    URI_AUTHORITY,
    URI_SEGMENT,   /* of the path, not counting empty ones */
    URI_PARAMETER, /* of the query, likewise */
    URI_FRAGMENT,
    URI_FINAL_SLASH,
    URI_COMPONENTS
};

/* Writes URI_COMPONENTS counts for each row, and their sums. */
void gpu_count_uris(const struct run *run, const struct strings *uris, uint32_t rows,
                    uint32_t *counts, uint32_t *totals);

struct chunk {
    uint8_t *packed, *plain;
    uint32_t packed_size, plain_size;
    bool corrupt;
};

/* Fills in `plain` and `corrupt` for each chunk. */
void gpu_decompress(const struct run *run, struct chunk *chunks, uint32_t count);

/* `output` has the size of all the inputs together. */
void gpu_concat(const struct run *run, const struct table *inputs, uint32_t count,
                const struct table *output);

#ifdef __cplusplus
}
#endif
