#include "src/model/kernel/lesson.h"

#include "src/model/limits.h"

#include <stdlib.h>

enum { MODES = ACCESS_ATOMIC_READ + 1, PIECES = 4 };

/* One pointer's reaches in one mode. The last takes in all further ranges, with the gaps. */
struct pieces {
    size_t count;
    struct reach at[PIECES];
};

/* The bytes from `start` up to `end` belong to the pointers from `first` up to `last`, which hold
 * one address; or to none, if those two are the same. */
struct claim {
    uintptr_t start, end;
    size_t first, last;
};

struct study {
    const struct snapshot *snapshot;
    bool unexplained;
    struct claim last; /* a kernel that scatters sends millions of ranges under one pointer */
    struct pieces of_pointer[][MODES];
};

struct study *study_begin(const struct snapshot *snapshot)
{
    struct study *study =
        model_calloc(1, sizeof *study + snapshot->pointer_count * sizeof *study->of_pointer);
    if (study)
        study->snapshot = snapshot;
    return study;
}

static void add_piece(struct pieces *pieces, struct reach reach)
{
    struct reach *last = pieces->count ? &pieces->at[pieces->count - 1] : NULL;
    bool adjoins = last && reach.from <= last->to && reach.to >= last->from;
    if (!adjoins && pieces->count < PIECES) {
        pieces->at[pieces->count++] = reach;
        return;
    }
    last->has_holes |= reach.has_holes || !adjoins;
    last->from = reach.from < last->from ? reach.from : last->from;
    last->to = reach.to > last->to ? reach.to : last->to;
}

/* The number of pointers at or below `address`. */
static size_t rank(const struct snapshot *snapshot, uintptr_t address)
{
    size_t low = 0, high = snapshot->pointer_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (snapshot->pointers[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uintptr_t lesser(uintptr_t one, uintptr_t other)
{
    return one < other ? one : other;
}

/* A byte belongs to the nearest pointer into its owner: the one below it, or else the one above. */
static struct claim claim_from(const struct snapshot *snapshot, uintptr_t start)
{
    size_t place = rank(snapshot, start);
    const struct pointer *below = place ? &snapshot->pointers[place - 1] : NULL;
    const struct pointer *above =
        place < snapshot->pointer_count ? &snapshot->pointers[place] : NULL;
    uintptr_t end = above ? above->address : UINTPTR_MAX;
    if (below && start < below->owner_end)
        return (struct claim){start, lesser(end, below->owner_end),
                              rank(snapshot, below->address - 1), place};
    if (above && start >= above->owner_start)
        return (struct claim){start, end, place, rank(snapshot, above->address)};
    return (struct claim){start, above ? above->owner_start : end, place, place};
}

void study_add(struct study *study, enum access_mode mode, uintptr_t start, uintptr_t end,
               bool has_holes)
{
    struct claim *claim = &study->last;
    for (uintptr_t stop; start < end; start = stop) {
        if (start < claim->start || start >= claim->end)
            *claim = claim_from(study->snapshot, start);
        stop = lesser(end, claim->end);
        study->unexplained |= claim->first == claim->last;
        for (size_t i = claim->first; i < claim->last; i++) {
            const struct pointer *pointer = &study->snapshot->pointers[i];
            add_piece(&study->of_pointer[i][mode],
                      (struct reach){pointer->offset, (uint8_t)mode, has_holes,
                                     claim->last - claim->first > 1,
                                     (intptr_t)(start - pointer->address),
                                     (intptr_t)(stop - pointer->address)});
        }
    }
}

bool study_is_coarse(const struct study *study, enum access_mode mode, uintptr_t start,
                     uintptr_t end)
{
    const struct claim *claim = &study->last;
    if (start < claim->start || end > claim->end || (unsigned)mode >= MODES)
        return false;
    if (claim->first == claim->last)
        return true;
    const struct pieces *pieces = &study->of_pointer[claim->first][mode];
    const struct reach *last = &pieces->at[PIECES - 1];
    return pieces->count == PIECES && last->has_holes &&
           (intptr_t)(start - study->snapshot->pointers[claim->first].address) >= last->from;
}

static int in_order(const void *left, const void *right)
{
    const struct reach *one = left, *other = right;
    if (one->offset != other->offset)
        return one->offset < other->offset ? -1 : 1;
    if (one->mode != other->mode)
        return one->mode < other->mode ? -1 : 1;
    return (one->from > other->from) - (one->from < other->from);
}

static struct lesson *new_lesson(size_t room)
{
    return model_calloc(1, sizeof(struct lesson) + room * sizeof(struct reach));
}

static void take_reaches(struct lesson *lesson, const struct pointer *pointer,
                         const struct pieces of_mode[MODES])
{
    enum { BLOCK_ROUNDING = 512 }; /* pools round sizes up to this */
    size_t widest = 0;
    for (const struct pieces *pieces = of_mode; pieces < of_mode + MODES; pieces++) {
        size_t bytes = 0;
        for (size_t i = 0; i < pieces->count; i++) {
            lesson->reaches[lesson->count++] = pieces->at[i];
            bytes += (size_t)(pieces->at[i].to - pieces->at[i].from);
        }
        widest = bytes > widest ? bytes : widest;
    }
    size_t size = pointer->owner_end - pointer->owner_start;
    lesson->on_slices |= widest && size != BLOCK_ROUNDING && widest <= size / 4 * 3;
}

struct lesson *study_finish(struct study *study)
{
    size_t pointer_count = study->snapshot->pointer_count, count = 0;
    for (size_t i = 0; i < pointer_count; i++)
        for (size_t mode = 0; mode < MODES; mode++)
            count += study->of_pointer[i][mode].count;
    struct lesson *lesson = new_lesson(count);
    if (lesson) {
        lesson->unexplained = study->unexplained;
        for (size_t i = 0; i < pointer_count; i++)
            take_reaches(lesson, &study->snapshot->pointers[i], study->of_pointer[i]);
        qsort(lesson->reaches, count, sizeof(struct reach), in_order);
    }
    free(study);
    return lesson;
}

uint64_t lesson_hash(const struct lesson *lesson)
{
    uint64_t hash = lesson->count;
    for (const struct reach *reach = lesson->reaches; reach < lesson->reaches + lesson->count;
         reach++) {
        uint64_t sort =
            (uint64_t)reach->offset << 16 | (unsigned)reach->mode << 1 | reach->has_holes;
        hash = map_key(map_key(map_key(hash, sort), (uint64_t)reach->from), (uint64_t)reach->to);
    }
    return hash;
}

struct lesson *lesson_core(const struct lesson *lesson)
{
    struct lesson *core = new_lesson(lesson->count);
    for (size_t i = 0; core && i < lesson->count; i++)
        if (!lesson->reaches[i].has_holes && !lesson->reaches[i].is_shared)
            core->reaches[core->count++] = lesson->reaches[i];
    return core;
}

bool lesson_narrow(struct lesson *core, const struct lesson *lesson)
{
    size_t kept = 0;
    bool lost = false;
    for (size_t i = 0; i < core->count; i++) {
        struct reach reach = core->reaches[i];
        const struct reach *twin =
            bsearch(&reach, lesson->reaches, lesson->count, sizeof reach, in_order);
        if (twin && (twin->to != reach.to || twin->has_holes))
            reach.to = reach.from + 1;
        lost |= !twin || reach.to != core->reaches[i].to;
        if (twin)
            core->reaches[kept++] = reach;
    }
    core->count = kept;
    return lost;
}
