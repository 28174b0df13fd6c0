/* One rank of a story in which rank 1 misbehaves, or the program uses MPI itself. Its argument
 * names the story. It prints the errors that it gets, and exits with 0 unless a check fails. */
#include "check.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static tn_device *device;
static int32_t rank;

static tn_communicator *join_within(double seconds)
{
    return tn_communicator_new(device,
                               &(tn_communicator_options){.size = sizeof(tn_communicator_options),
                                                          .timeout_seconds = seconds});
}

static tn_tensor *filled(int64_t count, int value)
{
    return tn_full(TN_SHAPE(count), TN_INT(value), TN_OPTIONS(.device = device, .dtype = TN_I32));
}

static int64_t sum_of(tn_communicator *world, int value)
{
    tn_scalar sum = TN_INT(0);
    CHECK(tn_to_scalar(tn_all_reduce(world, filled(1, value), TN_REDUCE_SUM), &sum) == TN_OK);
    return sum.integer;
}

/* A communicator with a short timeout. On a busy machine, joining it may take several tries. */
static tn_communicator *join_impatiently(void)
{
    tn_communicator *patient = join_within(120), *impatient = NULL;
    do {
        tn_communicator_release(impatient);
        impatient = join_within(1);
    } while (sum_of(patient, !impatient) != 0);
    tn_communicator_release(patient);
    return impatient;
}

static void expect_failure(const void *result)
{
    CHECK(!result);
    printf("rank %d: %s: %s\n", rank, tn_status_name(tn_last_status()), tn_last_error());
    fflush(stdout);
}

static void disagree(void)
{
    tn_communicator *world = join_within(120);
    expect_failure(tn_all_reduce(world, filled(2 + rank, 1), TN_REDUCE_SUM));
    expect_failure(rank ? tn_all_gather(world, filled(2, 1)) : tn_receive(world, filled(2, 1), 1));
    CHECK(sum_of(world, 1) == 2);
}

/* The late rank waits on a second communicator, so the two can go on to make a new one. */
static void be_late(void)
{
    tn_communicator *world = join_impatiently(), *patient = join_within(120);
    if (rank != 1) {
        expect_failure(tn_all_reduce(world, filled(1, 1), TN_REDUCE_SUM));
    }
    tn_communicator_release(world);
    CHECK(tn_barrier(patient, NULL) == TN_OK);
    CHECK(sum_of(join_within(120), 1) == launch_info().rank_count);
}

static void never_start(void)
{
    if (rank == 1) {
        pause();
    }
    expect_failure(join_within(1));
}

static void never_join(void)
{
    MPI_Init(NULL, NULL);
    if (rank == 1) {
        pause();
    }
    expect_failure(join_within(1));
}

static void exit_early(void)
{
    tn_communicator *world = join_within(600);
    if (rank != 1) {
        expect_failure(tn_all_reduce(world, filled(1, 1), TN_REDUCE_SUM));
    }
}

static void vanish(int signal)
{
    _exit(signal);
}

/* A timer ends rank 1 while it works, which is nearly always in the middle of a transfer. */
static void die(void)
{
    tn_tensor *x = filled(4 << 20, 1), *sum = NULL;
    tn_communicator *world = join_impatiently();
    if (rank == 1) {
        signal(SIGPROF, vanish);
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    }
    while ((sum = tn_all_reduce(world, x, TN_REDUCE_SUM))) {
        tn_release(sum);
    }
    expect_failure(sum);
    tn_communicator_release(world);
}

static void die_last(void)
{
    CHECK(join_impatiently() != NULL);
    if (rank == 1) {
        raise(SIGKILL);
    }
    printf("rank %d: done\n", rank);
}

/* Longer than any rank waits at exit without a sign of life. */
static void work_on_alone(void)
{
    CHECK(join_impatiently() != NULL);
    if (rank == 0) {
        sleep(6);
        printf("rank %d: done\n", rank);
    }
}

static void *use_from_a_thread(void *world)
{
    expect_failure(tn_all_reduce(world, filled(1, 1), TN_REDUCE_SUM));
    return NULL;
}

/* A receive of the program's own, for any message, takes none of the engine's. */
static void own_mpi(void)
{
    int level = 0, message = 0, arrived = false;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Request request;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    tn_communicator *world = join_within(120), *second = join_within(120);
    CHECK(sum_of(world, 1) == 2);
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(!arrived);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, use_from_a_thread, second) == 0);
    pthread_join(thread, NULL);
    MPI_Finalize();
    expect_failure(tn_all_reduce(world, filled(1, 1), TN_REDUCE_SUM));
    expect_failure(join_within(120));
    tn_communicator_release(world);
}

/* The child's exit leaves MPI alone. The program may finalise what the engine has started. */
static void share_mpi(void)
{
    tn_communicator *world = join_within(120);
    pid_t child = fork();
    if (child == 0) {
        expect_failure(join_within(120));
        exit(0);
    }
    int status = -1, count = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum_of(world, 1) == count);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
#define STORY(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*tell)(void);
    } stories[] = {STORY(disagree),      STORY(be_late),  STORY(never_start), STORY(never_join),
                   STORY(exit_early),    STORY(die),      STORY(die_last),    STORY(own_mpi),
                   STORY(work_on_alone), STORY(share_mpi)};
    rank = launch_info().rank;
    device = tn_runtime_device(tn_runtime_default(), "cpu");
    for (size_t i = 0; argc == 2 && i < sizeof stories / sizeof *stories; i++) {
        if (strcmp(argv[1], stories[i].name) == 0) {
            stories[i].tell();
            return 0;
        }
    }
    return 2;
}
