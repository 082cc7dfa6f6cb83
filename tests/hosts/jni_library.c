/* JniHost's native methods. They use neither JNI argument, so they need no jni.h. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <stdint.h>

#include "src/support/common.h"

EXPORT void Java_JniHost_fill(void)
{
    fill_with_runtime();
    fflush(stdout);
}

EXPORT uint64_t Java_JniHost_signalHandlers(void)
{
    uint64_t digest = 0;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            digest = digest * 31 + (uintptr_t)action.sa_handler + (unsigned)action.sa_flags;
    }
    return digest;
}
