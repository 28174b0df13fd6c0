#include "isolate/helper/process.h"
#include "base/compiler.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

shared_memory shared;

static pid_t own_id, parent_id;
static const tn_load_stage *_Atomic watched_stage;

static void close_inherited(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, MEMORY_DESCRIPTOR, ~0U, 0) == 0) {
        return;
    }
#endif
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        long descriptor = strtol(entry->d_name, NULL, 10);
        if (descriptor >= MEMORY_DESCRIPTOR && descriptor != dirfd(folder)) {
            close((int)descriptor);
        }
    }
    if (folder) {
        closedir(folder);
    }
}

/* The plugin keeps the program's output, and must not take its input. What it prints to a stream
 * that the program has closed must not land in a file that it opens. */
static void settle_descriptors(void)
{
    close_inherited();
    fcntl(SOCKET_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    close(STDIN_FILENO);
    int nothing = 0;
    while ((nothing = open("/dev/null", O_RDWR)) >= 0 && nothing <= STDERR_FILENO) {
    }
    if (nothing >= 0) {
        close(nothing);
    }
}

void process_watch_stage(const tn_load_stage *stage)
{
    watched_stage = stage;
}

/* A child that the plugin has forked does not have the shared memory. */
static void note_ending(uint32_t how, int number)
{
    if (getpid() == own_id) {
        const tn_load_stage *stage = watched_stage;
        shared.control->load_stage = stage ? *stage : shared.control->load_stage;
        shared.control->ending = how | ((uint32_t)number & ENDING_NUMBER);
    }
}

static void note_exit(int code, void *unused)
{
    (void)unused;
    note_ending(ENDED_BY_EXIT, code);
}

static void note_signal(int number)
{
    note_ending(ENDED_BY_SIGNAL, number);
    signal(number, SIG_DFL); /* a driver may have called this from a handler of its own */
    raise(number);
}

/* A plugin that ends the thread which called it would leave a process that serves nothing. */
static void end_with_thread(void *unused)
{
    (void)unused;
    exit(EXIT_FAILURE);
}

/* A program that ignores SIGCHLD, or reaps every child, leaves the proxy no status to read. */
static void note_endings(void)
{
    static char stack[64 << 10];
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTERM};
    stack_t existing;
    if (sigaltstack(NULL, &existing) != 0 || existing.ss_flags & SS_DISABLE) {
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_ONSTACK},
                  NULL);
    }
    on_exit(note_exit, NULL);
    pthread_key_t key;
    if (pthread_key_create(&key, end_with_thread) == 0) {
        pthread_setspecific(key, stack);
    }
}

/* The socket stays open if some child of the parent's holds it, so the parent is checked too. */
static void *watch_parent(void *unused)
{
    (void)unused;
    enum { MILLISECONDS = 250 };
    struct pollfd socket = {.fd = SOCKET_DESCRIPTOR, .events = POLLRDHUP};
    while (getppid() == parent_id) {
        /* If the plugin has closed the socket, it is for the proxy to say so and to end this. */
        if (poll(&socket, 1, MILLISECONDS) > 0 && socket.revents & POLLNVAL) {
            socket.fd = -1;
        } else if (socket.revents) {
            break;
        }
    }
    kill(getpgrp() == own_id ? 0 : own_id, SIGKILL);
    return NULL;
}

static bool start_watching(void)
{
    /* This signal comes when the thread that started the helper ends, which is no reason to stop.
     * It only lets a stopped helper go on, so that it can see whether the whole parent has gone. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watcher;
    bool started = pthread_create(&watcher, NULL, watch_parent, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(watcher) == 0;
}

/* The thread that opened the device may be pinned, and a plugin goes by the main thread. */
static void take_parents_cpus(void)
{
    cpu_set_t cpus[8];
    if (sched_getaffinity(parent_id, sizeof cpus, cpus) == 0) {
        sched_setaffinity(0, sizeof cpus, cpus);
    }
}

bool process_set_up(void)
{
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    if (getsockopt(SOCKET_DESCRIPTOR, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) != 0 ||
        !shared_memory_map(&shared, MEMORY_DESCRIPTOR)) {
        return false;
    }
    own_id = getpid();
    parent_id = peer.pid > 0 && peer.pid != own_id ? peer.pid : getppid();
    settle_descriptors();
    /* It is no terminal's foreground job, and its output may be a pipe without a reader. */
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    note_endings();
    take_parents_cpus();
    if (!start_watching()) {
        exit(EXIT_TOO_SCARCE);
    }
    return true;
}
