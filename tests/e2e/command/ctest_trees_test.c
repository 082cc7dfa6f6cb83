/* Test trees in which a test could slip past streamsan-ctest or the CMake package. */
#include "tests/cli/sample.h"

#define NEED_CTEST_4_4()                                                                           \
    SKIP_UNLESS(run("cmake --help-command discover_tests").status == 0, "ctest is older than 4.4")

/* Lists the sample's steps as tests: each line is a name, a step, and whether it is to fail. */
#define DISCOVERY                                                                                  \
    "discover_tests(COMMAND sh -c [[[ \"$1\" = list ] && printf '%s\\n' a.clean,clean,OFF "        \
    "a.error,error,OFF 'b error,error,ON' b.fail,fail,ON || exec $0 \"$@\"]] ${SAMPLE}\n"          \
    "  DISCOVERY_ARGS list DISCOVERY_MATCH [[^(.*),(.*),(.*)$]] TEST_NAME [[\\1]]\n"               \
    "  TEST_ARGS [[\\2]] TEST_PROPERTIES WILL_FAIL [[\\3]])\n"

static const char *tree_with(const char *tests)
{
    const char *tree = scratch_folder();
    write_file(format("%s/CTestTestfile.cmake", tree), format("set(SAMPLE %s)\n%s", SAMPLE, tests));
    return tree;
}

/* The JUnit file is result.json's "junit". */
static struct run wrapped(const char *tree, const char *arguments)
{
    const char *out = scratch_folder();
    struct run result = run("%s --test-dir %s --json=%s/json --junit=%s/xml %s",
                            built("bin/streamsan-ctest"), tree, out, out, arguments);
    result.json = read_json(format("%s/json", out));
    json_object_set_new(result.json, "junit", json_string(read_file(format("%s/xml", out))));
    return result;
}

/* The names of the tests for which `key` is true, each followed by a comma. */
static const char *tests_that(const struct run *result, const char *key)
{
    const char *names = "";
    const json_t *tests = member(result->json, "tests");
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (json_is_true(member(json_array_get(tests, i), key)))
            names = format("%s%s,", names, string_at(json_array_get(tests, i), "name"));
    return names;
}

/* Configures a project with the package, and returns the folder that holds source/ and build/. */
static const char *project_with(const char *top, const char *sub)
{
    const char *here = scratch_folder();
    run("mkdir -p %s/source/sub", here);
    write_file(format("%s/source/CMakeLists.txt", here),
               format("cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
                      "find_package(streamsan REQUIRED)\nadd_subdirectory(sub)\n%s",
                      top));
    write_file(format("%s/source/sub/CMakeLists.txt", here), sub);
    run("cd %s && cmake -S source -B build -DSAMPLE=%s -DCMAKE_PREFIX_PATH=%s", here, SAMPLE,
        built(""));
    return here;
}

TEST discovered_tests_are_checked(void)
{
    NEED_CTEST_4_4();
    struct run result = wrapped(tree_with(DISCOVERY), "--require-cuda");
    ASSERT_EQ(8, result.status);
    ASSERT_STR_EQ("a.error,b error,", tests_that(&result, "failed"));
    ASSERT_EQ(4, json_array_size(member(result.json, "tests")));
    PASS();
}

TEST matching_chooses_among_discovered_tests(void)
{
    NEED_CTEST_4_4();
    const char *here = project_with(
        DISCOVERY "streamsan_check_tests(MATCHING [[^a\\.]] OPTIONS --error-exitcode=5)\n", "");
    struct run result = run("ctest --test-dir %s/build", here);
    ASSERT_CONTAINS(result.out, "a.error (Failed)");
    /* Unchecked, it exits with 0 and so fails its WILL_FAIL, rather than being aborted. */
    ASSERT_CONTAINS(result.out, "b error (Failed)");
    ASSERT_CONTAINS(result.out, "2 tests failed out of 4");
    PASS();
}

TEST a_test_that_ran_unchecked_fails_the_run(const char *tests)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped(tree_with(format("add_test(a ${SAMPLE} clean)\n%s", tests)), "");
    ASSERT(result.status == 2 || result.status == 8);
    ASSERT_STR_EQ("b,", tests_that(&result, "failed"));
    ASSERT_LACKS(result.err, "2 tests ran under the checker");
    PASS();
}

