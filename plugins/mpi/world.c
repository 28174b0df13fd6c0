#include "world.h"

#include "farewell.h"
#include "waiting.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a process that has failed waits at exit, which lets its peers report their errors before
 * the launcher ends them. */
static const double SECONDS_AFTER_FAILURE = 2;

/* Signs of life come once a second. No timeout makes a rank wait less than this for one. */
static const double LEAST_SECONDS_AT_EXIT = 5;

/* MPI_Init and MPI_Finalize have no timeout, and one thread must call both. So they have a thread
 * of their own, for which the others wait only as long as they choose. */
typedef enum stage { NOT_OURS, STARTING, NOT_STARTED, RUNNING, ENDING, ENDED } stage;

static struct {
    pthread_mutex_t joining; /* taken before `calling` */
    pthread_mutex_t calling;
    pthread_cond_t exiting;
    _Atomic stage stage;
    atomic_int process;
    atomic_bool failed;
    int thread_level;
    /* The world opens in two steps. A request that timed out stays, for a later join. */
    enum { CLOSED, DUPLICATING, POLLING_OWNERS, OPEN } opening;
    MPI_Request request;
    int all_ours; /* no rank's program has started MPI itself, so all will say farewell */
    world world;
    int next_tag, last_tag;
    double timeout; /* of the latest group */
} state = {.joining = PTHREAD_MUTEX_INITIALIZER,
           .calling = PTHREAD_MUTEX_INITIALIZER,
           .exiting = PTHREAD_COND_INITIALIZER,
           .thread_level = MPI_THREAD_MULTIPLE,
           .next_tag = FAREWELL_TAG + 1,
           .request = MPI_REQUEST_NULL};

tn_status world_check(int code, const char *call)
{
    if (code == MPI_SUCCESS) {
        return TN_OK;
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    world_note_failure();
    return host->fail(TN_ERR_PEER, "%s failed, as it may when a rank has died: %s", call, text);
}

void world_note_failure(void)
{
    state.failed = true;
}

void world_note_meeting(void)
{
    state.failed = false;
}

static tn_status check_process(void)
{
    return state.process == getpid()
               ? TN_OK
               : host->fail(TN_ERR_INVALID_ARGUMENT,
                            "MPI cannot be used in a child of fork, which is no rank");
}

/* The lock makes MPI_THREAD_SERIALIZED enough. No call under it blocks. */
tn_status world_lock(void)
{
    tn_status status = check_process();
    if (status != TN_OK) {
        return status;
    }
    pthread_mutex_lock(&state.calling);
    int ended = state.stage >= ENDING, allowed = true;
    if (!ended) {
        MPI_Finalized(&ended);
    }
    if (!ended && state.thread_level < MPI_THREAD_SERIALIZED) {
        MPI_Is_thread_main(&allowed);
    }
    if (!ended && allowed) {
        return TN_OK;
    }
    pthread_mutex_unlock(&state.calling);
    return host->fail(TN_ERR_INVALID_ARGUMENT, "%s",
                      ended ? "MPI has been finalised in this process, and cannot start again"
                            : "the program started MPI for one thread, and this is another: ask "
                              "MPI_Init_thread for MPI_THREAD_SERIALIZED or more");
}

void world_unlock(void)
{
    pthread_mutex_unlock(&state.calling);
}

/* MPI_Finalize calls this first, also if the program calls that in the plugin's place. */
static int note_finalize(MPI_Comm communicator, int key, void *value, void *unused)
{
    (void)communicator, (void)key, (void)value, (void)unused;
    pthread_mutex_lock(&state.calling);
    farewell_cancel();
    state.stage = state.stage == RUNNING ? ENDED : state.stage;
    pthread_mutex_unlock(&state.calling);
    return MPI_SUCCESS;
}

/* Whether the owner of MPI got past that stage in time. */
static bool outlasts(stage passing, double seconds)
{
    double began = seconds_now(), waited = 0;
    for (; state.stage == passing && waited < seconds; waited = seconds_now() - began) {
        pause_after(fmax(waited, 0.01));
    }
    return state.stage != passing;
}

/* A rank that has succeeded waits for those that are still at work. One that has failed does not.
 */
static void end_mpi(int exit_status, void *unused)
{
    (void)unused;
    if (state.process != getpid() || state.stage != RUNNING) {
        return;
    }
    bool failed = exit_status != 0 || state.failed;
    double patience = fmax(state.timeout, LEAST_SECONDS_AT_EXIT);
    pthread_mutex_lock(&state.calling);
    bool together = farewell_exchange(failed ? SECONDS_AFTER_FAILURE : patience, !failed);
    state.stage = together ? ENDING : ENDED;
    pthread_cond_signal(&state.exiting);
    pthread_mutex_unlock(&state.calling);
    outlasts(ENDING, state.all_ours ? patience : INFINITY);
}

static void *own_mpi(void *unused)
{
    int level = 0, key = 0;
    /* The handler comes second, so that at exit it runs before those of MPI's own libraries. */
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) != MPI_SUCCESS ||
        on_exit(end_mpi, NULL) != 0) {
        state.stage = NOT_STARTED;
        return unused;
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    pthread_mutex_lock(&state.calling);
    state.thread_level = level;
    state.stage = RUNNING;
    while (state.stage == RUNNING) {
        farewell_delay();
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        pthread_cond_timedwait(&state.exiting, &state.calling, &next);
    }
    pthread_mutex_unlock(&state.calling);
    if (state.stage == ENDING) {
        MPI_Finalize();
        state.stage = ENDED;
    }
    return unused;
}

