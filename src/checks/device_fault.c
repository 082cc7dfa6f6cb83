#include "src/checks/device_fault.h"

#include "src/checks/wording.h"
#include "src/support/common.h"

#include <inttypes.h>
#include <string.h>

enum { LISTED_WORK = 24, SHOWN_ARGUMENTS = 64, SHOWN_ALLOCATIONS = 12 };

const char *device_fault_words(int result)
{
    static const struct {
        int result;
        const char *words;
    } sticky[] = {
        {226, "a contained error"},
        {700, "an illegal address"},
        {702, "a launch timeout"},
        {710, "a failed assertion"},
        {714, "a stack error"},
        {715, "an illegal instruction"},
        {716, "a misaligned address"},
        {717, "an invalid address space"},
        {718, "an invalid program counter"},
        {719, "a launch failure"},
        {721, "a tensor memory leak"},
        {810, "the end of its MPS client"},
        {911, "an external device's error"},
    };
    for (size_t i = 0; i < COUNT_OF(sticky); i++)
        if (sticky[i].result == result)
            return sticky[i].words;
    return NULL;
}

/* Unfinished operations from one call path. */
struct suspect {
    const struct work *work;
    size_t count;
};

struct lineup {
    struct suspect suspects[LISTED_WORK];
    size_t count, total, unlisted;
    bool incomplete; /* older unfinished work has left the log */
};

static void line_up(struct lineup *lineup, const struct work *work)
{
    lineup->total++;
    for (size_t i = 0; i < lineup->count; i++) {
        const struct work *listed = lineup->suspects[i].work;
        if (listed->site.stack == work->site.stack && listed->kernel == work->kernel) {
            lineup->suspects[i].count++;
            return;
        }
    }
    if (lineup->count < LISTED_WORK)
        lineup->suspects[lineup->count++] = (struct suspect){work, 1};
    else
        lineup->unlisted++;
}

/* Markers hold the low half of a tick. */
static stamp last_finished(const struct model *model, const struct fault *fault, stamp last)
{
    stamp done = model->order.known.done[stamp_lane(last)];
    if (!fault->progress)
        return done;
    uint32_t behind = (uint32_t)last - fault->progress(stamp_lane(last));
    return behind < last - done ? last - behind : done;
}

/* A fault is noticed soon after it happens, so the newest work is listed first. Kernels go before
 * the rest, as they are what usually faults. */
static void gather(const struct model *model, const struct fault *fault, bool kernels,
                   struct lineup *lineup)
{
    FOR_EACH_BUSY_LANE(lane, &model->order)
    {
        const struct lane_log *log = &model->log.lanes[stamp_lane(lane->last)];
        stamp finished = last_finished(model, fault, lane->last);
        lineup->incomplete |= log->last_lost > finished;
        for (uint32_t i = log->capacity; i-- && worklog_entry(log, i)->stamp > finished;) {
            const struct work *work = worklog_entry(log, i);
            bool is_first = !i || worklog_entry(log, i - 1)->stamp <= finished;
            bool runs_code = work->type == OP_KERNEL || work->type == OP_GRAPH_LAUNCH;
            if (runs_code == kernels && (is_first || !fault->progress))
                line_up(lineup, work);
        }
    }
}

/* The allocations that a suspect's pointers lie in, numbered from 1 as they are met. */
struct legend {
    struct model *model;
    const struct allocation *allocations[SHOWN_ALLOCATIONS];
    size_t count;
};

static size_t number_of(struct legend *legend, const struct allocation *allocation)
{
    for (size_t i = 0; i < legend->count; i++)
        if (legend->allocations[i] == allocation)
            return i + 1;
    if (legend->count == SHOWN_ALLOCATIONS)
        return 0;
    legend->allocations[legend->count++] = allocation;
    return legend->count;
}

