/* Guesses the memory that a kernel touches from the words of its arguments.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/memory/accesses.h"

/* An aligned word of a kernel's arguments that has so far held only pointers or zero. */
struct slot {
    uint32_t offset;
    struct use use;
    bool is_parameter : 1; /* a whole parameter, which is a pointer as far as the name tells */
    bool reaches_host : 1; /* it has pointed to pageable memory: see discover_arguments */
};

/* What has been learned about a kernel. It lives as long as the kernel does. */
struct kernel_facts {
    uint32_t slot_count;
    struct slot slots[];
};

/* NULL if the launch's arguments are unknown. */
struct kernel_facts *inference_facts(const struct launch *launch);

static inline uintptr_t slot_word(const struct launch *launch, const struct slot *slot)
{
    uintptr_t word;
    __builtin_memcpy(&word, launch->arguments + slot->offset, sizeof word);
    return word;
}

/* A word that points into an allocation, or into `pageable`. */
struct argument {
    uintptr_t address;
    struct allocation *allocation;
    struct use use;
};

enum { MAX_SLOTS = 4096 }; /* CUDA allows 32,764 bytes of arguments */

/* Whether to ask the driver about the word: it may point to a symbol, or to something that has
 * taken the place of freed memory. */
static inline bool inference_should_ask(uintptr_t word, const struct allocation *found)
{
    return found ? found->is_freed && !found->unmapped : word >= (1U << 16) && !(word >> 57);
}

/* Finds the arguments that point into live or lately freed memory, and learns from them. Returns
 * false if the driver should be asked about some word first, and `asked` says it has not been. */
bool inference_run(struct memory *memory, struct kernel_facts *facts, const struct launch *launch,
                   bool asked, struct argument found[MAX_SLOTS], size_t *count);