TEST an_error_after_its_test_has_ended_fails_the_run(void)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped(
        tree_with("add_test(server sh -c [[($0 clean ready; until [ -e go ]; do sleep 0.02; done; "
                  "$0 error; : >done) >/dev/null 2>&1 &]] ${SAMPLE})\n"
                  "add_test(client sh -c [[: >go; until [ -e done ]; do sleep 0.02; done]])\n"),
        "");
    ASSERT_EQ(66, result.status);
    ASSERT_STR_EQ("server,", tests_that(&result, "failed"));
    ASSERT_CONTAINS(string_at(result.json, "junit"), "<failure type=\"race\"");
    PASS();
}

TEST skipped_tests_are_shown_as_such(void)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped(
        tree_with("add_test(by_output ${SAMPLE} print)\nadd_test(by_status ${SAMPLE} fail)\n"
                  "add_test(disabled ${SAMPLE} error)\n"
                  "add_test(passes echo \"Skip regular expression found\")\n"
                  "set_tests_properties(by_output PROPERTIES SKIP_REGULAR_EXPRESSION pass)\n"
                  "set_tests_properties(by_status PROPERTIES SKIP_RETURN_CODE 3)\n"
                  "set_tests_properties(disabled PROPERTIES DISABLED ON)\n"),
        "");
    ASSERT_EQ(0, result.status);
    ASSERT_STR_EQ("by_output,by_status,disabled,", tests_that(&result, "skipped"));
    ASSERT_EQ(3, occurrences(string_at(result.json, "junit"), "<skipped/>"));
    ASSERT_CONTAINS(string_at(result.json, "junit"), "failures=\"0\" errors=\"0\" skipped=\"3\"");
    PASS();
}

TEST a_tests_own_fail_on_holds(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = tree_with(
        "add_test(known ${SAMPLE} error)\nadd_test(new ${SAMPLE} error)\n"
        "set_tests_properties(known PROPERTIES ENVIRONMENT STREAMSAN_OPTIONS=fail_on=never)\n");
    struct run both = wrapped(tree, "");
    ASSERT_STR_EQ("new,", tests_that(&both, "failed"));
    struct run alone = wrapped(tree, "-- -R known");
    ASSERT_EQ(0, alone.status);
    ASSERT_EQ(1, summary_value(&alone, "errors"));
    PASS();
}

TEST asking_ctest_about_itself_passes(const char *arguments)
{
    NEED_PROGRAM("ctest");
    ASSERT_EQ(0, wrapped(tree_with("add_test(a ${SAMPLE} error)\n"), arguments).status);
    PASS();
}

/* As rapids-cmake installs it: all paths are relative, and reading the tests writes a file. */
TEST an_installed_rapids_tree_runs(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = tree_with(
        "set(CTEST_RESOURCE_SPEC_FILE ./spec.json)\n"
        "execute_process(COMMAND echo [[{\"version\":{\"major\":1,\"minor\":0},\"local\":"
        "[{\"gpus\":[{\"id\":\"0\",\"slots\":100}]}]}]] OUTPUT_FILE ${CTEST_RESOURCE_SPEC_FILE})\n"
        "add_test(a cmake -P ./run.cmake)\n"
        "set_tests_properties(a PROPERTIES RESOURCE_GROUPS 1,gpus:50)\n"
        "add_test(b test -e here)\nset_tests_properties(b PROPERTIES WORKING_DIRECTORY sub)\n");
    write_file(format("%s/run.cmake", tree), format("execute_process(COMMAND %s error)\n", SAMPLE));
    run("cd %s && mkdir sub && touch sub/here && ctest", tree);
    struct run result = wrapped(tree, "");
    ASSERT_STR_EQ("a,", tests_that(&result, "failed"));
    ASSERT_EQ(1, summary_value(&result, "errors"));
    PASS();
}

TEST arguments_after_a_second_separator_are_the_tests(void)
{
    NEED_CTEST_4_4();
    const char *tests = "add_test(a sh -c [[echo \"$@\" >>seen]] sh)\n";
    const char *words = "-T --test-dir / --output-junit=x";
    const char *tree = tree_with(tests), *legacy = tree_with(tests);
    ASSERT_EQ(0, wrapped(tree, format("-- -- %s", words)).status);
    ASSERT_EQ(0, wrapped(tree, format("--legacy %s -- -- %s", legacy, words)).status);
    ASSERT_STR_EQ(format("%s\n%s\n", words, words), read_file(format("%s/seen", tree)));
    ASSERT_STR_EQ(format("%s\n", words), read_file(format("%s/seen", legacy)));
    PASS();
}

