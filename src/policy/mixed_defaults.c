#include "src/policy/mixed_defaults.h"

#include "src/report/report.h"
#include "src/stack/capture/stack.h"
#include "src/support/common.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_EXAMPLES = 512 };

struct example {
    const struct module *module;
    struct stream_use use;
};

/* Entries never change once they are counted, so only adding needs the lock. */
static struct example examples[MOST_EXAMPLES];
static HOT_DATA _Atomic size_t count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

HOT_CODE bool mixed_defaults_include(const struct module *module, handle stream)
{
    size_t known = atomic_load_explicit(&count, memory_order_acquire);
    for (size_t i = 0; i < known; i++)
        if (examples[i].module == module && examples[i].use.stream == stream)
            return true;
    return false;
}

static bool is_suppressed(const struct stream_use *use)
{
    struct wrong_stream_finding alone;
    wrong_stream_outline(&alone, use, SEVERITY_WARNING);
    return report_is_suppressed(&alone.finding);
}

/* Whether two modules that each use both meanings have had their one warning. */
static bool mirror_came_before(size_t older, size_t newest)
{
    bool first = false, second = false;
    for (size_t i = 0; i < newest; i++) {
        const struct example *example = &examples[i];
        first |= example->module == examples[newest].module && i != older;
        second |= example->module == examples[older].module && i != older;
    }
    return first && second;
}

static void warn(const struct example *older, const struct example *newest)
{
    bool newest_is_legacy = newest->use.stream == STREAM_LEGACY;
    struct wrong_stream_finding mixed;
    wrong_stream_mixed(&mixed, newest_is_legacy ? &newest->use : &older->use,
                       newest_is_legacy ? &older->use : &newest->use);
    mixed.operations[newest_is_legacy ? 0 : 1].current = true;
    report_submit(&mixed.finding);
}

void mixed_defaults_add(const struct module *module, struct stream_use *use)
{
    if (count == MOST_EXAMPLES) {
        report_note("more than %d modules use stream 0; further ones are not compared",
                    MOST_EXAMPLES);
        return;
    }
    stream_use_locate(use);
    if (is_suppressed(use))
        return;
    pthread_mutex_lock(&lock);
    size_t newest = count;
    bool added = newest < MOST_EXAMPLES && !mixed_defaults_include(module, use->stream);
    if (added) {
        examples[newest] = (struct example){module, *use};
        count = newest + 1;
    }
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; added && i < newest; i++)
        if (examples[i].use.stream != use->stream && !mirror_came_before(i, newest))
            warn(&examples[i], &examples[newest]);
}

bool mixed_defaults_restart(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return false;
    count = 0;
    pthread_mutex_unlock(&lock);
    return true;
}
