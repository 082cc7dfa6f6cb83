/* Notes: what the checker says that is no finding, such as what went unchecked. */
#pragma once

/* Prints and logs a note. The same words appear once. Safe from any thread; allocates nothing. */
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a signal handler: waits for no lock. `words` are at most 300 plain characters. */
void report_note_abruptly(const char *words);
