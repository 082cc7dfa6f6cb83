/* What the Sanitizer API calls before each access of a patched kernel. Lanes in here together may
 * come from different instructions. */
#include "interpose/intrusive/exact/module/layout.h"
#include "src/model/kernel/tensor_map_layout.h"
#include "src/model/operation.h"

#include <sanitizer_patching.h>

#define HELPER static __device__ __forceinline__
#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult

enum { MAX_PROBES = 64, PROBE_STEP = 40503, BULK_UNIT = 16, WHOLE_UNIT = 0xffff };

/* By number, since older headers lack the names. */
enum { FLAG_ATOMIC_WRITE_ONLY = 1 << 8, LOAD_TILED = 0 };

/* In a patch, CUDA's own atomics test the address space at run time, and so wait for the answer. */
HELPER void set_bits(word64 *word, word64 bits)
{
    asm volatile("red.global.or.b64 [%0], %1;" ::"l"(word), "l"(bits));
}

/* Returns what the slot held: 0 if it is now ours. */
HELPER word64 claim(word64 *slot, word64 key)
{
    word64 found;
    asm volatile("atom.global.cas.b64 %0, [%1], 0, %2;" : "=l"(found) : "l"(slot), "l"(key));
    return found;
}

HELPER void give_up(word64 word, enum gap gap)
{
    word_arena(word)->tickets[(word >> NODE_BITS) % TICKETS].gap = gap;
}

HELPER unsigned lane_index(void)
{
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

HELPER word64 owner_of(word64 word)
{
    if (!(word & WORD_IS_GRAPH))
        return word;
    word64 grid_id;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid_id));
    return word / NODES * NODES + node_number(grid_id, word);
}

/* For 1 to 64 bytes. */
HELPER word64 first_bytes(unsigned count)
{
    return ~0ULL >> (BLOCK_BYTES - count);
}

/* A warp's worth of neighbouring pages get neighbouring slots, so that the drain can join them. */
HELPER unsigned home_slot(word64 key)
{
    unsigned mixed =
        (unsigned)(key / WARP_SIZE) * 0x9e3779b1U + (unsigned)(key >> 32) * 0x85ebca6bU;
    return (mixed >> 16) + (unsigned)key % WARP_SIZE;
}

/* Sets `bytes`, counted from `address`, which all lie in one block. Other launches' drains free
 * slots meanwhile, so a page may come to have two; that only repeats some runs. */
HELPER void mark(word64 word, unsigned mode, word64 address, word64 bytes)
{
    if (address >> (PAGE_BITS + PAGE_SHIFT)) {
        give_up(word, GAP_HIGH_ADDRESS);
        return;
    }
    struct arena *arena = word_arena(word);
    word64 key = make_key(owner_of(word), mode, address >> PAGE_SHIFT);
    unsigned slot = home_slot(key);
#pragma unroll 1
    for (int probe = 0; probe < MAX_PROBES; probe++, slot += PROBE_STEP) {
        slot %= TABLE_SLOTS;
        /* A stale cached key costs only a claim that fails, or one more probe. */
        word64 found = __ldg(&arena->keys[slot]);
        if (!found)
            found = claim(&arena->keys[slot], key);
        if (!found || found == key) {
            set_bits(&arena->bits[slot][address / BLOCK_BYTES % PAGE_BLOCKS],
                     bytes << address % BLOCK_BYTES);
            return;
        }
    }
    give_up(word, GAP_TABLE_FULL);
}

/* Lanes whose accesses adjoin within a block, or coincide, leave the marking to the first. */
HELPER void mark_by_warp(word64 word, unsigned mode, word64 address, unsigned size)
{
    unsigned active = __activemask(), lane = lane_index();
    word64 access = address ^ (word64)(size << MODE_BITS | mode) << 56;
    word64 previous = __shfl_up_sync(active, access, 1);
    bool has_previous = (active << 1) >> lane & 1;
    bool follows = has_previous && previous + size == access && address % BLOCK_BYTES;
    unsigned followers = __ballot_sync(active, follows) >> lane >> 1;
    unsigned lanes = __ffs(~followers);
    if (follows || (has_previous && previous == access && lanes == 1))
        return;
    mark(word, mode, address, first_bytes(min(lanes * size, BLOCK_BYTES)));
}

