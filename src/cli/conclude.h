/* The last steps of every subcommand: the exit status, and the output files. */
#pragma once

#include "src/cli/formats/outputs.h"
#include "src/cli/launch/invocation.h"

/* Whether --require-cuda fails the run. */
bool lacks_cuda(const struct invocation *invocation);

/* Whether the logs fail the run: by --fail-on, or by --require-cuda. */
bool logs_fail(const struct invocation *invocation);

/* Whether the run must fail because findings may be missing from it. */
bool cannot_vouch(const struct invocation *invocation);

/* The command's own failure comes first, then the checker's, then logs that prove nothing. */
struct ending final_ending(const struct invocation *invocation, struct ending own,
                           bool checker_fails);

/* Writes the files, after filling in what `conclusion` has from the invocation, and ends the
 * invocation. If one cannot be written, the logs are kept and the run fails. */
_Noreturn void conclude(struct invocation *invocation, struct conclusion *conclusion,
                        struct ending ending);

/* The test result of one command: it fails if it ended badly, or by --require-cuda. */
json_t *command_result(const struct invocation *invocation, const char *name, struct ending own);
