/* Records as text and as JSON, and the helpers for names. */
#include "src/finding/names.h"
#include "src/finding/record.h"
#include "src/stack/names/frame_names.h"
#include "src/stack/names/symbols.h"
#include "src/support/escape.h"
#include "tests/support/test.h"

static const char hostile[] = "a\x1b[2J\n==1== \"b\\\xff\xc2\x9b\xe2\x80\xae \xc3\xa9";

static const char *kept(struct text text)
{
    return text.bytes ? keep(text.bytes) : "";
}

static const char *copy_of(struct span span)
{
    return format("%.*s", (int)span.length, span.start);
}

static const char *rendered(const struct record *record, struct style style)
{
    struct text out = {0};
    render_record(&out, record, style);
    return kept(out);
}

static json_t *as_json(const struct record *record)
{
    struct text out = {0};
    record_json_members(&out, record);
    return read_json(scratch_file("record.json", format("{%s}", kept(out))));
}

static const struct frame frames[] = {
    {.function = "thrust::copy()",
     .file = "copy.h",
     .line = 9,
     .owner = OWNER_TOOLKIT,
     .inlined = true},
    {.function = "unpack(int*)", .file = "src/codec.cu", .line = 41, .module = "/lib/libcodec.so"},
    {.function = "hidden", .module = "/lib/libcodec.so", .offset = 0x1a2b, .function_offset = 0x2b},
    {.module = "/bin/app", .offset = 0x10, .build_id = "beef"},
    {.offset = 0x7f00},
};

static const struct record_operation copy = {.api = "cudaMemcpyAsync",
                                             .stream = "legacy",
                                             .thread = 7,
                                             .frames = frames,
                                             .frame_count = COUNT_OF(frames)};

static const struct record wrong_stream = {.kind = KIND_WRONG_STREAM,
                                           .severity = SEVERITY_ERROR,
                                           .message = "it ran on the legacy stream",
                                           .hint = "pass a stream",
                                           .count = 3,
                                           .operations = &copy,
                                           .operation_count = 1};

TEST a_report_has_its_sentence_frames_summary_and_hint(void)
{
    ASSERT_STR_EQ("==42== streamsan: error: wrong-stream: it ran on the legacy stream\n"
                  "    #0 thrust::copy() copy.h:9 (inlined)\n"
                  "    #1 unpack(int*) src/codec.cu:41\n"
                  "    #2 hidden+0x2b (libcodec.so+0x1a2b)\n"
                  "    #3 (/bin/app+0x10) (build id beef)\n"
                  "    #4 0x7f00 (generated code)\n"
                  "  summary: wrong-stream in unpack(int*) src/codec.cu:41: cudaMemcpyAsync on the "
                  "legacy stream, thread 7\n"
                  "  seen 3 times\n"
                  "  hint: pass a stream\n",
                  rendered(&wrong_stream, (struct style){.pid = 42}));
    PASS();
}

TEST each_of_several_operations_has_a_heading(void)
{
    struct record_operation operations[] = {{.role = "write",
                                             .api = "cudaLaunchKernel",
                                             .kernel = "fill(int*)",
                                             .stream = "stream 3",
                                             .thread = 8,
                                             .detail = "one\ntwo\n"},
                                            copy};
    struct record race = {
        .kind = KIND_RACE, .message = "m", .operations = operations, .operation_count = 2};
    ASSERT_CONTAINS(rendered(&race, (struct style){0}),
                    "streamsan: warning: race: m\n"
                    "  write: kernel fill(int*) on stream 3, thread 8\n"
                    "    one\n"
                    "    two\n"
                    "  cudaMemcpyAsync on the legacy stream, thread 7\n"
                    "    #0 ");
    PASS();
}

TEST colour_comes_only_when_asked_for(void)
{
    ASSERT_CONTAINS(rendered(&wrong_stream, (struct style){.colour = true}),
                    "\033[1;31merror\033[0m");
    ASSERT_LACKS(rendered(&wrong_stream, (struct style){0}), "\033");
    PASS();
}

