#include "src/model/kernel/inference.h"

#include "src/model/kernel/signature.h"
#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

enum { SPAN_BYTES = 24, ARRAYS_BYTES = 128, LARGE_STRUCT = 512 };
enum { LIST_BYTES = 2048, BUFFER_BYTES = 4096 };
enum { CREDIT_FOR_A_BLOCK = 16, MOST_CREDIT = 128, LASTING_CREDIT = UINT8_MAX };

static enum holder holder_of(uint32_t size)
{
    if (size < LIST_BYTES)
        return size < LARGE_STRUCT ? IN_SMALL_PARAMETER : IN_LARGE_STRUCT;
    return size < BUFFER_BYTES ? IN_LIST : IN_BUFFER;
}

static void add_slots(struct kernel_facts *facts, const struct kernel *kernel, uint32_t index,
                      enum parameter_type type, bool typed)
{
    static const struct use uses[] = {
        [PARAMETER_OTHER] = {.mode = ACCESS_UNKNOWN, .evidence = EVIDENCE_INFERRED},
        [PARAMETER_POINTER] = {.mode = ACCESS_WRITABLE, .evidence = EVIDENCE_INFERRED},
        [PARAMETER_CONST_POINTER] = {.mode = ACCESS_READ, .evidence = EVIDENCE_INFERRED},
    };
    const struct kernel_parameter *parameter = &kernel->parameters[index];
    struct use use = uses[parameter->size == WORD ? type : PARAMETER_OTHER];
    if (holder_of(parameter->size) != IN_SMALL_PARAMETER)
        use.evidence = EVIDENCE_UNDECIDED;
    bool is_parameter = parameter->size == WORD && (type != PARAMETER_OTHER || !typed);
    size_t end = (size_t)parameter->offset + parameter->size;
    for (size_t at = ((size_t)parameter->offset + WORD - 1) / WORD * WORD;
         at + WORD <= end && at + WORD <= kernel->argument_bytes &&
         facts->dormant_count < kernel->argument_bytes / WORD && at / WORD < MAX_SLOTS;
         at += WORD) {
        facts->dormant_slots[facts->dormant_count++] = (struct slot){
            .offset = (uint32_t)at,
            .use = use,
            .is_parameter = is_parameter,
            .is_const = use.mode == ACCESS_READ,
            .is_in_span = parameter->size <= SPAN_BYTES,
            .is_by_arrays = parameter->size >= ARRAYS_BYTES,
            .is_first_word = at == parameter->offset,
            .holder = holder_of(parameter->size) & 3U,
        };
    }
}

static void list_dormant_offsets(struct kernel_facts *facts)
{
    for (uint32_t i = 0; i < facts->dormant_count; i++)
        dormant_offsets(facts)[i] = (uint16_t)facts->dormant_slots[i].offset;
}

struct kernel_facts *inference_first_facts(const struct kernel *kernel)
{
    enum parameter_type *types = model_calloc(kernel->parameter_count, sizeof *types);
    if (!types)
        return NULL;
    bool typed = signature_read(kernel->name, types, kernel->parameter_count);
    size_t words = kernel->argument_bytes / WORD;
    struct kernel_facts *facts = model_lasting(sizeof *facts + 2 * words * sizeof(struct slot));
    if (!facts) {
        free(types);
        return NULL;
    }
    facts->dormant_slots = facts->slots + words;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        add_slots(facts, kernel, i, types[i], typed);
    list_dormant_offsets(facts);
    free(types);
    return facts;
}

void inference_wake_slots(struct kernel_facts *facts, const struct launch *launch)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < facts->dormant_count; i++) {
        struct slot slot = facts->dormant_slots[i];
        if (!launch_word(launch, slot.offset)) {
            facts->dormant_slots[kept++] = slot;
            continue;
        }
        struct slot *place = facts->slots + facts->slot_count++;
        for (; place > facts->slots && place[-1].offset > slot.offset; place--)
            *place = place[-1];
        *place = slot;
    }
    facts->dormant_count = kept;
    list_dormant_offsets(facts);
}

