/* streamsan ctest-setup WORKSPACE [options] [-- CTEST_ARGS...]: checks the options of
 * streamsan-ctest, and fills the workspace for the later steps. */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/commands.h"
#include "src/cli/files.h"
#include "src/options/table.h"
#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *workspace_path(const char *workspace, const char *name)
{
    return string_printf("%s/%s", workspace, name);
}

void workspace_configure(struct invocation *invocation, const char *workspace, char *const *words)
{
    static struct text saved;
    char *path = workspace_path(workspace, "options");
    int failure = file_read(path, SIZE_MAX, &saved);
    if (failure)
        die("cannot read %s: %s", path, strerror(failure));
    free(path);
    char **all = NULL;
    size_t count = 0;
    while (*words && strcmp(*words, "--") != 0)
        *APPEND(all, count) = *words++;
    for (size_t at = 0; at < saved.length; at += strlen(saved.bytes + at) + 1)
        *APPEND(all, count) = saved.bytes + at;
    do
        *APPEND(all, count) = *words;
    while (*words++);
    invocation_configure(invocation, all, FOR_CTEST);
    free(all);
    char *logs = workspace_path(workspace, "logs");
    invocation->folder_per_run = is_same_file(logs, invocation->options.log_dir);
    free(logs);
}

static void save_options(const struct options *options, const char *workspace, int flag)
{
    struct text words = {0};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!options_given(options, id) || !(option_rows[id].scope & FOR_CTEST))
            continue;
        option_spell(&option_rows[id], FOR_CTEST, &words);
        text_puts(&words, "=");
        option_show(options, &option_rows[id], &words);
        text_add(&words, "", 1);
    }
    char *path = workspace_path(workspace, "options");
    if (!save_file(path, &words, flag))
        die("cannot write %s: %s", path, strerror(errno));
    free(path);
    text_free(&words);
}

void workspace_open_roll(struct invocation *invocation, const char *workspace)
{
    roll_open(&invocation->options);
    struct options only_roll = {.roll = invocation->options.roll};
    options_mark_given(&only_roll, OPTION_roll);
    save_options(&only_roll, workspace, O_APPEND);
}

static void link_tree(const char *tree, const char *workspace, const char *name)
{
    char *whole = absolute_path(tree);
    char *test_file = workspace_path(whole, "CTestTestfile.cmake");
    if (access(test_file, R_OK) != 0)
        die("%s is not a build tree with tests: CTestTestfile.cmake: %s. Run from one, or name it "
            "with --test-dir",
            tree, strerror(errno));
    char *link = workspace_path(workspace, name);
    if (symlink(whole, link) != 0)
        die("cannot write %s: %s", link, strerror(errno));
    free(link);
    free(test_file);
    free(whole);
}

static bool is_unsupported(const char *argument)
{
    static const char *const starts[] = {"--script", "--dashboard", "--test-model", "--test-action",
                                         "--build-and-test"};
    static const char *const short_forms[] = {"-S", "-SP", "-D", "-M", "-T"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(argument, starts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(short_forms); i++)
        if (strcmp(argument, short_forms[i]) == 0)
            return true;
    return false;
}

/* ctest's own --test-dir, or --build-dir, names the tree too. What follows -- is for the tests. */
static void take_test_dir(struct options *options, char *const *arguments)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++) {
        if (strcmp(*arguments, "--test-dir") == 0 || strcmp(*arguments, "--build-dir") == 0)
            set_option(options, OPTION_test_dir, arguments[1]);
        else if (starts_with(*arguments, "--test-dir=") || starts_with(*arguments, "--build-dir="))
            set_option(options, OPTION_test_dir, strchr(*arguments, '=') + 1);
        else if (is_unsupported(*arguments))
            die("ctest's %s is not supported: scripts and dashboards choose their own "
                "tree. Name the tree with --test-dir",
                *arguments);
    }
}

static void link_trees(struct options *options, const char *workspace)
{
    const char *tree = options->test_dir ? options->test_dir : ".";
    if (options->legacy && options->per_thread && options->test_dir)
        die("--legacy and --per-thread name both trees, so --test-dir names one too many");
    if (options->legacy || options->per_thread) {
        set_option(options, OPTION_compare, NULL);
        set_option(options, OPTION_legacy, options->legacy ? options->legacy : tree);
        link_tree(options->legacy, workspace, "legacy-tree");
    }
    link_tree(options->per_thread ? options->per_thread : tree, workspace, "tree");
}

static void check_usage(const struct invocation *invocation, char *const *words)
{
    const struct options *options = &invocation->options;
    bool compares = options->compare || options->legacy || options->per_thread;
    while (*words && *words != invocation->operands[0] && strcmp(*words, "--") != 0)
        words++;
    if (*words && *words == invocation->operands[0])
        die("unexpected '%s'. Usage: streamsan-ctest [options] [-- CTEST_ARGS...]", *words);
    if (!compares && options_given(options, OPTION_repeat))
        die("--repeat needs --compare; ctest's own --repeat goes after --");
    if (compares && options_given(options, OPTION_default_stream))
        die("--compare runs both default streams, so --default-stream has no meaning with it");
}

void command_ctest_setup(char *const *words)
{
    static struct invocation invocation;
    const char *workspace = words[0];
    if (!workspace)
        die("this step is for streamsan-ctest to run");
    invocation_configure(&invocation, words + 1, FOR_CTEST);
    struct options *options = &invocation.options;
    check_usage(&invocation, words + 1);
    take_test_dir(options, invocation.operands);
    link_trees(options, workspace);

    char *outcomes = workspace_path(workspace, "outcomes");
    char *logs = workspace_path(workspace, "logs");
    int failure = folder_make(outcomes);
    if (failure)
        die("cannot write %s: %s", outcomes, strerror(failure));
    if (!options->log_dir) {
        set_option(options, OPTION_log_dir, logs);
        set_option(options, OPTION_temporary_logs, NULL);
        invocation.folder_per_run = true;
    }
    free(outcomes);
    free(logs);
    invocation_open(&invocation);
    withdraw_option(options, OPTION_label); /* each test's name is its label */
    save_options(options, workspace, O_EXCL);
    invocation_end(&invocation, (struct ending){0});
}
