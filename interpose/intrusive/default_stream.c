#include "interpose/intrusive/default_stream.h"

#include "interpose/intrusive/fixed_stream_zero.h"
#include "src/output/log.h"
#include "src/output/note.h"
#include "src/policy/policy.h"
#include "src/support/escape.h"

/* What a process has done that bears on whether the move is faithful to a rebuild. */
enum { MOVED_A_CALL = 1, NAMED_OLD_STREAM = 2, MET_FIXING_LIBRARY = 4 };

static atomic_uint seen;
static _Atomic(const char *) namer; /* a module that named the old default stream by its handle */

/* Returns what was seen before. */
static unsigned see(unsigned fact)
{
    unsigned before = seen;
    return before & fact ? before : atomic_fetch_or(&seen, fact);
}

static void log_stream_zero(const char *fixed_by, const char *way_out, bool left_alone)
{
    struct text line = {0};
    text_printf(&line, "{\"type\":\"stream_zero\",\"moved\":%s,\"left_alone\":%s,\"fixed_by\":",
                seen & MOVED_A_CALL ? "true" : "false", left_alone ? "true" : "false");
    escape_json(&line, fixed_by);
    text_puts(&line, ",\"way_out\":");
    escape_json(&line, way_out);
    text_puts(&line, "}\n");
    log_write(&line, false);
    text_free(&line);
}

/* Code that names the old default stream, as Thrust does, most likely chose that handle by #ifdef.
 * Once other calls have left that stream, the process is a mix that no build would give. */
static void watch_for_mix(unsigned fact)
{
    unsigned before = see(fact) & (MOVED_A_CALL | NAMED_OLD_STREAM);
    if (checker.options.comparing && before && !(before & fact))
        log_stream_zero(namer,
                        "build a second time for the other default stream, and run 'streamsan "
                        "compare --legacy COMMAND --per-thread COMMAND'",
                        false);
}

/* A comparison leaves stream 0 alone under such a library. Who asks for the move outright gets it.
 */
static bool must_stay(const struct module *caller)
{
    const struct fixing_library *library = fixing_library_find(caller);
    if (library && !(see(MET_FIXING_LIBRARY) & MET_FIXING_LIBRARY)) {
        if (checker.options.comparing)
            log_stream_zero(library->name, library->way_out, true);
        else
            report_note("%s fixed the meaning of stream 0 when it was built, so --default-stream "
                        "may break a correct program",
                        library->name);
    }
    return library && checker.options.comparing;
}

const struct row *default_stream_twin(const struct call *call, const struct call *written,
                                      handle stream)
{
    const struct row *row = call->row;
    bool per_thread = checker.options.default_stream == DEFAULT_STREAM_PER_THREAD;
    if (stream_meant(stream, row->flavour) != (per_thread ? STREAM_LEGACY : STREAM_PER_THREAD) ||
        call_lacks_twin(written) || row->flavour == FLAVOUR_ONLY)
        return row;
    /* A static runtime is part of its user's module, and NVIDIA's libraries each have their own. */
    const struct module *caller = module_at(written->caller);
    if ((caller && caller->role == MODULE_VENDOR) || must_stay(caller))
        return row;
    if (stream) {
        namer = caller ? caller->name : "generated code";
        watch_for_mix(NAMED_OLD_STREAM);
        return row;
    }
    /* NVIDIA's libraries stay, so it is the move itself that makes modules disagree about stream 0.
     * A race that comes of it is still found. */
    if (checker.options.comparing && policy.compares_modules)
        policy.compares_modules = false;
    watch_for_mix(MOVED_A_CALL);
    return row_twin(row);
}
