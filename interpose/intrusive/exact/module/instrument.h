/* The Sanitizer API's subscriber: patches each module as it loads, and tells each launch's patches
 * where to record. The API calls it on the thread that makes the CUDA call. */
#pragma once

#include "interpose/intrusive/exact/module/recordings.h"

/* Where this thread's next kernels record. */
struct target {
    struct recording *recording; /* NULL: nowhere */
    word64 arena;
    struct mailbox *mailbox;
};

/* Returns NULL, or why the API cannot be used. */
const char *instrument_start(bool is_api_13_5);

void instrument_aim(struct target target);

/* Whether a launch on this thread, since it last asked, found that a module's patches should go. */
bool instrument_met_unneeded_patches(void);

/* Between these, the modules that this thread loads are left as they are. */
void instrument_pause(void);
void instrument_resume(void);
