#include "src/report/resolve.h"

#include "src/finding/identity.h"
#include "src/finding/names.h"
#include "src/stack/capture/trace.h"
#include "src/stack/names/backtrace.h"
#include "src/stack/names/symbols.h"
#include "src/support/roomy_stack.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

stack_id operation_stack(const struct finding_operation *operation)
{
    return operation->site.stack || !operation->current ? operation->site.stack
                                                        : stack_capture_for_finding();
}

static struct record_operation resolve_operation(struct bag *bag,
                                                 const struct finding_operation *operation)
{
    const char *kernel =
        operation->kernel ? bag_keep(bag, symbols_demangle(operation->kernel)) : NULL;
    struct backtrace backtrace = backtrace_resolve(bag, operation->site, kernel);
    struct span api = api_as_written(backtrace.api);
    const char *api_name = bag_keep(bag, strndup(api.start, api.length));
    return (struct record_operation){.role = operation->role,
                                     .api = api_name ? api_name : backtrace.api,
                                     .kernel = backtrace.kernel,
                                     .mangled_kernel = operation->kernel,
                                     .stream = operation->stream,
                                     .detail = operation->detail,
                                     .thread = operation->site.thread,
                                     .frames = backtrace.frames,
                                     .frame_count = backtrace.count};
}

static void add_module_name(struct text *out, const struct record_operation *operation)
{
    const char *module = operation->frame_count ? operation->frames[0].module : NULL;
    text_puts(out, module ? path_base(module) : "the calling code");
}

/* Expands a {N} or {mN} at `at`, and returns what follows it; or NULL if there is none. */
static const char *expand_placeholder(struct text *out, const char *at, const struct record *record)
{
    if (*at != '{')
        return NULL;
    bool module = at[1] == 'm';
    const char *digits = at + 1 + module;
    char *end;
    size_t index = strtoul(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || *end != '}' || index >= record->operation_count)
        return NULL;
    const struct record_operation *operation = &record->operations[index];
    if (module) {
        add_module_name(out, operation);
    } else if (operation->kernel) {
        text_puts(out, "kernel ");
        function_add_short(out, operation->kernel);
    } else {
        text_puts(out, operation->api);
    }
    return end + 1;
}

static const char *expand(struct resolved *resolved, const char *wording)
{
    struct text out = {0};
    for (const char *at = wording; at && *at;) {
        const char *next = expand_placeholder(&out, at, &resolved->record);
        if (!next)
            text_add(&out, at, 1);
        at = next ? next : at + 1;
    }
    const char *expanded = bag_keep(&resolved->bag, out.bytes);
    return expanded ? expanded : wording;
}

static void identify(struct resolved *resolved)
{
    struct record *record = &resolved->record;
    resolved->id = record_path(record);
    snprintf(resolved->id_text, sizeof resolved->id_text, "%016" PRIx64, resolved->id);
    snprintf(resolved->fingerprint_text, sizeof resolved->fingerprint_text, "%016" PRIx64,
             record_fingerprint(record, WITHIN_BUILD));
    record->id = resolved->id_text;
    record->fingerprint = resolved->fingerprint_text;
}

struct job {
    struct bag *bag;
    struct finding_operation from;
    struct record_operation *to;
};

static void run_job(void *argument)
{
    struct job *job = argument;
    *job->to = resolve_operation(job->bag, &job->from);
}

void resolve_finding(struct resolved *resolved, const struct finding *finding)
{
    *resolved = (struct resolved){0};
    struct record_operation *operations =
        bag_keep(&resolved->bag, calloc(finding->operation_count + 1, sizeof *operations));
    resolved->record =
        (struct record){.kind = finding->kind,
                        .severity = finding->severity,
                        .evidence = finding->evidence,
                        .rule = finding->rule,
                        .count = 1,
                        .timeline = finding->timeline,
                        .operations = operations,
                        .operation_count = operations ? finding->operation_count : 0};
    for (size_t i = 0; i < resolved->record.operation_count; i++) {
        struct job job = {&resolved->bag, finding->operations[i], &operations[i]};
        job.from.site.stack = operation_stack(&job.from);
        run_with_roomy_stack(run_job, &job);
    }
    resolved->record.message = expand(resolved, finding->message ? finding->message : "");
    resolved->record.hint = expand(resolved, finding->hint);
    resolved->record.doubt = expand(resolved, finding->doubt);
    identify(resolved);
}
