/* The runs of a comparison. */
#include "src/cli/compare/comparison.h"

#include "src/cli/base.h"
#include "src/cli/compare/moved_stream.h"
#include "src/cli/launch/environment.h"
#include "src/cli/launch/preload.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 4096 };

/* Every run must read the same input: a file is wound back, and a pipe cannot be. */
struct input {
    off_t start;    /* -1 if it is no file */
    int substitute; /* or -1 */
};

static struct input open_input(void)
{
    struct input input = {lseek(STDIN_FILENO, 0, SEEK_CUR), -1};
    if (input.start < 0 && !isatty(STDIN_FILENO))
        input.substitute = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return input;
}

static void close_input(struct input input)
{
    int waiting = 0;
    if (input.substitute < 0)
        return;
    close(input.substitute);
    if (ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
        say("a pipe can be read only once, so the runs got no standard input; redirect a file");
}

static struct plumbing open_plumbing(struct input input, bool hold_output)
{
    if (input.start >= 0)
        lseek(STDIN_FILENO, input.start, SEEK_SET);
    int output = hold_output ? memfd_create("output", MFD_CLOEXEC) : -1;
    if (output >= 0)
        fcntl(output, F_SETFL, O_APPEND);
    return (struct plumbing){input.substitute, output};
}

static void keep_output(struct text *kept, int fd)
{
    char tail[KEPT_OUTPUT];
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length = pread(fd, tail, sizeof tail, size > KEPT_OUTPUT ? size - KEPT_OUTPUT : 0);
    if (length > 0)
        text_add(kept, tail, (size_t)length);
}

static void add_trial(struct trials *trials, struct ending ending, int output)
{
    struct text description = {0};
    describe_ending(&description, ending);
    counts_add(&trials->endings, text_string(&description), 1);
    text_free(&description);
    trials->runs++;
    if (ending.status && !trials->failures++) {
        trials->first_failure = ending;
        trials->first_failed_round = trials->runs;
        if (output >= 0)
            keep_output(&trials->failure_output, output);
    }
}

static void finish_run(struct comparison *comparison, struct trials *trials, struct ending ending,
                       struct plumbing plumbing)
{
    int interruption = launcher_interruption();
    if (interruption)
        comparison->stop = ending_by_signal(interruption);
    else if (!ending.started)
        comparison->stop = ending;
    else
        add_trial(trials, ending, plumbing.output);
    if (plumbing.output >= 0)
        close(plumbing.output);
}

/* A policy that names one default stream would make every correct program fail in the other mode,
 * so it holds for its own side only. */
static enum expect expectation(enum expect chosen, enum stream_mode mode)
{
    enum expect opposite = mode == STREAM_MODE_LEGACY ? EXPECT_PER_THREAD : EXPECT_LEGACY;
    return chosen == opposite ? EXPECT_AUTO : chosen;
}

static void run_checked(struct comparison *comparison, enum stream_mode mode, int round,
                        struct input input)
{
    struct options options = comparison->invocation->options;
    options.strings = NULL;
    char *id = string_printf("%s/%s-%d", options.run, stream_mode_name(mode), round);
    set_option(&options, OPTION_run, id);
    free(id);
    set_option(&options, OPTION_log_only, NULL);
    /* Or each round would note its seed. The first one that fails is named at the end. */
    if (options.repeat > 1)
        set_option(&options, OPTION_quiet, NULL);
    if (comparison->one_build) {
        set_option(&options, OPTION_default_stream, stream_mode_name(mode));
        set_option(&options, OPTION_comparing, NULL);
    } else {
        withdraw_option(&options, OPTION_default_stream);
    }
    options.expect = expectation(options.expect, mode);
    options.shake_seed = seed_of_round(&options, round);

    struct mode_runs *side = &comparison->sides[mode];
    struct plumbing plumbing = open_plumbing(input, comparison->hold_output);
    struct ending ending =
        invocation_run(comparison->invocation, &options, &side->command, plumbing);
    finish_run(comparison, &side->checked, ending, plumbing);
    options_free(&options);
}

static void run_bare(struct comparison *comparison, struct mode_runs *side, struct input input)
{
    struct command command = side->command;
    command.environment = environment_copy(command.environment);
    preload_remove(command.environment);
    struct plumbing plumbing = open_plumbing(input, true);
    finish_run(comparison, &side->bare, child_run(&command, plumbing), plumbing);
    json_decref(command.environment);
}

static bool wants_progress(const struct comparison *comparison)
{
    return comparison->hold_output && !comparison->invocation->options.quiet &&
           isatty(STDERR_FILENO);
}

static void show_progress(const struct comparison *comparison, const char *stage, int round)
{
    if (wants_progress(comparison))
        fprintf(stderr, "\r\033[Kstreamsan: %s %d of %d; failed: %d legacy, %d per-thread", stage,
                round, comparison->invocation->options.repeat,
                comparison->sides[STREAM_MODE_LEGACY].checked.failures,
                comparison->sides[STREAM_MODE_PER_THREAD].checked.failures);
}

/* Does it fail without the checker too? One build has only one command to try. */
static void try_without_checker(struct comparison *comparison, struct input input)
{
    int rounds = comparison->invocation->options.repeat;
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT && !comparison->failure_expected;
         mode++) {
        struct mode_runs *side = &comparison->sides[mode];
        if (!side->checked.failures)
            continue;
        if (comparison->one_build && mode == STREAM_MODE_PER_THREAD &&
            comparison->sides[STREAM_MODE_LEGACY].bare.runs) {
            side->bare = comparison->sides[STREAM_MODE_LEGACY].bare;
            continue;
        }
        for (int round = 1; round <= rounds && !comparison->stop.status; round++) {
            show_progress(comparison, "without the checker, run", round);
            run_bare(comparison, side, input);
        }
    }
}