bool inference_run(struct memory *memory, struct kernel_facts *facts, const struct launch *launch,
                   bool asked, struct argument found[MAX_SLOTS], size_t *count)
{
    struct argument *next = found;
    for (struct slot *slot = facts->slots, *end = slot + facts->slot_count; slot < end; slot++) {
        uintptr_t word = launch_word(launch, slot->offset);
        if (!word)
            continue;
        struct allocation *allocation = memory_keeper(memory, word);
        if (UNLIKELY(!allocation || allocation->is_freed) && !asked &&
            inference_should_ask(word, allocation))
            return false;
        if (LIKELY(allocation) || slot->reaches_host) {
            *next++ = (struct argument){word, allocation ? allocation : &memory->pageable, slot,
                                        slot->use};
            continue;
        }
        /* Structs carry stale words, so this slot is ignored for good. */
        facts->slot_count--;
        memmove(slot, slot + 1, (size_t)(--end - slot) * sizeof *slot);
        list_dormant_offsets(facts);
        slot--;
    }
    *count = (size_t)(next - found);
    return true;
}

size_t inference_run_routinely(struct memory *memory, const struct launch *launch,
                               struct argument found[MAX_SLOTS])
{
    struct kernel_facts *facts = launch->kernel->facts;
    size_t count = 0;
    for (struct slot *slot = facts->slots; slot < facts->slots + facts->slot_count; slot++) {
        uintptr_t word = launch_word(launch, slot->offset);
        struct allocation *allocation = memory_keeper(memory, word);
        if (LIKELY(allocation))
            found[count++] = (struct argument){word, allocation, slot, slot->use};
    }
    return count;
}

/* An operation in place is given one block as both its input and its output. */
static bool is_given_twice(const struct argument *arguments, size_t count,
                           const struct argument *one)
{
    for (const struct argument *other = arguments; other < arguments + count; other++)
        if (other != one && other->address == one->address)
            return true;
    return false;
}

/* Many kernels declare their inputs as pointers to non-const, as PyTorch's gather does. In a launch
 * that has an output, such a pointer to another block is no sign of a write. */
static void discount_other_writes(struct argument *arguments, size_t count)
{
    for (struct argument *each = arguments; each < arguments + count; each++)
        if (each->use.mode == ACCESS_WRITABLE && each->allocation->parent)
            each->use.mode = ACCESS_UNKNOWN;
}

/* Fresh memory holds nothing to read, so a slot that is the first to reach it is an output. Pools
 * hand out so many blocks that one will seem fresh by mistake: a kernel filled it through a table
 * of pointers, or nothing ever did. So a block teaches only the next launch, and not for ever. */
void inference_learn(struct argument *arguments, size_t count, uint64_t previous_launch)
{
    bool has_output = false, has_writable = false;
    for (struct argument *each = arguments; each < arguments + count; each++) {
        const struct allocation *owner = each->allocation;
        struct slot *slot = each->slot;
        if (each->use.evidence != EVIDENCE_INFERRED || !use_may_write(each->use))
            continue;
        /* A struct's padding may point anywhere into a pool that has yet to hand out a block. */
        bool fresh = !owner->touched && !owner->is_freed && !owner->blocks &&
                     (slot->is_parameter || each->address == owner->base);
        uint8_t credit = slot->output_credit;
        if (UNLIKELY(fresh && !owner->parent))
            credit = LASTING_CREDIT;
        else if (fresh && owner->made.serial > previous_launch && credit != LASTING_CREDIT &&
                 !is_given_twice(arguments, count, each))
            credit = credit < MOST_CREDIT - CREDIT_FOR_A_BLOCK ? credit + CREDIT_FOR_A_BLOCK
                                                               : MOST_CREDIT;
        if (!credit) {
            has_writable |= each->use.mode == ACCESS_WRITABLE;
            continue;
        }
        has_output = true;
        each->use.mode = ACCESS_WRITE;
        if (credit != LASTING_CREDIT)
            credit--;
        if (slot->output_credit != credit) /* the program's threads keep the slot's cache line */
            slot->output_credit = credit;
    }
    if (has_output && has_writable)
        discount_other_writes(arguments, count);
}
