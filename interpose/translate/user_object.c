/* Graphs' user objects. A destructor runs inside a trampoline, because its start proves that the
 * launches which held the object are over. */
#include "interpose/entry/entry.h"
#include "interpose/translate/submit.h"
#include "interpose/translate/translate.h"

#include <stdlib.h>

struct destructor {
    CUhostFn function;
    void *user_data;
    handle object;
};

static void run_destructor(void *data)
{
    const struct destructor destructor = *(struct destructor *)data;
    struct entry entry = checker_enter();
    bool was_in_host_function = this_thread.in_host_function;
    this_thread.in_host_function = true; /* no CUDA call is allowed here, ours included */
    if (!entry.nested)
        operation_submit(&(struct operation){
            .type = OP_USER_OBJECT_DESTROY,
            .site = {.api = "a user object's destructor", .thread = this_thread_id()},
            .user_object = destructor.object,
        });
    this_thread.in_host_function = was_in_host_function;
    free(data);
    checker_leave(entry);
    destructor.function(destructor.user_data);
}

static void insert_trampoline(struct driver_call *state)
{
    struct call *call = &state->call;
    struct destructor *destructor = ARG(call, function) ? malloc(sizeof *destructor) : NULL;
    if (!destructor)
        return;
    *destructor = (struct destructor){POINTER(call, function), POINTER(call, user_data), 0};
    state->owned = destructor;
    ARG(call, user_data) = (word)destructor;
    ARG(call, function) = (word)run_destructor;
}

static void created(struct driver_call *state)
{
    struct destructor *destructor = state->owned;
    if (destructor)
        destructor->object = call_output(state);
    state->owned = NULL;
}

static void retained(struct driver_call *state)
{
    state->op.user_object = ARG(&state->call, user_object);
}

/* A clone holds its source's objects, and so does a graph that takes another as a child. */
static void copied(struct driver_call *state)
{
    if (HAS(&state->call, out))
        state->op.graph = call_output(state);
    state->op.source_graph = ARG(&state->call, source);
}

const struct translator as_user_object = {
    .type = OP_OTHER, .forward = insert_trampoline, .after = created};
const struct translator as_retain_object = {.type = OP_GRAPH_RETAIN, .after = retained};
const struct translator as_copy_graph = {.type = OP_GRAPH_INCLUDE, .after = copied};
