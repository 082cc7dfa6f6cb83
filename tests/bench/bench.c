/* `make bench`: the checker's cost, beside the bare program and its peers. */
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/tables.h"
#include "tests/support/probe.h"

enum { USAGE_STATUS = 2, PROFILED_STEPS = 10000 };

static const struct effort full_effort = {.sets = 3, .rounds = 11};
static const struct effort quick_effort = {.sets = 1, .rounds = 7};

struct choices {
    int quick, standin, growth_on_gpu, instructions;
    char **patterns; /* ends with NULL; empty for all rows */
};

static _Noreturn void usage(int status)
{
    FILE *out = status ? stderr : stdout;
    fputs("usage: make bench [BENCH_ARGS='OPTION... ROW...']\n"
          "  --quick          one set of processes, and growth at a tenth of the size\n"
          "  --standin        use the stand-in even if there is a GPU\n"
          "  --growth-on-gpu  measure growth on the GPU too, which takes minutes\n"
          "  --instructions   count instructions on the stand-in with callgrind, and time nothing\n"
          "A ROW may be a glob. The rows are:\n",
          out);
    for (size_t i = 0; i < row_count; i++)
        fprintf(out, "  %-17s %s\n", rows[i].name, rows[i].title);
    exit(status);
}

static bool names_a_row(const char *pattern)
{
    for (size_t i = 0; i < row_count; i++)
        if (fnmatch(pattern, rows[i].name, 0) == 0)
            return true;
    return false;
}

static struct choices parse_arguments(int argc, char **argv)
{
    struct choices choices = {0};
    const struct option options[] = {
        {"quick", no_argument, &choices.quick, 1},
        {"standin", no_argument, &choices.standin, 1},
        {"growth-on-gpu", no_argument, &choices.growth_on_gpu, 1},
        {"instructions", no_argument, &choices.instructions, 1},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        if (option != 0)
            usage(option == 'h' ? EXIT_SUCCESS : USAGE_STATUS);
    choices.patterns = argv + optind;
    for (char **pattern = choices.patterns; *pattern; pattern++) {
        if (!names_a_row(*pattern)) {
            warnx("no row is named %s", *pattern);
            usage(USAGE_STATUS);
        }
    }
    return choices;
}

static bool is_chosen(const struct choices *choices, const struct row *row)
{
    if (choices->instructions && (row->needs_gpu || !row->loop))
        return false;
    for (char **pattern = choices->patterns; *pattern; pattern++)
        if (fnmatch(*pattern, row->name, 0) == 0)
            return true;
    return !*choices->patterns;
}

static enum outcome show_row(const struct choices *choices, const struct row *row, bool on_gpu)
{
    struct effort effort = choices->quick ? quick_effort : full_effort;
    if (!choices->quick && row->effort.sets)
        effort = row->effort;
    if (choices->instructions)
        return show_instructions(&(struct setting){row, PROFILED_STEPS, .on_gpu = false});
    if (row->target != FLAT)
        return show_speed(&(struct setting){row, row->steps, on_gpu}, effort);
    long steps = choices->quick ? row->steps / 10 : row->steps;
    return show_growth(&(struct setting){row, steps, on_gpu && choices->growth_on_gpu}, effort);
}

int main(int argc, char **argv)
{
    struct choices choices = parse_arguments(argc, argv);
    bool on_gpu = !choices.standin && !choices.instructions && have_gpu();
    signal(SIGPIPE, SIG_IGN); /* a subject that dies is reported as failed */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!on_gpu)
        puts("No GPU is used: on the CUDA stand-in, only what the checker adds has meaning.");

    int tally[OUTCOME_COUNT] = {0};
    for (size_t i = 0; i < row_count; i++)
        if (is_chosen(&choices, &rows[i]))
            tally[show_row(&choices, &rows[i], on_gpu)]++;
    if (!choices.instructions)
        printf("\n%d targets met, %d missed, %d not judged, %d failed to run\n", tally[MET],
               tally[MISSED], tally[NOT_JUDGED], tally[FAILED]);
    return tally[FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
