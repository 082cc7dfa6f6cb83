#include "kernels/host/settings.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct job jobs[JOB_COUNT] = {
#define JOB(function, ...) {check_##function, __VA_ARGS__},
#include "kernels/jobs.def"
#undef JOB
};

const struct planted_fault faults[FAULT_END] = {
#define FAULT(constant, name, job, stream, ...)                                                    \
    [FAULT_##constant] = {name, JOB_##job, STREAM_##stream, __VA_ARGS__},
#include "kernels/faults.def"
#undef FAULT
};

enum { MIN_ROWS = 100, MAX_ROWS = 4000000 };

static const struct settings defaults = {.threads = STREAM_KINDS, .rows = 5000, .seed = 1};

static void print_help(void)
{
    printf("Usage: suite [OPTION]...\n"
           "Runs small GPU jobs on random input and checks each against a CPU reference.\n\n"
           "  --job=JOB      Run only this job. May be repeated.\n"
           "  --plant=FAULT  Then run the fault's job once more, alone, with the fault in it.\n"
           "  --threads=N    Threads that each run the jobs (default %u). They take in turn the\n"
           "                 default stream, a blocking stream and a non-blocking one.\n"
           "  --rows=N       The size of each job's input (default %u).\n"
           "  --seed=N       The seed of the input (default %u).\n\nJobs:\n",
           defaults.threads, defaults.rows, defaults.seed);
    for (int i = 0; i < JOB_COUNT; i++)
        printf("  %-17s %s\n", jobs[i].name, jobs[i].description);
    printf("\nFaults:\n");
    for (int i = FAULT_NONE + 1; i < FAULT_END; i++)
        printf("  %-17s In %s, found as %s:\n  %-17s %s\n", faults[i].name,
               jobs[faults[i].job].name, faults[i].finding, "", faults[i].description);
    printf("\nExit status: %d if all is well, %d for a wrong result, %d for bad usage, "
           "%d if CUDA fails.\n",
           STATUS_OK, STATUS_WRONG_RESULT, STATUS_USAGE, STATUS_FAILURE);
}

static const char *job_name(int index)
{
    return jobs[index].name;
}

static const char *fault_name(int index)
{
    return faults[index].name;
}

static int parse_name(const char *what, const char *(*name_of)(int), int first, int end)
{
    for (int i = first; i < end; i++)
        if (!strcmp(optarg, name_of(i)))
            return i;
    fprintf(stderr, "suite: unknown %s '%s'; choose from:", what, optarg);
    for (int i = first; i < end; i++)
        fprintf(stderr, " %s", name_of(i));
    fprintf(stderr, "\n");
    exit(STATUS_USAGE);
}

static uint32_t parse_number(const char *option, uint32_t least, uint32_t most)
{
    char *end;
    const long long number = strtoll(optarg, &end, 10);
    if (end == optarg || *end || number < least || number > most) {
        fprintf(stderr, "suite: %s takes a number from %u to %u, not '%s'\n", option, least, most,
                optarg);
        exit(STATUS_USAGE);
    }
    return (uint32_t)number;
}

struct settings settings_parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"job", required_argument, NULL, 'j'},
        {"plant", required_argument, NULL, 'p'},
        {"threads", required_argument, NULL, 't'},
        {"rows", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct settings settings = defaults;
    bool all_jobs = true;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'j':
            settings.chosen[parse_name("job", job_name, 0, JOB_COUNT)] = true;
            all_jobs = false;
            break;
        case 'p':
            settings.fault = parse_name("fault", fault_name, FAULT_NONE + 1, FAULT_END);
            break;
        case 't':
            settings.threads = parse_number("--threads", 1, MAX_THREADS);
            break;
        case 'r':
            settings.rows = parse_number("--rows", MIN_ROWS, MAX_ROWS);
            break;
        case 's':
            settings.seed = parse_number("--seed", 0, UINT32_MAX);
            break;
        case 'h':
            print_help();
            exit(STATUS_OK);
        default:
            fprintf(stderr, "suite: see --help\n");
            exit(STATUS_USAGE);
        }
    }
    if (optind < argc) {
        fprintf(stderr, "suite: unexpected argument '%s'; see --help\n", argv[optind]);
        exit(STATUS_USAGE);
    }
    for (int i = 0; i < JOB_COUNT; i++)
        settings.chosen[i] |= all_jobs;
    return settings;
}