TEST a_ctest_that_reads_another_tree_is_noticed(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = tree_with("add_test(a ${SAMPLE} error)\n");
    const char *ctest = scratch_file("ctest", format("#!/bin/sh\nctest --test-dir %s\n", tree));
    struct run result = run("chmod +x %s && CTEST=%s %s --test-dir %s", ctest, ctest,
                            built("bin/streamsan-ctest"), tree);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "did not read the wrapped tests");
    ASSERT_EQ(8, wrapped("/", format("-- --build-dir %s", tree)).status);
    PASS();
}

TEST matching_holds_by_any_path_and_for_its_directory_only(void)
{
    NEED_PROGRAM("ctest");
    const char *elsewhere =
        scratch_file("tests.cmake", format("add_test(x_found %s error)", SAMPLE));
    const char *here = project_with(
        "add_test(NAME x_top COMMAND ${SAMPLE} error)\nadd_subdirectory(sub again)\n",
        format("get_filename_component(name ${CMAKE_CURRENT_BINARY_DIR} NAME)\n"
               "add_test(NAME x_${name} COMMAND ${SAMPLE} error)\nif(name STREQUAL sub)\n"
               "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES %s)\n"
               "streamsan_check_tests(MATCHING ^x_)\nendif()\n",
               elsewhere));
    struct run result = run("cd %s && ln -s build link && cd link && ctest", here);
    ASSERT_CONTAINS(result.out, "x_sub (Failed)");
    ASSERT_CONTAINS(result.out, "x_found (Failed)");
    ASSERT_CONTAINS(result.out, "2 tests failed out of 4");
    PASS();
}

TEST matching_that_matches_nothing_fails(void)
{
    NEED_PROGRAM("ctest");
    const char *here = project_with("streamsan_check_tests(MATCHING ^x)\n",
                                    "add_test(NAME x COMMAND ${SAMPLE} error)\n");
    struct run result = run("ctest --test-dir %s/build", here);
    ASSERT_EQ(8, result.status);
    ASSERT_CONTAINS(result.err, "MATCHING '^x' matches no test");
    PASS();
}

TEST the_wrappers_own_failure_is_not_the_expected_one(void)
{
    NEED_PROGRAM("ctest");
    const char *here = project_with("add_test(NAME x COMMAND ${SAMPLE} fail)\n"
                                    "set_tests_properties(x PROPERTIES WILL_FAIL ON)\n"
                                    "streamsan_check_tests(x OPTIONS --suppressions=absent)\n",
                                    "");
    ASSERT_EQ(8, run("ctest --test-dir %s/build", here).status);
    PASS();
}

SUITE(trees)
{
    RUN_TEST(discovered_tests_are_checked);
    RUN_TEST(matching_chooses_among_discovered_tests);
    RUN_TEST1(a_test_that_ran_unchecked_fails_the_run, "_add_test(b ${SAMPLE} error)\n");
    RUN_TEST1(a_test_that_ran_unchecked_fails_the_run,
              "add_test(b env -i ${SAMPLE} error print)\n"
              "set_tests_properties(b PROPERTIES PASS_REGULAR_EXPRESSION passed)\n");
    RUN_TEST1(a_test_that_ran_unchecked_fails_the_run,
              "add_test(b sh -c [[ulimit -f 0; $0 error]] ${SAMPLE})\n"
              "set_tests_properties(b PROPERTIES WILL_FAIL ON)\n");
    RUN_TEST(an_error_after_its_test_has_ended_fails_the_run);
    RUN_TEST(skipped_tests_are_shown_as_such);
    RUN_TEST(a_tests_own_fail_on_holds);
    RUN_TESTp(asking_ctest_about_itself_passes, "-- --version");
    RUN_TESTp(asking_ctest_about_itself_passes, "-- -h");
    RUN_TEST(an_installed_rapids_tree_runs);
    RUN_TEST(arguments_after_a_second_separator_are_the_tests);
    RUN_TEST(a_ctest_that_reads_another_tree_is_noticed);
    RUN_TEST(matching_holds_by_any_path_and_for_its_directory_only);
    RUN_TEST(matching_that_matches_nothing_fails);
    RUN_TEST(the_wrappers_own_failure_is_not_the_expected_one);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    /* ctest_test uses the machine's own CMake, so between them an old and a new one are tried. */
    char *newer = realpath(".deps/cmake/bin", NULL);
    if (newer)
        setenv("PATH", format("%s:%s", (char *)keep(newer), getenv("PATH")), 1);
    RUN_SUITE(trees);
    GREATEST_MAIN_END();
}
