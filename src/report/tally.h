/* The distinct findings so far and the suppression rules, each with its count. */
#pragma once

#include "src/finding/suppressions.h"
#include "src/output/counters.h"
#include "src/output/descriptor.h"
#include "src/report/encounters.h"
#include "src/report/resolve.h"

/* How many are kept of each of: errors, warnings, suppressed findings, and variants. */
enum { FINDING_LIMIT = 10000 };

/* One call path. The first of a mistake is its finding, and the others are its variants. */
struct tally {
    _Atomic uint64_t count;
    struct rule_tally *suppressed_by; /* or NULL */
    struct tally *_Atomic same_as;    /* NULL in a finding */
    struct tally *_Atomic next;
    enum severity severity;
    _Atomic uint32_t delivered_in; /* the last inbox_phase in which it went to the inbox */
    char id[17];                   /* empty if it is not in the log */

    /* In a finding. */
    _Atomic uint32_t other_sites; /* variants that have other sites, but the same fix */
    char *where;                  /* as render_summary says it; or NULL */
    struct descriptor shown_on;
    _Atomic uint64_t total; /* with its variants' counts */
};

struct rule_tally {
    const struct suppression *rule;
    char *json; /* the rule's text, as a JSON string */
    _Atomic uint64_t hits;
    struct tally overflow; /* stands for its findings beyond the limit */
};

/* Reads the user's rules, if `path` is not NULL, and adds the built-in ones. */
bool tallies_load_rules(const char *path, struct text *error);
struct rule_tally *tallies_rules(size_t *count);
struct rule_tally *tallies_match(const struct record *record);
void tallies_hit(struct rule_tally *rule);

enum novelty { ALREADY_KNOWN, NEW_VARIANT, NEW_FINDING };

/* The call path's tally, with this occurrence counted. What is new has been logged, and is for the
 * caller to print. Sets the record's `same_as`. `encounter` may be NULL. */
struct tally *tallies_add(struct resolved *resolved, const struct encounter *encounter,
                          enum novelty *novelty);

/* Counts a repeat. Takes no lock, but for an encounter and the rare update of the log. */
void tallies_count(struct tally *tally, const struct encounter *encounter);

/* These take no lock and do not allocate. The list is in the order found. */
struct tally *tallies_first(void);
struct totals tallies_totals(void);
uint64_t tallies_error_count(void);

/* Append a log line each. */
void tally_count_line(struct text *out, const struct tally *tally);
void tally_rule_line(struct text *out, const struct rule_tally *rule);

/* For a forked child. */
void tallies_reset(void);
