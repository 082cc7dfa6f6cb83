/* A shell command with pipes to its input and from its output. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    FILE *input, *output;
};

struct child child_start(const char *command);

/* Closes its input and waits. Returns the exit status, or 128 + the signal that killed it. */
int child_finish(struct child *child);

int run_to_end(const char *command);
