#include "tests/bench/child.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { CANNOT_EXECUTE = 127, SIGNAL_STATUS = 128 };

struct child child_start(const char *command)
{
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "pipe");
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "fork");
    if (pid == 0) {
        if (dup2(input[READ_END], STDIN_FILENO) >= 0 && dup2(output[WRITE_END], STDOUT_FILENO) >= 0)
            execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(CANNOT_EXECUTE);
    }
    close(input[READ_END]);
    close(output[WRITE_END]);
    struct child child = {pid, fdopen(input[WRITE_END], "w"), fdopen(output[READ_END], "r")};
    if (!child.input || !child.output)
        err(EXIT_FAILURE, "fdopen");
    return child;
}

int child_finish(struct child *child)
{
    fclose(child->input);
    while (fgetc(child->output) != EOF)
        continue;
    fclose(child->output);
    int state = 0;
    if (waitpid(child->pid, &state, 0) < 0)
        err(EXIT_FAILURE, "waitpid");
    return WIFSIGNALED(state) ? SIGNAL_STATUS + WTERMSIG(state) : WEXITSTATUS(state);
}

int run_to_end(const char *command)
{
    struct child child = child_start(command);
    return child_finish(&child);
}
