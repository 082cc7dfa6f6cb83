#include "src/finding/suppressions.h"
#include "tests/support/test.h"

static struct suppressions set;
static struct text error;

static void reset(void *unused)
{
    (void)unused;
    suppressions_free(&set);
    text_free(&error);
}

static bool parse(const char *content)
{
    return suppressions_parse(&set, content, strlen(content), "rules", &error);
}

static struct record record_of(const struct record_operation *operation)
{
    return (struct record){
        .kind = KIND_WRONG_STREAM, .operations = operation, .operation_count = 1};
}

static const struct frame frames[] = {
    {.function = "void codec::unpack<int>(int*)",
     .file = "/src/codec.cu",
     .module = "/lib/libcodec.so"},
    {.function = "main::{lambda()#1}::operator()() const"},
};
static const struct record_operation launch = {.api = "cudaLaunchKernel",
                                               .kernel = "scale(float*)",
                                               .mangled_kernel = "_Z5scalePf",
                                               .frames = frames,
                                               .frame_count = COUNT_OF(frames)};

TEST a_rule(const char *rule, bool matches)
{
    struct record record = record_of(&launch);
    ASSERTm(rule, parse(rule));
    ASSERT_EQm(rule, matches, suppressions_match(&set, &record) != NULL);
    PASS();
}

TEST a_file_is_read_as_people_write_it(const char *content)
{
    ASSERTm(text_string(&error), parse(content));
    ASSERT_EQ(2, set.count);
    ASSERT_STR_EQ("wrong-stream:a::b", set.rules[0].text);
    ASSERT_STR_EQ("race:my file.cu", set.rules[1].text);
    PASS();
}

TEST a_bad_line_is_named(const char *content, const char *message)
{
    ASSERT_FALSE(parse(content));
    ASSERTm(text_string(&error), contains(text_string(&error), message));
    PASS();
}

TEST utf16_is_refused_with_the_fix(void)
{
    ASSERT_FALSE(suppressions_parse(&set, "\xff\xfer\0a\0", 6, "rules", &error));
    ASSERT_CONTAINS(text_string(&error), "save it as UTF-8");
    PASS();
}

TEST an_unreadable_file_is_named(const char *path, const char *cause)
{
    ASSERT_FALSE(suppressions_load(&set, path, &error));
    ASSERT_CONTAINS(text_string(&error), path);
    ASSERT_CONTAINS(text_string(&error), cause);
    PASS();
}

TEST built_in_rules_see_only_the_outermost_library_frame(const char *inner, const char *outer,
                                                         enum frame_owner owner, bool matches)
{
    struct frame stack[] = {{.function = inner, .owner = owner},
                            {.function = outer, .owner = owner},
                            {.function = "main"}};
    struct record_operation operation = {.api = "cuMemcpy", .frames = stack, .frame_count = 3};
    struct record record = record_of(&operation);
    ASSERT(suppressions_add_built_in(&set));
    ASSERT_EQ(matches, suppressions_match(&set, &record) != NULL);
    record.kind = KIND_RACE;
    ASSERT_EQ(NULL, suppressions_match(&set, &record));
    PASS();
}

TEST the_built_in_race_rule_covers_only_pytorchs_seeding(void)
{
    struct frame frame = {.function = "at::cuda::CUDAGraph::capture_begin(MempoolId_t, int)"};
    struct record_operation operation = {
        .api = "cuLaunchKernel", .frames = &frame, .frame_count = 1};
    struct record record = record_of(&operation);
    ASSERT(suppressions_add_built_in(&set));
    ASSERT_EQ(NULL, suppressions_match(&set, &record));
    record.kind = KIND_RACE;
    ASSERT(suppressions_match(&set, &record));
    frame.function = "at::cuda::CUDAGraph::replay()";
    ASSERT_EQ(NULL, suppressions_match(&set, &record));
    PASS();
}

TEST a_race_rule_covers_a_use_after_free(const char *rule, enum evidence evidence, bool covers)
{
    struct record record = record_of(&launch);
    record.kind = KIND_USE_AFTER_FREE;
    record.rule = rule;
    record.evidence = evidence;
    ASSERT(parse("race:^scale$"));
    ASSERT_EQ(covers, suppressions_match(&set, &record) != NULL);
    PASS();
}

