#include "src/support/hash.h"

#include "src/support/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
    /* XXH3's own seeding rebuilds its secret for each long input. */
    return map_key(seed, XXH3_64bits(bytes, length));
}
