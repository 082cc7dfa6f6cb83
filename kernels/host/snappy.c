#include "kernels/host/snappy.h"

#include <string.h>

enum { SHORTEST_MATCH = 4, LONGEST_MATCH = 64, HASH_BITS = 12 };

static uint8_t *put_little_endian(uint8_t *out, uint32_t value, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        *out++ = (uint8_t)(value >> 8 * i);
    return out;
}

static uint8_t *put_literal(uint8_t *out, const uint8_t *bytes, uint32_t length)
{
    if (!length)
        return out;
    const uint32_t code = length - 1;
    uint32_t extra = code >= 60;
    while (extra && extra < 4 && code >> 8 * extra)
        extra++;
    *out++ = (uint8_t)((extra ? 59 + extra : code) << 2);
    return mempcpy(put_little_endian(out, code, extra), bytes, length);
}

static uint8_t *put_copy(uint8_t *out, uint32_t distance, uint32_t length)
{
    if (length < 12 && distance < 2048) {
        *out++ = (uint8_t)(distance >> 8 << 5 | (length - 4) << 2 | 1);
        return put_little_endian(out, distance, 1);
    }
    const int far = distance > UINT16_MAX;
    *out++ = (uint8_t)((length - 1) << 2 | (far ? 3 : 2));
    return put_little_endian(out, distance, far ? 4 : 2);
}

static uint32_t hash(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word * 2654435761U >> (32 - HASH_BITS);
}

uint32_t snappy_encode(const uint8_t *plain, uint32_t size, uint8_t *packed)
{
    uint8_t *out = packed;
    uint32_t varint = size;
    for (; varint >= 0x80; varint >>= 7)
        *out++ = (uint8_t)(varint | 0x80);
    *out++ = (uint8_t)varint;

    uint32_t last_seen[1 << HASH_BITS] = {0}, literal = 0;
    for (uint32_t at = 1; at + SHORTEST_MATCH <= size;) {
        const uint32_t earlier = last_seen[hash(plain + at)];
        last_seen[hash(plain + at)] = at;
        uint32_t length = 0;
        while (length < LONGEST_MATCH && at + length < size &&
               plain[earlier + length] == plain[at + length])
            length++;
        if (length < SHORTEST_MATCH) {
            at++;
            continue;
        }
        out = put_copy(put_literal(out, plain + literal, at - literal), at - earlier, length);
        literal = at += length;
    }
    return (uint32_t)(put_literal(out, plain + literal, size - literal) - packed);
}
