#include "src/cli/launch/invocation.h"

#include "src/cli/base.h"
#include "src/cli/files.h"
#include "src/cli/launch/env_command.h"
#include "src/cli/launch/environment.h"
#include "src/cli/launch/preload.h"
#include "src/cli/launch/roll_call.h"
#include "src/cli/logs/log_reader.h"
#include "src/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *private_folder(struct invocation *invocation)
{
    if (!invocation->private_folder)
        invocation->private_folder = make_private_folder();
    if (!invocation->private_folder)
        die("cannot make a temporary folder: %s; set TMPDIR or give --log-dir", strerror(errno));
    return invocation->private_folder;
}

/* "OUTER/OWN" in a nested run, so that the outer launcher counts our logs as its own. */
static void choose_run_id(struct options *options)
{
    uint64_t random; /* the kernel gives each program random bytes; the first 8 guard its stack */
    memcpy(&random, (const char *)getauxval(AT_RANDOM) + sizeof random, sizeof random);
    char *id = string_printf("%s%s%08" PRIx32 "%x", options->run ? options->run : "",
                             options->run ? "/" : "", (uint32_t)random, (unsigned)getpid());
    set_option(options, OPTION_run, id);
    free(id);
}

/* LD_PRELOAD has no quoting. The link is to the folder, so the library still finds its siblings. */
static void link_library_folder(struct invocation *invocation)
{
    char *link = string_printf("%s/lib", private_folder(invocation));
    if (symlink(invocation->library_folder, link) != 0) {
        say("cannot link %s to %s: %s", link, invocation->library_folder, strerror(errno));
        invocation_end(invocation, (struct ending){.status = EXIT_USAGE});
    }
    free(invocation->library_folder);
    invocation->library_folder = link;
}

static const char *identify_stderr(struct results *results)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0)
        return NULL;
    char *identity = string_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    const char *kept = results_intern(results, identity);
    free(identity);
    return kept;
}

static bool shares_outer_logs(const struct invocation *invocation)
{
    return invocation->outer_logs &&
           is_same_file(invocation->outer_logs, invocation->options.log_dir);
}

void invocation_open(struct invocation *invocation)
{
    struct options *options = &invocation->options;
    invocation->library_folder = find_library_folder();
    const char *logs = options->log_dir;
    int failure = logs ? make_writable_folder(logs) : 0;
    if (failure || (logs && access(logs, R_OK) != 0))
        die("cannot write logs in %s: %s", logs, strerror(failure ? failure : errno));
    launcher_hold_signals();
    if (!logs) {
        set_option(options, OPTION_log_dir, private_folder(invocation));
        set_option(options, OPTION_temporary_logs, NULL);
        invocation->folder_per_run = true;
    } else if (!invocation->folder_per_run && !shares_outer_logs(invocation)) {
        set_option(options, OPTION_temporary_logs, "0");
    }
    if (!is_preloadable(invocation->library_folder))
        link_library_folder(invocation);
    choose_run_id(options);
    roll_open(options);
    invocation->results.own_stderr = identify_stderr(&invocation->results);
}

/* They follow `own`, the command's own options or NULL, and so they win. */
static void pass_options(json_t *environment, const char *own, const struct options *chosen)
{
    struct options options = *chosen;
    options.keep_status = true;
    options_mark_given(&options, OPTION_keep_status);
    /* It is about the whole run, in which most processes rightly make no CUDA call. */
    withdraw_option(&options, OPTION_require_cuda);
    struct text text = {0};
    if (own)
        text_printf(&text, "%s\n", own);
    options_format(&options, &text);
    environment_set(environment, "STREAMSAN_OPTIONS", text_string(&text));
    /* A script that replaces the first variable must not cut its processes off from us. */
    environment_set(environment, "STREAMSAN_LAUNCHER_OPTIONS", text_string(&text));
    text_free(&text);
}

void invocation_collect(struct invocation *invocation, const struct roll_call *call,
                        bool whole_folder)
{
    const struct options *options = call->options;
    struct results *results = &invocation->results;
    if (!invocation->summary_follows && !shares_outer_logs(invocation))
        roll_call_wait(call, results);
    results_read_run(results, options->log_dir, whole_folder ? NULL : options->run);
    bool whole = roll_call_check(call, results);
    /* A process that is out of the roll's reach and could not start its log has left no trace. */
    if (!has_room(options->log_dir)) {
        results_add_problem(results,
                            "cannot write in %s: %s. Logs may be missing, so the processes' own "
                            "output is the record of this run",
                            options->log_dir, strerror(errno));
        whole = false;
    }
    invocation->lost_kept_logs |= !whole && !options->temporary_logs;
}

static struct ending run_and_read(struct invocation *invocation, const struct options *options,
                                  const struct command *command, struct plumbing plumbing)
{
    struct command checked = *command;
    char **words = env_command_keep_checker(command->words, invocation->library_folder);
    checked.words = words;
    checked.environment = environment_copy(command->environment);
    preload_add(checked.environment, invocation->library_folder);
    pass_options(checked.environment, environment_get(command->environment, "STREAMSAN_OPTIONS"),
                 options);
    struct roll_call call = roll_call_begin(options, &invocation->results);
    struct ending ending = child_run(&checked, plumbing);
    json_decref(checked.environment);
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
    invocation_collect(invocation, &call, false);
    if (invocation->drops_checker && invocation->results.process_count == call.process_count)
        results_add_problem(&invocation->results, "the command ran without the checker");
    return ending;
}

struct ending invocation_run(struct invocation *invocation, const struct options *options,
                             const struct command *command, struct plumbing plumbing)
{
    if (!invocation->folder_per_run)
        return run_and_read(invocation, options, command, plumbing);
    /* In one folder, each of thousands of runs would open the logs of all those before it. */
    struct options own = *options;
    char *folder = string_printf("%s/%s", options->log_dir, options->run);
    if (folder_make(folder) == 0)
        own.log_dir = folder;
    struct ending ending = run_and_read(invocation, &own, command, plumbing);
    free(folder);
    return ending;
}

static void copy_logs_outward(const struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->results.process_count; i++) {
        const char *log = invocation->results.processes[i].log;
        char *copy =
            string_printf("%s/nested-%d.%s", invocation->outer_logs, getpid(), basename(log));
        struct text content = {0};
        int failure = file_read(log, SIZE_MAX, &content);
        if (failure || !save_file(copy, &content, O_EXCL))
            say("cannot pass %s on to the enclosing streamsan: %s", log,
                strerror(failure ? failure : errno));
        text_free(&content);
        free(copy);
    }
}

void invocation_end(struct invocation *invocation, struct ending ending)
{
    if (invocation->outer_logs && !shares_outer_logs(invocation))
        copy_logs_outward(invocation);
    if (invocation->private_folder)
        remove_tree(invocation->private_folder);
    launcher_end(ending);
}
