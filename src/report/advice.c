#include "src/report/advice.h"

#include "src/finding/names.h"

static const char *for_catch_all(const struct options *options)
{
    if (options->exact)
        return "These launches could not be recorded.";
    if (options->thorough)
        return "These launches were not recorded; --exact records all that can be.";
    return "Run with --thorough to decide them.";
}

static const char *for_inference(const struct options *options)
{
    if (options->exact)
        return NULL;
    return options->thorough ? "--exact records every launch, and so checks the real accesses."
                             : "--thorough checks the real accesses.";
}

static bool is_pytorch_copy(const struct record_operation *operation)
{
    for (size_t i = 0; i < operation->frame_count && !operation->kernel; i++)
        if (operation->frames[i].module &&
            starts_with(path_base(operation->frames[i].module), "libtorch_cuda"))
            return true;
    return false;
}

static const char *for_host_memory(const struct record *record)
{
    if (record->kind != KIND_HOST_ACCESS && record->kind != KIND_HOST_BUFFER)
        return NULL;
    for (size_t i = 0; i < record->operation_count && i < 2; i++)
        if (record->operations[i].stream && is_pytorch_copy(&record->operations[i]))
            return "In PyTorch, follow a non_blocking=True copy with stream.synchronize() or "
                   "event.synchronize(); wait_stream does not make the CPU wait.";
    return NULL;
}

void advice_add(struct resolved *resolved, const struct options *options)
{
    struct record *record = &resolved->record;
    const char *advice = record_is_catch_all(record)             ? for_catch_all(options)
                         : record->evidence != EVIDENCE_OBSERVED ? for_inference(options)
                                                                 : for_host_memory(record);
    if (!advice)
        return;
    struct text hint = {0};
    if (record->hint && *record->hint)
        text_printf(&hint, "%s ", record->hint);
    text_puts(&hint, advice);
    const char *kept = bag_keep(&resolved->bag, hint.bytes);
    record->hint = kept ? kept : record->hint;
}
