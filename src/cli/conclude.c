#include "src/cli/conclude.h"

#include "src/cli/base.h"
#include "src/cli/logs/log_reader.h"

#define NO_DRIVER "CUDA had no driver or no device"

static bool any_process_had_cuda(const struct results *results)
{
    for (size_t i = 0; i < results->process_count; i++)
        if (!results->processes[i].counters[COUNTER_DRIVERLESS_PROCESSES])
            return true;
    return false;
}

bool lacks_cuda(const struct invocation *invocation)
{
    return invocation->options.require_cuda && !any_process_had_cuda(&invocation->results);
}

bool logs_fail(const struct invocation *invocation)
{
    return results_fail(&invocation->results, invocation->options.fail_on) ||
           lacks_cuda(invocation);
}

bool cannot_vouch(const struct invocation *invocation)
{
    return invocation->lost_kept_logs ||
           (invocation->results.incomplete && invocation->options.fail_on != FAIL_ON_NEVER);
}

struct ending final_ending(const struct invocation *invocation, struct ending own,
                           bool checker_fails)
{
    if (own.status)
        return own;
    if (checker_fails && invocation->options.error_exitcode)
        return (struct ending){.status = invocation->options.error_exitcode};
    return (struct ending){.status = cannot_vouch(invocation) ? EXIT_USAGE : 0};
}

json_t *command_result(const struct invocation *invocation, const char *name, struct ending own)
{
    struct text why = {0};
    if (own.status) {
        text_puts(&why, own.signal ? "died of " : "exit status ");
        describe_ending(&why, own);
    } else if (lacks_cuda(invocation)) {
        text_puts(&why,
                  invocation->results.process_count ? NO_DRIVER : "no process made a CUDA call");
    } else if (cannot_vouch(invocation)) {
        const char *problem = results_first_problem(&invocation->results);
        text_printf(&why, "the checker cannot vouch for this run%s%s", problem ? ": " : "",
                    problem ? problem : "");
    }
    json_t *result = test_result(name, why.length, why.bytes);
    text_free(&why);
    return result;
}

static void write_results(struct invocation *invocation, struct conclusion *conclusion,
                          struct ending *ending)
{
    conclusion->options = &invocation->options;
    conclusion->results = &invocation->results;
    conclusion->exit_status = ending->status;
    if (outputs_write(conclusion))
        return;
    if (invocation->results.process_count && invocation->options.log_dir) {
        say("the logs are kept; 'streamsan report %s' writes the results again",
            invocation->options.log_dir);
        invocation->private_folder = NULL;
    }
    if (!ending->status)
        ending->status = EXIT_USAGE;
}

void conclude(struct invocation *invocation, struct conclusion *conclusion, struct ending ending)
{
    if (lacks_cuda(invocation) && invocation->results.process_count)
        say(NO_DRIVER ", and --require-cuda fails the run");
    if (ending.status == EXIT_USAGE && results_first_problem(&invocation->results))
        say("findings may be missing, so the checker cannot vouch for this run");
    write_results(invocation, conclusion, &ending);
    invocation_end(invocation, ending);
}
