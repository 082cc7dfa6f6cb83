#include "interpose/process/exec.h"

#include "interpose/linker/loader.h"
#include "interpose/process/conclusion.h"
#include "src/support/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* "PID:STATUS". With no launcher to read the log, only the next program can fail the process. The
 * process id keeps its children from failing too. */
#define STATUS_VARIABLE "STREAMSAN_EXEC_STATUS"

int exec_inherited_status(void)
{
    char *text = secure_getenv(STATUS_VARIABLE);
    if (!text || strtol(text, &text, 10) != getpid() || *text != ':')
        return 0;
    return (int)strtol(text + 1, NULL, 10);
}

struct execution {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER } how;
    const char *path;
    char *const *arguments;
    int fd, flags;
};

static int forward(const struct execution *to, char *const *environment)
{
    switch (to->how) {
    case BY_PATH:
        return loader_next()->execve(to->path, to->arguments, environment);
    case BY_SEARCH:
        return loader_next()->execvpe(to->path, to->arguments, environment);
    case BY_DESCRIPTOR:
        return loader_next()->fexecve(to->fd, to->arguments, environment);
    default: /* glibc has this function only from 2.34 */
        return (int)syscall(SYS_execveat, to->fd, to->path, to->arguments, environment, to->flags);
    }
}

/* Nothing here allocates: this may be a vfork child, or a signal handler. */
static int execute(struct execution to, char *const *environment)
{
    int status = conclude_process(WAY_OUT_TRIED);
    if (!status)
        return forward(&to, environment);
    size_t count = 0;
    while (environment && environment[count])
        count++;
    char variable[sizeof STATUS_VARIABLE + 32], *extended[count + 2];
    (void)snprintf(variable, sizeof variable, STATUS_VARIABLE "=%d:%d", getpid(), status);
    extended[0] = variable;
    for (size_t i = 0; i <= count; i++)
        extended[i + 1] = i < count ? environment[i] : NULL;
    return forward(&to, extended);
}

/* glibc's functions call each other directly, so each needs a hook. */

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute((struct execution){BY_PATH, path, .arguments = arguments}, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return execute((struct execution){BY_PATH, path, .arguments = arguments}, environ);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return execute((struct execution){BY_SEARCH, file, .arguments = arguments}, environment);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return execute((struct execution){BY_SEARCH, file, .arguments = arguments}, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return execute((struct execution){BY_DESCRIPTOR, .arguments = arguments, .fd = fd},
                   environment);
}

EXPORT int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                    int flags)
{
    return execute((struct execution){BY_FOLDER, path, arguments, fd, flags}, environment);
}

/* The arguments are `first` and those in `rest` up to a null one. The environment may follow. */
static int execute_list(struct execution to, const char *first, va_list rest, bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    to.arguments = arguments;
    return execute(to, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, search, has_environment)                                            \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list((struct execution){.how = (search), .path = path}, first, rest,  \
                                  has_environment);                                                \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_FORM(execl, BY_PATH, false)
DEFINE_LIST_FORM(execle, BY_PATH, true)
DEFINE_LIST_FORM(execlp, BY_SEARCH, false)

/* daemon forks, and ends the parent with status 0 where no hook sees it. A parent that is to fail
 * forks first. */
EXPORT int daemon(int keep_folder, int keep_descriptors)
{
    if (conclude_process(WAY_OUT_TRIED) && fork() > 0)
        _exit(0);
    return loader_next()->daemon(keep_folder, keep_descriptors);
}
