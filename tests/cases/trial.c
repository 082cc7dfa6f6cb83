#include "tests/cases/trial.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/files.h"
#include "tests/support/probe.h"
#include "tests/support/result.h"

enum { MAX_PROCESSES = 8192, SECONDS_EACH = 120, SECONDS_IN_ALL = 550 };

/* Its folder holds the command, and afterwards what that gave. */
static struct process {
    const char *command, *folder;
} processes[MAX_PROCESSES];
static size_t planned, finished;

const char *trial_severity(struct trial trial)
{
    const struct test_case *each = trial.test_case;
    if (trial.level == BY_DEFAULT || !each->kind)
        return each->severity;
    if (trial.level == THOROUGH && (each->thorough || !each->scenario))
        return each->thorough ?: "error";
    return each->exact ?: strcmp(each->kind, "race") == 0 && !each->is_python ? "error" : NULL;
}

bool trial_may_warn(struct trial trial)
{
    const char *cause = trial.test_case->tolerated;
    return cause && (trial.level == BY_DEFAULT || strcmp(cause, "doubt") == 0);
}

static const char *program_of(struct trial trial)
{
    return built(format("cuda/%s-%s/cases/%s", trial.gpu ? "gpu" : "standin",
                        trial.shared_runtime ? "shared" : "static", trial.test_case->program));
}

const char *trial_obstacle(struct trial trial)
{
    const struct test_case *each = trial.test_case;
    if (trial.gpu && !have_gpu())
        return "no GPU";
    if (trial.level != BY_DEFAULT && !file_exists(built("lib/streamsan/libstreamsan-exact.so")))
        return "built without the Sanitizer API";
    if (!each->needs ||
        (each->is_python ? have_python_module(each->needs) : file_exists(program_of(trial))))
        return NULL;
    return format("%s is not installed", each->needs);
}

static bool can_share(struct trial trial)
{
    const struct test_case *each = trial.test_case;
    return !each->devices && (!trial.bug || (!each->alone && trial_severity(trial)));
}

static const char *scenarios_of(struct trial trial)
{
    const struct test_case *own = trial.test_case;
    if (!own->scenario || !trial.batched || !can_share(trial))
        return own->scenario ?: "";
    size_t count = 0;
    const struct test_case *cases = read_cases(&count);
    const char *list = "";
    bool may_warn = trial_may_warn(trial);
    for (trial.test_case = cases; trial.test_case < cases + count; trial.test_case++) {
        const struct test_case *other = trial.test_case;
        bool judged_alike = trial.bug || trial_may_warn(trial) == may_warn;
        if (strcmp(other->program, own->program) == 0 && can_share(trial) && judged_alike)
            list = format("%s %s", list, other->scenario);
    }
    return list;
}

static const char *command_of(struct trial trial)
{
    const struct test_case *each = trial.test_case;
    static const char *const options[] = {
        [BY_DEFAULT] = "", [THOROUGH] = "--thorough", [EXACT] = "--exact"};
    const char *program =
        each->is_python ? format("python3 -B %s", each->path) : format("'%s'", program_of(trial));
    return format(
        "STANDIN_DEVICES=%s %s timeout %d '%s' --json=\"$1/json\" --expect=%s %s -- %s %s %s",
        each->devices ?: "1", trial.bug && each->standin ? each->standin : "", SECONDS_EACH,
        LAUNCHER, each->expect ?: "auto", options[trial.level], program, scenarios_of(trial),
        trial.bug ? "bug" : "fix");
}

static const struct process *process_of(struct trial trial)
{
    const char *command = command_of(trial);
    for (size_t i = 0; i < planned; i++)
        if (strcmp(processes[i].command, command) == 0)
            return &processes[i];
    if (planned == MAX_PROCESSES)
        errx(EXIT_FAILURE, "too many trials");
    const char *folder = scratch_folder();
    write_file(format("%s/command", folder),
               format("%s >\"$1/out\" 2>\"$1/err\"\necho $? >\"$1/status\"\n", command));
    processes[planned] = (struct process){command, folder};
    return &processes[planned++];
}

void trial_plan(struct trial trial)
{
    process_of(trial);
}

static void run_planned(void)
{
    const char *list = format("%s/folders", scratch_folder());
    FILE *file = fopen(list, "w");
    if (!file)
        err(EXIT_FAILURE, "%s", list);
    for (; finished < planned; finished++)
        fprintf(file, "%s\n", processes[finished].folder);
    fclose(file);
    run_within(SECONDS_IN_ALL, "xargs -a '%s' -d '\\n' -P \"$(nproc)\" -I {} sh {}/command {}",
               list);
}

static const char *output(const struct process *process, const char *name)
{
    return read_file(format("%s/%s", process->folder, name));
}

struct run trial_result(struct trial trial)
{
    const struct process *process = process_of(trial);
    if (process >= processes + finished)
        run_planned();
    const char *status = output(process, "status");
    struct run result = {.status = status ? (int)strtol(status, NULL, 10) : -1,
                         .out = output(process, "out") ?: "",
                         .err = output(process, "err") ?: "",
                         .json = read_json(format("%s/json", process->folder))};
    printf("  $ %s\n%.6000s\n  status %d\n", process->command, result.err, result.status);
    return result;
}