/* Of each BULK_UNIT bytes from `address` on, marks those in `pattern`. */
HELPER void mark_range(word64 word, unsigned mode, word64 address, unsigned bytes, unsigned pattern)
{
    while (bytes) {
        unsigned size = min(bytes, BLOCK_BYTES - (unsigned)(address % BLOCK_BYTES));
        mark(word, mode, address, first_bytes(size) & pattern * 0x0001000100010001ULL);
        address += size;
        bytes -= size;
    }
}

/* All the lanes of a bulk or tensor copy name the same one. */
HELPER bool leads_copy(word64 word)
{
    return word && lane_index() == __ffs(__activemask()) - 1;
}

HELPER void mark_bulk(word64 word, unsigned mode, word64 address, unsigned units, unsigned pattern)
{
    if (leads_copy(word))
        mark_range(word, mode, address, (units & 0xffff) * BULK_UNIT, pattern);
}

/* Whether this launch has marked that byte. It may miss one that is just being marked. */
HELPER bool is_marked(word64 word, unsigned mode, word64 address)
{
    struct arena *arena = word_arena(word);
    word64 key = make_key(owner_of(word), mode, address >> PAGE_SHIFT);
    unsigned slot = home_slot(key) % TABLE_SLOTS;
    word64 *bits = &arena->bits[slot][address / BLOCK_BYTES % PAGE_BLOCKS];
    return __ldcg(&arena->keys[slot]) == key && __ldcg(bits) >> address % BLOCK_BYTES & 1;
}

HELPER bool is_atomic_code(word64 word, word64 pc)
{
    if (!(word & WORD_HAS_ATOMIC_CODE))
        return false;
    unsigned bit = code_bit(pc);
    return __ldg(&word_arena(word)->atomic_code[bit / 32]) >> bit % 32 & 1;
}

