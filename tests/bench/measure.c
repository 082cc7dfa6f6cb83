#include "tests/bench/measure.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/bench/child.h"
#include "tests/support/files.h"

/* These peers are ten times slower or more, so they take shorter rounds. */
enum { SLOW_PEER_DIVISOR = 10, LEAST_DIVISIBLE_STEPS = 1000 };

struct contender {
    struct figure *figure;
    const char *command;
    int status;
    struct child child;
    double *samples;
    size_t sample_count;
};

static bool is_whole_process(const struct row *row)
{
    return row->subject >= KERNEL_SUITE;
}

/* The last one that we may use: the first tends to take the interrupts. */
static size_t chosen_cpu(void)
{
    cpu_set_t allowed;
    size_t cpu = CPU_SETSIZE - 1;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    while (cpu > 0 && !CPU_ISSET(cpu, &allowed))
        cpu--;
    return cpu;
}

static void check_status(struct contender *contender, int status)
{
    if (status != contender->status)
        contender->figure->failure = format("exit status %d from: %s", status, contender->command);
}

/* Reads a subject's next "round NANOSECONDS KIB" line, past whatever a peer prints. */
static double read_round(struct contender *contender)
{
    static const char key[] = "round ";
    for (char line[256]; fgets(line, sizeof line, contender->child.output);) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *rest;
        double nanoseconds = strtod(line + strlen(key), &rest);
        double kib = strtod(rest, NULL);
        if (kib > contender->figure->peak_kib)
            contender->figure->peak_kib = kib;
        return nanoseconds;
    }
    contender->figure->failure = format("no result from: %s", contender->command);
    return 0;
}

static double time_loop(struct contender *contender, const struct row *row)
{
    if (!row->is_threaded)
        fprintf(contender->child.input, "%zu", chosen_cpu());
    fputc('\n', contender->child.input);
    fflush(contender->child.input);
    return read_round(contender);
}

static double time_warm_up(struct contender *contender)
{
    contender->child = child_start(contender->command);
    double nanoseconds = read_round(contender);
    check_status(contender, child_finish(&contender->child));
    return nanoseconds;
}

static double time_processes(struct contender *contender, long count)
{
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < count; i++)
        check_status(contender, run_to_end(contender->command));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           (double)count;
}

static double time_round(const struct setting *setting, struct contender *contender)
{
    if (setting->row->subject == PYTHON_WARM_UP)
        return time_warm_up(contender);
    return is_whole_process(setting->row) ? time_processes(contender, setting->steps)
                                          : time_loop(contender, setting->row);
}

/* Each round starts with a different contender, so that none always follows the same one. */
static void run_rounds(const struct setting *setting, struct contender *contenders, size_t count,
                       int rounds)
{
    for (int round = 0; round < rounds; round++) {
        size_t first = contenders->sample_count;
        for (size_t turn = 0; turn < count; turn++) {
            struct contender *contender = &contenders[(first + turn) % count];
            if (contender->figure->failure)
                continue;
            contender->samples[contender->sample_count++] = time_round(setting, contender);
        }
    }
}

