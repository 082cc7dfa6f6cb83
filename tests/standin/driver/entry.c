/* Start-up, the knobs, and what every call does first and last. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/standin/driver/driver.h"

pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
_Thread_local const char *twin_called;
_Thread_local bool in_host_function;

static struct knobs settings;
static int log_file = -1;
static bool initialized, forked;

static int number_knob(const char *name, int otherwise)
{
    const char *value = getenv(name);
    return value && *value ? (int)strtol(value, NULL, 10) : otherwise;
}

/* "57", "kernel" or "kernel:3" */
static void read_fault(const char *value)
{
    size_t length = *value >= '0' && *value <= '9' ? 0 : strcspn(value, ":");
    (void)snprintf(settings.fault_kernel, sizeof settings.fault_kernel, "%.*s", (int)length, value);
    const char *count = value + length + (value[length] == ':');
    settings.fault_launch = *count ? strtoul(count, NULL, 10) : 1;
}

static void read_knobs(void)
{
    settings.version = number_knob("STANDIN_DRIVER", CUDA_VERSION);
    settings.devices = number_knob("STANDIN_DEVICES", 1);
    if (settings.devices > MAX_DEVICES)
        settings.devices = MAX_DEVICES;
    settings.fault_code = (CUresult)number_knob("STANDIN_FAULT_CODE", CUDA_ERROR_ILLEGAL_ADDRESS);
    const char *fault = getenv("STANDIN_FAULT");
    if (fault && *fault)
        read_fault(fault);
    const char *log = getenv("STANDIN_LOG");
    if (!log || !*log)
        return;
    log_file = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log_file < 0)
        (void)fprintf(stderr, "CUDA stand-in: cannot write %s: %s\n", log, strerror(errno));
}

const struct knobs *knobs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_knobs);
    return &settings;
}

CUresult call_begin(struct call *call, enum needs needs)
{
    call->saved_errno = errno;
    call->per_thread = twin_called != NULL;
    if (twin_called)
        call->symbol = twin_called;
    twin_called = NULL;
    knobs();
    pthread_mutex_lock(&driver_lock);
    if (needs == NOTHING)
        return CUDA_SUCCESS;
    REQUIRE(initialized && !forked, NOT_INITIALIZED);
    REQUIRE(!in_host_function, NOT_PERMITTED);
    if (needs >= CONTEXT)
        TRY(context_usable(current_context()));
    return needs == NO_CAPTURE ? capture_allows_unsafe_call() : CUDA_SUCCESS;
}

static void log_call(const struct call *call)
{
    char handle[32] = "-";
    if (call->stream)
        (void)snprintf(handle, sizeof handle, "%p", (void *)call->stream);
    dprintf(log_file, "%s %s\n", call->symbol,
            call->stream == CU_STREAM_LEGACY       ? "legacy"
            : call->stream == CU_STREAM_PER_THREAD ? "per-thread"
                                                   : handle);
}

void call_end(struct call *call)
{
    if (log_file >= 0)
        log_call(call);
    pthread_mutex_unlock(&driver_lock);
    errno = call->saved_errno;
}

/* CUDA is unusable in the child of a process that has initialized it. */
static void after_fork(void)
{
    pthread_mutex_init(&driver_lock, NULL);
    forked = true;
}

/* pthread_atfork with no owning library, so that exit does not drop the handler while another
 * thread still forks. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *owner);

CUresult cuInit(unsigned flags)
{
    ENTER(NOTHING);
    REQUIRE(flags == 0, INVALID_VALUE);
    REQUIRE(!forked, NOT_INITIALIZED);
    REQUIRE(settings.devices > 0, NO_DEVICE);
    if (initialized)
        return CUDA_SUCCESS;
    initialized = true;
    __register_atfork(NULL, NULL, after_fork, NULL);
    if (!number_knob("STANDIN_QUIET", 0))
        (void)fputs("CUDA stand-in: no device code runs, so kernel results are unverified\n",
                    stderr);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NOTHING);
    REQUIRE(version, INVALID_VALUE);
    *version = settings.version;
    return CUDA_SUCCESS;
}

static CUresult describe_error(CUresult error, const char **out, bool name)
{
    switch (error) {
#define ERROR(driver, runtime, text)                                                               \
    case CUDA_##driver:                                                                            \
        *out = name ? "CUDA_" #driver : (text);                                                    \
        return CUDA_SUCCESS;
#include "tests/standin/errors.def"
    default:
        *out = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    return describe_error(error, name, true);
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return describe_error(error, text, false);
}
