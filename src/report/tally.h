/* The distinct findings so far and the suppression rules, each with its count. */
#pragma once

#include "src/finding/suppressions.h"
#include "src/output/counters.h"
#include "src/output/descriptor.h"
#include "src/report/resolve.h"

/* Distinct findings that are kept and shown, of each of: errors, warnings, suppressed. */
enum { FINDING_LIMIT = 10000 };

struct tally {
    _Atomic uint64_t count;
    enum severity severity;
    struct rule_tally *suppressed_by; /* or NULL */
    char id[17];                      /* empty if it is not in the log */
    char *where;                      /* "kind in function file:line: call", escaped; or NULL */
    struct descriptor shown_on;
    _Atomic uint32_t delivered_in; /* the last inbox_phase in which it went to the inbox */
    struct tally *_Atomic next;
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

/* The finding's tally, with this occurrence counted. `*fresh`: it is new, has been logged, and is
 * for the caller to print. */
struct tally *tallies_add(const struct resolved *resolved, bool *fresh);

/* Counts a repeat. Takes no lock, but for the rare update of the log. */
void tallies_count(struct tally *tally);

/* These take no lock and do not allocate. The list is in the order found. */
struct tally *tallies_first(void);
struct totals tallies_totals(void);
uint64_t tallies_error_count(void);

/* Append a log line each. */
void tally_count_line(struct text *out, const struct tally *tally);
void tally_rule_line(struct text *out, const struct rule_tally *rule);

/* For a forked child. */
void tallies_reset(void);
