/* Turns findings into text on standard error and records in the log. Safe from any thread.
 * Reading symbols may enter the dynamic linker, so callers hold no lock of their own. */
#pragma once

#include "src/finding/finding.h"
#include "src/options/options.h"
#include "src/output/note.h"

/* Once, at the first CUDA call. Keeps `options`. `function_name` names the per-function counters
 * (counters.h), or gives NULL for one to leave out. Returns false, with the cause in `error`, if
 * the suppression file is bad. */
bool report_start(const struct options *options, const char *(*function_name)(unsigned row),
                  struct text *error);

enum disposition { FINDING_UNSEEN, FINDING_REPORTED, FINDING_SUPPRESSED };

/* Counts a repeat without the cost of wording it. Reads only the kind, severity, rule, and each
 * operation's site, kernel and place in the order. FINDING_UNSEEN: nothing was counted, so call
 * report_submit. */
enum disposition report_repeat(const struct finding *finding);

/* Suppresses, folds or prints and logs the finding, then obeys --on-error. */
enum disposition report_submit(const struct finding *finding);

/* Whether a suppression covers the finding. Counts a hit for that rule; cheap on repeats. */
bool report_is_suppressed(const struct finding *finding);

/* Errors so far, repeats included. */
uint64_t report_error_count(void);

/* Writes the summary, once. Returns whether --fail-on fails this process. `abrupt`: called from
 * _exit, perhaps in a signal handler, so it neither waits for a lock nor allocates. */
bool report_finish(bool abrupt);

/* The same, abruptly, for a process that may go on. It prints the summary only if that fails. */
bool report_finish_for_now(void);

bool report_is_finished(void);

/* `handler` is called for each finding that fails the process after its summary. */
void report_on_late_failure(void (*handler)(void));

/* Logs the counters if they have grown much, for a process that may never write its summary. */
void report_progress(void);

/* Whether a launcher can learn of this process's findings: its log is whole, and in a folder that
 * was already there. If not, the process must fail by its own exit status. */
bool report_reaches_launcher(void);

/* For a forked child: it starts with no findings, and a log of its own. */
void report_restart(void);
