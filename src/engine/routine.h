/* The engine's entry for routine launches (deferral.h), which most are, and for inert calls. They
 * need no operation, and so neither engine_before nor engine_after. It is not for a call that names
 * an event or is made under an intrusive option, nor for a launch that is ignored. */
#pragma once

#include "src/model/operation.h"

/* Who put work on which stream. */
struct enqueued {
    struct call_site site;
    handle context; /* the current one, which matters only for a default stream */
    handle stream;
};

struct routine_launch {
    struct enqueued work;
    struct launch launch; /* only --thorough needs more than its kernel and arguments */
};

/* What a launch needs before it is forwarded. Its arguments are cheaper to read afterwards, when
 * the driver has shown them to be readable. */
enum prospect {
    PROSPECT_TURN,       /* it is not routine, and needs engine_before */
    PROSPECT_ASK_AFTER,  /* nothing */
    PROSPECT_ASK_BEFORE, /* it might write host memory that matters: ask engine_admits_launch */
};

enum prospect engine_launch_prospect(handle stream);

/* Before it is forwarded: whether it is routine. If not, it needs engine_before. */
bool engine_admits_launch(struct routine_launch *call);

/* After it has succeeded: puts it in the backlog if it is routine, and says if it did. If not, or
 * if it has failed, it needs engine_after. */
bool engine_add_launch(struct routine_launch *call, bool was_admitted);

/* Before an OP_OTHER is forwarded: whether it is inert, as it can give no finding. If not, it needs
 * engine_before. If it fails, it needs engine_after all the same. */
bool engine_admits_inert(handle stream);
