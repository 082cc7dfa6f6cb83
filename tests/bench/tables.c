#include "tests/bench/tables.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/files.h"

#define SPEED_COLUMNS "  %-28s %10s %10s %10s %16s  %s\n"
#define GROWTH_COLUMNS "  %12s %10s %10s %10s %13s  %s\n"
#define INSTRUCTION_COLUMNS "%-18s %10s %10s %10s  %s\n"

/* "Flat": ten times the steps add at most this much memory, and this much more time per step. */
#define FLAT_MIB 64
#define FLAT_TIME_RATIO 1.5

static const char *const outcome_words[OUTCOME_COUNT] = {"met", "MISSED",
                                                         "not judged without a GPU", "FAILED"};

static void start_table(const char *heading)
{
    static const char *current = "";
    if (strcmp(heading, current) != 0)
        printf("\n%s", heading);
    current = heading;
}

static const char *duration(double nanoseconds)
{
    double size = nanoseconds < 0 ? -nanoseconds : nanoseconds;
    if (size >= 1e6)
        return format("%.2f ms", nanoseconds / 1e6);
    if (size >= 1e4)
        return format("%.1f us", nanoseconds / 1e3);
    return format(size >= 100 ? "%.0f ns" : "%.1f ns", nanoseconds);
}

static void show_title(const struct setting *setting)
{
    bool on_standin = !setting->on_gpu && setting->row->subject != NO_CUDA_PROGRAM;
    printf("%s: %s%s\n", setting->row->name, setting->row->title, on_standin ? " (stand-in)" : "");
}

static bool show_failures(const struct figures *figures)
{
    bool any = false;
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        if (figures->of[variant].failure) {
            printf("  %s FAILED: %s\n", variant_name(variant), figures->of[variant].failure);
            any = true;
        }
    }
    return any;
}

static const char *target_words(const struct row *row)
{
    if (row->target == BEAT_MEMCHECK)
        return "no slower than memcheck";
    if (row->target == BEAT_EXACT)
        return "no slower than --exact";
    if (row->target == OVER_DEFAULT)
        return format("at most %.2fx the default checks' time", row->limit);
    if (row->target == RATIO)
        return format("at most %.2fx", row->limit);
    return format("at most %s added", duration(row->limit));
}

static enum outcome judge_speed(const struct setting *setting, const struct figures *figures)
{
    const struct row *row = setting->row;
    if (row->target == ADDED_NS)
        return figures->of[CHECKED].added <= row->limit ? MET : MISSED;
    /* The stand-in's calls cost next to nothing, so a ratio to them means nothing. */
    if (!setting->on_gpu)
        return NOT_JUDGED;
    /* A match with a peer is by their own times: the bare program's would only add its noise. */
    if (row->target == BEAT_EXACT || row->target == BEAT_MEMCHECK) {
        const struct figure *peer = &figures->of[row->target == BEAT_EXACT ? EXACT : MEMCHECK];
        return figures->of[CHECKED].median <= peer->median ? MET : MISSED;
    }
    double limit =
        row->limit * (row->target == OVER_DEFAULT ? figures->of[DEFAULT_CHECKS].ratio : 1);
    return figures->of[CHECKED].ratio <= limit ? MET : MISSED;
}

static void show_variant(const struct figures *figures, enum variant variant, const char *verdict)
{
    const struct figure *figure = &figures->of[variant];
    if (!figure->wanted || figure->failure)
        return;
    if (figure->obstacle) {
        printf("  %-28s not run: %s\n", variant_name(variant), figure->obstacle);
        return;
    }
    bool compare = variant != BARE && !figures->of[BARE].failure;
    printf(SPEED_COLUMNS, variant_name(variant), duration(figure->minimum),
           duration(figure->median), compare ? duration(figure->added) : "",
           compare ? format("%.3fx +-%.3f", figure->ratio, figure->margin) : "", verdict);
}

enum outcome show_speed(const struct setting *setting, struct effort effort)
{
    start_table(format(SPEED_COLUMNS, "Time per step", "minimum", "median", "added", "ratio",
                       "target, by the medians"));
    show_title(setting);
    const char *obstacle = row_obstacle(setting);
    if (obstacle) {
        printf("  not run: %s\n", obstacle);
        return NOT_JUDGED;
    }
    struct figures figures = measure_time(setting, effort);
    enum outcome outcome = show_failures(&figures) ? FAILED : judge_speed(setting, &figures);
    const char *verdict = format("%s: %s", target_words(setting->row), outcome_words[outcome]);
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++)
        show_variant(&figures, variant, variant == CHECKED ? verdict : "");
    return outcome;
}

static double added_mib(const struct figures *figures)
{
    return (figures->of[CHECKED].peak_kib - figures->of[BARE].peak_kib) / 1024;
}

static void show_size(long steps, const struct figures *figures, const char *verdict)
{
    printf(GROWTH_COLUMNS, format("%ld", steps), duration(figures->of[BARE].median),
           duration(figures->of[CHECKED].median), duration(figures->of[CHECKED].added),
           format("%.1f MiB", added_mib(figures)), verdict);
}

enum outcome show_growth(const struct setting *setting, struct effort effort)
{
    start_table(format(GROWTH_COLUMNS, "Growth: steps", "bare", "streamsan", "added",
                       "added memory",
                       format("target: under %d MiB, time per step within %.1fx of a tenth's",
                              FLAT_MIB, FLAT_TIME_RATIO)));
    show_title(setting);
    struct setting tenth = *setting;
    tenth.steps /= 10;
    effort.rounds = 1;
    struct figures small = measure_time(&tenth, effort);
    struct figures large = measure_time(setting, effort);
    if (show_failures(&small) || show_failures(&large))
        return FAILED;
    bool is_flat = added_mib(&large) < FLAT_MIB &&
                   large.of[CHECKED].median <= FLAT_TIME_RATIO * small.of[CHECKED].median;
    enum outcome outcome = is_flat ? MET : MISSED;
    show_size(tenth.steps, &small, "");
    show_size(setting->steps, &large, outcome_words[outcome]);
    return outcome;
}

enum outcome show_instructions(const struct setting *setting)
{
    const char *name = setting->row->name;
    start_table(format(INSTRUCTION_COLUMNS, "Instructions/step", "bare", "streamsan", "added",
                       "profile, for callgrind_annotate"));
    const char *profile = built(format("bench/%s.callgrind", name));
    double bare = measure_instructions(setting, BARE, profile);
    double checked = measure_instructions(setting, CHECKED, profile);
    if (bare < 0 || checked < 0) {
        printf("%-18s FAILED under valgrind: %s\n", name, command_for(setting, CHECKED, ""));
        return FAILED;
    }
    printf(INSTRUCTION_COLUMNS, name, format("%.0f", bare), format("%.0f", checked),
           format("%.0f", checked - bare), profile);
    return NOT_JUDGED;
}
