#include "interpose/entry/entry.h"

#include "interpose/entry/checker.h"

HOT_DATA struct checker checker;
PER_THREAD struct thread_state this_thread;

typedef void annotation(const char *file, int line);
extern annotation AnnotateIgnoreSyncEnd __attribute__((weak));
extern annotation AnnotateIgnoreWritesBegin __attribute__((weak));
extern annotation AnnotateIgnoreWritesEnd __attribute__((weak));

/* To ThreadSanitizer, ignoring writes means reads too. */
void thread_sanitizer_ignore(bool begin)
{
    if (!AnnotateIgnoreSyncEnd || !AnnotateIgnoreWritesBegin || !AnnotateIgnoreWritesEnd)
        return;
    (begin ? AnnotateIgnoreSyncBegin : AnnotateIgnoreSyncEnd)(__FILE__, __LINE__);
    (begin ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
}
