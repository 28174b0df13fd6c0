#include "isolate/proxy/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A program may have closed its standard streams and still write to them, and the helper's own
 * descriptors have the numbers that follow. */
static int move_up(int descriptor)
{
    if (descriptor < 0 || descriptor > MEMORY_DESCRIPTOR) {
        return descriptor;
    }
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, MEMORY_DESCRIPTOR + 1);
    int error = errno;
    close(descriptor);
    errno = error;
    return moved;
}

/* Going past the limit would end the program with SIGXFSZ. */
static bool may_have_size(rlim_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
        errno = EFBIG;
        return false;
    }
    return true;
}

/* The seals keep the helper from shrinking it, which would end the program with SIGBUS. */
static bool make_memory(process *self, int *memory)
{
    const off_t bytes = CONTROL_BYTES + RING_BYTES;
    *memory = move_up(memfd_create(HELPER_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (*memory < 0 || !may_have_size((rlim_t)bytes) || ftruncate(*memory, bytes) != 0 ||
        fcntl(*memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        !shared_memory_map(&self->shared, *memory)) {
        return false;
    }
    self->shared.control->mark = PROTOCOL_MARK;
    self->shared.control->helper_cpu = self->shared.control->caller_cpu = -1;
    self->shared.control->state = HELPER_ASLEEP;
    return true;
}

static bool make_sockets(process *self, int *theirs)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    self->socket = move_up(ends[0]);
    *theirs = move_up(ends[1]);
    return self->socket >= 0 && *theirs >= 0;
}

/* In a process group of its own, the helper gets no Ctrl-C that the program may mean to survive. */
static int set_attributes(posix_spawnattr_t *attributes)
{
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                                    POSIX_SPAWN_SETSIGMASK);
}

/* Gives 0 or an errno. */
static int spawn(process *self, const char *program, int socket, int memory)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    char *const words[] = {(char *)program, NULL}, *const none[] = {NULL};
    char *const *variables = self->is_sealed ? none : environ;
    int error = set_attributes(&attributes);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, socket, SOCKET_DESCRIPTOR);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, memory, MEMORY_DESCRIPTOR);
    error =
        error ? error : posix_spawn(&self->id, program, &actions, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    self->id = error ? 0 : self->id;
    return error;
}

tn_status process_start(process *self, const char *program)
{
    int socket = -1;
    int memory = -1;
    int error = make_memory(self, &memory) && make_sockets(self, &socket)
                    ? spawn(self, program, socket, memory)
                    : errno;
    if (socket >= 0) {
        close(socket);
    }
    if (memory >= 0) {
        close(memory);
    }
    if (!error) {
        return TN_OK;
    }
    /* A backend that is short of these is tried again when it is next needed. */
    bool may_pass = error == ENOMEM || error == EAGAIN || error == EMFILE || error == ENFILE;
    return tn_set_error(may_pass ? TN_ERR_OUT_OF_MEMORY : TN_ERR_PLUGIN,
                        "it is isolated, and the helper program %s does not start: %s", program,
                        strerror(error));
}

static bool reap(process *self)
{
    siginfo_t info = {0};
    if (self->id == 0) {
        return true;
    }
    if (waitid(P_PID, (id_t)self->id, &info, WEXITED | WNOHANG) != 0) {
        self->id = errno == ECHILD ? 0 : self->id;
    } else if (info.si_pid != 0) {
        self->ending = (info.si_code == CLD_EXITED ? ENDED_BY_EXIT : ENDED_BY_SIGNAL) |
                       ((uint32_t)info.si_status & ENDING_NUMBER);
        self->id = 0;
    }
    return self->id == 0;
}

bool process_ends_within(process *self, int64_t nanoseconds)
{
    enum { FIRST_NAP = 20 * 1000, LONGEST_NAP = 10 * 1000 * 1000 };
    int64_t deadline = nanoseconds_now() + nanoseconds;
    for (long nap = FIRST_NAP; !reap(self); nap += nap < LONGEST_NAP ? nap / 2 : 0) {
        if (nanoseconds_now() >= deadline) {
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    return true;
}

/* Until it is reaped its number is no other process's, and neither is that of its group. */
void process_kill(process *self)
{
    if (!reap(self)) {
        kill(-self->id, SIGKILL);
        kill(self->id, SIGKILL);
    }
}

void process_disconnect(process *self)
{
    int socket = atomic_exchange(&self->socket, -1); /* a child of fork must not close it again */
    if (socket >= 0) {
        close(socket);
    }
    shared_memory_unmap(&self->shared);
}
