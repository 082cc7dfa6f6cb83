#include "src/policy/wrong_stream.h"

#include <stdio.h>

/* By stream: a created one, legacy, per-thread. */
static const struct {
    const char *name, *rule, *in_full, *expected;
} words[] = {
    [ANY_CREATED_STREAM] = {"created", "mismatch/created", "a created stream", "a created stream"},
    [STREAM_LEGACY] = {"legacy", "mismatch/legacy", "the legacy default stream", "legacy"},
    [STREAM_PER_THREAD] = {"per-thread", "mismatch/per-thread", "the per-thread default stream",
                           "per-thread"},
};

static const char vendor_hint[] =
    "NVIDIA's libraries use the legacy stream until they are given another, in every build. Set "
    "yours with cublasSetStream, cufftSetStream or the like.";

static handle kind_of(handle stream)
{
    return stream_is_default(stream) ? stream : ANY_CREATED_STREAM;
}

static struct finding_operation operation_of(const struct stream_use *use, bool current)
{
    return (struct finding_operation){.site = use->site,
                                      .kernel = use->kernel,
                                      .stream = words[kind_of(use->stream)].name,
                                      .current = current};
}

void wrong_stream_outline(struct wrong_stream_finding *out, const struct stream_use *use,
                          enum severity severity)
{
    out->operations[0] = operation_of(use, true);
    out->finding = (struct finding){.kind = KIND_WRONG_STREAM,
                                    .severity = severity,
                                    .rule = words[kind_of(use->stream)].rule,
                                    .message = "",
                                    .operations = out->operations,
                                    .operation_count = 1};
}

static const char *hint_for_other_default(const struct stream_use *use)
{
    bool on_legacy = use->stream == STREAM_LEGACY;
    if (!use->was_zero)
        return on_legacy
                   ? "the call names cudaStreamLegacy. Pass cudaStreamPerThread or a created "
                     "stream instead."
                   : "the call names cudaStreamPerThread. Pass 0 or a created stream instead.";
    if (use->lacks_twin)
        return "stream 0 is the legacy stream for {0} in every build. Use a form of the call that "
               "takes a stream, and pass cudaStreamPerThread.";
    if (on_legacy)
        return use->implicit ? "{m0} was built without --default-stream per-thread. Rebuild it, or "
                               "use the call's Async form with cudaStreamPerThread."
                             : "{m0} was built without --default-stream per-thread. Rebuild it, or "
                               "pass it cudaStreamPerThread.";
    return use->implicit ? "{m0} was built with --default-stream per-thread. Rebuild it without, "
                           "or use the call's Async form with cudaStreamLegacy."
                         : "{m0} was built with --default-stream per-thread. Rebuild it without, "
                           "or pass it cudaStreamLegacy.";
}

static const char *hint(const struct stream_use *use, struct expectation expected)
{
    if (use->in_vendor_library)
        return vendor_hint;
    if (stream_is_default(use->stream) && stream_is_default(expected.stream))
        return hint_for_other_default(use);
    if (use->implicit)
        return "{0} always uses a default stream. Use its Async form on your stream, then "
               "synchronize that stream if the host needs the result.";
    if (use->was_zero)
        return "the stream argument is 0, as when it is left out. Pass your stream down to this "
               "call.";
    return "pass the expected stream down to this call.";
}

void wrong_stream_word(struct wrong_stream_finding *out, const struct stream_use *use,
                       struct expectation expected)
{
    const char *wanted = words[kind_of(expected.stream)].expected;
    if (expected.alone && !stream_is_default(expected.stream))
        wanted = "the one stream that the program allows here";
    (void)snprintf(out->message, sizeof out->message, "{0} ran on %s; expected %s",
                   words[kind_of(use->stream)].in_full, wanted);
    out->finding.message = out->message;
    out->finding.hint = hint(use, expected);
}

void wrong_stream_mixed(struct wrong_stream_finding *out, const struct stream_use *legacy,
                        const struct stream_use *per_thread)
{
    out->operations[0] = operation_of(legacy, false);
    out->operations[1] = operation_of(per_thread, false);
    out->finding = (struct finding){
        .kind = KIND_WRONG_STREAM,
        .severity = SEVERITY_WARNING,
        .rule = "mixed-defaults",
        .message = "stream 0 means the legacy default stream to {0} in {m0}, but the per-thread "
                   "one to {1} in {m1}",
        .hint =
            legacy->in_vendor_library
                ? vendor_hint
                : "build both with the same --default-stream setting, or pass cudaStreamPerThread "
                  "or "
                  "a created stream in place of 0. --expect=per-thread shows every legacy call.",
        .operations = out->operations,
        .operation_count = 2,
        .doubt = "the two modules are meant to use different default streams",
    };
}
