/* streamsan.h: lets a test talk to the checker. Nothing needs linking, and every call does nothing
 * when the checker is absent. For C and C++. A stream is a cudaStream_t or a CUstream. */
#ifndef STREAMSAN_H
#define STREAMSAN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A wrong-stream mismatch, as a policy's judge sees it. */
struct streamsan_mismatch {
    const char *api; /* with no _ptsz or _ptds; the runtime's name for it where that is known */
    int is_runtime;  /* `api` is a runtime function */
    int is_direct;   /* it is a driver call that no runtime made */
    int in_vendor_library;
    int on_default_stream;
    /* The paths of the program and libraries in its backtrace, ending with NULL. The first made
     * the call; the checker, the driver and a shared runtime are left out. */
    const char *const *modules;
};

/* What a judge returns. */
enum { STREAMSAN_EXEMPT = -1, STREAMSAN_WARNING = 0, STREAMSAN_ERROR = 1 };

/* For libraries that stand in for another checker, such as the cuDF ones. It replaces --expect,
 * and makes `never` the default of --fail-on. It is read at each call, so it must stay alive. */
struct streamsan_policy {
    void *only_stream; /* NULL: any created stream will do */
    int (*judge)(const struct streamsan_mismatch *mismatch);
    void (*on_error)(void); /* after the report, before the call is forwarded; it may throw */
};

/* Not for direct use. Entries are only ever added at the end. */
struct streamsan_interface {
    size_t size;
    void (*expect_push)(void *stream, int per_thread);
    void (*expect_pop)(void);
    void (*ignore_begin)(void);
    void (*ignore_end)(void);
    size_t (*error_count)(void);
    void (*pool_alloc)(const void *pointer, size_t size, void *stream, int per_thread);
    void (*pool_free)(const void *pointer, size_t size, void *stream, int per_thread);
    void (*set_policy)(const struct streamsan_policy *policy);

    /* For a test runner. The log format's page describes the inbox. */
    int (*open_inbox)(const char *path);          /* 0, or an errno value */
    const char *(*set_expect)(const char *value); /* NULL undoes it; returns NULL, or the problem */
    void (*wait_for_devices)(void);               /* blocks, except during a stream capture */
    void (*report_held_back)(void);               /* what would otherwise come at exit */

    /* For a caching pool such as CuPy's, whose frees are on no stream. Only reuse is judged. */
    void (*cache_alloc)(const void *pointer, size_t size);
    void (*cache_free)(const void *pointer); /* before the block can be handed out again */
};

/* In code that is not position-independent the linker fixes a missing weak symbol at 0, so the
 * address is read from the global offset table, which the dynamic linker fills in. */
static inline const struct streamsan_interface *streamsan_interface_(void)
{
    const struct streamsan_interface *found;
#if defined(__x86_64__)
    __asm__(".weak streamsan_interface_v1\n\tmovq streamsan_interface_v1@GOTPCREL(%%rip), %0"
            : "=r"(found));
#elif defined(__aarch64__)
    __asm__(".weak streamsan_interface_v1\n\tadrp %0, :got:streamsan_interface_v1\n\t"
            "ldr %0, [%0, :got_lo12:streamsan_interface_v1]"
            : "=r"(found));
#else
    found = NULL;
#endif
    return found;
}

/* Stream 0 means here what it means to the CUDA calls in the same file. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define STREAMSAN_PER_THREAD_ 1
#else
#define STREAMSAN_PER_THREAD_ 0
#endif

/* Until the matching pop, this thread may use only `stream`. Pairs nest. */
static inline void streamsan_expect_push(void *stream)
{
    if (streamsan_interface_())
        streamsan_interface_()->expect_push(stream, STREAMSAN_PER_THREAD_);
}

static inline void streamsan_expect_pop(void)
{
    if (streamsan_interface_())
        streamsan_interface_()->expect_pop();
}

/* Until the matching end, this thread's calls raise no finding. They still order other work. */
static inline void streamsan_ignore_begin(void)
{
    if (streamsan_interface_())
        streamsan_interface_()->ignore_begin();
}

static inline void streamsan_ignore_end(void)
{
    if (streamsan_interface_())
        streamsan_interface_()->ignore_end();
}

/* The errors in this process so far, repeats included. */
static inline size_t streamsan_error_count(void)
{
    return streamsan_interface_() ? streamsan_interface_()->error_count() : 0;
}

/* For sub-allocators: the block's life starts, or ends, at this point in `stream`. */
static inline void streamsan_pool_alloc(const void *pointer, size_t size, void *stream)
{
    if (streamsan_interface_())
        streamsan_interface_()->pool_alloc(pointer, size, stream, STREAMSAN_PER_THREAD_);
}

static inline void streamsan_pool_free(const void *pointer, size_t size, void *stream)
{
    if (streamsan_interface_())
        streamsan_interface_()->pool_free(pointer, size, stream, STREAMSAN_PER_THREAD_);
}

#ifdef __cplusplus
}
#endif

#endif
