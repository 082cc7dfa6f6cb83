/* Kernel launches. */
#include "src/checks/host_buffer.h"
#include "src/engine/discovery.h"
#include "src/engine/ops/handlers.h"

bool launch_prepare(struct turn *turn, const struct launch *launch)
{
    const struct kernel_notes *notes = inference_notes(launch);
    bool signals = false;
    for (uint32_t i = 0; notes && i < notes->slot_count; i++) {
        uintptr_t word = slot_word(launch, &notes->slots[i]);
        struct allocation *holder = memory_find(&turn->model->memory, word);
        if (!holder || holder->kind != MEMORY_PINNED || holder->is_freed ||
            !role_may_write(notes->slots[i].role))
            continue;
        signals = true;
        host_buffer_kernel_writes(turn->model, &turn->outbox, memory_owner(holder, word), word,
                                  WATCH_COMPARE);
    }
    return signals;
}

bool launch_touch(struct step *step, const struct launch *launch)
{
    struct model *model = step->turn->model;
    struct kernel_notes *notes = inference_notes(launch);
    size_t count = 0;
    if (!notes) {
        step_touch_unknown(step);
        return false;
    }
    inference_run(&model->memory, notes, launch, true, model->arguments, &count);
    return step_touch_arguments(step, model->arguments, count);
}

static void before_kernel(struct turn *turn)
{
    struct stream *stream;
    if (turn->carried->described && engine.checks_memory &&
        launch_prepare(turn, &turn->op->launch) && (stream = turn_stream(turn)))
        turn_expect_signal(turn, stream);
}

/* Leaves the arguments in the model. Returns false if they are unknown. */
static bool infer(struct turn *turn, size_t *count)
{
    struct model *model = turn->model;
    const struct launch *launch = &turn->op->launch;
    struct kernel_notes *notes = inference_notes(launch);
    if (UNLIKELY(!notes))
        return false;
    if (notes->slot_count &&
        UNLIKELY(!inference_run(&model->memory, notes, launch, false, model->arguments, count))) {
        discover_arguments(turn, launch);
        inference_run(&model->memory, notes, launch, true, model->arguments, count);
    }
    return true;
}

static void kernel_launched(struct turn *turn)
{
    struct model *model = turn->model;
    size_t count = 0;
    bool known = !engine.checks_memory || infer(turn, &count);
    struct stream *stream = turn_stream(turn);
    if (UNLIKELY(!stream))
        return;
    struct step step;
    order_enqueue(&model->order, stream);
    order_run_code(&model->order, stream);
    step_begin(&step, turn, stream, stream->point, 1, false);
    if (UNLIKELY(!known)) {
        step_touch_unknown(&step);
    } else if (count && UNLIKELY(step_touch_arguments(&step, model->arguments, count))) {
        turn_signal(turn, stream);
        if (!engine.kernels_signal)
            engine.kernels_signal = true;
    }
    step_log(&step);
    step_end(&step, NULL);
    if (UNLIKELY(turn->op->event))
        event_record(turn, turn->op->event, stream->point, true);
}

const struct handler handle_kernel = {before_kernel, kernel_launched, .can_be_captured = true};