/* Returns false, having said nothing, if the word points to no allocation. */
static bool word_pointer(struct text *text, struct legend *legend, uintptr_t word, uint64_t serial)
{
    struct allocation *holder = memory_find(&legend->model->memory, word);
    if (!holder && !(holder = memory_find(&legend->model->memory, word - 1)))
        return false;
    const struct allocation *owner = memory_owner(holder, word);
    if (owner->made.serial > serial) {
        text_printf(text, "%#" PRIxPTR ", which has since been allocated anew", word);
        return true;
    }
    size_t number = number_of(legend, owner);
    text_printf(text, "%#" PRIxPTR " = offset %" PRIuPTR " of ", word, word - owner->range.start);
    if (number)
        text_printf(text, "allocation %zu", number);
    else
        text_puts(text, "an allocation");
    text_printf(text, " (%" PRIuPTR " bytes", owner->range.end - owner->range.start);
    if (owner->is_freed)
        text_printf(text, ", freed %s this call",
                    owner->freed.serial < serial ? "before" : "after");
    text_puts(text, ")");
    return true;
}

static void word_scalar(struct text *text, const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    unsigned unused_bits = 64 - 8 * (unsigned)size;
    text_printf(text, "%" PRId64 " (%#" PRIx64 ")", (int64_t)(value << unused_bits) >> unused_bits,
                value);
}

static void word_parameter(struct text *text, struct legend *legend,
                           const struct work_detail *detail, struct kernel_parameter parameter)
{
    const unsigned char *bytes = detail->arguments + parameter.offset;
    uintptr_t word = 0;
    if (parameter.size == sizeof word)
        memcpy(&word, bytes, sizeof word);
    if (parameter.size && parameter.size <= sizeof word) {
        if (!word_pointer(text, legend, word, detail->serial))
            word_scalar(text, bytes, parameter.size);
        return;
    }
    text_printf(text, "a struct of %" PRIu32 " bytes", parameter.size);
    for (size_t at = -parameter.offset % sizeof word; at + sizeof word <= parameter.size;
         at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (!memory_find(&legend->model->memory, word))
            continue;
        text_printf(text, "\n  at byte %zu: ", at);
        word_pointer(text, legend, word, detail->serial);
    }
}

static void word_launch(struct text *text, struct legend *legend, const struct work *work)
{
    const struct work_detail *detail = work->detail;
    const unsigned *grid = detail->grid, *block = detail->block;
    text_printf(text, "grid (%u, %u, %u), block (%u, %u, %u)", grid[0], grid[1], grid[2], block[0],
                block[1], block[2]);
    for (uint32_t i = 0; work->kernel && i < work->kernel->parameter_count && i < SHOWN_ARGUMENTS;
         i++) {
        struct kernel_parameter parameter = work->kernel->parameters[i];
        if ((size_t)parameter.offset + parameter.size > detail->argument_bytes)
            break;
        text_printf(text, "\nargument %" PRIu32 ": ", i);
        word_parameter(text, legend, detail, parameter);
    }
}

static void word_side(struct text *text, struct legend *legend, const char *name,
                      const struct region *side, uint64_t serial)
{
    if (!side->width || side->kind == MEMORY_ARRAY)
        return;
    text_printf(text, "%s%zu bytes %s ", text->length ? "\n" : "", region_bytes(side), name);
    if (!word_pointer(text, legend, side->address, serial))
        text_printf(text, "%#" PRIxPTR, side->address);
}

static void word_detail(struct text *text, struct legend *legend, const struct work *work)
{
    const struct work_detail *detail = work->detail;
    if (detail && work->type == OP_KERNEL) {
        word_launch(text, legend, work);
    } else if (detail && (work->type == OP_COPY || work->type == OP_MEMSET)) {
        word_side(text, legend, "to", &detail->transfer.destination, detail->serial);
        word_side(text, legend, "from", &detail->transfer.source, detail->serial);
    } else if (work->type == OP_GRAPH_LAUNCH) {
        text_puts(text, "the fault is in one of this graph's nodes");
    }
}

static void mention_milestone(struct account *account, const char *role,
                              const struct milestone *milestone, size_t number)
{
    struct actor actor = milestone_actor(milestone);
    struct text *detail = actor.site.api ? account_mention(account, role, &actor, false) : NULL;
    if (detail)
        text_printf(detail, "allocation %zu", number);
}

