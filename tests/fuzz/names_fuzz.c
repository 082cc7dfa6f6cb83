/* Any name from the checked program can be taken apart, printed as text and suppressed. */
#include "src/finding/names.h"
#include "src/finding/suppressions.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

static void check_parts(const char *name)
{
    const struct span parts[] = {function_without_parameters(name), function_qualified(name),
                                 function_identifier(name), api_as_written(name)};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        assert(parts[i].start >= name && parts[i].start + parts[i].length <= name + strlen(name));
}

static void check_outputs(const struct record *record)
{
    struct text out = {0};
    render_record(&out, record, (struct style){0});
    assert(!has_control_characters(text_string(&out)));
    text_free(&out);

    text_puts(&out, "{");
    record_json_members(&out, record);
    text_puts(&out, "}");
    json_t *parsed = json_loads(text_string(&out), 0, NULL);
    assert(parsed);
    json_decref(parsed);
    text_free(&out);
}

static void check_generated_rule(const struct record *record)
{
    struct text rule = {0}, error = {0};
    struct suppressions set = {0};
    suppression_for_record(&rule, record);
    bool parsed = suppressions_parse(&set, text_string(&rule), rule.length, "generated", &error);
    assert(parsed && set.count == 1 && suppressions_match(&set, record));
    suppressions_free(&set);
    text_free(&rule);
    text_free(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = input_string(data, size);
    const struct frame frame = {.function = name, .file = name, .module = "/lib/libuser.so"};
    const struct record_operation operation = {
        .api = "cuLaunchKernel", .kernel = name, .frames = &frame, .frame_count = 1};
    const struct record record = {.message = name, .operations = &operation, .operation_count = 1};
    check_parts(name);
    check_outputs(&record);
    check_generated_rule(&record);
    free(name);
    return 0;
}
