#include "src/report/encounters.h"

#include <stdatomic.h>
#include <string.h>

enum { KEPT = 64, MOST_SPINS = 100000 };

/* An encounter whose two serials have closed in on the stretch in which its wait belongs. */
static struct kept {
    struct encounter stretch;
    struct tally *tally;
} ring[KEPT];
static size_t added;
static atomic_bool in_use;

/* Each repeat of a conflict comes here, so a shelter's system calls would cost too much. The holder
 * may then be a thread that a signal handler has interrupted, and so the wait has an end. To give
 * up only keeps two findings from folding. */
static bool take_ring(void)
{
    for (int spins = 0; spins < MOST_SPINS; spins++)
        if (!in_use && !atomic_exchange(&in_use, true))
            return true;
    return false;
}

static void release_ring(void)
{
    atomic_store_explicit(&in_use, false, memory_order_release);
}

static bool has_role(const struct finding_operation *operation, const char *role)
{
    return operation->role && strcmp(operation->role, role) == 0;
}

bool encounter_of(const struct finding *finding, struct encounter *encounter)
{
    const struct finding_operation *later = finding->operations, *earlier = later + 1;
    /* The call that merely notices a changed upload source may be unrelated to the change. */
    if (finding->operation_count < 2 || !later->serial || !earlier->serial ||
        later->serial == earlier->serial || has_role(later, "copy"))
        return false;
    if (later->serial < earlier->serial) {
        later++;
        earlier--;
    }
    *encounter = (struct encounter){.kind = finding->kind,
                                    .severity = finding->severity,
                                    .earlier = earlier->serial,
                                    .later = later->serial,
                                    .earlier_stream = earlier->stream_id,
                                    .later_stream = later->stream_id,
                                    .later_is_on_default = later->on_default_stream,
                                    .earlier_is_free = has_role(earlier, "freed")};
    return true;
}

/* A wait that comes after both earlier calls and before both later ones orders both pairs. */
static bool one_wait_orders(const struct encounter *one, const struct encounter *other)
{
    return !one->earlier_is_free && !other->earlier_is_free &&
           one->earlier_stream == other->earlier_stream &&
           one->later_stream == other->later_stream && one->earlier < other->later &&
           other->earlier < one->later;
}

/* A call that strays from a stream to a default one races with the work before it and after it. */
static bool is_one_stray_call(const struct encounter *first, const struct encounter *then)
{
    return first->later_is_on_default && first->later == then->earlier &&
           first->earlier_stream == then->later_stream;
}

static bool have_one_fix(const struct encounter *before, const struct encounter *now)
{
    /* Kinds stay apart, but that a mere warning adds nothing to an error with the same wait. */
    if (before->kind != now->kind)
        return before->severity > now->severity && one_wait_orders(before, now);
    if (before->earlier_is_free && now->earlier_is_free)
        return before->earlier == now->earlier || before->later == now->later;
    return one_wait_orders(before, now) || is_one_stray_call(before, now) ||
           is_one_stray_call(now, before);
}

struct tally *encounters_find(const struct encounter *encounter)
{
    struct tally *found = NULL;
    if (!take_ring())
        return NULL;
    for (size_t age = 1; !found && age <= KEPT && age <= added; age++)
        if (have_one_fix(&ring[(added - age) % KEPT].stretch, encounter))
            found = ring[(added - age) % KEPT].tally;
    release_ring();
    return found;
}

static void add(const struct encounter *encounter, struct tally *tally)
{
    for (size_t age = 1; age <= KEPT && age <= added; age++) {
        struct kept *kept = &ring[(added - age) % KEPT];
        struct encounter *stretch = &kept->stretch;
        if (stretch->later <= encounter->earlier)
            break; /* it ended before this one began, and so did the older ones */
        if (kept->tally != tally || !one_wait_orders(stretch, encounter))
            continue;
        stretch->earlier =
            encounter->earlier > stretch->earlier ? encounter->earlier : stretch->earlier;
        stretch->later = encounter->later < stretch->later ? encounter->later : stretch->later;
        return;
    }
    ring[added++ % KEPT] = (struct kept){*encounter, tally};
}

void encounters_add(const struct encounter *encounter, struct tally *tally)
{
    if (!take_ring())
        return;
    add(encounter, tally);
    release_ring();
}

void encounters_reset(void)
{
    added = 0;
    release_ring();
}
