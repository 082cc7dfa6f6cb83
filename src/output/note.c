#include "src/output/note.h"

#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/output.h"
#include "src/output/terminal.h"
#include "src/support/escape.h"
#include "src/support/hash.h"
#include "src/support/roomy_stack.h"
#include "src/support/shelter.h"

#include <stdatomic.h>
#include <stdio.h>

enum { NOTE_LIMIT = 256, NOTE_SIZE = 2048, ABRUPT_NOTE_ROOM = 512 };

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

/* Allocates nothing, so that it can say that memory has run out. Escaping makes at most six bytes
 * of one, so `text` never has to grow. */
static void write_note(struct text text, const char *words, bool abrupt)
{
    text_puts(&text, "{\"type\":\"note\",\"message\":");
    escape_json(&text, words);
    text_puts(&text, "}\n");
    log_write(&text, abrupt);
    if (output_prints()) {
        text.length = 0;
        render_note(&text, words, terminal_style());
        terminal_write(&text, abrupt);
    }
}

static void say(const char *words)
{
    static char room[6 * NOTE_SIZE + 256];
    shelter_begin();
    report_lock(LOCK_NOTES);
    write_note((struct text){.bytes = room, .capacity = sizeof room}, words, false);
    report_unlock(LOCK_NOTES);
    shelter_end();
}

struct wording {
    const char *format;
    va_list arguments;
};

static void say_once(void *argument)
{
    struct wording *wording = argument;
    char words[NOTE_SIZE];
    vsnprintf(words, sizeof words, wording->format, wording->arguments);
    int slot = claim_note(words);
    if (slot < 0 || slot == NOTE_LIMIT)
        return;
    say(words);
    if (slot == NOTE_LIMIT - 1)
        say("there were too many notes, so no more are shown");
}

void report_note(const char *format, ...)
{
    struct wording wording = {.format = format};
    va_start(wording.arguments, format);
    run_with_room(ROOM_MODEST, say_once, &wording);
    va_end(wording.arguments);
}

void report_note_abruptly(const char *words)
{
    char room[ABRUPT_NOTE_ROOM];
    if (claim_note(words) >= 0)
        write_note((struct text){.bytes = room, .capacity = sizeof room}, words, true);
}
