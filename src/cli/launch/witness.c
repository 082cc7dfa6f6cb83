#include "src/cli/launch/witness.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slurm and systemd signal a job's processes one after another. */
static const struct timespec straggle = {.tv_nsec = 50L * 1000 * 1000};

static char **own_arguments;

void witness_prepare(char **arguments)
{
    own_arguments = arguments;
}

/* `pkill streamsan` means the launcher alone, so the witness must not go by its name. */
static void change_name(void)
{
    prctl(PR_SET_NAME, "signal-witness");
    for (char **word = own_arguments; word && *word; word++)
        memset(*word, 0, strlen(*word));
}

static _Noreturn void answer_questions(int socket)
{
    change_name();
    siginfo_t asked, own;
    while (recv(socket, &asked, sizeof asked, 0) == sizeof asked) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, asked.si_signo);
        bool got = sigtimedwait(&only, &own, &straggle) > 0 && own.si_pid == asked.si_pid;
        send(socket, &got, sizeof got, 0);
    }
    _exit(0);
}

struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(ends[pid ? 1 : 0]);
    if (pid == 0)
        answer_questions(ends[1]);
    return (struct witness){pid, ends[0]};
}

bool witness_got(struct witness witness, const siginfo_t *signal)
{
    bool got = false;
    return send(witness.socket, signal, sizeof *signal, 0) > 0 &&
           recv(witness.socket, &got, sizeof got, 0) > 0 && got;
}

void witness_stop(struct witness witness)
{
    close(witness.socket);
    if (witness.pid > 0 && kill(witness.pid, SIGKILL) == 0)
        waitpid(witness.pid, NULL, 0);
}
