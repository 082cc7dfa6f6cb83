/* stack_runtime_function, apart from stack.c because it reads symbols. */
#include "src/finding/names.h"
#include "src/output/locks.h"
#include "src/stack/capture/stack.h"
#include "src/stack/names/backtrace.h"
#include "src/support/map.h"
#include "src/support/roomy_stack.h"
#include "src/support/shared_map.h"
#include "src/support/shelter.h"

struct question {
    stack_id stack;
    const char *symbol;
};

static void answer(void *argument)
{
    struct question *question = argument;
    question->symbol = backtrace_runtime_entry(question->stack);
}

const char *stack_runtime_function(stack_id stack)
{
    /* At most one entry for each interned stack. */
    static struct shared_map answers;
    static char none[] = "";

    char *name = shared_map_get(&answers, map_key(0, stack));
    if (!name) {
        struct question question = {.stack = stack};
        shelter_begin();
        run_with_roomy_stack(answer, &question);
        name = question.symbol
                   ? strndup(question.symbol, api_without_stream_suffix(question.symbol).length)
                   : none;
        report_lock(LOCK_STACKS);
        if (name)
            shared_map_put(&answers, map_key(0, stack), name);
        report_unlock(LOCK_STACKS);
        shelter_end();
    }
    return name == none ? NULL : name;
}
