#include "interpose/intrusive/default_stream.h"

#include "src/stack/loaded/modules.h"

const struct row *default_stream_twin(const struct call *call, const struct call *written)
{
    const struct row *row = call->row;
    bool per_thread = checker.options.default_stream == DEFAULT_STREAM_PER_THREAD;
    if (row->flavour != (per_thread ? FLAVOUR_LEGACY : FLAVOUR_PER_THREAD) ||
        call_lacks_twin(written))
        return row;
    /* A static runtime is part of its user's module, and NVIDIA's libraries each have their own. */
    const struct module *caller = module_at(written->caller);
    if (caller && caller->role == MODULE_VENDOR)
        return row;
    return row_twin(row);
}