TEST a_generated_rule_covers_its_finding(struct frame frame, const char *expected)
{
    struct record_operation operation = {.api = "cuMemcpy", .frames = &frame, .frame_count = 1};
    struct record record = record_of(&operation), other = record_of(&launch);
    struct text rule = {0};
    suppression_for_record(&rule, &record);
    ASSERT_STR_EQ(expected, keep(rule.bytes));
    ASSERT(parse(rule.bytes));
    ASSERT(suppressions_match(&set, &record));
    ASSERT_EQ(NULL, suppressions_match(&set, &other));
    PASS();
}

SUITE(matching)
{
    static const char *const hits[] = {
        "wrong-stream:unpack",
        "*:unpack",
        "*:*",
        "*:codec::*<int>",
        "*:^codec::unpack<int>$",
        "*:^codec.cu$",
        "*:^/src/",
        "*:libcodec.so",
        "*:^scale$",
        "*:_Z5scale",
        "*:cudaLaunch",
        "*:{lambda()#1}",
        "*:^*.cu$",
        "*:c*c*c",
    };
    static const char *const misses[] = {
        "race:unpack", "race:*",         "*:Unpack",    "*:^unpack",
        "*:unpack$",   "*:scale*unpack", "*:^codec.c$", "*:^main$",
    };
    SET_TEARDOWN(reset, NULL);
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        RUN_TESTp(a_rule, hits[i], true);
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        RUN_TESTp(a_rule, misses[i], false);
    RUN_TESTp(built_in_rules_see_only_the_outermost_library_frame, NULL, "cufftMakePlanMany",
              OWNER_VENDOR, true);
    RUN_TESTp(built_in_rules_see_only_the_outermost_library_frame, "cufftPlan1d", "cufftExecC2C",
              OWNER_VENDOR, false);
    RUN_TESTp(built_in_rules_see_only_the_outermost_library_frame, NULL, "cufftMyPlan", OWNER_USER,
              false);
    RUN_TESTp(a_race_rule_covers_a_use_after_free, RULE_RECYCLED, EVIDENCE_OBSERVED, true);
    RUN_TESTp(a_race_rule_covers_a_use_after_free, "shared-arguments", EVIDENCE_UNDECIDED, true);
    RUN_TESTp(a_race_rule_covers_a_use_after_free, "already-freed", EVIDENCE_OBSERVED, false);
    RUN_TEST(the_built_in_race_rule_covers_only_pytorchs_seeding);
    RUN_TESTp(a_generated_rule_covers_its_finding,
              ((struct frame){.function = "int io::load(char*)", .function_offset = 0x2b}),
              "wrong-stream:site=io::load+0x2b");
    RUN_TESTp(a_generated_rule_covers_its_finding,
              ((struct frame){.function = "<module>",
                              .file = "/a #b\n.py",
                              .line = 7,
                              .function_line = 1,
                              .python = true}),
              "wrong-stream:site=a*#b*.py:<module>+6");
    RUN_TESTp(a_generated_rule_covers_its_finding,
              ((struct frame){.module = "/lib/libx.so", .offset = 0x10}),
              "wrong-stream:site=libx.so+0x10");
}

SUITE(reading)
{
    static const char *const spellings[] = {
        "wrong-stream:a::b\nrace:my file.cu",
        "\xef\xbb\xbfwrong-stream:a::b\r\nrace:my file.cu\r\n",
        "wrong-stream:a::b\rrace:my file.cu\r",
        "# why\n\n  Wrong_Stream : a::b\t# reason\n\tRACE:\xc2\xa0my file.cu \xc2\xa0\n",
        "\"wrong-stream:a::b\"\nrace:'my file.cu'\n",
    };
    SET_TEARDOWN(reset, NULL);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        RUN_TESTp(a_file_is_read_as_people_write_it, spellings[i]);
    RUN_TESTp(a_bad_line_is_named, "\r\n\r\nrase:f",
              "rules:3: unknown kind 'rase'; did you mean 'race'?");
    RUN_TESTp(a_bad_line_is_named, "my_function\x1b", "rules:1: expected KIND:GLOB");
    RUN_TESTp(a_bad_line_is_named, "race: # all", "must follow the colon");
    RUN_TEST(utf16_is_refused_with_the_fix);
    RUN_TESTp(an_unreadable_file_is_named, "tests/no such file", "No such file");
    RUN_TESTp(an_unreadable_file_is_named, "tests", "Is a directory");
    RUN_TESTp(an_unreadable_file_is_named, "/dev/zero", "too large");
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(matching);
    RUN_SUITE(reading);
    GREATEST_MAIN_END();
}
