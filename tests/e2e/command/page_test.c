/* The page that --html writes, as headless Chromium shows it. */
#include "tests/cli/sample.h"

#include <stdio.h>

#define SCENES built("cuda/standin-static/page/scenes")

/* Ubuntu's chromium-browser is on the path even where its snap is missing, so each is tried. */
static const char *browser(void)
{
    static const char *found;
    static const char *const names[] = {"chromium", "chromium-browser", "google-chrome"};
    for (size_t i = 0; !found && i < sizeof names / sizeof *names; i++)
        if (run("%s --version", names[i]).status == 0)
            found = names[i];
    return found;
}

#define NEED_BROWSER() SKIP_UNLESS(browser(), "Chromium is not installed")

/* Opens the page at `fragment`, and runs `steps` there with the helpers of tests/page/visitor.js.
 * Returns what they say, joined by "|". The browser can resolve no name. */
static const char *visit(const char *page, const char *fragment, const char *steps)
{
    const char *copy = scratch_file("page.html", format("%s<script>%s\nvisit(() => {%s});</script>",
                                                        read_file(page),
                                                        read_file("tests/page/visitor.js"), steps));
    return run("%s --headless --no-sandbox --disable-gpu --disable-background-networking "
               "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=%s --dump-dom "
               "'file://%s#%s' 2>/dev/null | sed -n 's/.*<samp>\\(.*\\)<.samp>.*/\\1/p' | tr -d "
               "'\\n'",
               browser(), scratch_folder(), copy, fragment)
        .out;
}

static const char *page_of(const char *subcommand, const char *arguments)
{
    const char *page = new_path("page.html");
    run("%s %s --html=%s %s", LAUNCHER, subcommand, page, arguments);
    return page;
}

/* A log of one process. `findings` are its further lines. */
static const char *log_with(const char *findings)
{
    return scratch_file("streamsan.h.1.jsonl",
                        format("{\"type\":\"process\",\"version\":1,\"pid\":1,\"host\":\"h\"}\n%s"
                               "{\"type\":\"summary\"}\n",
                               findings));
}

static const char *finding_in(const char *file, const char *more_members)
{
    return format("{\"type\":\"finding\",\"kind\":\"race\",\"severity\":\"error\",\"count\":1,"
                  "\"id\":\"%s\",\"message\":\"m\",\"operations\":[{\"api\":\"cudaX\",\"frames\":"
                  "[{\"function\":\"f\",\"file\":\"%s\",\"line\":2,\"owner\":\"user\"}]}]%s}\n",
                  file, file, more_members);
}

TEST needs_no_other_file(void)
{
    const char *page = read_file(page_of("", format("-- %s early-record", SCENES)));
    ASSERT_CONTAINS(page, "default-src 'none'");
    ASSERT_LACKS(page, " src=");
    ASSERT_LACKS(page, "<link");
    ASSERT_LACKS(page, "url(");
    PASS();
}

TEST race_is_drawn_with_its_source(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ("CPU,stream 1,stream 2|earlier write,read|record,wait|1|missing wait|true|true",
                  visit(page_of("", format("-- %s early-record", SCENES)), "",
                        "say(texts('.lanes b'), texts('.marked .role'), texts('.event text'),"
                        "    all('.arrow.order').length, texts('.missing-label'),"
                        "    getComputedStyle(all('.missing .line')[0]).strokeDasharray != 'none',"
                        "    texts('.source .here')[0].endsWith('// <the reader>'))"));
    PASS();
}

TEST each_scene_has_a_pair_and_its_missing_edge(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ(
        "10|missing synchronize,missing wait,missing edge,missing wait,missing wait|CPU write",
        visit(page_of("", format("-- %s source free graph threads forgotten", SCENES)), "",
              "openAll();"
              "say(all('.marked').length, texts('.missing-label'), texts('.marked .name')[1])"));
    PASS();
}

