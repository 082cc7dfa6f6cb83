/* What the steps of streamsan-ctest share: a private folder, the workspace, that holds
 *   options             the checked options, as words that each end in a zero byte
 *   tree                a link to the build tree whose tests run
 *   legacy-tree         with two trees, a link to the legacy one; `tree` is the per-thread one
 *   MODE.json           with two trees, ctest's listing of each one's tests
 *   run/                where ctest runs
 *   wrapped             an empty file, once ctest has read the wrapped tests
 *   outcomes/           a JSON file for each test that ran
 *   logs/               unless --log-dir says otherwise */
#pragma once

#include "src/cli/launch/invocation.h"

/* In an outcome, and in no result file: the test's own enum fail_on. */
#define OUTCOME_FAIL_ON "fail_on"

/* The caller frees the path. */
char *workspace_path(const char *workspace, const char *name);

/* Configures an invocation from `words` and a workspace's options, which win. */
void workspace_configure(struct invocation *invocation, const char *workspace, char *const *words);

/* Makes this process's roll (output/roll.h) the one that all tests use. */
void workspace_open_roll(struct invocation *invocation, const char *workspace);

/* Every test that ctest chose, by name, as members for struct conclusion's `tests`. One that ran
 * without the checker is also a problem in the results. */
json_t *outcomes_collect(struct results *results, const char *workspace, int ctest_status);

/* One tree's tests. Dies if the listing cannot be read. */
json_t *listing_load(const char *workspace, enum stream_mode mode);

/* The test of that name, or NULL. */
json_t *listing_find(const json_t *tests, const char *name);

/* The test's command, working folder and environment. It borrows from `test`. Its words are NULL
 * if ctest found no program for it. `more_words` are appended. */
struct command listing_command(const json_t *test, char *const *more_words);
