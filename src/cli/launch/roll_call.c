#include "src/cli/launch/roll_call.h"

#include "src/cli/base.h"
#include "src/cli/launch/invocation.h"
#include "src/cli/logs/log_reader.h"
#include "src/output/roll.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* Long enough for a JVM or a pool of workers to follow its parent out. */
enum { PATIENCE_MS = 10000, PAUSE_MS = 20 };

void roll_open(struct options *options)
{
    if (roll_is_reachable(options))
        return;
    char *name =
        string_printf(ROLL_NAME_START "%.*s", (int)strcspn(options->run, "/"), options->run);
    int fd = memfd_create(name, MFD_CLOEXEC);
    fchmod(fd, S_IRUSR | S_IWUSR);
    char *path = string_printf("/proc/%d/fd/%d", getpid(), fd);
    set_option(options, OPTION_roll, path);
    free(path);
    free(name);
}

static struct stat roll_status(const struct options *options)
{
    struct stat status;
    return roll_is_reachable(options) && stat(options->roll, &status) == 0 ? status
                                                                           : (struct stat){0};
}

struct roll_call roll_call_begin(const struct options *options, const struct results *results)
{
    struct stat status = roll_status(options);
    return (struct roll_call){options, status.st_size, status.st_mode & ROLL_LOSS_BIT,
                              results->process_count};
}

/* The logs that this run's processes have started since the call began: path -> how often. */
static json_t *started_logs(const struct roll_call *call)
{
    json_t *logs = NULL;
    FILE *roll = roll_is_reachable(call->options) ? fopen(call->options->roll, "re") : NULL;
    if (!roll)
        return NULL;
    char *run = NULL, *path = NULL;
    size_t run_room = 0, path_room = 0;
    fseeko(roll, call->roll_size, SEEK_SET);
    while (getdelim(&run, &run_room, '\0', roll) > 0 && getdelim(&path, &path_room, '\0', roll) > 0)
        if (run_is_within(run, call->options->run))
            counts_add(&logs, path, 1);
    free(run);
    free(path);
    fclose(roll);
    return logs;
}

/* A process keeps its log locked. Unlike a process id, the lock ends with it, reaped or not. */
static bool is_being_written(const char *log)
{
    int fd = open(log, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

/* The name of a log that is still being written, for the caller to free; or NULL. */
static char *find_live_log(const struct roll_call *call)
{
    json_t *logs = started_logs(call), *count;
    const char *log;
    char *live = NULL;
    json_object_foreach(logs, log, count)
    {
        if (!live && is_being_written(log))
            live = must(strdup(basename(log)));
    }
    json_decref(logs);
    return live;
}

void roll_call_wait(const struct roll_call *call, struct results *results)
{
    char *live;
    for (int waited = 0; (live = find_live_log(call)); waited += PAUSE_MS) {
        if (waited >= PATIENCE_MS || !launcher_pause(PAUSE_MS))
            break;
        free(live);
    }
    if (live)
        results_add_problem(results,
                            "the process that writes %s is still running, so its verdict is not "
                            "in. Have the command wait for it; or give --log-dir and "
                            "--fail-on=never, and run 'streamsan report' when it has ended",
                            live);
    free(live);
}

/* A nested launcher's copy of a log has more before this name. */
static const char *own_name(const char *log)
{
    const char *name = strstr(basename(log), "streamsan.");
    return name ? name : log;
}

/* How often each name is among the logs read since the call began. */
static json_t *read_logs(const struct roll_call *call, const struct results *results)
{
    json_t *names = NULL;
    for (size_t i = call->process_count; i < results->process_count; i++)
        counts_add(&names, own_name(results->processes[i].log), 1);
    return names;
}

/* A script may have given its process a log folder of its own. */
static void read_strays(const struct roll_call *call, json_t *logs, struct results *results)
{
    json_t *read = read_logs(call, results), *count;
    const char *log;
    json_object_foreach(logs, log, count)
    {
        if (!member_count(read, own_name(log)))
            results_read_log_of_run(results, log, call->options->run);
    }
    json_decref(read);
}

bool roll_call_check(const struct roll_call *call, struct results *results)
{
    bool whole = call->had_loss || !(roll_status(call->options).st_mode & ROLL_LOSS_BIT);
    if (!whole)
        results_add_problem(results, "a process could not write all of its log, so its own output "
                                     "is the only record of what it found");
    json_t *logs = started_logs(call), *count;
    read_strays(call, logs, results);
    json_t *read = read_logs(call, results);
    const char *log;
    json_object_foreach(logs, log, count)
    {
        if (member_count(read, own_name(log)) >= member_count(logs, log))
            continue;
        results_add_problem(results, "%s was removed or emptied during the run", log);
        whole = false;
    }
    json_decref(logs);
    json_decref(read);
    return whole;
}
