/* This process's JSON Lines file. Without --log-dir, none of these does anything. */
#pragma once

#include "src/options/options.h"

/* An empty file with this after a log's name says that the log lacks some of its lines. */
#define LOG_LOSS_SUFFIX ".lost.jsonl"

/* Creates the file and writes its first record. Keeps `options`. */
void log_start(const struct options *options);

/* Appends whole lines. `abrupt`: waits for no lock and does not allocate. */
void log_write(const struct text *lines, bool abrupt);

/* Tells those who read the log that a finding may be missing from it. Async-signal-safe. */
void log_mark_loss(void);

/* Whether everything so far is in a log, in a folder that was there before this process. */
bool log_is_whole(void);

/* The child's own file is created when it has something to say. */
void log_after_fork_in_child(void);
