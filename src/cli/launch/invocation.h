/* One invocation of the command: its options, where its logs go, and which logs are its own. */
#pragma once

#include "src/cli/launch/child.h"
#include "src/cli/launch/roll_call.h"
#include "src/cli/logs/results.h"
#include "src/finding/suppressions.h"

struct invocation {
    struct options options; /* STREAMSAN_OPTIONS, then the command line; paths are absolute */
    struct suppressions suppressions;
    char *const *operands;  /* what follows the options */
    bool nested;            /* inside another launcher's run, which sees our logs too */
    const char *outer_logs; /* that launcher's log folder */
    char *private_folder;   /* removed at the end, or NULL */
    bool folder_per_run;    /* the log folder is not the user's, so each run gets one below it */
    bool summary_follows;   /* streamsan-ctest reads these logs again when all tests have ended */
    bool drops_checker;     /* the command is known to take the checker out of LD_PRELOAD */
    bool lost_kept_logs;    /* --log-dir lacks something, which a later report cannot tell */
    char *library_folder;
    struct results results;
};

/* Reads and checks the options of one scope (options/table.h). Handles --help and --version, and
 * dies on bad usage. `words` start after the subcommand. */
void invocation_configure(struct invocation *invocation, char *const *words, unsigned scope);

/* Gives the invocation a run id of its own and a log folder, and finds the library. */
void invocation_open(struct invocation *invocation);

/* Runs a command under the checker with these options, and adds its logs to the results. */
struct ending invocation_run(struct invocation *invocation, const struct options *options,
                             const struct command *command, struct plumbing plumbing);

/* Adds the logs written since `call` began, and a problem for each that is missing or unfinished.
 * With `whole_folder`, every log in the log folder and below it belongs to the run. */
void invocation_collect(struct invocation *invocation, const struct roll_call *call,
                        bool whole_folder);

/* Cleans up, then exits or dies of the signal. */
_Noreturn void invocation_end(struct invocation *invocation, struct ending ending);

/* Sets an option from inside the command. Keeps a copy of `value`. */
void set_option(struct options *options, enum option_id id, const char *value);
void withdraw_option(struct options *options, enum option_id id);
