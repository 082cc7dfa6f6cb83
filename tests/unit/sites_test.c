/* Which frame is a site, and how much of a finding is shown. */
#include "src/finding/frame_part.h"
#include "src/finding/identity.h"
#include "src/finding/sides.h"
#include "src/report/advice.h"
#include "tests/support/test.h"

#define WHEEL(name, at)                                                                            \
    {                                                                                              \
        .function = (name), .module = "/v/site-packages/lib/lib.so", .offset = (at),               \
        .function_offset = (at), .owner = OWNER_TOOLKIT                                            \
    }
#define SCRIPT(name, at)                                                                           \
    {                                                                                              \
        .function = (name), .file = "/app.py", .line = (at), .python = true                        \
    }
#define OPERATION(name, list)                                                                      \
    {                                                                                              \
        .role = (name), .api = "cudaMemcpyAsync", .frames = (list), .frame_count = COUNT_OF(list)  \
    }

static const char *rendered(const struct record *record, bool verbose)
{
    struct text out = {0};
    render_record(&out, record, (struct style){.verbose = verbose});
    return keep(out.bytes);
}

TEST a_name_tells_a_wrapper(const char *function, bool is_wrapper)
{
    struct frame frame = {.function = function, .module = "/app"};
    ASSERT_EQm(function, is_wrapper, frame_part(&frame) == PART_WRAPPER);
    PASS();
}

TEST a_race_within_one_library_call_is_the_librarys(void)
{
    const struct frame first[] = {WHEEL("lib::encode(CUstream_st*)", 1),
                                  WHEEL("lib::write(CUstream_st*)", 2), SCRIPT("save", 5)};
    struct frame second[] = {WHEEL("lib::compress(CUstream_st*)", 3),
                             WHEEL("lib::write(CUstream_st*)", 4), SCRIPT("save", 5)};
    const struct record_operation operations[] = {OPERATION("read", second),
                                                  OPERATION("write", first)};
    struct record race = {.kind = KIND_RACE, .operations = operations, .operation_count = 2};
    ASSERT_EQ(&second[0], record_site(&race));

    second[2].line = 6; /* two calls, which their caller left unordered */
    ASSERT_EQ(&second[2], record_site(&race));
    PASS();
}

TEST a_changed_source_is_blamed(const char *uploader, const char *writer, bool on_upload)
{
    const struct frame upload[] = {WHEEL("lib::memcpy_async(void*)", 1), WHEEL(uploader, 2),
                                   SCRIPT("test", 5)};
    const struct frame write[] = {WHEEL(writer, 3), SCRIPT("test", 5)};
    const struct record_operation operations[] = {OPERATION("write", write),
                                                  OPERATION("copy", upload)};
    struct record change = {
        .kind = KIND_HOST_BUFFER, .operations = operations, .operation_count = 2};
    ASSERT_EQ(on_upload ? &upload[1] : &write[0], record_site(&change));
    PASS();
}

TEST hidden_functions_below_one_export_are_two_mistakes(void)
{
    struct frame frames[] = {WHEEL("lib::memcpy_async(void*)", 1), WHEEL(NULL, 0x100),
                             WHEEL("lib::read()", 2), SCRIPT("test", 5)};
    const struct record_operation copy = OPERATION("copy", frames);
    struct record change = {.kind = KIND_HOST_BUFFER, .operations = &copy, .operation_count = 1};
    uint64_t mistake = record_mistake(&change, WITHIN_BUILD);
    uint64_t fingerprint = record_fingerprint(&change, WITHIN_BUILD);
    frames[3].line = 9;
    ASSERT_EQ(mistake, record_mistake(&change, WITHIN_BUILD));
    frames[1].offset = 0x200;
    ASSERT(mistake != record_mistake(&change, WITHIN_BUILD));
    ASSERT(fingerprint != record_fingerprint(&change, WITHIN_BUILD));
    PASS();
}

TEST a_library_call_on_the_wrong_stream_is_one_mistake_a_line(void)
{
    struct frame frames[] = {WHEEL("lib::scan(CUstream_st*)", 1),
                             WHEEL("lib::sort(CUstream_st*)", 2), SCRIPT("test", 5)};
    const struct record_operation call = OPERATION(NULL, frames);
    struct record wrong = {.kind = KIND_WRONG_STREAM, .operations = &call, .operation_count = 1};
    uint64_t mistake = record_mistake(&wrong, WITHIN_BUILD);
    frames[0].function = "lib::gather(CUstream_st*)";
    ASSERT_EQ(mistake, record_mistake(&wrong, WITHIN_BUILD));
    frames[2].line = 6;
    ASSERT(mistake != record_mistake(&wrong, WITHIN_BUILD));

    frames[0].function = "lib::takes_no_stream(int)"; /* so the mistake is the library's */
    mistake = record_mistake(&wrong, WITHIN_BUILD);
    frames[2].line = 7;
    ASSERT_EQ(mistake, record_mistake(&wrong, WITHIN_BUILD));
    PASS();
}

