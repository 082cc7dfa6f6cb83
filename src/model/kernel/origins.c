#include "src/model/kernel/origins.h"

#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

struct origin *origin_find(const struct origins *origins, const struct kernel *kernel,
                           stack_id stack)
{
    return map_get(&origins->by_path, map_key((uintptr_t)kernel, stack));
}

HOT_CODE struct origin *origin_follow(struct origins *origins, const struct kernel *kernel,
                                      stack_id stack)
{
    enum { ORIGIN_LINES = 3 };
    struct origin *last = origins->last, *origin = last ? last->next : NULL;
    if (UNLIKELY(!origin || origin->key != map_key((uintptr_t)kernel, stack)))
        origin = origin_find(origins, kernel, stack);
    if (LIKELY(last))
        last->next = origin;
    if (LIKELY(origin && origin->next))
        prefetch_lines(origin->next, ORIGIN_LINES);
    return origins->last = origin;
}

struct origin *origin_get(struct origins *origins, const struct kernel *kernel, stack_id stack)
{
    struct origin *origin = origin_find(origins, kernel, stack);
    if (origin || limit_is_full(LIMIT_ORIGINS, origins->by_path.count))
        return origin;
    origin = model_lasting(sizeof *origin + kernel->argument_bytes / WORD);
    if (!origin)
        return NULL;
    origin->key = map_key((uintptr_t)kernel, stack);
    return model_put(&origins->by_path, origin->key, origin) ? origin : NULL;
}

struct known_shape *origin_shape(const struct origins *origins, const struct origin *origin,
                                 uint64_t shape)
{
    return map_get(&origins->shapes, map_key((uintptr_t)origin, shape));
}

struct known_shape *origin_outline(const struct origins *origins, const struct origin *origin,
                                   uint64_t outline)
{
    return map_get(&origins->outlines, map_key((uintptr_t)origin, outline));
}

/* Returns whether that belied what the origin's lessons had in common. */
static bool generalize(struct origin *origin, const struct snapshot *snapshot,
                       const struct lesson *lesson)
{
    for (size_t i = 0; i < snapshot->pointer_count; i++)
        origin->word_modes[snapshot->pointers[i].offset / WORD] |=
            WORD_WAS_POINTER | (snapshot->pointers[i].owner_is_freed ? WORD_WAS_STALE : 0);
    for (size_t i = 0; i < lesson->count; i++) {
        const struct reach *reach = &lesson->reaches[i];
        origin->word_modes[reach->offset / WORD] |= (uint8_t)(1U << reach->mode);
        origin->reaches_back |= reach->from < 0;
    }
    origin->unexplained |= lesson->unexplained;
    origin->on_slices |= lesson->on_slices;
    if (origin->core)
        return lesson_narrow(origin->core, lesson);
    origin->core = lesson_core(lesson);
    memcpy(origin->grid, snapshot->launch.grid, sizeof origin->grid);
    return false;
}

/* A shape that is not kept is only judged more loosely, so this limit needs no note. */
static struct known_shape *add_shape(struct origins *origins, struct origin *origin, uint64_t shape)
{
    struct known_shape *known =
        origins->shapes.count < limits[LIMIT_SHAPES] ? model_lasting(sizeof *known) : NULL;
    if (!known || !model_put(&origins->shapes, map_key((uintptr_t)origin, shape), known))
        return NULL;
    known->quota = (struct quota){origin->quota.phase, origin->quota.sweep, 0};
    origin->shape_count++;
    return known;
}

void origin_teach(struct origins *origins, struct origin *origin, const struct snapshot *snapshot,
                  struct lesson *lesson, uint64_t serial)
{
    if (generalize(origin, snapshot, lesson))
        origin->contradicted = serial;
    uint64_t shape = snapshot->launch.likeness.shape;
    struct known_shape *known = origin_shape(origins, origin, shape);
    if (!known && (known = add_shape(origins, origin, shape))) {
        known->lesson = lesson;
        origin->known_grids |= origin_grid_bit(&snapshot->launch);
        model_put(&origins->outlines, map_key((uintptr_t)origin, snapshot->outline), known);
        uint64_t key = map_key((uintptr_t)origin, lesson_hash(lesson));
        origin->idle_shapes += map_get(&origins->lessons, key) != NULL;
        model_put(&origins->lessons, key, origin);
        return;
    }
    if (known && known->lesson && lesson_hash(known->lesson) != lesson_hash(lesson)) {
        free(known->lesson);
        known->lesson = NULL;
        origin->contradicted = serial;
    }
    free(lesson);
}
