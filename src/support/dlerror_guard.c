#include "src/support/dlerror_guard.h"

#include "src/support/common.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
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

static pthread_key_t handed_out;
static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&handed_out, free) == 0;
}

/* glibc frees the string that dlerror gave at the thread's next dl* call, which may be one of ours.
 * So the program gets a copy, which lasts until it asks again. */
static char *hand_out(char *message)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_key);
    char *earlier = has_key ? pthread_getspecific(handed_out) : NULL;
    char *copy = has_key ? strdup(message) : NULL;
    bool kept = copy && pthread_setspecific(handed_out, copy) == 0;
    free(kept ? earlier : copy);
    errno = saved_errno;
    return kept ? copy : message;
}

char *dlerror_guard_translate(char *real_answer)
{
    char *message = real_answer && saved && strstr(real_answer, marker) ? saved : real_answer;
    return message && !depth ? hand_out(message) : message;
}
