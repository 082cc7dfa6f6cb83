/* The last steps of every subcommand: the exit status, and the output files. */
#pragma once

#include "src/cli/formats/outputs.h"
#include "src/cli/launch/session.h"

/* Whether --require-cuda fails the run. */
bool lacks_cuda(const struct session *session);

/* Whether the logs fail the run: by --fail-on, or by --require-cuda. */
bool logs_fail(const struct session *session);

/* The command's own failure comes first, then the checker's, then logs that prove nothing. */
struct ending final_ending(const struct session *session, struct ending own, bool checker_fails);

/* Writes the files, after filling in what `outcome` has from the session, and ends the session. If
 * one cannot be written, the logs are kept and the run fails. */
_Noreturn void conclude(struct session *session, struct outcome *outcome, struct ending ending);

/* The test result of one command: it fails if it ended badly, or by --require-cuda. */
json_t *command_result(const struct session *session, const char *name, struct ending own);
