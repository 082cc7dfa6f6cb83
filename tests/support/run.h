/* Runs a command line with bash, from the repository's root, with no standard input. The command
 * and its output go to the test's log, which `make test` shows when the test fails. */
#pragma once

#include <stdbool.h>

struct run {
    int status; /* the exit status, or 128 + signal */
    int signal; /* what killed it, or 0 */
    bool timed_out;
    const char *out, *err; /* never NULL */
    struct json_t *json;   /* from run_checked: what --json wrote, or NULL */
};

/* Gives up after two minutes. Whatever the command leaves running is killed. */
struct run run(const char *command, ...) __attribute__((format(printf, 1, 2)));
struct run run_within(int seconds, const char *command, ...) __attribute__((format(printf, 2, 3)));
