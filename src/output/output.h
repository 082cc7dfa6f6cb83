/* What goes to standard error and what to the log, as the options say. */
#pragma once

#include "src/finding/record.h"
#include "src/options/options.h"
#include "src/output/descriptor.h"

/* Keeps `options`. */
void output_start(const struct options *options);
void output_after_fork_in_child(void);

/* False while a launcher is going to show the log instead. */
bool output_prints(void);
bool output_is_verbose(void);

/* Returns the file that the finding's text is about to go to, which is closed if there is none. */
struct descriptor output_log_finding(const struct record *record, bool is_variant,
                                     const struct totals *totals);

/* A variant is printed only under --verbose. */
void output_print_finding(const struct record *record, bool is_variant);

void output_log_progress(const struct totals *totals);
