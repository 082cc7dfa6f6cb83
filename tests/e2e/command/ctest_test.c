/* streamsan-ctest, the CMake package and the pkg-config file, with real cmake and ctest. */
#include "tests/cli/sample.h"

#define WRAPPER built("bin/streamsan-ctest")

static const char *configure(const char *project, const char *sample, const char *flags)
{
    const char *tree = new_path("build tree");
    run("cmake -S tests/cli/%s -B '%s' -DSAMPLE=%s %s", project, tree, sample, flags);
    return tree;
}

static const char *legacy_tree(void)
{
    static const char *tree;
    if (!tree)
        tree = configure("project", SAMPLE, "");
    return tree;
}

static struct run wrapped(const char *options, const char *ctest_arguments)
{
    const char *path = new_path("results.json");
    struct run result = run("cd '%s' && %s --json=%s %s -- %s", legacy_tree(), WRAPPER, path,
                            options, ctest_arguments);
    result.json = read_json(path);
    return result;
}

/* The names in ctest's own closing list, each followed by a space. */
static const char *failed_tests(const struct run *result)
{
    return run("sed -n '/tests FAILED/,$ s/.*[0-9] - \\([a-z_]*\\) (.*/\\1/p' %s | tr '\\n' ' '",
               scratch_file("output", result->out))
        .out;
}

static const char *snapshot(const char *tree)
{
    return run("cd '%s' && find . -printf '%%p %%s %%T@\\n' | sort", tree).out;
}

TEST findings_fail_their_own_tests(void)
{
    NEED_PROGRAM("ctest");
    ASSERT_EQ(0, run("ctest --test-dir '%s' -LE special", legacy_tree()).status);
    const char *before = snapshot(legacy_tree());
    const char *temporary = scratch_folder();
    const char *junit = new_path("results.xml");
    struct run result = run("TMPDIR=%s %s --junit %s -- --test-dir '%s' -j4 -LE special", temporary,
                            WRAPPER, junit, legacy_tree());
    ASSERT_EQ(8, result.status);
    ASSERT_STR_EQ("error own_preload regex_error will_fail_error ", failed_tests(&result));
    ASSERT_CONTAINS(result.err, "5 of 12 tests have findings");
    ASSERT_CONTAINS(result.err, "  own_preload: 1 error, 0 warnings\n      error: race in ");
    ASSERT_CONTAINS(result.err, "  warning: 0 errors, 1 warning\n");
    ASSERT_LACKS(result.err, "  clean:");
    ASSERT_CONTAINS(read_file(junit), "tests=\"12\" failures=\"4\"");
    ASSERT_STR_EQ(before, snapshot(legacy_tree()));
    ASSERT_EQ(0, count_files(temporary));
    PASS();
}

TEST fail_on_decides(void)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped("--fail-on=warning", "-R '^(clean|warning)$' --output-on-failure");
    ASSERT_STR_EQ("warning ", failed_tests(&result));
    ASSERT_CONTAINS(result.out, "fill_on_side_stream");
    ASSERT_STR_EQ("warning", string_at(result.json, "findings.0.labels.0"));
    result = wrapped("--fail-on=never", "-R '^error$'");
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.err, "  error: 1 error");
    PASS();
}

TEST a_tests_own_failure_and_a_timeout_are_kept(void)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped("", "-L special -j2");
    ASSERT_STR_EQ("slow_error broken ", failed_tests(&result));
    ASSERT_CONTAINS(result.err, "slow_error: 1 error, 0 warnings; it did not finish");
    ASSERT_EQ(3, number_at(result.json, "tests.0.exit_status"));
    PASS();
}

TEST a_test_that_ctest_does_not_start_is_a_failure(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = scratch_folder();
    write_file(format("%s/CTestTestfile.cmake", tree),
               "add_test(needy true)\n"
               "set_tests_properties(needy PROPERTIES REQUIRED_FILES absent)\n");
    struct run result = run("%s --junit=- --test-dir %s", WRAPPER, tree);
    ASSERT_CONTAINS(result.out, "<failure type=\"failure\" message=\"it did not start");
    PASS();
}

