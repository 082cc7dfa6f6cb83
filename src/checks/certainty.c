#include "src/checks/certainty.h"

enum verdict certainty_verdict(struct certainty certainty)
{
    if (certainty.evidence == EVIDENCE_UNDECIDED)
        return VERDICT_UNDECIDED;
    return certainty.evidence == EVIDENCE_OBSERVED && !certainty.doubts ? VERDICT_ERROR
                                                                        : VERDICT_WARNING;
}

const char *certainty_doubt(struct certainty certainty)
{
    static const char *const sentences[DOUBT_COUNT] = {
#define DOUBT(constant, harmless_if) harmless_if,
#include "src/model/doubts.def"
#undef DOUBT
    };
    return certainty.doubts ? sentences[__builtin_ctz(certainty.doubts)] : NULL;
}

static bool is_atomic(struct use use)
{
    return use.mode == ACCESS_ATOMIC || use.mode == ACCESS_ATOMIC_READ;
}

static bool modes_clash(struct use one, struct use other)
{
    return (use_may_write(one) || use_may_write(other)) && !(is_atomic(one) && is_atomic(other));
}

static bool is_kernel(const struct party *party)
{
    return !use_is_observed(party->use) || party->actor.kernel;
}

/* NVIDIA's libraries order their own kernels by means that cannot be seen from outside, and pass
 * their kernels pointers to scratch memory that a launch may never use. */
static bool is_library_business(const struct conflict *conflict)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    bool own_memory = conflict->allocation && conflict->allocation->vendor;
    bool own_stream = earlier->actor.stream.vendor || later->actor.stream.vendor;
    if (own_memory && !(use_is_observed(earlier->use) && use_is_observed(later->use)))
        return true;
    if (!earlier->vendor || !later->vendor)
        return false;
    /* A library's own variables are found, not allocated; cuFFT uploads its tables to them. */
    bool is_variable = conflict->allocation && conflict->allocation->discovered;
    return earlier->staged ||
           ((is_kernel(earlier) || is_kernel(later)) && (own_stream || own_memory || is_variable));
}

/* Many kernels declare an input as a pointer to non-const. Such a parameter counts as a write only
 * against bytes that are known, or any two launches that share an input would get a warning. */
static bool is_known_writer(struct use use, struct use against)
{
    if (use.mode == ACCESS_WRITABLE)
        return use_is_observed(against);
    return use_may_write(use) && use.mode != ACCESS_UNKNOWN;
}

/* A conflict is known as well as its less known side, provided that one side writes. */
static enum evidence evidence_of(struct use one, struct use other)
{
    if (!is_known_writer(one, other) && !is_known_writer(other, one))
        return EVIDENCE_UNDECIDED;
    return one.evidence > other.evidence ? one.evidence : other.evidence;
}

/* Whether one side used a block that has gone back to its pool. */
static bool is_about_freed_block(const struct conflict *conflict)
{
    return conflict->recycled ||
           (conflict->earlier.use.mode == ACCESS_FREE && conflict->allocation &&
            conflict->allocation->parent && pool_caches(conflict->allocation->pool));
}

static enum evidence evidence_of_presence(struct use use)
{
    return use.vouched ? EVIDENCE_INFERRED : use.evidence;
}

/* It does not matter what either side does to a recycled block, only that both use it. */
static enum evidence evidence_of_conflict(const struct conflict *conflict)
{
    struct use earlier = conflict->earlier.use, later = conflict->later.use;
    if (conflict->may_miss)
        return EVIDENCE_UNDECIDED;
    if (!is_about_freed_block(conflict))
        return evidence_of(earlier, later);
    enum evidence one = evidence_of_presence(earlier), other = evidence_of_presence(later);
    return one > other ? one : other;
}

enum verdict conflict_verdict(const struct conflict *conflict, struct certainty *certainty)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    if (earlier->quiet || later->quiet ||
        (!conflict->recycled && !modes_clash(earlier->use, later->use)) ||
        is_library_business(conflict))
        return VERDICT_NOTHING;
    *certainty = (struct certainty){evidence_of_conflict(conflict),
                                    conflict->doubts | earlier->doubts | later->doubts};
    return certainty_verdict(*certainty);
}
