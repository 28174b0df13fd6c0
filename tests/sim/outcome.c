#include "outcome.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void assert_outcome(int (*function)(int), int argument, int outcome, const char *message)
{
    int ends[2], status = 0;
    require(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL);
        _exit(function(argument));
    }
    close(ends[1]);
    require(waitpid(child, &status, 0) == child);
    char said[256] = "";
    require(read(ends[0], said, sizeof said - 1) >= 0);
    close(ends[0]);
    assert_int_equal(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), outcome);
    assert_contains(said, message);
}