static struct record hostile_record(void)
{
    static const struct frame frame = {.function = hostile, .file = hostile, .module = hostile};
    static const struct record_operation operation = {
        hostile, hostile, hostile, hostile, hostile, hostile, .frames = &frame, .frame_count = 1};
    return (struct record){.kind = KIND_COUNT,
                           .foreign_kind = hostile,
                           .message = hostile,
                           .hint = hostile,
                           .operations = &operation,
                           .operation_count = 1};
}

TEST the_programs_text_cannot_drive_a_terminal_or_forge_a_line(void)
{
    struct record record = hostile_record();
    const char *text = rendered(&record, (struct style){0});
    ASSERT_CONTAINS(text, "a\\x1b[2J\\x0a==1== \"b\\\\xff\\xc2\\x9b\\xe2\\x80\\xae \xc3\xa9");
    ASSERT_LACKS(text, "\n==1==");
    ASSERT_EQ(NULL, strpbrk(text, "\x1b\xff\x9b\xae"));
    PASS();
}

TEST the_programs_text_survives_json(void)
{
    struct record record = hostile_record();
    ASSERT_STR_EQ("a\x1b[2J\n==1== \"b\\\\xff\xc2\x9b\xe2\x80\xae \xc3\xa9",
                  string_of(as_json(&record), "message"));
    PASS();
}

TEST malformed_utf8_is_escaped(const char *bytes, const char *expected)
{
    struct text out = {0};
    escape_text(&out, bytes);
    ASSERT_STR_EQ(expected, kept(out));
    PASS();
}

TEST json_has_the_documented_keys(void)
{
    json_t *finding = as_json(&wrong_stream), *frame = find_frame(finding, "hidden");
    ASSERT_STR_EQ("wrong-stream", string_of(finding, "kind"));
    ASSERT_STR_EQ("error", string_of(finding, "severity"));
    ASSERT_EQ(3, number_of(finding, "count"));
    ASSERT(json_is_null(json_object_get(operation_of(finding, 0), "kernel")));
    ASSERT_EQ(7, number_of(operation_of(finding, 0), "thread"));
    ASSERT_EQ(41, number_of(find_frame(finding, "unpack"), "line"));
    ASSERT_STR_EQ("0x1a2b", string_of(frame, "offset"));
    ASSERT(json_is_null(json_object_get(frame, "line")));
    PASS();
}

TEST the_summary_line_names_what_went_unchecked(void)
{
    struct totals totals = {.errors = 1,
                            .counters = {[COUNTER_CALLS] = 412, [COUNTER_LAUNCHES] = 57}};
    struct text out = {0};
    render_totals(&out, &totals, (struct style){.pid = 4242});
    totals =
        (struct totals){.warnings = 1, .suppressed = 2, .counters[COUNTER_UNCHECKED_CALLS] = 1};
    render_totals(&out, &totals, (struct style){0});
    ASSERT_STR_EQ("==4242== streamsan: 1 error, 0 warnings; 412 calls checked (57 launches)\n"
                  "streamsan: 0 errors, 1 warning, 2 suppressed; 0 calls checked (0 launches); "
                  "1 call unchecked\n",
                  kept(out));
    PASS();
}

TEST a_function_name_comes_apart(const char *function, const char *qualified,
                                 const char *identifier)
{
    ASSERT_STR_EQ(qualified, copy_of(function_qualified(function)));
    ASSERT_STR_EQ(identifier, copy_of(function_identifier(function)));
    PASS();
}

TEST a_long_name_is_shortened_for_sentences(void)
{
    struct text out = {0};
    function_add_short(&out, "void at::native::fill<4, at::native::Functor<float>, "
                             "std::array<char*, 1ul> >(int, char*)");
    text_puts(&out, " ");
    function_add_short(&out, "void f<int>(int)");
    ASSERT_STR_EQ("at::native::fill<...> f<int>(int)", kept(out));
    PASS();
}

TEST a_name_too_long_to_demangle_still_gets_its_outline(void)
{
    const char *name =
        keep(symbols_demangle(format("_ZN3cub12_GLOBAL__N_14sortI1100T%01099dEEvv", 0)));
    ASSERT_CONTAINS(name, "cub::(anonymous namespace)::sort<");
    ASSERT_STR_EQ("f(int)", keep(symbols_demangle("_ZN20_INTERNAL_12345678_a1fEi.cold")));
    PASS();
}

