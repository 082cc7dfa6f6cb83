#include "interpose/intrusive/guard/touches.h"

#include "interpose/entry/entry.h"
#include "interpose/intrusive/guard/pages.h"
#include "src/policy/policy.h"
#include "src/stack/capture/stack.h"
#include "src/stack/capture/trace.h"
#include "src/stack/names/frame_names.h"

#include <sys/mman.h>

enum { OWN_STACK_BYTES = 1 << 20 };

struct judgement {
    struct host_touch touch;
    const ucontext_t *context; /* NULL for a call */
    signal_mask mask;
    enum touch_outcome outcome;
};

static void *_Atomic spare_stack;

bool touches_are_own(void)
{
    return this_thread.in_checker || this_thread.in_driver;
}

/* The driver's threads copy between host buffers, and NVIDIA's libraries poll and fill pinned
 * memory in step with their kernels. Either may do so through libc. */
static bool is_cuda_at_work(stack_id stack)
{
    struct trace trace;
    stack_read(stack, &trace);
    for (size_t i = 0; i < trace.count && trace.objects[i]; i++) {
        const struct module *module = &trace.objects[i]->module;
        if (module->role != MODULE_CHECKER && !is_system_library(module->name))
            return module->role != MODULE_USER;
    }
    return false;
}

static void judge(struct judgement *judgement, stack_id stack)
{
    judgement->touch.site.stack = stack;
    judgement->touch.site.thread = this_thread_id();
    if (!is_cuda_at_work(stack))
        judgement->outcome = engine_host_touch(&judgement->touch) ? TOUCH_FOLLOWED : TOUCH_JUDGED;
    pages_resume();
}

/* The handler may have come on the thread's alternate signal stack. The kernel takes that for free
 * once we have left it, and would put the next signal's frame on top of ours. */
static void judge_fault(void *argument)
{
    struct judgement *judgement = argument;
    struct registers at = cpu_registers(judgement->context);
    stack_t alternate;
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &alternate);
    mask_exchange(judgement->mask);
    judge(judgement, stack_capture_interrupted(at.instruction, at.stack_pointer, at.frame_pointer));
    mask_exchange(EVERY_SIGNAL);
    sigaltstack(&alternate, NULL);
}

static void judge_on_own_stack(struct judgement *judgement)
{
    char *stack = atomic_exchange(&spare_stack, NULL);
    if (!stack)
        stack = mmap(NULL, OWN_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        pages_abandon(judgement->touch.bytes);
        return;
    }
    cpu_call_on_stack(judgement, judge_fault, stack + OWN_STACK_BYTES);
    if ((stack = atomic_exchange(&spare_stack, stack)))
        munmap(stack, OWN_STACK_BYTES);
}

static bool must_judge(const struct host_touch *touch)
{
    enum touched_bytes bytes = policy_ignoring() ? BYTES_FREE : engine_look_at(touch);
    if (bytes == BYTES_UNKNOWN)
        pages_abandon(touch->bytes);
    return bytes == BYTES_GUARDED;
}

enum touch_outcome touches_judge_fault(struct host_touch touch, const ucontext_t *context,
                                       signal_mask mask)
{
    struct judgement judgement = {touch, context, mask, TOUCH_HARMLESS};
    judgement.touch.site.api = touch.writes ? "CPU write" : "CPU read";
    struct entry entry = checker_enter();
    if (must_judge(&touch))
        judge_on_own_stack(&judgement);
    checker_leave(entry);
    return judgement.outcome;
}

void touches_judge_call(const char *function, struct address_range bytes, bool writes)
{
    struct judgement judgement = {.touch = {bytes, writes, .site.api = function}};
    struct entry entry = checker_enter();
    if (must_judge(&judgement.touch))
        judge(&judgement, stack_capture());
    checker_leave(entry);
}