TEST a_signal_stops_ctest_and_keeps_the_findings(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = scratch_folder(), *temporary = scratch_folder();
    write_file(format("%s/CTestTestfile.cmake", tree),
               format("add_test(first %s error)\n"
                      "add_test(waits sh -c [[: >started; while echo; do sleep 1; done]])\n",
                      SAMPLE));
    struct run result = run_within(30,
                                   "TMPDIR=%s %s --test-dir %s & "
                                   "until [ -e %s/started ]; do sleep 0.1; done; kill $!; wait $!",
                                   temporary, WRAPPER, tree, tree);
    ASSERT_EQ(143, result.status);
    ASSERT_CONTAINS(result.err, "  first: 1 error");
    ASSERT_EQ(0, count_files(temporary));
    PASS();
}

TEST a_preload_set_by_the_tests_command_is_kept(void)
{
    NEED_PROGRAM("ctest");
    const char *tree = configure("project", SAMPLE, "-DENV_COMMANDS=1");
    struct run result = run("%s --test-dir '%s' -- -R '^by_'", WRAPPER, tree);
    ASSERT_STR_EQ("by_env by_cmake ", failed_tests(&result));
    ASSERT_CONTAINS(result.err, "2 of 2 tests have findings");
    PASS();
}

TEST a_skip_hides_no_finding(void)
{
    NEED_PROGRAM("ctest");
    const char *command =
        format("%s --test-dir '%s'", WRAPPER, configure("project", SAMPLE, "-DSKIPS=1"));
    struct run result = run("%s -- -R 'skip_status|skipped'", command);
    ASSERT_STR_EQ("skip_status ", failed_tests(&result));
    ASSERT_CONTAINS(result.out, "skipped (Skipped)");
    result = run("%s --error-exitcode=3 -- -R skip_status", command);
    ASSERT_STR_EQ("skip_status ", failed_tests(&result));
    result = run("%s -- -R skip_output", command);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "  skip_output: 1 error");
    PASS();
}

TEST tests_in_which_nothing_was_seen_are_counted(void)
{
    NEED_PROGRAM("ctest");
    ASSERT_CONTAINS(wrapped("", "-R '^(clean|no_cuda)$'").err, "no CUDA call was seen in 1 of 2");
    ASSERT_LACKS(wrapped("", "-R '^clean$'").err, "no CUDA call");
    PASS();
}

TEST options_hold_for_the_whole_run(void)
{
    NEED_PROGRAM("ctest");
    ASSERT_EQ(0, wrapped("--require-cuda", "-R '^(clean|no_cuda)$'").status);
    ASSERT_EQ(66, wrapped("--require-cuda", "-R no_cuda").status);
    const char *here = scratch_folder();
    write_file(format("%s/my rules", here), "race:clear_on_side_stream*\nrace:nowhere\n");
    struct run result = run("cd %s && STREAMSAN_OPTIONS='suppressions=my rules' %s --log-dir logs "
                            "--test-dir '%s' -- -R '^(clean|error)$' --output-junit %s/own.xml",
                            here, WRAPPER, legacy_tree(), here);
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(1, occurrences(result.err, "matched nothing"));
    ASSERT_EQ(2, count_files(format("%s/logs", here)));
    PASS();
}

TEST compares_each_test(bool two_trees)
{
    NEED_PROGRAM("ctest");
    const char *other = two_trees ? configure("project", PER_THREAD_SAMPLE, "-DEXTRA_TEST=1") : "";
    struct run result =
        wrapped(two_trees ? format("--compare --per-thread '%s'", other) : "--compare",
                "-j4 -E 'error|own_preload|warning'");
    ASSERT_STR_EQ("mode_dependent broken ", failed_tests(&result));
    ASSERT_CONTAINS(result.err, "mode_dependent: 0 errors, 1 warning; 1 race appears only with "
                                "per-thread default streams\n");
    ASSERT_EQ(two_trees, contains(result.err, "extra is only in the per-thread tree"));
    PASS();
}

TEST a_preset_is_followed_or_refused(void)
{
    NEED_PROGRAM("ctest");
    struct run result =
        run("cd tests/cli/project && TREE='%s' %s --test-dir '%s' -- --preset chosen",
            legacy_tree(), WRAPPER, legacy_tree());
    if (run("ctest --version | grep -q 'version 3[.][12]'").status == 0) {
        ASSERT_EQ(2, result.status);
        ASSERT_CONTAINS(result.err, "--preset needs ctest 3.30");
    } else {
        ASSERT_STR_EQ("error ", failed_tests(&result));
        ASSERT_CONTAINS(result.err, "1 of 2 tests has findings");
    }
    PASS();
}

