#include "tests/support/test.h"

#include "src/cli/usage.h"
#include "src/support/common.h"
#include "src/support/suggest.h"

static struct options options;
static struct text error;

static void reset(void *unused)
{
    (void)unused;
    options_free(&options);
    options_set_defaults(&options);
    text_free(&error);
}

static bool parse(const char *text)
{
    reset(NULL);
    return options_parse(&options, text, &error);
}

#define PARSE_WORDS(scope, ...)                                                                    \
    (reset(NULL), options_parse_arguments(&options, (char *[]){__VA_ARGS__, NULL}, scope, &error))

TEST nothing_gives_the_defaults(void)
{
    ASSERT(parse(NULL));
    ASSERT(parse(" :\r\n# only a comment"));
    ASSERT_EQ(EXPECT_AUTO, options.expect);
    ASSERT_EQ(FAIL_ON_ERROR, options.fail_on);
    ASSERT_EQ(66, options.error_exitcode);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        ASSERT(options_check(&options, kind));
    ASSERT_EQ(0, options.given);
    PASS();
}

TEST takes_options_as_people_write_them(const char *text)
{
    ASSERTm(text, parse(text));
    ASSERT_EQ(EXPECT_PER_THREAD, options.expect);
    ASSERT_STR_EQ("out", options.log_dir);
    ASSERT(options.quiet);
    PASS();
}

TEST keeps_a_path_whole(const char *written, const char *meant)
{
    ASSERT(parse(format("log_dir=%s:expect=legacy", written)));
    ASSERT_STR_EQ(meant, options.log_dir);
    ASSERT_EQ(EXPECT_LEGACY, options.expect);
    ASSERT_EQ(NULL, options.caution);
    PASS();
}

TEST a_path_that_ends_like_a_flag_is_kept_with_a_caution(void)
{
    ASSERT(parse("log_dir=out:exatc"));
    ASSERT_STR_EQ("out:exatc", options.log_dir);
    ASSERT_CONTAINS(options.caution, "write exact=1");
    ASSERT(parse("log_dir='out:exatc'") && !options.caution);
    PASS();
}

/* Release 0.1 took any word but these as more of a label. */
TEST a_newer_option_does_not_end_a_value(void)
{
    const char *enders =
        " expect checks suppressions fail_on error_exitcode on_error require_cuda "
        "quiet log_dir label default_stream shake blame exact keep_status log_only ";
    for (const struct option_row *row = option_rows; row < option_rows + OPTION_COUNT; row++) {
        if (contains(enders, format(" %s ", row->name)))
            continue;
        ASSERT(parse(format("label=night:%s", row->name)));
        ASSERT_STR_EQ(format("night:%s", row->name), options.label);
        if (!option_is_listed(row, FOR_LIBRARY) || option_needs_value(row))
            continue;
        ASSERT_CONTAINS(options.caution, format("write %s=1", row->name));
        ASSERT(parse(format("label=night:%s=1", row->name)));
        ASSERT_STR_EQ("night", options.label);
        ASSERT(parse(format("checks=race,%s", row->name)));
        ASSERT(options_given(&options, (enum option_id)(row - option_rows)));
    }
    PASS();
}

TEST reads_a_list_of_kinds(void)
{
    ASSERT(parse("checks=Race, host_buffer,quiet"));
    ASSERT_EQ((1U << KIND_RACE) | (1U << KIND_HOST_BUFFER), options.checks);
    ASSERT(options.quiet);
    ASSERT(parse("checks=race:checks=all"));
    ASSERT(options_check(&options, KIND_CAPTURE));
    PASS();
}

TEST reads_seeds(void)
{
    ASSERT(parse("shake") && options.shake && options.shake_seed == 1);
    ASSERT(parse("shake=18446744073709551615") && options.shake_seed == UINT64_MAX);
    ASSERT(parse("shake=7:shake=off") && !options.shake);
    PASS();
}

TEST refuses(const char *text, const char *words)
{
    ASSERT_FALSEm(text, parse(text));
    ASSERTm(format("%s", text_string(&error)), contains(text_string(&error), words));
    PASS();
}

TEST what_is_formatted_parses_the_same(void)
{
    const char *path = "/a b:quiet=1/it's \"#x\"\n";
    ASSERT_EQ(5, PARSE_WORDS(FOR_RUN, "--log-dir", (char *)path, "--checks=race,capture",
                             "--shake=9", "--json=results"));
    struct text formatted = {0};
    options_format(&options, &formatted);
    ASSERT(parse(text_string(&formatted)));
    text_free(&formatted);
    ASSERT_STR_EQ(path, options.log_dir);
    ASSERT_EQ((1U << KIND_RACE) | (1U << KIND_CAPTURE), options.checks);
    ASSERT(options.shake && options.shake_seed == 9);
    ASSERT_FALSE(options.quiet || options_given(&options, OPTION_fail_on));
    PASS();
}

TEST a_process_that_moves_its_log_answers_for_itself(void)
{
    ASSERT(parse("log_dir=/launcher:keep_status=1:log_only=1") && options.keep_status);
    ASSERT(parse("log_dir=/launcher:keep_status=1:log_only=1:log_dir=/elsewhere"));
    ASSERT_FALSE(options.keep_status || options.log_only);
    PASS();
}

