#include "src/model/kernel/inference.h"

#include "src/model/kernel/signature.h"
#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>

enum { WORD = sizeof(uintptr_t), LARGE_STRUCT = 512 };

static void add_slots(struct kernel_facts *facts, const struct kernel *kernel, uint32_t index,
                      enum parameter_type type, bool typed)
{
    static const struct use uses[] = {
        [PARAMETER_OTHER] = {ACCESS_UNKNOWN, EVIDENCE_INFERRED},
        [PARAMETER_POINTER] = {ACCESS_WRITABLE, EVIDENCE_INFERRED},
        [PARAMETER_CONST_POINTER] = {ACCESS_READ, EVIDENCE_INFERRED},
    };
    const struct kernel_parameter *parameter = &kernel->parameters[index];
    struct use use = uses[parameter->size == WORD ? type : PARAMETER_OTHER];
    /* A large struct usually holds arrays, whose unused elements keep old pointers. */
    if (parameter->size >= LARGE_STRUCT)
        use.evidence = EVIDENCE_UNDECIDED;
    bool is_parameter = parameter->size == WORD && (type != PARAMETER_OTHER || !typed);
    size_t end = (size_t)parameter->offset + parameter->size;
    for (size_t at = ((size_t)parameter->offset + WORD - 1) / WORD * WORD;
         at + WORD <= end && at + WORD <= kernel->argument_bytes &&
         facts->slot_count < kernel->argument_bytes / WORD && facts->slot_count < MAX_SLOTS;
         at += WORD)
        facts->slots[facts->slot_count++] = (struct slot){(uint32_t)at, use, is_parameter, false};
}

static struct kernel_facts *new_facts(const struct kernel *kernel)
{
    enum parameter_type *types = model_calloc(kernel->parameter_count, sizeof *types);
    if (!types)
        return NULL;
    bool typed = signature_read(kernel->name, types, kernel->parameter_count);
    struct kernel_facts *facts =
        model_calloc(1, sizeof *facts + kernel->argument_bytes / WORD * sizeof(struct slot));
    for (uint32_t i = 0; facts && i < kernel->parameter_count; i++)
        add_slots(facts, kernel, i, types[i], typed);
    free(types);
    return facts;
}

struct kernel_facts *inference_facts(const struct launch *launch)
{
    struct kernel *kernel = launch->kernel;
    if (!kernel || !kernel->described || (!launch->arguments && kernel->parameter_count))
        return NULL;
    if (!kernel->facts)
        kernel->facts = new_facts(kernel);
    return kernel->facts;
}

bool inference_run(struct memory *memory, struct kernel_facts *facts, const struct launch *launch,
                   bool asked, struct argument found[MAX_SLOTS], size_t *count)
{
    struct argument *next = found;
    for (struct slot *slot = facts->slots, *end = slot + facts->slot_count; slot < end; slot++) {
        uintptr_t word = slot_word(launch, slot);
        if (!word)
            continue;
        struct allocation *allocation = memory_find(memory, word);
        if (UNLIKELY(!asked && inference_should_ask(word, allocation)))
            return false;
        if (UNLIKELY(!allocation) && slot->reaches_host) {
            *next++ = (struct argument){word, &memory->pageable, slot->use};
            continue;
        }
        if (UNLIKELY(!allocation)) {
            /* Structs carry stale words, so this slot is ignored for good. */
            facts->slot_count--;
            *slot-- = *--end;
            continue;
        }
        const struct allocation *owner = memory_owner(allocation, word);
        /* Fresh memory holds nothing to read, so a slot that is the first to reach it is an output.
         */
        if (!owner->touched && !owner->is_freed && use_may_write(slot->use) &&
            slot->use.evidence == EVIDENCE_INFERRED)
            slot->use.mode = ACCESS_WRITE;
        *next++ = (struct argument){word, allocation, slot->use};
    }
    *count = (size_t)(next - found);
    return true;
}
