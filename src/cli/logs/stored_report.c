#include "src/cli/logs/stored_report.h"

#include "src/cli/base.h"
#include "src/cli/logs/log_reader.h"

#include <stdlib.h>

bool is_stored_report(const json_t *value)
{
    return json_is_array(json_object_get(value, "findings")) &&
           json_is_object(json_object_get(value, "summary"));
}

struct playback {
    struct reading *reading;
    bool readable;
};

static void replay(struct playback *playback, const char *type, json_t *line)
{
    json_object_set_new(line, "type", json_string(type));
    playback->readable &= reading_take(playback->reading, line);
}

static char *identity_of(const json_t *process)
{
    const char *host = member_string(process, "host");
    return string_printf("%s %d", host ? host : "", member_int(process, "pid"));
}

/* For each process, an object of the findings that it made: a finding's index -> how often. A
 * finding that names no known process goes to the first, so that it is not lost. */
static json_t *findings_by_process(const json_t *findings, const json_t *processes)
{
    json_t *made = must(json_array()), *places = NULL, *item;
    size_t i;
    json_array_foreach(processes, i, item)
    {
        char *identity = identity_of(item);
        if (!json_object_get(places, identity))
            counts_add(&places, identity, i);
        json_array_append_new(made, json_object());
        free(identity);
    }
    json_array_foreach(findings, i, item)
    {
        char *index = string_printf("%zu", i);
        const json_t *occurrences = json_object_get(item, "processes");
        for (size_t j = 0; j == 0 || j < json_array_size(occurrences); j++) {
            const json_t *occurrence =
                json_array_size(occurrences) ? json_array_get(occurrences, j) : item;
            char *identity = identity_of(occurrence);
            json_t *own = json_array_get(made, member_count(places, identity));
            counts_add(&own, index, member_count(occurrence, "count"));
            free(identity);
        }
        free(index);
    }
    json_decref(places);
    return made;
}

/* The variants and the tests' names go with the first process that made the finding. */
static void replay_finding(struct playback *playback, json_t *finding, json_t *count)
{
    json_t *id = json_object_get(finding, "id"), *item;
    size_t i;
    json_object_set(finding, "count", count);
    replay(playback, "finding", finding);
    json_array_foreach(json_object_get(finding, "variants"), i, item)
    {
        json_object_update_new(item, json_pack("{sO* si}", "same_as", id, "count", 0));
        replay(playback, "variant", item);
    }
    json_array_foreach(json_object_get(finding, "labels"), i, item)
    {
        json_t *line = must(json_pack("{sO* ss sO}", "id", id, "inbox", "", "test", item));
        replay(playback, "delivery", line);
        json_decref(line);
    }
    json_object_del(finding, "variants");
    json_object_del(finding, "labels");
}

/* A report keeps only `calls` for each process. The first one gets the other counters' sums. */
static json_t *totals_of(const json_t *report, size_t index)
{
    json_t *summary = json_object_get(report, "summary");
    const json_t *process = json_array_get(json_object_get(report, "processes"), index);
    json_t *totals = must(index ? json_object() : json_copy(summary));
    const char *driverless = counter_key(COUNTER_DRIVERLESS_PROCESSES);
    json_object_del(totals, "errors");
    json_object_del(totals, "warnings");
    json_object_set(totals, "calls", json_object_get(process, "calls"));
    json_object_set_new(totals, driverless,
                        json_integer(index < member_count(summary, driverless)));
    return totals;
}

static void replay_process(struct playback *playback, json_t *report, size_t index, json_t *made)
{
    json_t *process = json_array_get(json_object_get(report, "processes"), index), *count;
    json_object_set_new(process, "command", json_pack("[O*]", json_object_get(process, "command")));
    replay(playback, "process", process);
    const char *key;
    json_object_foreach(made, key, count) replay_finding(
        playback, json_array_get(json_object_get(report, "findings"), strtoul(key, NULL, 10)),
        count);
    json_t *totals = totals_of(report, index);
    replay(playback, member_is_true(process, "finished") ? "summary" : "progress", totals);
    json_decref(totals);
}

static void take_whole_run(const json_t *report, const char *name, struct results *results)
{
    const json_t *summary = json_object_get(report, "summary");
    uint64_t counted =
        add_saturating(member_count(summary, "errors"), member_count(summary, "warnings"));
    size_t i, listed = 0;
    json_t *item;
    json_array_foreach(json_object_get(report, "findings"), i, item) listed += json_is_object(item);
    if (counted > listed)
        results_add_problem(results, "%s counts findings that it does not list", name);
    if (member_int(report, "version") != REPORT_FORMAT_VERSION)
        results_add_problem(results,
                            "%s is not a report of version %d. What could be understood is "
                            "included; a newer streamsan may read all of it",
                            name, REPORT_FORMAT_VERSION);
    json_array_foreach(json_object_get(report, "problems"), i, item) results_add_problem(
        results, "%s: %s", name, json_is_string(item) ? json_string_value(item) : "?");
    json_array_foreach(json_object_get(report, "notes"), i, item)
    {
        if (json_is_string(item))
            counts_add(&results->notes, json_string_value(item), 1);
    }
    counts_add_all(&results->functions, json_object_get(report, "functions"));
    counts_add_all(&results->rule_hits, json_object_get(report, "suppression_hits"));
}

bool stored_report_replay(json_t *report, const char *name, struct results *results,
                          struct reading *reading)
{
    struct playback playback = {reading, true};
    const json_t *findings = json_object_get(report, "findings");
    if (json_array_size(findings) && !json_array_size(json_object_get(report, "processes")))
        json_object_set_new(report, "processes", json_pack("[{}]"));
    take_whole_run(report, name, results);
    json_t *made = findings_by_process(findings, json_object_get(report, "processes"));
    for (size_t i = 0; i < json_array_size(made); i++)
        replay_process(&playback, report, i, json_array_get(made, i));
    json_decref(made);
    return playback.readable;
}
