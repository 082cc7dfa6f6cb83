#include "src/cli/conclude.h"

#include "src/cli/base.h"

bool lacks_cuda(const struct session *session)
{
    return session->options.require_cuda && !session->results.process_count;
}

bool logs_fail(const struct session *session)
{
    return results_fail(&session->results, session->options.fail_on) || lacks_cuda(session);
}

struct ending final_ending(const struct session *session, struct ending own, bool checker_fails)
{
    if (own.status)
        return own;
    if (checker_fails)
        return (struct ending){.status = session->options.error_exitcode};
    bool unproven = session->results.incomplete && session->options.fail_on != FAIL_ON_NEVER;
    return (struct ending){.status = unproven ? EXIT_USAGE : 0};
}

json_t *command_result(const struct session *session, const char *name, struct ending own)
{
    struct text why = {0};
    if (own.status) {
        text_puts(&why, own.signal ? "died of " : "exit status ");
        describe_ending(&why, own);
    } else if (lacks_cuda(session)) {
        text_puts(&why, "no process made a CUDA call");
    }
    json_t *result = test_result(name, why.length, why.bytes);
    text_free(&why);
    return result;
}

static void write_results(struct session *session, struct outcome *outcome, struct ending *ending)
{
    outcome->options = &session->options;
    outcome->results = &session->results;
    outcome->exit_status = ending->status;
    if (outputs_write(outcome))
        return;
    if (session->results.process_count && session->options.log_dir) {
        say("the logs are kept; 'streamsan report %s' writes the results again",
            session->options.log_dir);
        session->private_folder = NULL;
    }
    if (!ending->status)
        ending->status = EXIT_USAGE;
}

void conclude(struct session *session, struct outcome *outcome, struct ending ending)
{
    write_results(session, outcome, &ending);
    session_end(session, ending);
}
