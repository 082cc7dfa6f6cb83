#include "src/policy/policy.h"

#include "src/report/report.h"
#include "src/stack/capture/stack.h"
#include "src/stack/capture/trace.h"

#include <stdio.h>
#include <string.h>

enum { MOST_NESTED_EXPECTS = 32, NO_OVERRIDE = -1 };

HOT_DATA struct policy_state policy;
PER_THREAD struct policy_scopes policy_scopes;

static const struct options *options;
static _Atomic int expect_override = NO_OVERRIDE;

/* Kept as written, since --default-stream may not have been read yet. */
static PER_THREAD void *pushed_streams[MOST_NESTED_EXPECTS];
static PER_THREAD bool pushed_per_thread[MOST_NESTED_EXPECTS];

static enum expect expect_in_force(void)
{
    int expect = expect_override;
    return expect == NO_OVERRIDE ? options->expect : (enum expect)expect;
}

static bool named_expectation(struct expectation *expected)
{
    enum expect expect = expect_in_force();
    *expected = (struct expectation){ANY_CREATED_STREAM, false};
    if (expect == EXPECT_LEGACY)
        expected->stream = STREAM_LEGACY;
    if (expect == EXPECT_PER_THREAD)
        expected->stream = STREAM_PER_THREAD;
    return expect != EXPECT_AUTO && expect != EXPECT_ANY;
}

static void set_fast_path(void)
{
    if (!options || !options_check(options, KIND_WRONG_STREAM))
        return;
    struct expectation expected;
    bool named = named_expectation(&expected);
    policy.barred[STREAM_LEGACY] = named && wrong_stream(expected, STREAM_LEGACY);
    policy.barred[STREAM_PER_THREAD] = named && wrong_stream(expected, STREAM_PER_THREAD);
    policy.compares_modules = expect_in_force() == EXPECT_AUTO;
}

void policy_start(const struct options *chosen)
{
    options = chosen;
    set_fast_path();
}

void policy_override_expect(const enum expect *expect)
{
    expect_override = expect ? (int)*expect : NO_OVERRIDE;
    set_fast_path();
}

void policy_expect_push(void *stream, int per_thread)
{
    unsigned depth = policy_scopes.expecting++;
    if (depth < MOST_NESTED_EXPECTS) {
        pushed_streams[depth] = stream;
        pushed_per_thread[depth] = per_thread;
    }
}

static void leave_scope(unsigned *depth, const char *function)
{
    if (*depth)
        --*depth;
    else if (options)
        report_note("%s was called with nothing to end on its thread", function);
}

void policy_expect_pop(void)
{
    leave_scope(&policy_scopes.expecting, "streamsan_expect_pop");
}

void policy_ignore_begin(void)
{
    policy_scopes.ignoring++;
}

void policy_ignore_end(void)
{
    leave_scope(&policy_scopes.ignoring, "streamsan_ignore_end");
}

void policy_set_custom(const struct streamsan_policy *custom)
{
    policy.custom = custom;
}

bool policy_is_custom(void)
{
    return policy.custom != NULL;
}

handle policy_stream_named(void *stream, int per_thread)
{
    if (stream)
        return (handle)stream;
    if (options && options->default_stream != DEFAULT_STREAM_AS_BUILT)
        per_thread = options->default_stream == DEFAULT_STREAM_PER_THREAD;
    return per_thread ? STREAM_PER_THREAD : STREAM_LEGACY;
}

static enum disposition report_mismatch(struct stream_use *use, struct expectation expected,
                                        enum severity severity)
{
    struct wrong_stream_finding mismatch;
    wrong_stream_outline(&mismatch, use, severity);
    enum disposition disposition = report_repeat(&mismatch.finding);
    if (disposition != FINDING_UNSEEN)
        return disposition;
    wrong_stream_word(&mismatch, use, expected);
    return report_submit(&mismatch.finding);
}

static void judge_against(struct stream_use *use, struct expectation expected)
{
    if (!wrong_stream(expected, use->stream))
        return;
    stream_use_locate(use);
    report_mismatch(use, expected, SEVERITY_ERROR);
}

static void judge_in_scope(struct stream_use *use)
{
    unsigned top = policy_scopes.expecting - 1;
    if (top >= MOST_NESTED_EXPECTS) {
        report_note("streamsan_expect_push is nested more than %d deep; streams are not checked "
                    "in the deeper scopes",
                    MOST_NESTED_EXPECTS);
        return;
    }
    handle stream = policy_stream_named(pushed_streams[top], pushed_per_thread[top]);
    judge_against(use, (struct expectation){stream, true});
}

/* Fills streamsan_mismatch.modules. */
static void list_modules(stack_id stack, const char *paths[STACK_DEPTH + 1])
{
    struct trace trace;
    stack_read(stack, &trace);
    size_t count = 0;
    for (size_t i = 0; i < trace.count; i++) {
        const struct module *module = trace.objects[i] ? &trace.objects[i]->module : NULL;
        if (module && (module->role == MODULE_USER || module->role == MODULE_VENDOR) &&
            (!count || paths[count - 1] != module->path))
            paths[count++] = module->path;
    }
    paths[count] = NULL;
}

static int ask_judge(const struct streamsan_policy *custom, const struct stream_use *use)
{
    if (!custom->judge)
        return STREAMSAN_ERROR;
    const char *name = use->direct ? NULL : stack_runtime_function(use->site.stack);
    bool is_runtime = name || strstr(use->site.api, "cuda");
    char api[128];
    (void)snprintf(api, sizeof api, "%s", name ? name : use->site.api);
    char *suffix = strstr(api, "_pt");
    if (suffix)
        *suffix = '\0';
    const char *modules[STACK_DEPTH + 1];
    list_modules(use->site.stack, modules);
    return custom->judge(&(struct streamsan_mismatch){api, is_runtime, use->direct,
                                                      use->in_vendor_library,
                                                      stream_is_default(use->stream), modules});
}

static policy_objection *judge_by_custom(struct stream_use *use,
                                         const struct streamsan_policy *custom)
{
    struct expectation expected = {(handle)custom->only_stream, custom->only_stream != NULL};
    if (!wrong_stream(expected, use->stream))
        return NULL;
    stream_use_locate(use);
    int judgement = ask_judge(custom, use);
    if (judgement == STREAMSAN_EXEMPT)
        return NULL;
    bool error = judgement != STREAMSAN_WARNING;
    enum disposition disposition =
        report_mismatch(use, expected, error ? SEVERITY_ERROR : SEVERITY_WARNING);
    return error && disposition == FINDING_REPORTED ? custom->on_error : NULL;
}

policy_objection *policy_judge(struct stream_use *use, const void *caller)
{
    const struct streamsan_policy *custom = policy.custom;
    struct expectation expected;
    if (policy_ignoring() || !options_check(options, KIND_WRONG_STREAM))
        return NULL;
    if (policy_scopes.expecting)
        judge_in_scope(use);
    else if (custom)
        return judge_by_custom(use, custom);
    else if (named_expectation(&expected))
        judge_against(use, expected);
    else if (policy.compares_modules && use->was_zero && !use->lacks_twin)
        mixed_defaults_add(module_at(caller), use);
    return NULL;
}
