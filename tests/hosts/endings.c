/* Ends the process in the way that is named, with an upload unfinished. With FAULT set it changes
 * the upload's source, which only the checks at the very end can find.
 * usage: endings WAY STATUS */
#include "tests/hosts/host.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HANDLER_STACK = 16 << 10, MOST_DESCRIPTORS = 2048, RAW_CALLS = 1000 };

static CUcontext context;
static CUstream stream;
static CUdeviceptr device;
static char *pinned;
static int status;
static _Atomic bool is_ending;

static OWN_FRAME void upload(void)
{
    MUST(cuMemcpyHtoDAsync(device, pinned, BUFFER_BYTES, stream));
    if (!getenv("FAULT"))
        MUST(cuStreamSynchronize(stream));
    pinned[0]++;
}

static void upload_and_wait(void)
{
    upload();
    MUST(cuStreamSynchronize(stream));
}

static void exit_with_signals_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    _exit(status);
}

static void end_abruptly(int signal)
{
    (void)signal;
    _exit(status);
}

static void exit_in_handler(void)
{
    static char stack[HANDLER_STACK];
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    MUST(sigaction(SIGTERM, &(struct sigaction){.sa_handler = end_abruptly, .sa_flags = SA_ONSTACK},
                   NULL));
    MUST(raise(SIGTERM));
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* malloc_stats holds malloc's lock while it writes, here to a pipe that raises SIGPIPE. */
static void exit_inside_malloc(void)
{
    pthread_t thread;
    int ends[2];
    MUST(pthread_create(&thread, NULL, idle, NULL));
    MUST(pipe(ends) || close(ends[0]));
    stderr = fdopen(ends[1], "w");
    MUST(setvbuf(stderr, NULL, _IONBF, 0));
    MUST(signal(SIGPIPE, end_abruptly) == SIG_ERR);
    malloc_stats();
}

static void close_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
        close(fd);
}

static void *upload_on_thread(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    upload_and_wait();
    is_ending = true;
    return unused;
}

/* The checker opens libdw when it words its first finding. This does something meanwhile. */
void *dlopen(const char *path, int flags)
{
    if (path && strstr(path, "libdw") && getenv("SLOW_SYMBOLS")) {
        is_ending = true;
        usleep(300000);
    }
    if (path && strstr(path, "libdw") && getenv("SIGNAL_IN_SYMBOLS"))
        MUST(raise(SIGTERM));
    return ((__typeof__(dlopen) *)dlsym(RTLD_NEXT, "dlopen"))(path, flags);
}

static void exit_again(int number)
{
    (void)number;
    exit(status); // NOLINT(bugprone-signal-handler): programs do this
}

static void signal_during_exit(void)
{
    MUST(setenv("SIGNAL_IN_SYMBOLS", "1", 1));
    MUST(signal(SIGTERM, exit_again) == SIG_ERR);
}

static void exit_while_reporting(void)
{
    pthread_t thread;
    MUST(setenv("SLOW_SYMBOLS", "1", 1));
    MUST(pthread_create(&thread, NULL, upload_on_thread, NULL));
    while (!is_ending)
        usleep(100);
    exit(status);
}

/* The next program checks its arguments and environment. */
static void execute(const char *way)
{
    char preload[PATH_MAX], *const own[] = {"GIVEN=1", preload, NULL};
    char program[96], *const arguments[] = {"awk", program, NULL};
    (void)snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD") ?: "");
    (void)snprintf(program, sizeof program, "BEGIN { exit ENVIRON[\"GIVEN\"] + 0 == %d ? %d : 99 }",
                   way[strlen(way) - 1] == 'e', status);
    const char *path = "/usr/bin/awk";
    if (strcmp(way, "execve") == 0)
        execve(path, arguments, own);
    if (strcmp(way, "execv") == 0)
        execv(path, arguments);
    if (strcmp(way, "execvp") == 0)
        execvp("awk", arguments);
    if (strcmp(way, "execvpe") == 0)
        execvpe("awk", arguments, own);
    if (strcmp(way, "execl") == 0)
        execl(path, "awk", program, NULL);
    if (strcmp(way, "execlp") == 0)
        execlp("awk", "awk", program, NULL);
    if (strcmp(way, "execle") == 0)
        execle(path, "awk", program, NULL, own);
    if (strcmp(way, "fexecve") == 0)
        fexecve(open(path, O_RDONLY), arguments, own);
    abort();
}

static void try_several_programs(void)
{
    execl("/not-there", "true", NULL);
    execl("/not-there-either", "true", NULL);
    execl("/bin/true", "true", NULL);
}

static void upload_at_exit(int code, void *unused)
{
    (void)code, (void)unused;
    upload_and_wait();
}

/* As a library's constructor may, this registers its handler before the checker can. */
static void register_early(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "early_exit_handler") == 0)
        on_exit(upload_at_exit, NULL);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(int, char **) = register_early;

#define IS(name) (strcmp(way, name) == 0)

/* These make their upload themselves. */
static void upload_late(const char *way)
{
    if (IS("early_exit_handler"))
        exit(status);
    if (IS("while_reporting"))
        exit_while_reporting();
    if (IS("quick_exit_handler") && at_quick_exit(upload) == 0)
        quick_exit(status);
    if (IS("failed_exec"))
        execl("/not-there", "not-there", NULL);
    for (int i = 0; IS("exit_group") && i < RAW_CALLS; i++)
        MUST(cuStreamSynchronize(stream));
    if (IS("exit_group")) {
        upload_and_wait();
        syscall(SYS_exit_group, status);
    }
}

static void end(const char *way)
{
    if (IS("signals_blocked"))
        exit_with_signals_blocked();
    else if (IS("in_handler"))
        exit_in_handler();
    else if (IS("inside_malloc"))
        exit_inside_malloc();
    else if (IS("closed_descriptors"))
        close_descriptors();
    else if (IS("signal_during_exit"))
        signal_during_exit();
    else if (IS("last_thread"))
        pthread_exit(NULL);
    else if (IS("daemon"))
        MUST(daemon(1, 0));
    else if (IS("several_tries"))
        try_several_programs();
    else if (!IS("failed_exec"))
        execute(way);
}

int main(int argc, char **argv)
{
    MUST(argc != 3);
    status = (int)strtol(argv[2], NULL, 10);
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    MUST(cuMemAlloc(&device, BUFFER_BYTES));
    MUST(cuMemAllocHost((void **)&pinned, BUFFER_BYTES));
    upload_late(argv[1]);
    upload();
    end(argv[1]);
    return status;
}
