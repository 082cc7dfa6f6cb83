/* What the stub of a driver function that the call table lacks does before it jumps there. */
#include "interpose/driver/driver.h"
#include "interpose/entry/entry.h"
#include "interpose/linker/stubs.h"
#include "interpose/linker/unknown.h"
#include "interpose/process/start.h"
#include "interpose/translate/submit.h"
#include "src/output/counters.h"
#include "src/output/note.h"

static void raise_doubt(const char *name, const void *target)
{
    driver_ensure(target);
    this_thread.in_driver = true;
    operation_submit(&(struct operation){
        .type = OP_UNKNOWN,
        .site = {.api = name, .thread = this_thread_id()},
        .context = this_thread.in_host_function ? 0 : driver_current_context(),
    });
    this_thread.in_driver = false;
}

void *unknown_call(unsigned index)
{
    static atomic_bool noted[UNKNOWN_STUBS];
    void *target = unknown_targets[index];
    struct entry entry = checker_enter();
    if (!entry.nested && !this_thread.in_driver && checker_ensure_started()) {
        counter_add(COUNTER_UNCHECKED_CALLS, 1);
        if (!noted[index] && !atomic_exchange(&noted[index], true))
            report_note("the checker does not know %s. Its calls are not checked, and from each "
                        "until the device is synchronized, ordering errors are only warnings.",
                        unknown_name(index));
        if (checker.needs_operations)
            raise_doubt(unknown_name(index), target);
    }
    checker_leave(entry);
    return target;
}
