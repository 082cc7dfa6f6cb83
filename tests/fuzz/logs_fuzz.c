/* Whatever a log holds, the findings read from it can be printed as plain text. */
#include "src/cli/logs/log_reader.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct results results = {0};
    /* Twice, as two processes, so that findings are folded. */
    for (int process = 0; process < 2 && size > 0; process++) {
        FILE *log = fmemopen((void *)data, size, "r");
        assert(log);
        results_read_log(&results, log, "fuzzed.jsonl");
        fclose(log);
    }
    struct text out = {0};
    for (size_t i = 0; i < results.entry_count; i++)
        render_record(&out, &results.entries[i].record, (struct style){0});
    const struct totals totals = results_totals(&results, NULL);
    render_totals(&out, &totals, (struct style){0});
    assert(totals.errors + totals.warnings == results.entry_count);
    assert(!has_control_characters(text_string(&out)));
    text_free(&out);
    results_free(&results);
    return 0;
}
