/* The options, for the library and the command alike. */
#pragma once

#include "src/finding/finding.h"
#include "src/support/text.h"

#include <stdbool.h>
#include <stdint.h>

enum expect { EXPECT_AUTO, EXPECT_LEGACY, EXPECT_PER_THREAD, EXPECT_NON_DEFAULT, EXPECT_ANY };
enum fail_on { FAIL_ON_ERROR, FAIL_ON_WARNING, FAIL_ON_NEVER };
enum on_error { ON_ERROR_CONTINUE, ON_ERROR_EXIT, ON_ERROR_ABORT, ON_ERROR_TRAP };
enum default_stream { DEFAULT_STREAM_AS_BUILT, DEFAULT_STREAM_LEGACY, DEFAULT_STREAM_PER_THREAD };

struct options {
    enum expect expect;
    unsigned checks; /* bit 1 << kind */
    enum fail_on fail_on;
    int error_exitcode;
    enum on_error on_error;
    bool require_cuda;
    bool quiet;
    bool verbose;
    bool keep_status; /* a launcher judges the run, so each process keeps its own exit status */
    const char *log_dir;
    const char *suppressions;
    const char *label; /* copied into the log: which test this process belongs to */
    enum default_stream default_stream;
    bool shake;
    uint64_t shake_seed;
    bool blame;
    bool exact;
    bool guard;
    bool thorough;
    bool timeline;       /* see options_want_timelines */
    bool log_only;       /* the launcher shows the findings: print nothing while the log works */
    const char *run;     /* copied into the log: which launcher this process belongs to */
    const char *roll;    /* see output/roll.h */
    bool temporary_logs; /* log_dir is the launcher's own, and ends with it */
    bool comparing;      /* this is one side of a one-build comparison */

    /* For the command only. */
    const char *json, *junit, *sarif, *html, *gen_suppressions, *source_root;
    const char *legacy, *per_thread, *test_dir;
    int repeat;
    bool compare, print_suppressions, help, version;

    const char *caution; /* a note about STREAMSAN_OPTIONS that parsed but may be a slip, or NULL */
    uint64_t given;      /* bit 1 << option_id: set by the user, not by default */
    struct option_string *strings; /* owns the strings that parsing made */
};

enum option_id {
#define OPTION(field, type, scope, value_name, meaning) OPTION_##field,
#include "src/options/options.def"
#undef OPTION
    OPTION_COUNT
};

void options_set_defaults(struct options *options);

/* Applies a STREAMSAN_OPTIONS value. On bad input, returns false and names the cause in `error`. */
bool options_parse(struct options *options, const char *text, struct text *error);

/* Appends a STREAMSAN_OPTIONS value that gives the library the options that were given here. */
void options_format(const struct options *options, struct text *out);

/* Frees the strings that parsing made. */
void options_free(struct options *options);

static inline bool options_given(const struct options *options, enum option_id id)
{
    return options->given & (UINT64_C(1) << id);
}

static inline void options_mark_given(struct options *options, enum option_id id)
{
    options->given |= UINT64_C(1) << id;
}

static inline bool options_check(const struct options *options, enum kind kind)
{
    return options->checks & (1U << kind);
}

/* Logs that are kept get timelines unasked, since `streamsan report --html` may draw them later. */
static inline bool options_want_timelines(const struct options *options)
{
    return options_given(options, OPTION_timeline) ? options->timeline
                                                   : options->log_dir && !options->temporary_logs;
}
