#include "src/report/call_json.h"

#include "src/report/resolve.h"
#include "src/support/escape.h"

#include <pthread.h>

void call_json_members(struct text *out, struct call_site site, const char *kernel)
{
    int cancel_state; /* reading symbols opens files */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct finding_operation operation = {.site = site, .kernel = kernel};
    struct finding alone = {
        .kind = KIND_RACE, .message = "{0}", .operations = &operation, .operation_count = 1};
    struct resolved resolved;
    resolve_finding(&resolved, &alone);
    text_printf(out, ",\"thread\":%d,\"name\":", site.thread);
    escape_json(out, resolved.record.message);
    const struct frame *frame = record_site(&resolved.record);
    if (frame) {
        text_puts(out, ",\"site\":");
        frame_json(out, frame);
    }
    bag_free(&resolved.bag);
    pthread_setcancelstate(cancel_state, NULL);
}
