#include "src/support/dlerror_guard.h"

#include "src/support/common.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* glibc cannot be handed a message. So we leave an error of our own pending, which the program's
 * next dl* call clears just as it would have cleared the original, and swap the text on reading. */
static const char marker[] = "streamsan_pending_dlerror";

static PER_THREAD unsigned depth;
static PER_THREAD char *saved;
static PER_THREAD char *pending;

static char *save(const char *message)
{
    free(saved);
    saved = strdup(message);
    return saved;
}

void dlerror_guard_begin(void)
{
    if (depth++)
        return;
    pending = dlerror();
    if (pending && pending != saved)
        pending = save(pending);
}

void dlerror_guard_end(void)
{
    if (--depth)
        return;
    if (pending)
        (void)dlsym(RTLD_DEFAULT, marker);
    else
        (void)dlerror();
}

void dlerror_guard_raise(const char *message)
{
    save(message);
    (void)dlsym(RTLD_DEFAULT, marker);
}

char *dlerror_guard_translate(char *real_answer)
{
    return real_answer && saved && strstr(real_answer, marker) ? saved : real_answer;
}
