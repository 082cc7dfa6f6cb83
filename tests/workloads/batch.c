#include "tests/workloads/batch.h"

#include <sched.h>

#include "src/support/text.h"
#include "tests/support/files.h"
#include "tests/support/result.h"

/* Each job holds a CUDA context, which takes over half a GiB of GPU memory. */
enum { MOST_AT_ONCE = 12, JOB_SECONDS = 180, BATCH_SECONDS = 540 };

static struct text queue;

const char *batch_add(const char *command)
{
    const char *folder = scratch_folder();
    write_file(format("%s/command", folder), format("%s\n", command));
    text_printf(&queue, "%s\n", folder);
    return folder;
}

void batch_run(void)
{
    if (queue.length == 0)
        return;
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    run_within(BATCH_SECONDS,
               "xargs -a '%s' -d '\\n' -n 1 -P %d bash -c 'export JOB=$0; timeout --foreground %d "
               "bash \"$JOB/command\" >\"$JOB/out\" 2>\"$JOB/err\"; echo $? >\"$JOB/status\"'",
               scratch_file("queue", text_string(&queue)),
               cores < MOST_AT_ONCE ? cores : MOST_AT_ONCE, JOB_SECONDS);
    text_free(&queue);
}

struct run batch_result(const char *folder)
{
    printf("  job: %s", read_file(format("%s/command", folder)));
    struct run result = run("cd '%s' && cat out && cat err >&2 && exit \"$(<status)\"", folder);
    result.json = read_json(format("%s/result.json", folder));
    return result;
}
