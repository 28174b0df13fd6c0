#include "frame/child.h"
#include "frame/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Silence is counted in waits, so time for which the whole job was suspended does not count. */
enum { OPEN_WAIT_MS = 50, CLOSED_WAIT_MS = 1, CHUNK = 1 << 16 };

/* One JSON text a line. An empty line says that `work` has returned. */
static FILE *to_parent;

void child_send(json_t *message)
{
    flockfile(to_parent);
    json_dumpf(must(message), to_parent, JSON_COMPACT);
    fputc('\n', to_parent);
    fflush(to_parent);
    funlockfile(to_parent);
    json_decref(message);
}

_Noreturn static void be_child(const child_job *job, int pipe_end, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(EXIT_FAILURE);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO);
    to_parent = must(fdopen(pipe_end, "w"));
    job->work(job->context);
    fputc('\n', to_parent);
    fflush(NULL);
    (job->runs_exit_handlers ? exit : _exit)(EXIT_SUCCESS);
}

typedef struct inbox {
    int pipe_end; /* -1 once it has closed, which poll ignores */
    char *bytes;
    size_t count;
    bool finished;
} inbox;

static void deliver_lines(const child_job *job, inbox *in, size_t checked)
{
    char *line = in->bytes;
    char *limit = in->bytes + in->count;
    for (char *end = line + checked; (end = memchr(end, '\n', (size_t)(limit - end)));
         line = ++end) {
        in->finished = end == line;
        json_t *message = json_loadb(line, (size_t)(end - line), 0, NULL);
        if (message) {
            job->receive(job->context, message);
            json_decref(message);
        }
    }
    in->count = (size_t)(limit - line);
    memmove(in->bytes, line, in->count);
}

/* Returns whether anything came within the wait. */
static bool receive(const child_job *job, inbox *in, int wait_ms)
{
    if (poll(&(struct pollfd){.fd = in->pipe_end, .events = POLLIN}, 1, wait_ms) <= 0) {
        return false;
    }
    in->bytes = must(realloc(in->bytes, in->count + CHUNK));
    ssize_t got = read(in->pipe_end, in->bytes + in->count, CHUNK);
    if (got > 0) {
        in->count += (size_t)got;
        deliver_lines(job, in, in->count - (size_t)got);
    } else if (got == 0 || errno != EINTR) {
        close(in->pipe_end);
        in->pipe_end = -1;
    }
    return true;
}

static child_result describe(int status, bool finished)
{
    child_result result = {.ending = CHILD_FINISHED, .text = "finished"};
    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));
        result.ending = CHILD_CRASHED;
        snprintf(result.text, sizeof result.text, "crashed with SIG%s (%s)", name ? name : "RT",
                 strsignal(WTERMSIG(status)));
    } else if (!finished) {
        result.ending = CHILD_EXITED;
        snprintf(result.text, sizeof result.text, "ended the process with status %d",
                 WEXITSTATUS(status));
    }
    return result;
}

/* The end of the pipe is no sign that the child has ended, nor the reverse: a plugin may close
 * descriptors, or start a process that inherits them. */
static child_result supervise(const child_job *job, pid_t child, inbox *in)
{
    int status = 0;
    for (double silence = 0; waitpid(child, &status, WNOHANG) == 0;) {
        int wait_ms = in->pipe_end < 0 ? CLOSED_WAIT_MS : OPEN_WAIT_MS;
        silence = receive(job, in, wait_ms) ? 0 : silence + wait_ms / 1000.0;
        if (silence >= job->timeout) {
            kill(child, SIGKILL);
            /* A process that is stuck in a driver may never die, so the wait is bounded. */
            for (int i = 0; i < 1000 && waitpid(child, NULL, WNOHANG) == 0; i++) {
                poll(NULL, 0, CLOSED_WAIT_MS);
            }
            child_result result = {.ending = CHILD_HUNG};
            snprintf(result.text, sizeof result.text, "hung for %g s", job->timeout);
            return result;
        }
    }
    while (receive(job, in, 0)) {
    }
    return describe(status, in->finished);
}

child_result child_run(const child_job *job)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        close(ends[0]);
        be_child(job, ends[1], parent);
    }
    child_result result = {.ending = CHILD_NOT_STARTED};
    snprintf(result.text, sizeof result.text, "could not be given a process (%s)", strerror(errno));
    close(ends[1]);
    inbox in = {.pipe_end = ends[0]};
    if (child > 0) {
        result = supervise(job, child, &in);
    }
    close(in.pipe_end);
    free(in.bytes);
    return result;
}