TEST an_api_is_shown_as_written(const char *symbol, const char *written)
{
    ASSERT_STR_EQ(written, copy_of(api_as_written(symbol)));
    PASS();
}

TEST a_frame_has_an_owner(struct frame frame, enum frame_owner owner)
{
    frame.module = frame.module ? frame.module : "/app/app";
    ASSERT_EQ(owner, owner_of(&frame));
    PASS();
}

SUITE(text_and_json)
{
    RUN_TEST(a_report_has_its_sentence_frames_summary_and_hint);
    RUN_TEST(each_of_several_operations_has_a_heading);
    RUN_TEST(colour_comes_only_when_asked_for);
    RUN_TEST(the_programs_text_cannot_drive_a_terminal_or_forge_a_line);
    RUN_TEST(the_programs_text_survives_json);
    RUN_TESTp(malformed_utf8_is_escaped, "\xc0\xaf", "\\xc0\\xaf");
    RUN_TESTp(malformed_utf8_is_escaped, "\xed\xa0\x80", "\\xed\\xa0\\x80");
    RUN_TESTp(malformed_utf8_is_escaped, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
    RUN_TESTp(malformed_utf8_is_escaped, "\xf0\x9f\x98\x80\xe2\x82", "\xf0\x9f\x98\x80\\xe2\\x82");
    RUN_TEST(json_has_the_documented_keys);
    RUN_TEST(the_summary_line_names_what_went_unchecked);
}

SUITE(names)
{
    RUN_TESTp(a_function_name_comes_apart, "main", "main", "main");
    RUN_TESTp(a_function_name_comes_apart, "void ns::scale<a::b<int, 2> >(int*) const",
              "ns::scale<a::b<int, 2> >", "scale");
    RUN_TESTp(a_function_name_comes_apart, "(anonymous namespace)::f(void (*)(int))",
              "(anonymous namespace)::f", "f");
    RUN_TESTp(a_function_name_comes_apart, "f()::{lambda(int)#1}::operator()(int) const",
              "f()::{lambda(int)#1}::operator()", "operator");
    RUN_TESTp(a_function_name_comes_apart, "operator()", "operator", "operator");
    RUN_TESTp(a_function_name_comes_apart, "name[abi:cxx11]()", "name[abi:cxx11]", "name");
    RUN_TESTp(a_function_name_comes_apart, "<module>", "<module>", "<module>");
    RUN_TEST(a_long_name_is_shortened_for_sentences);
    RUN_TEST(a_name_too_long_to_demangle_still_gets_its_outline);
    RUN_TESTp(an_api_is_shown_as_written, "__cudaLaunchKernel_ptsz", "cudaLaunchKernel");
    RUN_TESTp(an_api_is_shown_as_written, "cuMemcpyHtoD_v2_ptds", "cuMemcpyHtoD");
    RUN_TESTp(an_api_is_shown_as_written, "cuMemsetD32", "cuMemsetD32");
    RUN_TESTp(a_frame_has_an_owner, (struct frame){.module = "/cache/__triton_launcher.abi3.so"},
              OWNER_TOOLKIT);
    RUN_TESTp(a_frame_has_an_owner, (struct frame){.function = "void cub::V2::sort<int>(int*)"},
              OWNER_TOOLKIT);
    RUN_TESTp(a_frame_has_an_owner,
              (struct frame){.function = "std::vector<int> load(thrust::tag)"}, OWNER_USER);
    RUN_TESTp(a_frame_has_an_owner, (struct frame){.file = "/cuda/include/cccl/thrust/fill.h"},
              OWNER_TOOLKIT);
    RUN_TESTp(a_frame_has_an_owner, (struct frame){.file = "/home/cub/main.cu"}, OWNER_USER);
    RUN_TESTp(a_frame_has_an_owner, (struct frame){.module = "/v/site-packages/torch/libc10.so"},
              OWNER_TOOLKIT);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(text_and_json);
    RUN_SUITE(names);
    GREATEST_MAIN_END();
}
