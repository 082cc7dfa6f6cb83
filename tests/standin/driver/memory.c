/* The address space. Device addresses are reserved and unreadable, as on a GPU; their bytes lie one
 * arena further on. A freed block is the next one handed out for its size. */
#include <search.h>
#include <sys/mman.h>

#include "tests/standin/driver/driver.h"

#define ARENA_BYTES ((size_t)16 << 30)
#define ALIGNMENT 512

struct free_block {
    struct free_block *next;
    CUdeviceptr start;
};

static CUdeviceptr arena, arena_next;
static void *allocations;      /* a search tree */
static struct map free_blocks; /* by size and kind */

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *map_pages(size_t size, int protection)
{
    void *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

CUdeviceptr device_reserve(size_t size, size_t alignment)
{
    if (!arena) {
        char *pages = map_pages(2 * ARENA_BYTES, PROT_NONE);
        if (!pages || mprotect(pages + ARENA_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE) != 0)
            return 0;
        arena = arena_next = as_address(pages);
    }
    CUdeviceptr start = round_up(arena_next, alignment);
    if (size > ARENA_BYTES || start + size > arena + ARENA_BYTES)
        return 0;
    arena_next = start + size;
    return start;
}

bool is_device_address(CUdeviceptr address)
{
    return arena && address - arena < ARENA_BYTES;
}

char *bytes_at(CUdeviceptr address)
{
    return as_pointer(is_device_address(address) ? address + ARENA_BYTES : address);
}

/* Overlapping ranges compare equal. */
static int compare(const void *first, const void *second)
{
    const struct allocation *left = first, *right = second;
    return (left->start >= right->start + right->size) - (left->start + left->size <= right->start);
}

struct allocation *allocation_at(CUdeviceptr address)
{
    void **found = tfind(&(struct allocation){.start = address, .size = 1}, &allocations, compare);
    return found ? *found : NULL;
}

CUresult allocation_add(CUdeviceptr start, size_t size, enum memory_kind kind)
{
    struct allocation wanted = {start, size, kind, current_context(), false};
    REQUIRE(!tfind(&wanted, &allocations, compare), HOST_MEMORY_ALREADY_REGISTERED);
    REQUIRE(tsearch(duplicate(&wanted, sizeof wanted), &allocations, compare), OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

static uint64_t size_class(size_t size, enum memory_kind kind)
{
    return round_up(size, ALIGNMENT) + kind;
}

static CUdeviceptr take_block(size_t size, enum memory_kind kind)
{
    enum { LARGE_PAGE = 2 << 20 }; /* the driver starts a block of that size or more on one */
    struct free_block *block = map_remove(&free_blocks, size_class(size, kind));
    if (!block)
        return device_reserve(round_up(size, ALIGNMENT),
                              size < LARGE_PAGE ? ALIGNMENT : LARGE_PAGE);
    if (block->next)
        must_put(&free_blocks, size_class(size, kind), block->next);
    CUdeviceptr start = block->start;
    free(block);
    return start;
}

CUresult allocation_new(CUdeviceptr *start, size_t size, enum memory_kind kind)
{
    REQUIRE(start && size, INVALID_VALUE);
    REQUIRE(size <= ARENA_BYTES, OUT_OF_MEMORY);
    *start = kind >= MANAGED ? as_address(map_pages(size, PROT_READ | PROT_WRITE))
                             : take_block(size, kind);
    REQUIRE(*start, OUT_OF_MEMORY);
    return allocation_add(*start, size, kind);
}

/* A graph's allocation keeps its address for the next replay. */
void allocation_free(struct allocation *allocation)
{
    if (!allocation || allocation->kind == GRAPH_OWNED)
        return;
    tdelete(allocation, &allocations, compare);
    if (allocation->kind == MANAGED || allocation->kind == PINNED) {
        munmap(as_pointer(allocation->start), allocation->size);
    } else if (allocation->kind <= SYMBOL) {
        uint64_t key = size_class(allocation->size, allocation->kind);
        struct free_block block = {map_get(&free_blocks, key), allocation->start};
        must_put(&free_blocks, key, duplicate(&block, sizeof block));
    }
    free(allocation);
}

static struct map listed;

static void list_allocation(const void *node, VISIT visit IGNORED, int depth IGNORED)
{
    struct allocation *allocation = *(struct allocation *const *)node;
    must_put(&listed, allocation->start, allocation);
}

/* Pool memory and mappings outlive their context. */
void allocations_free_context(CUcontext context)
{
    twalk(allocations, list_allocation);
    size_t cursor = 0;
    for (struct allocation *each; (each = map_next(&listed, &cursor));)
        if (each->context == context && (each->kind == DEVICE || each->kind >= MANAGED))
            allocation_free(each);
    map_free(&listed);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device IGNORED)
{
    ENTER(DRIVER);
    *bytes = ARENA_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    ENTER(CONTEXT);
    *available = ARENA_BYTES - (arena_next - arena);
    *total = ARENA_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *start, size_t *pitch, size_t width, size_t height,
                            unsigned element_size IGNORED)
{
    ENTER(NO_CAPTURE);
    *pitch = round_up(width, ALIGNMENT);
    return allocation_new(start, *pitch * height, DEVICE);
}
