#include "interpose/translate/submit.h"

#include "interpose/entry/checker.h"
#include "interpose/intrusive/intrusive.h"
#include "src/engine/engine.h"
#include "src/support/common.h"

void operation_submit(struct operation *op)
{
    engine_before(op);
    engine_after(op);
    if (UNLIKELY(checker.intrusive))
        intrusive_after(op);
}
