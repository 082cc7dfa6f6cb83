/* The checker meets one awkward thing at a time. With FAULT set, each scenario has a race. */
#include "tests/hosts/host.h"

#include <cuda.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { SMALLEST_STACK = 16 << 10, FORKS = 50 };

static CUcontext context;
static CUstream streams[2];
static CUdeviceptr device;

static void start_cuda(void)
{
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuStreamCreate(&streams[0], CU_STREAM_NON_BLOCKING));
    MUST(cuStreamCreate(&streams[1], CU_STREAM_NON_BLOCKING));
    MUST(cuMemAlloc(&device, BUFFER_BYTES));
}

static OWN_FRAME void clear_twice(void)
{
    MUST(cuMemsetD8Async(device, 1, BUFFER_BYTES, streams[0]));
    MUST(cuMemsetD8Async(device, 2, BUFFER_BYTES, streams[getenv("FAULT") != NULL]));
    MUST(cuCtxSynchronize());
}

static void use_cuda(void)
{
    start_cuda();
    clear_twice();
}

static void *use_cuda_on_thread(void *unused)
{
    use_cuda();
    return unused;
}

static void small_stack(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes));
    MUST(pthread_attr_setstacksize(&attributes, SMALLEST_STACK < PTHREAD_STACK_MIN
                                                    ? (size_t)PTHREAD_STACK_MIN
                                                    : SMALLEST_STACK));
    MUST(pthread_create(&thread, &attributes, use_cuda_on_thread, NULL));
    MUST(pthread_join(thread, NULL));
}

/* The lower half of the block shows whether the fiber has overrun its stack. */
static void small_fiber(char **arguments)
{
    (void)arguments;
    static char block[2 * SMALLEST_STACK], zeros[SMALLEST_STACK];
    static ucontext_t outside, fiber;
    MUST(getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = block + SMALLEST_STACK, .ss_size = SMALLEST_STACK};
    fiber.uc_link = &outside;
    makecontext(&fiber, use_cuda, 0);
    MUST(swapcontext(&outside, &fiber));
    MUST(memcmp(block, zeros, sizeof zeros));
}

static void *use_cuda_when_cancelled(void *library)
{
    MUST(pthread_cancel(pthread_self()));
    use_cuda();
    MUST(dlclose(dlopen(library, RTLD_NOW)));
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    MUST(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL));
    int state = 0;
    MUST(waitpid(child, &state, 0) != child);
    printf("came to the end, and the child ended with %d\n", WEXITSTATUS(state));
    MUST(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL));
    pthread_testcancel();
    puts("the cancellation was lost");
    return NULL;
}

/* The argument is a library to open and close. */
static void pending_cancel(char **arguments)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, use_cuda_when_cancelled, arguments[0]));
    MUST(pthread_join(thread, NULL));
    MUST(cuCtxSetCurrent(context));
    MUST(cuCtxSynchronize());
}

static void exit_with_pending_cancel(char **arguments)
{
    (void)arguments;
    use_cuda();
    MUST(pthread_cancel(pthread_self()));
    _exit(0);
}

static void dlerror_string(char **arguments)
{
    (void)arguments;
    MUST(dlopen("libnot-there.so", RTLD_NOW) != NULL);
    const char *message = dlerror();
    use_cuda();
    puts(message);
}

static void fork_and_wait(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    if (waitpid(child, NULL, 0) != child)
        abort();
}

static atomic_bool is_forking;

static void *fork_on_thread(void *unused)
{
    fork_and_wait();
    return unused;
}

static void dawdle_in_fork(void)
{
    is_forking = true;
    usleep(50000);
}

static void exit_during_fork(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    MUST(pthread_atfork(dawdle_in_fork, NULL, NULL));
    use_cuda();
    MUST(pthread_create(&thread, NULL, fork_on_thread, NULL));
    while (!is_forking)
        usleep(100);
}

/* A library that holds its own lock around its CUDA calls, and across fork. It registers before the
 * checker does, as one does that the program is linked to. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_library(void)
{
    pthread_mutex_lock(&library_lock);
    if (context)
        cuCtxSynchronize();
}

static void unlock_library(void)
{
    pthread_mutex_unlock(&library_lock);
}

static void register_library(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "fork_with_library_lock") == 0)
        pthread_atfork(lock_library, unlock_library, unlock_library);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(int, char **) = register_library;

static void *use_library(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    while (is_forking) {
        lock_library();
        clear_twice();
        unlock_library();
        usleep(10);
    }
    return unused;
}

static void fork_with_library_lock(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    use_cuda();
    is_forking = true;
    MUST(pthread_create(&thread, NULL, use_library, NULL));
    for (int i = 0; i < FORKS; i++)
        fork_and_wait();
    is_forking = false;
    MUST(pthread_join(thread, NULL));
}

/* The checker's next allocation is interrupted while malloc's lock is held, by a handler that
 * forks. malloc_stats holds that lock while it writes, here to a pipe that raises SIGPIPE. */
static _Thread_local bool interrupts_calloc;

void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size)
{
    Dl_info caller;
    if (interrupts_calloc && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "streamsan")) {
        interrupts_calloc = false;
        malloc_stats();
    }
    return __libc_calloc(count, size);
}

static void fork_in_handler(int number)
{
    (void)signal(number, SIG_IGN);
    fork_and_wait();
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void fork_inside_malloc(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    int ends[2];
    CUstream stream = NULL;
    use_cuda();
    MUST(pthread_create(&thread, NULL, idle, NULL));
    MUST(pipe(ends) || close(ends[0]));
    stderr = fdopen(ends[1], "w");
    MUST(setvbuf(stderr, NULL, _IONBF, 0));
    MUST(signal(SIGPIPE, fork_in_handler) == SIG_ERR);
    MUST(cuStreamCreate(&stream, 0));
    interrupts_calloc = true;
    MUST(cuStreamCreate(&stream, 0));
    MUST(getenv("LD_PRELOAD") && signal(SIGPIPE, SIG_IGN) != SIG_IGN);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"small_stack", small_stack},
        {"small_fiber", small_fiber},
        {"pending_cancel", pending_cancel},
        {"exit_with_pending_cancel", exit_with_pending_cancel},
        {"dlerror_string", dlerror_string},
        {"exit_during_fork", exit_during_fork},
        {"fork_with_library_lock", fork_with_library_lock},
        {"fork_inside_malloc", fork_inside_malloc},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
