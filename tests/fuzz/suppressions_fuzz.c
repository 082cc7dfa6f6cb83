/* A bad suppression file gets a message that names it, and a good one's rules can be matched. */
#include "src/finding/suppressions.h"
#include "tests/fuzz/fuzz.h"

static const struct frame frame = {.function =
                                       "void ns::scale<int>(int*, aaaaaaaaaaaaaaaaaaaaaaaa)",
                                   .file = "/src/scale.cu",
                                   .module = "/lib/libscale.so"};
static const struct record_operation operation = {
    .api = "cudaLaunchKernel", .kernel = "scale(int*)", .frames = &frame, .frame_count = 1};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct record record = {.message = "", .operations = &operation, .operation_count = 1};
    struct suppressions set = {0};
    struct text error = {0};
    if (suppressions_parse(&set, (const char *)data, size, "rules.supp", &error)) {
        const struct suppression *rule = suppressions_match(&set, &record);
        assert(!rule || rule->kind == record.kind || rule->kind == KIND_COUNT);
    } else {
        assert(strstr(text_string(&error), "rules.supp"));
    }
    suppressions_free(&set);
    text_free(&error);
    return 0;
}
