/* Taking apart function names and paths. */
#pragma once

#include "src/support/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Part of a string. */
struct span {
    const char *start;
    size_t length;
};

static inline struct span span_of(const char *string)
{
    return (struct span){string, strlen(string)};
}

static inline bool span_equals(struct span left, struct span right)
{
    return left.length == right.length && memcmp(left.start, right.start, left.length) == 0;
}

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool starts_with_any(const char *string, const char *const *prefixes, size_t count);
bool contains_any(const char *string, const char *const *parts, size_t count);

/* TSan's patterns: a match anywhere in the name, unless ^ or $ ties it to an end; * is any text. */
bool glob_matches(const char *pattern, struct span name);

/* The same with both ends tied, and no meaning for ^ and $. */
bool glob_matches_whole(struct span glob, struct span name);

/* What follows the last slash. */
const char *path_base(const char *path);

/* Given "void ns::scale<int>(int*) const", these give "void ns::scale<int>", "ns::scale<int>"
 * and "scale". */
struct span function_without_parameters(const char *function);
struct span function_qualified(const char *function);
struct span function_identifier(const char *function);

/* Appends the function's name for use in a sentence: no return type, and a long one becomes
 * "ns::scale<...>". */
void function_add_short(struct text *out, const char *function);
bool function_is_long(const char *function);

/* Appends "ns::scale": no template arguments, no parameters and no anonymous namespace. */
void function_add_plain(struct text *out, const char *function);
bool function_is_template(const char *function);

/* Appends "ns::scale<...>" for a mangled name. Returns false, adding nothing, if it cannot. */
bool mangled_add_outline(struct text *out, const char *mangled);

struct span api_without_stream_suffix(const char *symbol);

/* A CUDA function's name as programs write it: "__cudaLaunchKernel_ptsz" gives
 * "cudaLaunchKernel", and "cuMemcpyHtoD_v2_ptds" gives "cuMemcpyHtoD". */
struct span api_as_written(const char *symbol);
