#include "interpose/process/conclusion.h"

#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/unchecked.h"
#include "interpose/process/watchdog.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/output/log.h"
#include "src/output/note.h"
#include "src/report/report.h"
#include "src/report/under_way.h"
#include "src/support/shelter.h"

#include <signal.h>

/* A signal is blocked while its handler runs, though a program may block it for other reasons. */
static bool may_be_in_signal_handler(enum way_out way_out, struct entry entry)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return way_out != WAY_OUT_EXIT || entry.nested || this_thread.in_driver ||
           !sigisemptyset(&blocked);
}

static void finish(void *way_out)
{
    if (report_is_finished())
        return;
    if (!engine_finish())
        report_note_abruptly("the process ended in a signal handler that interrupted the checker, "
                             "so its unfinished work was not checked");
    if (checker.intrusive && !this_thread.in_driver)
        intrusive_finish();
    unchecked_write_notes();
    under_way_await(report_error_count);
    if (*(const enum way_out *)way_out == WAY_OUT_EXIT)
        report_finish(false);
}

int conclude_process(enum way_out way_out)
{
    if (!checker.started || getpid() != checker.process)
        return 0;
    struct entry entry = checker_enter();
    bool needs_watchdog = may_be_in_signal_handler(way_out, entry);
    shelter_begin();
    under_way_disown();
    bool driverless = driver_was_missing();
    if (driverless && !counter_total(COUNTER_DRIVERLESS_PROCESSES))
        counter_add(COUNTER_DRIVERLESS_PROCESSES, 1);
    if (!needs_watchdog)
        run_sheltered(finish, &way_out);
    else if (!watchdog_run(finish, &way_out))
        report_note_abruptly("the checks at the end of the process were given up: it seems to have "
                             "ended in a signal handler that interrupted malloc or CUDA");

    bool fails = way_out == WAY_OUT_TRIED ? report_finish_for_now() : report_finish(true);
    if (checker.options.keep_status && report_reaches_launcher())
        fails = false;
    if (under_way_any() && !report_error_count() && checker.options.fail_on != FAIL_ON_NEVER) {
        report_note_abruptly("an error was found, but the process ended before it could be shown");
        log_mark_loss();
        fails = true;
    }
    if (driverless && checker.options.require_cuda && !checker.options.keep_status) {
        report_note_abruptly("CUDA had no driver or no device, and require_cuda is set");
        fails = true;
    }
    shelter_end();
    checker_leave(entry);
    return fails ? checker.options.error_exitcode : 0;
}
