#include "interpose/hooks/test_runner.h"

#include "interpose/driver/driver.h"
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/intrusive.h"
#include "src/engine/engine.h"
#include "src/engine/unfinished.h"
#include "src/options/table.h"
#include "src/output/inbox.h"
#include "src/policy/policy.h"

enum { MOST_CONTEXTS = 64 };

int test_runner_open_inbox(const char *path)
{
    struct entry entry = checker_enter();
    int failure = inbox_open(path);
    checker_leave(entry);
    return failure;
}

const char *test_runner_set_expect(const char *value)
{
    static struct text problem;
    struct entry entry = checker_enter();
    struct options parsed = {0};
    text_free(&problem);
    bool is_valid =
        !value || option_set(&parsed, &option_rows[OPTION_expect], value, FOR_LIBRARY, &problem);
    if (is_valid)
        policy_override_expect(value ? &parsed.expect : NULL);
    checker_leave(entry);
    return is_valid ? NULL : text_string(&problem);
}

/* The engine and the intrusive modes see it as they would the program's own cuCtxSynchronize, so
 * recordings arrive and upload sources are compared. */
static void wait_for_context(handle context)
{
    if (DRIVER_ASK(push_context, (CUcontext)context) != CUDA_SUCCESS)
        return;
    struct operation op = {
        .type = OP_CONTEXT_SYNC,
        .site = {.api = "the wait at the test's end", .thread = this_thread_id()},
        .context = context,
    };
    engine_before(&op);
    if (checker.intrusive)
        intrusive_before(&op);
    op.result = (int)driver.synchronize_context();
    engine_after(&op);
    if (checker.intrusive)
        intrusive_after(&op);
    CUcontext left;
    DRIVER_ASK(pop_context, &left);
}

void test_runner_wait_for_devices(void)
{
    if (!checker_is_started())
        return;
    struct entry entry = checker_enter();
    handle contexts[MOST_CONTEXTS];
    size_t count = engine_contexts_to_wait_for(contexts, COUNT_OF(contexts));
    this_thread.in_driver = true;
    for (size_t i = 0; i < count; i++)
        wait_for_context(contexts[i]);
    this_thread.in_driver = false;
    checker_leave(entry);
}

void test_runner_report_held_back(void)
{
    if (!checker_is_started())
        return;
    struct entry entry = checker_enter();
    engine_finish();
    checker_leave(entry);
}