TEST arguments_end_at_the_command(void)
{
    ASSERT_EQ(2, PARSE_WORDS(FOR_RUN, "--shake", "42", "./test"));
    ASSERT(options.shake && options.shake_seed == 42);
    ASSERT_EQ(3, PARSE_WORDS(FOR_RUN, "--expect", "legacy", "--shake", "7z", "--quiet"));
    ASSERT(options.expect == EXPECT_LEGACY && options.shake && !options.quiet);
    ASSERT_EQ(2, PARSE_WORDS(FOR_RUN, "--Fail_On=NEVER\r", "--", "--help"));
    ASSERT(options.fail_on == FAIL_ON_NEVER && !options.help);
    PASS();
}

TEST arguments_are_refused_with_the_cause(void)
{
    ASSERT_EQ(-1, PARSE_WORDS(FOR_RUN, "--json", "--quiet", "./test"));
    ASSERT_CONTAINS(text_string(&error), "--json needs a value");
    ASSERT_EQ(-1, PARSE_WORDS(FOR_RUN, "--logdir=x"));
    ASSERT_CONTAINS(text_string(&error), "did you mean '--log-dir'?");
    ASSERT_EQ(-1, PARSE_WORDS(FOR_RUN, "--repeat=3"));
    ASSERT_CONTAINS(text_string(&error), "streamsan compare");
    ASSERT_EQ(-1, PARSE_WORDS(FOR_RUN, "--keep-status"));
    ASSERT_CONTAINS(text_string(&error), "unknown option");
    PASS();
}

TEST suggests_only_close_names(void)
{
    static const char *const names[] = {"race", NULL, "capture", "use-after-free"};
    ASSERT_STR_EQ("race", suggest_nearest("RCAE", 4, names, COUNT_OF(names)));
    ASSERT_STR_EQ("use-after-free", suggest_nearest("use_after", 9, names, COUNT_OF(names)));
    ASSERT_EQ(NULL, suggest_nearest("leak", 4, names, COUNT_OF(names)));
    ASSERT_EQ(NULL, suggest_nearest("", 0, names, COUNT_OF(names)));
    PASS();
}

TEST the_options_page_matches_the_table(void)
{
    struct text tables = {0};
    usage_markdown(&tables);
    bool matches = contains(read_file("docs/options.md"), text_string(&tables));
    if (!matches)
        printf("docs/options.md should hold:\n%s", text_string(&tables));
    text_free(&tables);
    ASSERT(matches);
    PASS();
}

SUITE(environment)
{
    static const char *const spellings[] = {
        "expect=per-thread:log_dir=out:quiet=1",
        "\357\273\277expect=per-thread\r\nlog_dir=out\r\nquiet\r\n",
        "  EXPECT = Per_Thread   Log-Dir = out   Quiet = Yes  ",
        "--expect per-thread --log-dir out --quiet",
        "expect='per-thread',log_dir=\"out\";quiet=true",
        "# for CI\nlog_dir=out # kept as an artifact\nexpect=any\nexpect=per-thread::quiet:",
    };
    static const char *const paths[][2] = {
        {"/tmp/my logs", "/tmp/my logs"},       {"/runs/12:30:05/out", "/runs/12:30:05/out"},
        {"/tmp/a:b, c", "/tmp/a:b, c"},         {"/tmp/x:exact/logs", "/tmp/x:exact/logs"},
        {"/tmp/test run", "/tmp/test run"},     {"/tmp/quick check", "/tmp/quick check"},
        {"'/tmp/a:quiet=1'", "/tmp/a:quiet=1"}, {"/tmp/it's", "/tmp/it's"},
        {"/tmp/my share", "/tmp/my share"},     {"/tmp/quite a blade", "/tmp/quite a blade"},
    };
    static const char *const mistakes[][2] = {
        {"expcet=legacy", "did you mean 'expect'?"},
        {"colour=1", "Valid options: expect, checks,"},
        {"expect=perthread", "did you mean 'per-thread'? Valid values: auto, legacy,"},
        {"expect", "needs a value"},
        {"checks=", "needs a value"},
        {"checks=,", "needs a value"},
        {"checks=',,'", "nothing would be checked"},
        {"checks=race,captur", "did you mean 'capture'?"},
        {"log_dir= quiet=1", "log_dir needs a value"},
        {"log_dir='out", "never closed"},
        {"error_exitcode=256", "from 0 to 255"},
        {"error_exitcode=-1", "from 0 to 255"},
        {"shake=18446744073709551616", "whole number"},
        {"quiet=maybe", "has no value 'maybe'"},
        {"json=out.json", "command-line option"},
    };
    RUN_TEST(nothing_gives_the_defaults);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        RUN_TEST1(takes_options_as_people_write_them, spellings[i]);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        RUN_TESTp(keeps_a_path_whole, paths[i][0], paths[i][1]);
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        RUN_TESTp(refuses, mistakes[i][0], mistakes[i][1]);
    RUN_TEST(a_path_that_ends_like_a_flag_is_kept_with_a_caution);
    RUN_TEST(a_newer_option_does_not_end_a_value);
    RUN_TEST(reads_a_list_of_kinds);
    RUN_TEST(reads_seeds);
    RUN_TEST(what_is_formatted_parses_the_same);
    RUN_TEST(a_process_that_moves_its_log_answers_for_itself);
}

SUITE(command_line)
{
    RUN_TEST(arguments_end_at_the_command);
    RUN_TEST(arguments_are_refused_with_the_cause);
    RUN_TEST(suggests_only_close_names);
    RUN_TEST(the_options_page_matches_the_table);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(environment);
    RUN_SUITE(command_line);
    GREATEST_MAIN_END();
}
