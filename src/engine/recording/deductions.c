#include "src/engine/recording/deductions.h"

#include "src/engine/recording/arrivals.h"
#include "src/model/kernel/tensor_map.h"

/* One kernel of the episode. */
struct subject {
    struct episode *episode;
    uint32_t member;
    struct snapshot *snapshot;
    handle node;
};

static void deduce(const struct subject *subject, struct use use, struct region region)
{
    struct episode *episode = subject->episode;
    if (model_grow(&episode->deduced, episode->deduced_count, &episode->deduced_capacity,
                   sizeof *episode->deduced))
        episode->deduced[episode->deduced_count++] =
            (struct recorded_access){subject->member, use, region, ALL_BYTES};
}

struct overlap_search {
    uint32_t member;
    struct region region;
    bool found;
};

static void find_overlap(void *context, const struct recorded_access *access)
{
    struct overlap_search *search = context;
    search->found |= access->member == search->member &&
                     access->region.address < region_end(&search->region) &&
                     search->region.address < region_end(&access->region);
}

/* Whether the recording, or an earlier deduction, already says something of those bytes. */
static bool is_accounted_for(const struct subject *subject, struct region region)
{
    struct overlap_search search = {subject->member, region, false};
    arrivals_visit(subject->episode, find_overlap, &search);
    return search.found;
}

static const struct pointer *pointer_at(const struct snapshot *snapshot, uint32_t offset)
{
    for (size_t i = 0; i < snapshot->pointer_count; i++)
        if (snapshot->pointers[i].offset == offset)
            return &snapshot->pointers[i];
    return NULL;
}

static struct region owner_of(const struct snapshot *snapshot, uintptr_t address)
{
    for (const struct pointer *each = snapshot->pointers;
         each < snapshot->pointers + snapshot->pointer_count; each++)
        if (each->address == address)
            return region_linear(each->owner_start, each->owner_end - each->owner_start);
    return region_linear(address, 1);
}

static struct use inferred(enum access_mode mode)
{
    return (struct use){.mode = mode, .evidence = EVIDENCE_INFERRED};
}

/* cuBLAS and cuDNN make a map for just the operand that the call names, so that is as certain as a
 * copy's extent. Another kernel may use any part of its map. */
static void deduce_tensor(const struct subject *subject, const struct hidden_access *hidden)
{
    const struct launch *launch = &subject->snapshot->launch;
    const struct pointer *pointer = pointer_at(subject->snapshot, hidden->offset);
    struct tensor tensor;
    if (!pointer || hidden->offset + TENSOR_MAP_BYTES > launch->kernel->argument_bytes)
        return; /* an operand that this launch does without */
    if (!tensor_map_read(launch->arguments + hidden->offset, &tensor)) {
        deduce(subject, inferred(hidden->mode), region_linear(pointer->address, 1));
        return;
    }
    bool is_operand = subject->episode->footprint.parties[subject->member].vendor &&
                      hidden->sort == HIDDEN_TENSOR && !tensor.has_holes;
    if (is_operand && (region_end(&tensor.region) <= pointer->owner_end || pointer->may_pass_owner))
        deduce(subject, use_observed(hidden->mode), tensor.region);
    else if (region_end(&tensor.region) > pointer->owner_end || tensor.has_holes)
        deduce(subject, inferred(hidden->mode), region_linear(pointer->address, 1));
    else if (hidden->mode != ACCESS_READ || !is_accounted_for(subject, tensor.region))
        deduce(subject, inferred(hidden->mode), tensor.region);
}

/* NULL if the memory at that address was not compared. */
static const struct hidden_access *comparison_of(const struct subject *subject, uintptr_t address)
{
    const struct recorded *recorded = &subject->episode->arrived;
    for (size_t i = 0; i < recorded->hidden_count; i++) {
        const struct hidden_access *hidden = &recorded->hidden[i];
        const struct pointer *pointer =
            hidden->sort == HIDDEN_COMPARED && hidden->node == subject->node
                ? pointer_at(subject->snapshot, hidden->offset)
                : NULL;
        if (pointer && pointer->address == address)
            return hidden;
    }
    return NULL;
}

/* Other work may have made the change, so a word that may be stale needs a launch that ran alone.
 * And a kernel may write what was there already, so what is known to be an output stays one. */
static struct use sharpen(struct use use, bool changed, bool ran_alone)
{
    if (changed && use_may_write(use) && (ran_alone || use_is_plausible(use)))
        return inferred(ACCESS_WRITE);
    if (!changed && use.mode != ACCESS_WRITE)
        use.mode = ACCESS_READ;
    return use;
}

/* The pointers that nothing else accounts for keep what was inferred of them. */
static void deduce_arguments(const struct subject *subject, bool may_write, bool ran_alone)
{
    const struct footprint *guessed = &subject->episode->footprint;
    for (const struct extent *extent = guessed->extents; extent < guessed->extents + guessed->count;
         extent++) {
        struct region byte = region_linear(extent->range.start, 1);
        if (extent->member != subject->member || use_is_observed(extent->use) ||
            is_accounted_for(subject, byte))
            continue;
        const struct hidden_access *compared = comparison_of(subject, byte.address);
        if ((!compared || compared->mode == ACCESS_READ) &&
            is_accounted_for(subject, owner_of(subject->snapshot, byte.address)))
            continue;
        struct use use = extent->use;
        if (compared)
            use = sharpen(use, compared->mode == ACCESS_WRITE, ran_alone);
        else if (!may_write)
            use.mode = ACCESS_READ;
        deduce(subject, use, byte);
    }
}

/* A kernel's hidden accesses come together. Returns whether they are all known now. */
static bool deduce_kernel(const struct subject *subject, const struct hidden_access *first,
                          const struct hidden_access *end, bool ran_alone)
{
    unsigned sorts = 0;
    for (const struct hidden_access *hidden = first; hidden < end; hidden++) {
        sorts |= 1U << hidden->sort;
        if (hidden->sort == HIDDEN_TENSOR || hidden->sort == HIDDEN_TENSORS)
            deduce_tensor(subject, hidden);
    }
    bool may_write = sorts & 1U << HIDDEN_ANYTHING;
    if (may_write || sorts & 1U << HIDDEN_READS)
        deduce_arguments(subject, may_write, ran_alone);
    else if (!(sorts & 1U << HIDDEN_TEXTURE))
        return true;
    subject->snapshot->coverage =
        may_write && !(sorts & 1U << HIDDEN_COMPARED) ? COVERAGE_NONE : COVERAGE_PARTIAL;
    return false;
}

bool deductions_make(struct model *model, struct episode *episode)
{
    const struct hidden_access *first = episode->arrived.hidden;
    bool ran_alone = !episode->horizon_count && model->history.last_concurrent < episode->serial;
    bool is_complete = true;
    for (size_t left = episode->arrived.hidden_count, count; left; first += count, left -= count) {
        for (count = 1; count < left && first[count].node == first->node;)
            count++;
        struct subject subject = {episode, arrivals_member(episode, first->node), NULL,
                                  first->node};
        subject.snapshot = episode->snapshots ? episode->snapshots[subject.member] : NULL;
        is_complete &= subject.snapshot && deduce_kernel(&subject, first, first + count, ran_alone);
    }
    return is_complete;
}