/* Children inherit the CPU. A single run of a program with CUDA is long enough for a set. */
static void run_set_of_processes(const struct setting *setting, struct contender *contenders,
                                 size_t count, int rounds)
{
    cpu_set_t allowed;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(chosen_cpu(), &one);
    bool pinned = !setting->row->is_threaded &&
                  sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                  sched_setaffinity(0, sizeof one, &one) == 0;
    run_rounds(setting, contenders, count, setting->row->subject == NO_CUDA_PROGRAM ? rounds : 1);
    if (pinned)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void run_set(const struct setting *setting, struct contender *contenders, size_t count,
                    int rounds)
{
    if (is_whole_process(setting->row)) {
        run_set_of_processes(setting, contenders, count, rounds);
        return;
    }
    for (size_t i = 0; i < count; i++)
        contenders[i].child = child_start(contenders[i].command);
    for (size_t i = 0; i < count; i++)
        read_round(&contenders[i]); /* the warm-up */
    run_rounds(setting, contenders, count, rounds);
    for (size_t i = 0; i < count; i++)
        check_status(&contenders[i], child_finish(&contenders[i].child));
}

static int ascending(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

/* Sorts them. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Of independent values, the true median lies within sqrt(count) places of theirs 19 times in 20.
 * The rounds of one process are not quite independent, so this is a lower bound. */
static double margin_of(const double *sorted, size_t count)
{
    size_t places = (size_t)sqrt((double)count), middle = (count - 1) / 2;
    size_t low = middle > places ? middle - places : 0;
    return (sorted[count - 1 - low] - sorted[low]) / 2;
}

/* A shared machine's speed drifts by more than the checker costs, but little within one round. */
static void compare_rounds(const struct contender *contender, const struct contender *bare)
{
    size_t count = contender->sample_count;
    if (count == 0 || count != bare->sample_count)
        return;
    double *added = keep(calloc(count, sizeof *added)),
           *ratios = keep(calloc(count, sizeof *ratios));
    for (size_t i = 0; i < count; i++) {
        added[i] = contender->samples[i] - bare->samples[i];
        ratios[i] = contender->samples[i] / bare->samples[i];
    }
    contender->figure->added = median_of(added, count);
    contender->figure->ratio = median_of(ratios, count);
    contender->figure->margin = margin_of(ratios, count);
}

static void summarize(const struct contender *contender)
{
    if (contender->sample_count == 0)
        return;
    contender->figure->median = median_of(contender->samples, contender->sample_count);
    contender->figure->minimum = contender->samples[0];
}

static const char *timed_command(struct setting setting, enum variant variant)
{
    if ((variant == MEMCHECK || variant == TORCH_SANITIZER) &&
        setting.steps >= LEAST_DIVISIBLE_STEPS)
        setting.steps /= SLOW_PEER_DIVISOR;
    return command_for(&setting, variant, "");
}

struct figures measure_time(const struct setting *setting, struct effort effort)
{
    struct figures figures = {0};
    struct contender contenders[VARIANT_COUNT];
    size_t count = 0;
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        struct figure *figure = &figures.of[variant];
        figure->wanted = variant <= CHECKED || (setting->row->peers & PEER(variant));
        figure->obstacle = figure->wanted ? variant_obstacle(setting, variant) : NULL;
        if (!figure->wanted || figure->obstacle)
            continue;
        contenders[count++] = (struct contender){
            .figure = figure,
            .command = timed_command(*setting, variant),
            .status = expected_status(setting->row, variant),
            .samples = keep(calloc((size_t)effort.sets * (size_t)effort.rounds, sizeof(double))),
        };
    }
    for (int set = 0; set < effort.sets; set++)
        run_set(setting, contenders, count, effort.rounds);
    for (size_t i = 0; i < count; i++)
        compare_rounds(&contenders[i], &contenders[BARE]);
    for (size_t i = 0; i < count; i++)
        summarize(&contenders[i]);
    return figures;
}

/* Only the second round is kept, which leaves out start-up and first-time work. */
double measure_instructions(const struct setting *setting, enum variant variant,
                            const char *profile)
{
    static const char key[] = "\ntotals: ";
    const char *callgrind = format(
        "valgrind --quiet --tool=callgrind --zero-before='time_round*' --callgrind-out-file='%s'",
        profile);
    struct child child = child_start(command_for(setting, variant, callgrind));
    fputs("\n\n", child.input);
    if (child_finish(&child) != expected_status(setting->row, variant))
        return -1;
    /* Calls in progress at the zeroing count as 0, which callgrind_annotate misreads. */
    run_to_end(format("sed -i 's/^calls=0 /calls=1 /' '%s'", profile));
    const char *text = read_file(profile);
    const char *totals = text ? strstr(text, key) : NULL;
    return totals ? strtod(totals + strlen(key), NULL) / (double)setting->steps : -1;
}
