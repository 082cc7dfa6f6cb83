#include "src/cli/launch/session.h"

#include "src/cli/base.h"
#include "src/cli/files.h"
#include "src/cli/launch/environment.h"
#include "src/cli/launch/preload.h"
#include "src/cli/logs/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *private_folder(struct session *session)
{
    if (!session->private_folder)
        session->private_folder = make_private_folder();
    if (!session->private_folder)
        die("cannot make a temporary folder: %s; set TMPDIR or give --log-dir", strerror(errno));
    return session->private_folder;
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
static void link_library_folder(struct session *session)
{
    char *link = string_printf("%s/lib", private_folder(session));
    if (symlink(session->library_folder, link) != 0) {
        say("cannot link %s to %s: %s", link, session->library_folder, strerror(errno));
        session_end(session, (struct ending){.status = EXIT_USAGE});
    }
    free(session->library_folder);
    session->library_folder = link;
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

void session_open(struct session *session)
{
    struct options *options = &session->options;
    session->library_folder = find_library_folder();
    const char *logs = options->log_dir;
    if (logs && (!make_folders(logs) || access(logs, R_OK | W_OK | X_OK) != 0))
        die("cannot write logs in %s: %s", logs, strerror(errno));
    process_hold_signals();
    if (!logs) {
        set_option(options, OPTION_log_dir, private_folder(session));
        session->temporary_logs = true;
    }
    if (!is_preloadable(session->library_folder))
        link_library_folder(session);
    choose_run_id(options);
    session->results.own_stderr = identify_stderr(&session->results);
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

static struct ending run_and_read(struct session *session, const struct options *options,
                                  const struct command *command, struct plumbing plumbing)
{
    struct command checked = *command;
    char **words = preload_keep_through_env(command->words, session->library_folder);
    checked.words = words;
    checked.environment = environment_copy(command->environment);
    preload_add(checked.environment, session->library_folder);
    pass_options(checked.environment, environment_get(command->environment, "STREAMSAN_OPTIONS"),
                 options);
    struct ending ending = process_run(&checked, plumbing);
    json_decref(checked.environment);
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
    results_read_run(&session->results, options->log_dir, options->run);
    /* A process that could not even start its log has left nothing to tell by. */
    if (!has_room(options->log_dir)) {
        session->results.incomplete = true;
        results_add_problem(&session->results,
                            "cannot write in %s: %s. Logs may be missing, so the processes' own "
                            "output is the record of this run",
                            options->log_dir, strerror(errno));
    }
    return ending;
}

struct ending session_run(struct session *session, const struct options *options,
                          const struct command *command, struct plumbing plumbing)
{
    if (!session->temporary_logs)
        return run_and_read(session, options, command, plumbing);
    /* In one folder, each of thousands of runs would open the logs of all those before it. */
    struct options own = *options;
    char *folder = string_printf("%s/%s", options->log_dir, options->run);
    if (make_folders(folder))
        own.log_dir = folder;
    struct ending ending = run_and_read(session, &own, command, plumbing);
    free(folder);
    return ending;
}

static void copy_logs_outward(const struct session *session)
{
    for (size_t i = 0; i < session->results.process_count; i++) {
        const char *log = session->results.processes[i].log;
        char *copy = string_printf("%s/nested-%d.%s", session->outer_logs, getpid(), basename(log));
        struct text content = {0};
        if (!load_file(log, &content) || !save_file(copy, &content, O_EXCL))
            say("cannot pass %s on to the enclosing streamsan: %s", log, strerror(errno));
        text_free(&content);
        free(copy);
    }
}

void session_end(struct session *session, struct ending ending)
{
    if (session->outer_logs && !is_same_file(session->outer_logs, session->options.log_dir))
        copy_logs_outward(session);
    if (session->private_folder)
        remove_tree(session->private_folder);
    process_end(ending);
}
