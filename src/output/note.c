#include "src/output/note.h"

#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/output.h"
#include "src/output/terminal.h"
#include "src/support/escape.h"
#include "src/support/hash.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { NOTE_LIMIT = 256, NOTE_SIZE = 2048 };

static _Atomic uint64_t notes_said[NOTE_LIMIT];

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
