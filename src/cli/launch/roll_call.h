/* The launcher's side of the roll (output/roll.h): it sees to it that every log that a process of
 * the run started is finished, and is among those that were read. */
#pragma once

#include "src/cli/logs/results.h"

#include <sys/types.h>

/* How things stood before a command ran. */
struct roll_call {
    const struct options *options;
    off_t roll_size;
    bool had_loss;
    size_t process_count;
};

/* Makes a roll for options->run, unless an enclosing launcher's is in reach. */
void roll_open(struct options *options);

struct roll_call roll_call_begin(const struct options *options, const struct results *results);

/* Gives checked processes that outlive the command a few seconds to end. One that does not is a
 * problem in the results, since it may still find something. */
void roll_call_wait(const struct roll_call *call, struct results *results);

/* After the log folder is read, reads the logs that lie elsewhere. Returns false, with a problem in
 * the results, if any was lost. */
bool roll_call_check(const struct roll_call *call, struct results *results);
