/* The first sticky error, after which nothing more is checked. */
#include "src/engine/delivery.h"
#include "src/engine/ops/handlers.h"
#include "src/report/report.h"
#include "src/report/under_way.h"
#include "src/stack/capture/stack.h"
#include "src/support/file.h"
#include "src/support/shelter.h"

#include <string.h>

static _Atomic uint64_t sticky_errors;
static _Atomic bool reported;

static void quote(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        text_puts(text, word);
        return;
    }
    text_puts(text, "'");
    for (; *word; word++) {
        if (*word == '\'')
            text_puts(text, "'\\''");
        else if (*word == '{')
            text_puts(text, "{''"); /* or the report would take {0} for an operation */
        else
            text_add(text, word, 1);
    }
    text_puts(text, "'");
}

static void read_command(struct text *command)
{
    struct text words = {0};
    file_read_command_line(&words);
    for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1) {
        text_puts(command, at ? " " : "");
        quote(command, words.bytes + at);
    }
    if (!words.length)
        text_puts(command, "PROGRAM");
    text_free(&words);
}

static void report_fault(void *argument)
{
    struct operation *op = argument;
    reported = options_check(engine.options, KIND_DEVICE_FAULT);
    struct text command = {0};
    read_command(&command);
    turn_report_held_back(op); /* it may be the cause */

    struct turn turn;
    turn_begin(&turn, op);
    struct fault fault = {
        .met_by = turn_actor(&turn, turn_stream(&turn)),
        .result = op->result,
        .met_by_work = op->type == OP_KERNEL || op->type == OP_COPY || op->type == OP_MEMSET ||
                       op->type == OP_GRAPH_LAUNCH,
        .progress = engine.backend->progress,
        .precursors = engine.precursors,
        .precursor_count = engine.precursor_count,
        .command = text_string(&command),
    };
    struct account *account = device_fault_check(turn.model, &fault);
    turn_end(&turn);
    text_free(&command);
    deliver_account(account);
}

void fault_met(struct operation *op)
{
    if (sticky_errors++ || atomic_exchange(&engine.stopped, true))
        return;
    under_way_begin();
    op->site.stack = stack_capture();
    run_sheltered(report_fault, op);
    under_way_end();
}

void fault_finish(void)
{
    unsigned long long count = sticky_errors - reported;
    if (count)
        report_note("%llu %scall%s failed with %s device fault; ordering was not checked after it",
                    count, reported ? "later " : "", count == 1 ? "" : "s",
                    reported ? "the same" : "a");
}

void fault_reset(void)
{
    sticky_errors = 0;
    reported = false;
}
