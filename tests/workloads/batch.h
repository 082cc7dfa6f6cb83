/* Runs many commands side by side: a framework takes seconds to start, mostly on the CPU. */
#pragma once

#include "tests/support/run.h"

/* Queues a bash command and returns its folder, which it finds in $JOB. */
const char *batch_add(const char *command);

/* Runs what was queued, in order, and waits for all of it. */
void batch_run(void);

/* Logs a job's command and output, and returns them with $JOB/result.json if it wrote that. */
struct run batch_result(const char *folder);
