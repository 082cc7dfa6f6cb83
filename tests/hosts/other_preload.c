/* Somebody else's interposer: it wraps a driver call and malloc, both through RTLD_NEXT. */
#include <dlfcn.h>
#include <stdio.h>

int cuMemsetD8Async_ptsz(unsigned long long device, unsigned char value, size_t count, void *stream)
{
    __typeof__(cuMemsetD8Async_ptsz) *next = dlsym(RTLD_NEXT, "cuMemsetD8Async_ptsz");
    puts("the other preload saw a memset");
    return next(device, value, count, stream);
}

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
