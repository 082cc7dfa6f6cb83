/* Runs one command as the launcher's child, passing signals on to it. */
#pragma once

#include "src/support/text.h"

#include <jansson.h>

struct command {
    char *const *words;
    const char *folder;  /* NULL: the current one */
    json_t *environment; /* name -> value; NULL: ours */
};

/* How a command ended. */
struct ending {
    int status; /* as a shell shows it: the exit status, or 128 + signal */
    int signal;
    bool started;
};

static inline struct ending ending_by_signal(int number)
{
    return (struct ending){128 + number, number, true};
}

/* Descriptors for the command, or -1 to leave it ours. */
struct plumbing {
    int input, output;
};
#define SAME_PLUMBING ((struct plumbing){-1, -1})

/* Call first. Keeps our files off closed standard descriptors, and us alive without a reader. */
void launcher_prepare(char **arguments);

/* From now on, signals wait for child_run, so that nothing is left behind by one. */
void launcher_hold_signals(void);

/* Says why if the command cannot be started. */
struct ending child_run(const struct command *command, struct plumbing plumbing);

/* Runs the command in our place, with the signal actions that we inherited. */
_Noreturn void launcher_become(char *const *words);

/* Sleeps for at most that long. Returns false if a signal asks us to stop. */
bool launcher_pause(int milliseconds);

/* The signal that asked us to stop while a command ran, or 0. */
int launcher_interruption(void);

/* Exits with that status, or dies of that signal. */
_Noreturn void launcher_end(struct ending ending);

/* Appends "0", "1" or "signal 11 (Segmentation fault)". */
void describe_ending(struct text *out, struct ending ending);

/* Appends the words, parted by spaces. */
void describe_command(struct text *out, const struct command *command);