static struct record crowded_record(size_t operation_count, size_t role_count, int detail_lines)
{
    static struct frame frames[40];
    static struct record_operation operations[60];
    const char *detail = "";
    for (int i = 0; i < detail_lines; i++)
        detail = format("%sargument %d\n", detail, i);
    for (unsigned i = 0; i < COUNT_OF(frames); i++)
        frames[i] = (struct frame){.function = "step()", .file = "a.cu", .line = i + 1};
    for (size_t i = 0; i < operation_count; i++) {
        operations[i] =
            (struct record_operation)OPERATION(format("role %zu", i % role_count), frames);
        operations[i].detail = detail;
    }
    return (struct record){.kind = KIND_DEVICE_FAULT,
                           .message = "m",
                           .hint = detail,
                           .count = 2,
                           .operations = operations,
                           .operation_count = operation_count};
}

TEST any_finding_fits_a_screen(size_t operation_count, size_t role_count, int detail_lines)
{
    struct record record = crowded_record(operation_count, role_count, detail_lines);
    ASSERT(occurrences(rendered(&record, false), "\n") <= 28);
    ASSERT_CONTAINS(rendered(&record, false), "summary: device-fault in step() a.cu:1");
    ASSERT_EQ((int)operation_count, occurrences(rendered(&record, true), "#39 "));
    PASS();
}

TEST the_catch_all_is_short_and_advises_what_is_off(struct options options, const char *advised)
{
    struct resolved resolved = {.record = crowded_record(32, 2, 0)};
    resolved.record.evidence = EVIDENCE_UNDECIDED;
    advice_add(&resolved, &options);
    const char *text = rendered(&resolved.record, false);
    ASSERT_EQ(2, occurrences(text, "\n"));
    ASSERT_EQ(strcmp(advised, "--thorough") == 0, contains(text, "--thorough"));
    ASSERT_EQ(strcmp(advised, "--exact") == 0, contains(text, "--exact"));
    ASSERT_LACKS(rendered(&resolved.record, true), "--verbose");
    bag_free(&resolved.bag);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    static const char *const wrappers[] = {
        "cudf::detail::cuda_memcpy_async_impl(void*)",
        "copyToDevice",
        "h2d",
        "launch_kernel(int)",
        "DeviceBuffer::~DeviceBuffer()",
        "at::native::add_kernel()",
        "rmm::device_buffer::resize(unsigned long)",
        "void parallel_for<main::{lambda(int)#1}>(int, main::{lambda(int)#1})"};
    static const char *const deciders[] = {"cudf::contiguous_copy_column_device_views<int>(int)",
                                           "launch_attention(int)",
                                           "to_device_table",
                                           "main",
                                           "device",
                                           "step()::{lambda()#1}::operator()() const"};
    GREATEST_MAIN_BEGIN();
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        RUN_TESTp(a_name_tells_a_wrapper, wrappers[i], true);
    for (size_t i = 0; i < COUNT_OF(deciders); i++)
        RUN_TESTp(a_name_tells_a_wrapper, deciders[i], false);
    RUN_TEST(a_race_within_one_library_call_is_the_librarys);
    RUN_TESTp(a_changed_source_is_blamed, "lib::views()", "lib::cell::set(int)", true);
    RUN_TESTp(a_changed_source_is_blamed, "lib::cell::cell()", "lib::sort()", true);
    RUN_TESTp(a_changed_source_is_blamed, "lib::cell::cell()", "lib::cell::set(int)", false);
    RUN_TEST(a_library_call_on_the_wrong_stream_is_one_mistake_a_line);
    RUN_TEST(hidden_functions_below_one_export_are_two_mistakes);
    RUN_TESTp(any_finding_fits_a_screen, 4, 4, 1);
    RUN_TESTp(any_finding_fits_a_screen, 60, 3, 64);
    RUN_TESTp(any_finding_fits_a_screen, 60, 60, 64);
    RUN_TESTp(the_catch_all_is_short_and_advises_what_is_off, (struct options){0}, "--thorough");
    RUN_TESTp(the_catch_all_is_short_and_advises_what_is_off, (struct options){.thorough = true},
              "--exact");
    RUN_TESTp(the_catch_all_is_short_and_advises_what_is_off, (struct options){.exact = true}, "");
    GREATEST_MAIN_END();
}