static void mention_suspects(struct account *account, struct model *model,
                             const struct lineup *lineup, bool blame)
{
    struct legend legend = {.model = model};
    for (size_t i = 0; i < lineup->count; i++) {
        const struct work *work = lineup->suspects[i].work;
        struct actor actor = {.site = work->site, .kernel = work->kernel, .stream = work->stream};
        struct text *detail =
            account_mention(account, blame ? "running" : "unfinished", &actor, false);
        if (blame)
            word_detail(detail, &legend, work);
        if (lineup->suspects[i].count > 1)
            text_printf(detail, "%s%zu times", detail->length ? "\n" : "",
                        lineup->suspects[i].count);
    }
    for (size_t i = 0; i < legend.count; i++) {
        mention_milestone(account, "allocated", &legend.allocations[i]->made, i + 1);
        if (legend.allocations[i]->is_freed)
            mention_milestone(account, "freed", &legend.allocations[i]->freed, i + 1);
    }
}

static void word_message(struct text *text, const struct fault *fault, const struct lineup *lineup,
                         bool narrowed)
{
    text_printf(text, "{%d} met a device fault, %s (error %d)", narrowed,
                device_fault_words(fault->result), fault->result);
    if (!lineup->total) {
        text_puts(text, fault->met_by_work
                            ? ". No other work was unfinished, so this call may be the cause"
                            : ". This call is probably not the cause, but no work that the "
                              "checker saw was unfinished");
        return;
    }
    text_puts(text, ". This call is probably not the cause: ");
    if (lineup->total == 1)
        text_printf(text, "{0} %s",
                    fault->progress ? "was running" : "was the only work not known to be complete");
    else
        text_printf(
            text, "%s%zu operations were %s", lineup->incomplete ? "more than " : "", lineup->total,
            fault->progress ? "running, one on each busy stream" : "not known to be complete");
    if (lineup->unlisted)
        text_printf(text, " (%zu of them are not shown)", lineup->unlisted);
}

/* Braces in a hint stand for operations, and a shell needs no quotes around a mangled name. */
static bool is_plain_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    return name && *name && !name[strspn(name, plain)];
}

static void word_hint(struct text *text, const struct fault *fault, const struct lineup *lineup)
{
    if (fault->precursor_count)
        text_puts(text, "The earlier findings named above are likely causes: fix them first. ");
    if (!fault->progress && lineup->total > 1) {
        text_puts(text, "Run again with --blame to narrow this to the faulting operation.");
        return;
    }
    text_puts(text, "To find the faulting line, run: compute-sanitizer");
    for (size_t i = 0; i < lineup->count; i++) {
        const struct kernel *kernel = lineup->suspects[i].work->kernel;
        if (kernel && is_plain_name(kernel->name))
            text_printf(text, " --kernel-name kne=%s", kernel->name);
    }
    text_printf(text, " %s", fault->command);
}

static const char *precursor_role(enum kind kind)
{
    if (kind == KIND_RACE)
        return "likely cause, the earlier race finding";
    return kind == KIND_HOST_BUFFER ? "likely cause, the earlier host-buffer finding"
                                    : "likely cause, the earlier use-after-free finding";
}

struct account *device_fault_check(struct model *model, const struct fault *fault)
{
    struct account *account = account_new(KIND_DEVICE_FAULT, (struct certainty){0}, "sticky-error");
    if (!account)
        return NULL;
    struct lineup lineup = {0};
    gather(model, fault, true, &lineup);
    gather(model, fault, false, &lineup);
    account_mention(account, "reported by", &fault->met_by, true);
    mention_suspects(account, model, &lineup, fault->progress);
    for (size_t i = 0; i < fault->precursor_count; i++)
        account_mention(account, precursor_role(fault->precursors[i].kind),
                        &fault->precursors[i].actor, false);
    /* The summary line names the first operation, so a likely culprit goes there. */
    bool narrowed = lineup.total == 1 || (lineup.total && fault->progress);
    if (narrowed) {
        struct mention reporter = account->mentions[0];
        account->mentions[0] = account->mentions[1];
        account->mentions[1] = reporter;
        account->details[0] = account->details[1];
        account->details[1] = (struct text){0};
    }
    word_message(&account->message, fault, &lineup, narrowed);
    word_hint(&account->hint, fault, &lineup);
    return account;
}
