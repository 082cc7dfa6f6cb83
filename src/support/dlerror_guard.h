/* Any dl* call wipes the error that the program may be about to read with dlerror(). Wrap each
 * use of the dynamic linker in this pair, which puts it back. Pairs may nest. */
#pragma once

void dlerror_guard_begin(void);
void dlerror_guard_end(void);

/* Makes `message` the error that dlerror() gives next. */
void dlerror_guard_raise(const char *message);

/* For the dlerror hook: what the program should see, given the real function's answer. */
char *dlerror_guard_translate(char *real_answer);
