#include "src/report/advice.h"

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

void advice_add(struct resolved *resolved, const struct options *options)
{
    struct record *record = &resolved->record;
    bool is_catch_all = record_is_catch_all(record);
    const char *advice = is_catch_all ? for_catch_all(options) : for_inference(options);
    if (record->evidence == EVIDENCE_OBSERVED || !advice)
        return;
    struct text hint = {0};
    if (record->hint && *record->hint)
        text_printf(&hint, "%s ", record->hint);
    text_puts(&hint, advice);
    const char *kept = bag_keep(&resolved->bag, hint.bytes);
    record->hint = kept ? kept : record->hint;
}