/* The thread blocks every signal, so that the program's own threads get them as before. */
static tn_status start_owner(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t owner;
    state.stage = STARTING;
    int error = pthread_create(&owner, NULL, own_mpi, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        state.stage = NOT_OURS;
        return host->fail(TN_ERR_OUT_OF_MEMORY, "cannot start a thread for MPI_Init: %s",
                          strerror(error));
    }
    pthread_detach(owner);
    return TN_OK;
}

static tn_status start_mpi(double timeout)
{
    if (state.stage == NOT_OURS) {
        int started = false, ended = false;
        MPI_Initialized(&started);
        MPI_Finalized(&ended);
        if (started && !ended) {
            pthread_mutex_lock(&state.calling);
            MPI_Query_thread(&state.thread_level);
            pthread_mutex_unlock(&state.calling);
        }
        tn_status status = started || ended ? TN_OK : start_owner();
        if (status != TN_OK) {
            return status;
        }
    }
    if (!outlasts(STARTING, timeout)) {
        world_note_failure();
        return host->fail(TN_ERR_PEER,
                          "MPI_Init did not finish within the timeout of %g s: a rank never came "
                          "to make its communicator, or cannot reach the launcher",
                          timeout);
    }
    return state.stage == NOT_STARTED
               ? host->fail(TN_ERR_NO_DEVICE, "MPI_Init failed: start the program with the mpirun "
                                              "of the MPI that the plugin was built against")
               : TN_OK;
}

static void describe_world(world *self)
{
    int *last_tag = NULL, found = false;
    MPI_Comm_set_errhandler(self->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(self->communicator, &self->rank);
    MPI_Comm_size(self->communicator, &self->rank_count);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&last_tag, &found);
    state.last_tag = found ? *last_tag : INT16_MAX;
}

/* Takes the next step towards an open world, if the last one is complete. */
static tn_status advance_world(void)
{
    MPI_Comm *duplicate = &state.world.communicator;
    int done = false;
    tn_status status = world_check(MPI_Test(&state.request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (status != TN_OK || !done) {
        return status;
    }
    if (state.opening == CLOSED) {
        status =
            world_check(MPI_Comm_idup(MPI_COMM_WORLD, duplicate, &state.request), "MPI_Comm_idup");
    } else if (state.opening == DUPLICATING) {
        describe_world(&state.world);
        state.all_ours = state.stage == RUNNING;
        status = world_check(MPI_Iallreduce(MPI_IN_PLACE, &state.all_ours, 1, MPI_INT, MPI_MIN,
                                            *duplicate, &state.request),
                             "MPI_Iallreduce");
    } else if (state.all_ours) {
        status = farewell_expect(&state.world);
    }
    state.opening += status == TN_OK;
    return status;
}

static tn_status open_world(double timeout)
{
    double began = seconds_now();
    tn_status status = start_mpi(timeout);
    while (status == TN_OK && state.opening != OPEN && (status = world_lock()) == TN_OK) {
        status = advance_world();
        world_unlock();
        double waited = seconds_now() - began;
        if (status == TN_OK && state.opening != OPEN && waited > timeout) {
            world_note_failure();
            return host->fail(TN_ERR_PEER,
                              "a rank never came to make its communicator within the timeout of "
                              "%g s, or has died",
                              timeout);
        }
        pause_after(waited);
    }
    return status;
}

tn_status world_join(double timeout, const world **joined, int *first_tag)
{
    int nobody = 0;
    atomic_compare_exchange_strong(&state.process, &nobody, getpid());
    tn_status status = check_process();
    if (status != TN_OK) {
        return status;
    }
    pthread_mutex_lock(&state.joining);
    state.timeout = timeout;
    status = open_world(timeout);
    if (status == TN_OK && state.next_tag > state.last_tag - TAGS_PER_GROUP) {
        status = host->fail(TN_ERR_INVALID_ARGUMENT,
                            "this process has made %d communicators, which is all that its MPI has "
                            "tags for",
                            state.next_tag / TAGS_PER_GROUP);
    }
    if (status == TN_OK) {
        *joined = &state.world;
        *first_tag = state.next_tag;
        state.next_tag += TAGS_PER_GROUP;
    }
    pthread_mutex_unlock(&state.joining);
    return status;
}
