#include "src/output/output.h"

#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/terminal.h"
#include "src/report/report.h"
#include "src/support/escape.h"
#include "src/support/hash.h"

#include <pthread.h>
#include <stdio.h>

enum { NOTE_LIMIT = 256, NOTE_SIZE = 2048 };

static bool log_only;
static _Atomic uint64_t notes_said[NOTE_LIMIT];

void output_start(const struct options *options)
{
    log_only = options->log_only;
    terminal_start();
    log_start(options);
}

void output_after_fork_in_child(void)
{
    terminal_after_fork_in_child();
    log_after_fork_in_child();
}

bool output_prints(void)
{
    return !log_only || !log_is_whole();
}

struct descriptor output_log_finding(const struct record *record, const struct totals *totals)
{
    struct text lines = {0};
    text_puts(&lines, "{\"type\":\"finding\",");
    record_json_members(&lines, record);
    /* From this, a launcher can tell that a test framework swallowed the text. */
    struct descriptor shown = output_prints() ? terminal_target() : (struct descriptor){0};
    if (shown.open)
        text_printf(&lines, ",\"stderr\":\"%ju:%ju\"", (uintmax_t)shown.device,
                    (uintmax_t)shown.inode);
    else
        text_puts(&lines, ",\"stderr\":null");
    text_puts(&lines, "}\n{\"type\":\"progress\",");
    totals_json_members(&lines, totals);
    text_puts(&lines, "}\n");
    log_write(&lines, false);
    text_free(&lines);
    return shown;
}

void output_print_finding(const struct record *record)
{
    if (!output_prints())
        return;
    struct text text = {0};
    render_record(&text, record, terminal_style());
    terminal_write(&text, false);
    text_free(&text);
}

/* The slot that these words now have: -1 if they had one already, NOTE_LIMIT if none is left. */
static int claim_note(const char *words)
{
    uint64_t hash = hash_string(0, words) | 1;
    for (int i = 0; i < NOTE_LIMIT; i++) {
        uint64_t there = 0;
        if (atomic_compare_exchange_strong(&notes_said[i], &there, hash))
            return i;
        if (there == hash)
            return -1;
    }
    return NOTE_LIMIT;
}

/* Allocates nothing, so that it can say that memory has run out. */
static void say(const char *words)
{
    /* Escaping makes at most six bytes of one, so this text never has to grow. */
    static char room[6 * NOTE_SIZE + 256];
    struct text text = {.bytes = room, .capacity = sizeof room};

    report_lock(LOCK_NOTES);
    text_puts(&text, "{\"type\":\"note\",\"message\":");
    escape_json(&text, words);
    text_puts(&text, "}\n");
    log_write(&text, false);
    if (output_prints()) {
        text.length = 0;
        render_note(&text, words, terminal_style());
        terminal_write(&text, false);
    }
    report_unlock(LOCK_NOTES);
}

void report_note(const char *format, ...)
{
    char words[NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);

    int slot = claim_note(words), cancel_state;
    if (slot < 0 || slot == NOTE_LIMIT)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    say(words);
    if (slot == NOTE_LIMIT - 1)
        say("there were too many notes, so no more are shown");
    pthread_setcancelstate(cancel_state, NULL);
}