TEST log_without_a_timeline_still_gives_the_pair(void)
{
    NEED_BROWSER();
    const char *logs = scratch_folder();
    run("%s --log-dir=%s --timeline=no -- %s early-record", LAUNCHER, logs, SCENES);
    ASSERT_STR_EQ("earlier write,read|1|true|2 findings",
                  visit(page_of("report", format("%s tests/cli/stored/version1", logs)), "",
                        "say(texts('.marked .role'), all('.missing').length,"
                        "    texts('figcaption')[0].includes('--timeline'), texts('#matches'))"));
    PASS();
}

TEST filters_narrow_the_list(void)
{
    NEED_BROWSER();
    const char *logs = scratch_folder();
    run("WORLD_SIZE=2 RANK=0 %s --log-dir=%s --label=first -- %s warning", LAUNCHER, logs, SAMPLE);
    run("WORLD_SIZE=2 RANK=1 %s --log-dir=%s --label=second -- %s source free", LAUNCHER, logs,
        SCENES);
    ASSERT_STR_EQ("race|error,error,warning|host-buffer|host-buffer,use-after-free|race|"
                  "use-after-free|#text=UNDER_A_USE|No finding matches.",
                  visit(page_of("report", logs), "rank=0",
                        "const kinds = () => texts('.kind');"
                        "say(kinds()); choose('rank', '*'); say(texts('.badge'));"
                        "choose('kind', '=host-buffer'); say(kinds()); choose('kind', '*');"
                        "choose('test', '=second'); say(kinds()); choose('test', '*');"
                        "choose('severity', '=warning'); say(kinds()); choose('severity', '*');"
                        "choose('text', 'UNDER_A_USE'); say(kinds(), location.hash);"
                        "choose('text', 'absent'); say(texts('.empty'))"));
    PASS();
}

TEST other_call_paths_are_inside_the_finding(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ("1 finding|1 other way to meet this mistake|true",
                  visit(page_of("", format("-- %s early-record again", SCENES)), "text=repeat_the",
                        "openAll(); say(texts('#matches'), texts('.variants > summary'),"
                        "    texts('.variant')[0].includes('repeat_the_mistake'))"));
    PASS();
}

TEST comparison_has_two_sides(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ(
        "1|legacy,per-thread|legacynot seen,per-thread1 time,legacy1 time,per-thread1 time|2",
        visit(page_of("compare", format("-- %s error per-thread-error", SAMPLE)), "",
              "say(all('.verdict.differs').length, texts('.side h2'), texts('.cell'),"
              "    all('figure .missing').length)"));
    PASS();
}

TEST ctest_run_lists_its_tests(void)
{
    NEED_BROWSER();
    NEED_PROGRAM("ctest");
    const char *tree = scratch_folder(), *page = new_path("page.html");
    write_file(format("%s/CTestTestfile.cmake", tree),
               format("add_test(good %1$s fixed)\nadd_test(bad %1$s early-record)\n", SCENES));
    run("%s --test-dir %s --html=%s", built("bin/streamsan-ctest"), tree, page);
    ASSERT_STR_EQ("bad,good|failed|Any test,bad (1)|record,wait",
                  visit(page, "",
                        "say(texts('td a'), texts('td .failed'), texts('[name=test] option'),"
                        "    texts('.event text'))"));
    PASS();
}

/* tests/page/markup.jsonl has one piece of markup in every string, and names itself as source. */
TEST text_from_the_program_stays_text(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ("undefined|0|true|true|true",
                  visit(page_of("report", "tests/page/markup.jsonl"), "",
                        "openAll();"
                        "say(window.injected, all('img, [onerror], a:not([href^=\"#\"])').length,"
                        "    texts('.message')[0].includes('<img src=x onerror=injected=1>'),"
                        "    texts('.message')[0].endsWith('\\\\u001b\\\\u202e'),"
                        "    texts('.source .here')[0].includes('<img'))"));
    PASS();
}

