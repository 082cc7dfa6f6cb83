/* A driver double as a user would write one: a few functions, and not even cuInit. */
#include <string.h>

#pragma GCC visibility push(default)

int cuStreamSynchronize(void *stream)
{
    return stream != NULL;
}

int cuStreamFutureWork(void *stream)
{
    return stream != NULL;
}

int cuStreamFutureWork_ptsz(void *stream)
{
    return stream == NULL;
}

int cuGetProcAddress(const char *name, void **function, int version, unsigned long flags)
{
    (void)version;
    if (strcmp(name, "cuStreamSynchronize") == 0)
        *function = cuStreamSynchronize;
    else
        *function = flags == 2 ? cuStreamFutureWork_ptsz : cuStreamFutureWork;
    return 0;
}
