#include "src/cli/launch/child.h"

#include "src/cli/base.h"
#include "src/cli/launch/witness.h"
#include "src/support/common.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int other_signals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

/* Signals whose action we change. The command gets them as we inherited them. */
static struct {
    int signal;
    void (*ours)(int), (*inherited)(int);
} actions[] = {{SIGPIPE, SIG_IGN, NULL}, {SIGXFSZ, SIG_IGN, NULL}, {SIGCHLD, SIG_DFL, NULL}};

static sigset_t held, inherited_mask;
static int interruption;

void launcher_prepare(char **arguments)
{
    witness_prepare(arguments);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        actions[i].inherited = signal(actions[i].signal, actions[i].ours);
    sigprocmask(SIG_SETMASK, NULL, &inherited_mask);
}

void launcher_hold_signals(void)
{
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&held, stop_signals[i]);
    for (size_t i = 0; i < COUNT_OF(other_signals); i++)
        sigaddset(&held, other_signals[i]);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

static void adopt_environment(json_t *environment)
{
    const char *name;
    json_t *value;
    clearenv();
    json_object_foreach(environment, name, value) setenv(name, json_string_value(value), 1);
}

static void execute(char *const *words)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        signal(actions[i].signal, actions[i].inherited);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvp(words[0], words);
}

/* Returns only if the command cannot be started. */
static void become(const struct command *command, struct plumbing plumbing, pid_t launcher)
{
    /* SIGKILL cannot be passed on, so let the kernel do it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        return;
    if (command->folder && chdir(command->folder) != 0)
        return;
    if (plumbing.input >= 0)
        dup2(plumbing.input, STDIN_FILENO);
    if (plumbing.output >= 0) {
        dup2(plumbing.output, STDOUT_FILENO);
        dup2(plumbing.output, STDERR_FILENO);
    }
    if (command->environment)
        adopt_environment(command->environment);
    execute(command->words);
}

static bool asks_to_stop(int number)
{
    struct sigaction action;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (number == stop_signals[i])
            return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return false;
}

static struct ending wait_for(pid_t child)
{
    int status = 0;
    struct witness witness = witness_start();
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&held, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (asks_to_stop(number))
            interruption = number;
        if (!witness_got(witness, &info) || getpgid(child) != getpgrp())
            kill(child, number);
    }
    witness_stop(witness);
    if (WIFSIGNALED(status))
        return ending_by_signal(WTERMSIG(status));
    return (struct ending){WEXITSTATUS(status), 0, true};
}

static struct ending not_started(const struct command *command, int cause)
{
    say("cannot run '%s'%s%s: %s", command->words[0], command->folder ? " in " : "",
        command->folder ? command->folder : "", strerror(cause));
    return (struct ending){.status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN};
}

struct ending child_run(const struct command *command, struct plumbing plumbing)
{
    int failure[2]; /* carries errno if the exec fails, and is closed by one that succeeds */
    if (pipe2(failure, O_CLOEXEC) != 0)
        return not_started(command, errno);
    launcher_hold_signals();
    pid_t launcher = getpid();
    pid_t child = fork();
    if (child == 0) {
        become(command, plumbing, launcher);
        int cause = errno;
        _exit(write(failure[1], &cause, sizeof cause) < 0 ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND);
    }
    int cause = errno;
    close(failure[1]);
    bool started = child > 0 && read(failure[0], &cause, sizeof cause) <= 0;
    close(failure[0]);
    struct ending ending = child > 0 ? wait_for(child) : (struct ending){0};
    return started ? ending : not_started(command, cause);
}

void launcher_become(char *const *words)
{
    execute(words);
    launcher_end(not_started(&(struct command){.words = words}, errno));
}

bool launcher_pause(int milliseconds)
{
    struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    int number = sigtimedwait(&held, NULL, &pause);
    if (asks_to_stop(number))
        interruption = number;
    return number < 0 || !asks_to_stop(number);
}

int launcher_interruption(void)
{
    return interruption;
}

void launcher_end(struct ending ending)
{
    fflush(NULL);
    if (ending.signal) {
        /* The command's core file is the one that matters. */
        prctl(PR_SET_DUMPABLE, 0);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(ending.signal, SIG_DFL);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, ending.signal);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(ending.signal);
    }
    /* Not exit(): a leak checker in the user's LD_PRELOAD would change the status. */
    _exit(ending.status);
}

void describe_ending(struct text *out, struct ending ending)
{
    if (ending.signal)
        text_printf(out, "signal %d (%s)", ending.signal, strsignal(ending.signal));
    else
        text_printf(out, "%d", ending.status);
}

void describe_command(struct text *out, const struct command *command)
{
    for (char *const *word = command->words; *word; word++)
        text_printf(out, "%s%s", word == command->words ? "" : " ", *word);
}
