/* Guesses the memory that a kernel touches from the words of its arguments.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/memory/accesses.h"

/* The parameter that a word is in, by its size. The larger ones hold arrays, whose unused elements
 * keep old pointers. */
enum holder {
    IN_SMALL_PARAMETER,
    IN_LARGE_STRUCT, /* such as the operands and strides of one elementwise operation */
    IN_LIST,         /* of as many tensors as fit */
    IN_BUFFER,       /* that takes up all the room for arguments */
};

/* An aligned word of a kernel's arguments that has so far held only pointers or zero. */
struct slot {
    uint32_t offset;
    struct use use;
    bool is_parameter : 1; /* a whole parameter, which is a pointer as far as the name tells */
    bool reaches_host : 1; /* it has pointed to pageable memory: see discover_arguments */
    bool is_const : 1;
    bool is_first_word : 1; /* of its parameter */
    bool is_in_span : 1;    /* or in another parameter that is too small to have much padding */
    bool is_by_arrays : 1;  /* its parameter has room for the sizes and strides of a tensor */
    bool was_stale : 1;     /* it has pointed to a freed block */
    unsigned holder : 2;    /* enum holder */
    bool closed_a_range : 1, never_closes : 1; /* see closes_range */
    uint8_t output_credit; /* further launches for which it passes for an output */
};

/* What has been learned about a kernel. It lives as long as the kernel does. Most slots of a large
 * struct only ever hold zero. They are dormant until they hold something else. */
struct kernel_facts {
    uint32_t slot_count, dormant_count;
    struct slot *dormant_slots; /* by offset */
    struct slot slots[];        /* the others, by offset */
};

/* Every launch reads the dormant slots' offsets, so a copy of those lies right behind `slots`. */
static inline uint16_t *dormant_offsets(const struct kernel_facts *facts)
{
    return (uint16_t *)(facts->slots + facts->slot_count);
}

/* The cache lines at the start of the facts that a launch of most kernels reads. */
enum { FACTS_LINES = 3 };

/* Needs no lock. */
static inline void inference_prefetch(const struct kernel *kernel)
{
    prefetch_lines(__atomic_load_n(&kernel->facts, __ATOMIC_RELAXED), FACTS_LINES);
}

/* NULL if memory runs out. */
struct kernel_facts *inference_first_facts(const struct kernel *kernel);

/* Whether some dormant slot is not zero. */
static inline bool inference_would_wake(const struct kernel_facts *facts,
                                        const struct launch *launch)
{
    const uint16_t *offsets = dormant_offsets(facts);
    uintptr_t any = 0;
    for (uint32_t i = 0; i < facts->dormant_count; i++)
        any |= launch_word(launch, offsets[i]);
    return any;
}

void inference_wake_slots(struct kernel_facts *facts, const struct launch *launch);

/* NULL if the launch's arguments are unknown. Otherwise `slots` has all that are not zero there. */
static inline struct kernel_facts *inference_facts(const struct launch *launch)
{
    struct kernel *kernel = launch->kernel;
    if (UNLIKELY(!kernel || !kernel->described || (!launch->arguments && kernel->parameter_count)))
        return NULL;
    if (UNLIKELY(!kernel->facts))
        __atomic_store_n(&kernel->facts, inference_first_facts(kernel), __ATOMIC_RELAXED);
    struct kernel_facts *facts = kernel->facts;
    if (UNLIKELY(!facts))
        return NULL;
    if (UNLIKELY(inference_would_wake(facts, launch)))
        inference_wake_slots(facts, launch);
    return facts;
}

/* A word that points into an allocation, or into `pageable`. */
struct argument {
    uintptr_t address;
    struct allocation *allocation; /* its keeper: see memory_keeper */
    struct slot *slot;             /* valid until the kernel is looked at again */
    struct use use;
};

enum { MAX_SLOTS = MOST_ARGUMENT_BYTES / WORD + 1 };

/* Whether to ask the driver about the word: it may point to a symbol, or to something that has
 * taken the place of freed memory. */
static inline bool inference_should_ask(uintptr_t word, const struct allocation *found)
{
    return found ? found->is_freed && !found->unmapped && !found->parent
                 : word >= (1U << 16) && !(word >> 57);
}

/* Finds the arguments that point into live or lately freed memory. Returns false if the driver
 * should be asked about some word first, and `asked` says it has not been. */
bool inference_run(struct memory *memory, struct kernel_facts *facts, const struct launch *launch,
                   bool asked, struct argument found[MAX_SLOTS], size_t *count);

/* The same for a routine launch, which leaves nothing to ask and the slots as they are. Returns the
 * count. */
size_t inference_run_routinely(struct memory *memory, const struct launch *launch,
                               struct argument found[MAX_SLOTS]);

/* Learns which of a launch's arguments are outputs. `previous_launch` is the serial of the thread's
 * launch before this one. */
void inference_learn(struct argument *arguments, size_t count, uint64_t previous_launch);
