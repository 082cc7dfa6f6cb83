#include "tests/support/probe.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/run.h"

static bool driver_sees_a_device(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return false;
    int (*initialize)(unsigned) = dlsym(driver, "cuInit");
    int (*count_devices)(int *) = dlsym(driver, "cuDeviceGetCount");
    int devices = 0;
    return initialize && count_devices && initialize(0) == 0 && count_devices(&devices) == 0 &&
           devices > 0;
}

/* Asks in a child, so that the test itself never starts CUDA. */
static bool probe_gpu(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!driver_sees_a_device());
    int state = 0;
    return child > 0 && waitpid(child, &state, 0) == child && state == 0;
}

bool have_gpu(void)
{
    static bool probed;
    static bool found;
    if (!probed)
        found = !getenv("STREAMSAN_TEST_NO_GPU") && probe_gpu();
    probed = true;
    return found;
}

bool have_program(const char *name)
{
    return run("command -v '%s'", name).status == 0;
}

bool have_python_module(const char *name)
{
    return run("python3 -c 'import importlib.util as u; exit(not u.find_spec(\"%s\"))'", name)
               .status == 0;
}
