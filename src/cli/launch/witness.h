/* A signal does not say whether it was sent to us alone or to our whole process group, as by a
 * terminal or a CI system's cancel. In that case the command has it already, and must not get it
 * twice. The witness is an idle process in our group, which tells the two apart. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid; /* -1 if it could not be started */
    int socket;
};

/* The signals of interest must be blocked. */
struct witness witness_start(void);

/* Whether the witness got this signal too, from the same sender. */
bool witness_got(struct witness witness, const siginfo_t *signal);

void witness_stop(struct witness witness);

/* Call with main's arguments. */
void witness_prepare(char **arguments);
