/* An independent witness of how often each driver function is called. The driver loads it from
 * CUDA_INJECTION64_PATH during cuInit. */
#include "tests/workloads/cupti_counts.h"

#include "src/support/common.h"

#include <cupti.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void CUPTIAPI count_call(void *table, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data)
{
    (void)domain;
    struct cupti_count *counts = table;
    const CUpti_CallbackData *call = data;
    if (call->callbackSite == CUPTI_API_ENTER && id < CUPTI_COUNTS_ENTRIES)
        __atomic_fetch_add(&counts[id].calls, 1, __ATOMIC_RELAXED);
}

static struct cupti_count *map_counts(void)
{
    const char *path = getenv(CUPTI_COUNTS_VARIABLE);
    if (!path)
        errx(1, CUPTI_COUNTS_VARIABLE " is not set");
    size_t size = CUPTI_COUNTS_ENTRIES * sizeof(struct cupti_count);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, (off_t)size) != 0)
        err(1, "cannot create %s", path);
    void *counts = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counts == MAP_FAILED)
        err(1, "cannot map %s", path);
    close(file);
    return counts;
}

EXPORT int InitializeInjection(void)
{
    struct cupti_count *counts = map_counts();
    for (unsigned id = 1; id < CUPTI_COUNTS_ENTRIES; id++) {
        const char *name;
        if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name)
            snprintf(counts[id].function, sizeof counts[id].function, "%s", name);
    }
    CUpti_SubscriberHandle subscriber;
    CUptiResult status = cuptiSubscribe(&subscriber, count_call, counts);
    if (status == CUPTI_SUCCESS)
        status = cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (status != CUPTI_SUCCESS)
        errx(1, "cannot subscribe to CUPTI: status %d", status);
    return 1;
}
