#include "tests/support/run.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/files.h"

enum { DEFAULT_SECONDS = 120, LOGGED_LINES = 80, CANNOT_EXECUTE = 127, SIGNAL_STATUS = 128 };

static void redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags, 0644);
    if (opened < 0 || dup2(opened, descriptor) < 0)
        _exit(CANNOT_EXECUTE);
    close(opened);
}

static pid_t start(const char *command, const char *out_path, const char *err_path)
{
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    if (child > 0)
        return child;
    setpgid(0, 0);
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, out_path, O_WRONLY | O_CREAT | O_APPEND);
    redirect(STDERR_FILENO, err_path, O_WRONLY | O_CREAT | O_APPEND);
    execlp("bash", "bash", "-c", command, NULL);
    _exit(CANNOT_EXECUTE);
}

static volatile pid_t running_group;

/* The command has a process group of its own, which neither Ctrl-C nor a time limit reaches. */
static void die_with_command(int number)
{
    if (running_group)
        kill(-running_group, SIGKILL);
    signal(number, SIG_DFL);
    raise(number);
}

/* Leaves the child unreaped, so that its process group's id cannot be reused yet. */
static bool ends_within(pid_t child, int seconds)
{
    const struct timespec pause = {.tv_nsec = 2000000};
    for (time_t deadline = time(NULL) + seconds; time(NULL) <= deadline; nanosleep(&pause, NULL)) {
        siginfo_t state = {0};
        if (waitid(P_PID, (id_t)child, &state, WEXITED | WNOHANG | WNOWAIT) == 0 && state.si_pid)
            return true;
    }
    return false;
}

static void log_output(const char *label, const char *text)
{
    for (int lines = 0; *text; lines++) {
        if (lines == LOGGED_LINES) {
            printf("  %s| (%zu more bytes)\n", label, strlen(text));
            return;
        }
        int length = (int)strcspn(text, "\n");
        printf("  %s| %.*s\n", label, length, text);
        text += length + (text[length] == '\n');
    }
}

static const char *output_in(const char *path)
{
    const char *text = read_file(path);
    return text ? text : "";
}

static struct run run_command(int seconds, const char *command)
{
    const char *folder = scratch_folder();
    const char *out_path = format("%s/out", folder);
    const char *err_path = format("%s/err", folder);
    printf("  $ %s\n", command);
    fflush(NULL);

    pid_t child = start(command, out_path, err_path);
    running_group = child;
    signal(SIGINT, die_with_command);
    signal(SIGTERM, die_with_command);
    struct run result = {.timed_out = !ends_within(child, seconds)};
    kill(-child, SIGKILL);
    running_group = 0;
    int state = 0;
    if (waitpid(child, &state, 0) < 0)
        err(EXIT_FAILURE, "waitpid");
    result.signal = WIFSIGNALED(state) ? WTERMSIG(state) : 0;
    result.status = result.signal ? SIGNAL_STATUS + result.signal : WEXITSTATUS(state);
    result.out = output_in(out_path);
    result.err = output_in(err_path);

    log_output("out", result.out);
    log_output("err", result.err);
    printf("  status %d%s\n", result.status, result.timed_out ? " (timed out)" : "");
    return result;
}

struct run run(const char *command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    const char *line = vformat(command, arguments);
    va_end(arguments);
    return run_command(DEFAULT_SECONDS, line);
}

struct run run_within(int seconds, const char *command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    const char *line = vformat(command, arguments);
    va_end(arguments);
    return run_command(seconds, line);
}
