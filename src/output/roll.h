/* The roll is a launcher's list of the logs that its processes have started, by which it notices
 * one that has gone. It is a memory file of the outermost launcher, and options->roll is its path
 * under /proc. So it needs no disk space, and no step of the run that cleans up can remove it.
 *
 * A process that cannot reach the roll, as on another host, is simply not on it. */
#pragma once

#include "src/options/options.h"

#include <sys/stat.h>

/* The file's name is this, then the outermost launcher's run id. */
#define ROLL_NAME_START "streamsan."

/* The permission bit that says a log could not be written. Setting it takes no descriptor and no
 * room, which may be just what the process lacks. */
enum { ROLL_LOSS_BIT = S_IRGRP };

/* Whether options->roll leads to this run's roll. After the launcher has ended, or in another PID
 * namespace, the path may be any file of any process. Async-signal-safe. */
bool roll_is_reachable(const struct options *options);

/* Appends the run id and the log's path, each ended by a NUL. */
void roll_add_log(const struct options *options, const char *path);

/* Tells the launcher that findings may be missing from the logs. Async-signal-safe. */
void roll_mark_loss(const struct options *options);