TEST bad_usage_runs_no_test(const char *options, const char *ctest_arguments, const char *words)
{
    NEED_PROGRAM("ctest");
    struct run result = wrapped(options, ctest_arguments);
    ASSERT_EQ(2, result.status);
    ASSERT_STR_EQ("", result.out);
    ASSERT_CONTAINS(result.err, words);
    PASS();
}

TEST the_package_checks_chosen_tests(void)
{
    NEED_PROGRAM("ctest");
    const char *prefix = new_path("moved: here");
    run("mkdir '%s' && cp -r %s %s %s '%s'", prefix, built("bin"), built("lib"), built("include"),
        prefix);
    const char *tree = configure("package", SAMPLE, format("'-DCMAKE_PREFIX_PATH=%s'", prefix));
    ASSERT_EQ(0, run("cmake --build '%s'", tree).status);
    struct run result = run("ctest --test-dir '%s' --output-on-failure", tree);
    ASSERT_STR_EQ("found_error checked strict error_then_skip added_error ", failed_tests(&result));
    ASSERT_CONTAINS(result.out, "clean_then_skip (Skipped)");
    ASSERT_CONTAINS(result.out, "name_the_legacy_stream");
    result = run("'%s/bin/streamsan-ctest' --test-dir '%s'", prefix, tree);
    ASSERT_STR_EQ("found_error found_other unchecked checked strict added_error ",
                  failed_tests(&result));

    ASSERT_CONTAINS(run("cmake -DEXTRA_WORD=typo '%s'", tree).err, "no test 'typo'");
    ASSERT_CONTAINS(run("cmake -DEXTRA_WORD= -DEXTRA_OPTION=--exatc '%s'", tree).err, "'--exact'?");
    PASS();
}

TEST pkg_config_finds_the_header(void)
{
    NEED_PROGRAM("pkg-config");
    struct run result = run("export PKG_CONFIG_PATH=%s; pkg-config --modversion streamsan && "
                            "cc $(pkg-config --cflags streamsan) -fsyntax-only "
                            "tests/cli/package/uses_header.c && "
                            "test -f $(pkg-config --variable=preload streamsan)",
                            built("lib/pkgconfig"));
    ASSERT_EQ(0, result.status);
    ASSERT_STR_EQ(STREAMSAN_VERSION "\n", result.out);
    PASS();
}

SUITE(wrapper)
{
    RUN_TEST(findings_fail_their_own_tests);
    RUN_TEST(fail_on_decides);
    RUN_TEST(a_tests_own_failure_and_a_timeout_are_kept);
    RUN_TEST(a_test_that_ctest_does_not_start_is_a_failure);
    RUN_TEST(a_signal_stops_ctest_and_keeps_the_findings);
    RUN_TEST(a_preload_set_by_the_tests_command_is_kept);
    RUN_TEST(a_skip_hides_no_finding);
    RUN_TEST(tests_in_which_nothing_was_seen_are_counted);
    RUN_TEST(options_hold_for_the_whole_run);
    RUN_TEST(a_preset_is_followed_or_refused);
    RUN_TEST1(compares_each_test, false);
    RUN_TEST1(compares_each_test, true);
    RUN_TESTp(bad_usage_runs_no_test, "-j4", "", "'--j4' (ctest's own arguments go after --)");
    RUN_TESTp(bad_usage_runs_no_test, "build", "", "unexpected 'build'");
    RUN_TESTp(bad_usage_runs_no_test, "--test-dir /", "", "is not a build tree");
    RUN_TESTp(bad_usage_runs_no_test, "--repeat 3", "", "needs --compare");
    RUN_TESTp(bad_usage_runs_no_test, "", "-T Test", "not supported");
}

SUITE(packages)
{
    RUN_TEST(the_package_checks_chosen_tests);
    RUN_TEST(pkg_config_finds_the_header);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(wrapper);
    RUN_SUITE(packages);
    GREATEST_MAIN_END();
}