TEST damaged_timeline_leaves_the_finding(void)
{
    NEED_BROWSER();
    const char *log = log_with(finding_in("a.c", ",\"timeline\":{\"lanes\":7,\"calls\":[null]}"));
    ASSERT_STR_EQ("true|f", visit(page_of("report", log), "",
                                  "say(texts('.body')[0].includes('damaged'),"
                                  "    texts('.frame .function'))"));
    PASS();
}

TEST source_reads_alike_however_it_was_saved(const char *content, const char *expected)
{
    const char *log = log_with(finding_in(scratch_file("a.c", content), ""));
    ASSERT_CONTAINS(read_file(page_of("report", log)), expected);
    PASS();
}

TEST moved_source_is_found_under_the_root(void)
{
    const char *root = scratch_folder(), *log = log_with(finding_in("/elsewhere/src/a.c", ""));
    run("mkdir %1$s/src && printf 'one\\nmoved line\\n' >%1$s/src/a.c", root);
    ASSERT_LACKS(read_file(page_of("report", log)), "moved line");
    ASSERT_CONTAINS(read_file(page_of("report", format("--source-root=%s %s", root, log))),
                    "\"2\":\"moved line\"");
    PASS();
}

TEST source_that_is_a_pipe_is_left_out(void)
{
    const char *pipe = new_path("a.c");
    run("mkfifo %s", pipe);
    ASSERT_CONTAINS(read_file(page_of("report", log_with(finding_in(pipe, "")))), "\"sources\":{}");
    PASS();
}

/* It opens quickly because it builds only the rows that it shows. */
TEST long_list_is_built_in_batches(void)
{
    NEED_BROWSER();
    const char *log = log_with("");
    FILE *file = fopen(log, "a");
    for (int i = 0; i < 10000; i++)
        fputs(finding_in(format("file%d.c", i), ""), file);
    fclose(file);
    ASSERT_STR_EQ("10,000 findings|100|1|200|1 of 10,000 findings",
                  visit(page_of("report", format("%s 2>/dev/null", log)), "",
                        "say(texts('#matches'), all('.finding').length, all('.body').length);"
                        "all('#more')[0].click(); say(all('.finding').length);"
                        "choose('text', 'file9999.c'); say(texts('#matches'))"));
    PASS();
}

TEST clean_run_says_so(void)
{
    NEED_BROWSER();
    ASSERT_STR_EQ("No findings.|0 errors,0 warnings",
                  visit(page_of("", format("-- %s fixed", SCENES)), "",
                        "say(texts('.empty'), texts('.total'))"));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(needs_no_other_file);
    RUN_TEST(race_is_drawn_with_its_source);
    RUN_TEST(each_scene_has_a_pair_and_its_missing_edge);
    RUN_TEST(log_without_a_timeline_still_gives_the_pair);
    RUN_TEST(filters_narrow_the_list);
    RUN_TEST(other_call_paths_are_inside_the_finding);
    RUN_TEST(comparison_has_two_sides);
    RUN_TEST(ctest_run_lists_its_tests);
    RUN_TEST(text_from_the_program_stays_text);
    RUN_TEST(damaged_timeline_leaves_the_finding);
    const char *lines = "{\"1\":\"one\",\"2\":\"two\"}";
    RUN_TESTp(source_reads_alike_however_it_was_saved, "one\ntwo", lines);
    RUN_TESTp(source_reads_alike_however_it_was_saved, "\xef\xbb\xbfone\r\ntwo\r\n", lines);
    RUN_TESTp(source_reads_alike_however_it_was_saved, "one\rtwo\r", lines);
    RUN_TESTp(source_reads_alike_however_it_was_saved, "\ncaf\xe9\n", "\"2\":\"caf\\\\xe9\"");
    RUN_TEST(moved_source_is_found_under_the_root);
    RUN_TEST(source_that_is_a_pipe_is_left_out);
    RUN_TEST(long_list_is_built_in_batches);
    RUN_TEST(clean_run_says_so);
    GREATEST_MAIN_END();
}
