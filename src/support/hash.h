/* xxHash, compiled once. The same bytes give the same hash on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length);

/* Adds one word to a running hash, in a few cycles. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    return ((hash << 27 | hash >> 37) ^ word) * 0x9e3779b97f4a7c15U;
}

/* Takes NULL as the empty string. */
static inline uint64_t hash_string(uint64_t seed, const char *string)
{
    return hash_bytes(seed, string ? string : "", string ? strlen(string) : 0);
}