PATCH on_access(void *userdata, uint64_t pc, void *pointer, uint32_t size, uint32_t flags,
                const void *data)
{
    word64 word = (word64)userdata;
    bool reads = flags & SANITIZER_MEMORY_DEVICE_FLAG_READ;
    bool writes = flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
    if (!word || !(reads || writes) || flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;

    bool atomic = (reads && writes) || flags & FLAG_ATOMIC_WRITE_ONLY || is_atomic_code(word, pc);
    unsigned mode = writes ? (atomic ? ACCESS_ATOMIC : ACCESS_WRITE)
                           : (atomic ? ACCESS_ATOMIC_READ : ACCESS_READ);
    /* Compilers widen a load over fields that they then drop. `data` has the bytes that are used.
     */
    word64 used = !writes && data ? *(const unsigned *)data & first_bytes(size) : 0;
    if (used && used != first_bytes(size))
        mark(word, mode, (word64)pointer, used);
    else
        mark_by_warp(word, mode, (word64)pointer, size);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH on_async_copy(void *userdata, uint64_t, void *source, uint32_t, uint32_t size)
{
    if (userdata && source && size)
        mark_by_warp((word64)userdata, ACCESS_READ, (word64)source, size);
    return SANITIZER_PATCH_SUCCESS;
}

/* From version 13.5. The last bytes are filled with zeros, and not read. */
PATCH on_filling_async_copy(void *userdata, uint64_t, void *source, uint32_t, uint32_t size,
                            uint32_t zeros)
{
    if (userdata && source && zeros < size)
        mark_by_warp((word64)userdata, ACCESS_READ, (word64)source, size - zeros);
    return SANITIZER_PATCH_SUCCESS;
}

/* The high half of `data` is a multicast mask. */
PATCH on_bulk_load(void *userdata, uint64_t, uint64_t source, uint32_t, uint32_t, uint32_t data,
                   uint32_t)
{
    mark_bulk((word64)userdata, ACCESS_READ, source, data, WHOLE_UNIT);
    return SANITIZER_PATCH_SUCCESS;
}

/* From version 13.3, the high half of `units` may pick the bytes of each unit to store. */
PATCH on_bulk_store(void *userdata, uint64_t, uint64_t destination, uint32_t, uint32_t units)
{
    mark_bulk((word64)userdata, ACCESS_WRITE, destination, units,
              units >> 16 ? units >> 16 : WHOLE_UNIT);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH on_bulk_reduction(void *userdata, uint64_t, uint64_t destination, uint32_t, uint32_t units)
{
    mark_bulk((word64)userdata, ACCESS_ATOMIC, destination, units, WHOLE_UNIT);
    return SANITIZER_PATCH_SUCCESS;
}

/* The part of a tensor's dimension that a tile covers. What lies outside is filled with zeros. */
struct stretch {
    word64 offset, pitch;
    int count;
};

HELPER struct stretch stretch_of(const struct tensor_map *map, unsigned dimension, int start)
{
    if (dimension >= tensor_map_dimensions(map))
        return {0, 0, 1};
    long long first = max(start, 0);
    long long end = min((long long)start + map->last_in_tile[dimension],
                        (long long)map->last_indexes[dimension]) +
                    1;
    word64 pitch = tensor_map_pitch(map, dimension);
    return {first * pitch, pitch, (int)max(end - first, 0LL)};
}

HELPER int pick(unsigned dimension, int y, int z, int u, int v)
{
    return dimension == 1 ? y : dimension == 2 ? z : dimension == 3 ? u : v;
}

/* From version 13.3. Many blocks load each tile of a matrix product, and only the first marks it.
 * Loads of other sorts are left to what the host reads from the map. */
PATCH on_tensor_load(void *userdata, uint64_t, uint64_t address, uint32_t, uint32_t, int32_t x,
                     int32_t y, int32_t z, int32_t u, int32_t v, uint32_t, uint32_t, uint32_t,
                     uint32_t load_mode)
{
    word64 word = (word64)userdata;
    const struct tensor_map *map = (const struct tensor_map *)address;
    if (!leads_copy(word) || load_mode != LOAD_TILED || !tensor_map_is_plain(map) ||
        tensor_map_skips_elements(map))
        return SANITIZER_PATCH_SUCCESS;
    struct stretch row = stretch_of(map, 0, x);
    unsigned width = row.count * row.pitch, rows = width ? 1 : 0;
#pragma unroll 1
    for (unsigned dimension = 1; dimension < TENSOR_DIMENSIONS; dimension++)
        rows *= stretch_of(map, dimension, pick(dimension, y, z, u, v)).count;
        /* The first two turns only look at the tile's corners. */
#pragma unroll 1
    for (unsigned turn = 0, corners = 0; turn < rows + 2 && rows && corners < 2; turn++) {
        word64 start = map->address + row.offset;
        unsigned index = turn == 0 ? rows - 1 : turn == 1 ? 0 : turn - 2;
#pragma unroll 1
        for (unsigned dimension = 1; dimension < TENSOR_DIMENSIONS; dimension++) {
            struct stretch outer = stretch_of(map, dimension, pick(dimension, y, z, u, v));
            start += outer.offset + index % outer.count * outer.pitch;
            index /= outer.count;
        }
        if (turn < 2)
            corners += is_marked(word, ACCESS_READ, turn ? start : start + width - 1);
        else
            mark_range(word, ACCESS_READ, start, width, WHOLE_UNIT);
    }
    return SANITIZER_PATCH_SUCCESS;
}

PATCH on_heap_allocation(void *userdata, uint64_t, void *, uint64_t)
{
    if (userdata)
        give_up((word64)userdata, GAP_DEVICE_HEAP);
    return SANITIZER_PATCH_SUCCESS;
}