static void match_fingerprints(struct comparison *comparison)
{
    const struct results *results = &comparison->invocation->results;
    for (size_t i = 0; i < results->entry_count; i++) {
        const char *fingerprint = results->entries[i].record.fingerprint;
        json_int_t known =
            json_integer_value(json_object_get(comparison->modes_by_fingerprint, fingerprint));
        unsigned further = entry_modes(results, &results->entries[i]) & ~(unsigned)known;
        counts_add(&comparison->modes_by_fingerprint, fingerprint, further);
    }
}

/* A shell reports a command that it cannot start only by its status. */
static void catch_unstarted(struct comparison *comparison, enum stream_mode mode)
{
    const struct mode_runs *side = &comparison->sides[mode];
    struct ending ending = side->checked.first_failure;
    if ((ending.status != EXIT_NOT_FOUND && ending.status != EXIT_CANNOT_RUN) ||
        comparison->stop.status || results_processes(&comparison->invocation->results, mode))
        return;
    struct text command = {0};
    describe_command(&command, &side->command);
    say("the %s side could not be started (status %d): %s", stream_mode_name(mode), ending.status,
        text_string(&command));
    text_free(&command);
    comparison->stop = (struct ending){.status = ending.status};
}

void comparison_run(struct comparison *comparison)
{
    struct input input = open_input();
    comparison->invocation->results.across_builds = true;
    /* The modes take turns, so that a change in the machine's load meets both alike. */
    for (int round = 1; round <= comparison->invocation->options.repeat; round++) {
        for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT && !comparison->stop.status;
             mode++) {
            show_progress(comparison, "run", round);
            run_checked(comparison, mode, round, input);
            catch_unstarted(comparison, mode);
        }
    }
    try_without_checker(comparison, input);
    if (wants_progress(comparison))
        fputs("\r\033[K", stderr);
    close_input(input);
    moved_stream_excuse(&comparison->invocation->results);
    match_fingerprints(comparison);
    comparison->obstacle = comparison_find_obstacle(comparison);
    if (comparison->obstacle)
        comparison->invocation->results.incomplete = true;
}
