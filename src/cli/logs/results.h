/* What the logs of many processes add up to. Start from {0}. It owns all that it points to. */
#pragma once

#include "src/cli/json_values.h"
#include "src/finding/suppressions.h"
#include "src/options/options.h"

/* The two sides of a comparison. */
enum stream_mode {
    STREAM_MODE_LEGACY,
    STREAM_MODE_PER_THREAD,
    STREAM_MODE_COUNT,
    STREAM_MODE_NONE = STREAM_MODE_COUNT
};

struct process {
    const char *log; /* its path */
    const char *host, *label, *command;
    int pid;
    int rank; /* -1 if it has none */
    enum stream_mode mode;
    int round;     /* of --repeat, from 1 */
    bool finished; /* it wrote its summary */
    /* In a comparison of one build: what chose stream 0's meaning at compile time, or NULL. */
    struct fixed_stream_zero {
        const char *by, *way_out;
        bool left_alone; /* no call was moved after that was known */
        bool moved;      /* some call was moved */
    } fixed;
    uint64_t suppressed;
    uint64_t counters[COUNTER_COUNT];
};

struct occurrence {
    size_t process;
    uint64_t count;
};

/* One finding, merged over all the processes that made it. */
struct results_entry {
    struct record record;    /* as first seen; its count is the sum */
    struct record *variants; /* the mistake's other call paths and pairs of lines */
    size_t variant_count;
    struct occurrence *occurrences;
    size_t occurrence_count;
    bool by_moving; /* moving stream 0 may have caused it */
    bool shown;     /* a process has printed it where this command prints, or a test runner has */
    json_t *tests;  /* counts by the name that a test runner gave, or NULL */
};

struct results {
    /* Set before reading. */
    bool across_builds;                      /* merge by source position, since addresses differ */
    const char *own_stderr;                  /* "DEV:INO", or NULL */
    const struct suppressions *suppressions; /* what a rule covers merges with nothing else */
    /* A warning joins an error for the same mistake. Not where each test is judged by its own. */
    bool joins_severities;
    bool verbose; /* how findings are to be shown */

    struct process *processes;
    size_t process_count;
    struct results_entry *entries;
    size_t entry_count;
    json_t *notes;     /* the set of the processes' notes */
    json_t *problems;  /* the set of reasons why findings may be missing */
    json_t *rule_hits; /* suppression rule -> hits */
    json_t *functions; /* CUDA function -> calls */
    bool incomplete;   /* findings may be missing or misread, so a clean result proves nothing */

    json_t *strings, *entry_index, *paths;
};

const char *stream_mode_name(enum stream_mode mode);

/* The one lasting copy of a string, so equal strings are equal pointers. NULL gives NULL. */
const char *results_intern(struct results *results, const char *string);

/* Which processes to count. NULL selects all. */
struct selection {
    const char *label;     /* NULL for any */
    enum stream_mode mode; /* STREAM_MODE_NONE for any */
};

/* How often the selected processes made the finding. */
uint64_t entry_count(const struct results *results, const struct results_entry *entry,
                     const struct selection *selection);
struct totals results_totals(const struct results *results, const struct selection *selection);

/* How many processes ran on one side of a comparison. */
size_t results_processes(const struct results *results, enum stream_mode mode);

/* The labels of the processes that made the finding, as a new set. */
json_t *entry_labels(const struct results *results, const struct results_entry *entry);

/* Bit 1 << mode for each side that made the finding. */
unsigned entry_modes(const struct results *results, const struct results_entry *entry);

bool entry_fails(const struct results_entry *entry, enum fail_on fail_on);
bool results_fail(const struct results *results, enum fail_on fail_on);

/* Drops the findings for which `keeps` says no. Read no more logs afterwards. */
void results_filter(struct results *results,
                    bool (*keeps)(const struct results_entry *entry, void *context), void *context);

/* Frees a record that was read from a log. */
void record_free(const struct record *record);

void results_free(struct results *results);
