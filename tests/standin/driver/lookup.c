/* The per-thread twins, and cuGetProcAddress, which returns exported symbols only. */
#include "tests/standin/driver/driver.h"

#define CALL(name, suffix, version)
#define TWINNED(name, suffix, version, twin)                                                       \
    DEFINE_TWIN(name##suffix##twin, name##suffix, twin_called)
#include "tests/standin/calls.def"
#undef CALL
#undef TWINNED

static const struct entry {
    const char *name;
    int version;
    void *plain, *per_thread;
} entries[] = {
#define CALL(name, suffix, version) {#name, version, name##suffix, name##suffix},
#define TWINNED(name, suffix, version, twin) {#name, version, name##suffix, name##suffix##twin##_},
#include "tests/standin/calls.def"
};

static CUresult look_up(const char *name, void **function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status)
{
    REQUIRE(name && function && version <= knobs()->version, INVALID_VALUE);
    REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, INVALID_VALUE);
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *function = NULL;
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        if (entry->version > knobs()->version || strcmp(entry->name, name) != 0)
            continue;
        if (entry->version <= version)
            *function = per_thread ? entry->per_thread : entry->plain;
        result =
            *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (status)
        *status = result;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    return look_up(name, function, version, flags, NULL);
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    return look_up(name, function, version, flags, status);
}
