/* The stand-in for NCCL enforces the manual's rules, and is no kinder than the library. */
#include <signal.h>
#include <string.h>

#include "outcome.h"
#include "ranks/ranks.h"

typedef struct config {
    size_t size;
    unsigned magic, version;
    int blocking;
} config;

int ncclGetUniqueId(sim_id *id);
int ncclCommInitRankConfig(void **comm, int count, sim_id id, int number, config *options);
int ncclCommGetAsyncError(void *comm, int *state);
int ncclCommDestroy(void *comm);
int ncclCommAbort(void *comm);
int ncclAllGather(const void *input, void *output, size_t count, int dtype, void *comm,
                  void *stream);

static sim_context *context;

static sim_context *current(void)
{
    return context;
}

static void await(void *comm)
{
    for (int state = SIM_NCCL_IN_PROGRESS; state == SIM_NCCL_IN_PROGRESS;) {
        ncclCommGetAsyncError(comm, &state);
    }
}

typedef enum deed {
    GATHER,
    ABORT_FIRST,
    BLOCK,
    NO_DEVICE,
    NO_POLL,
    HOST_MEMORY,
    OVERLAP,
    NO_FINALIZE,
    USE_AFTER_ABORT
} deed;

/* Gathers one byte of 7 in a group of one, and returns what came. */
static int commit(int what)
{
    SIM_CALL(SIM_CUDA, SIM_STARTS)
    sim_unlock();
    sim_current[SIM_CUDA] = current;
    sim_context *device = sim_primary(SIM_CUDA, 0);
    device->references = 1;
    context = what == NO_DEVICE ? NULL : device;
    void *comm = NULL, *stream = NULL, *buffer = NULL;
    sim_id id;
    config options = {sizeof options, 0xcafebeef, 21400, what == BLOCK};
    require(!sim_stream_create(device, &stream) && !sim_allocate(device, 4, false, &buffer));
    unsigned char *bytes = memset(sim_reach(device, buffer, 4, false), 7, 1);
    require(ncclGetUniqueId(&id) == SIM_NCCL_OK);
    require(ncclCommInitRankConfig(&comm, 1, id, 0, &options) == SIM_NCCL_IN_PROGRESS);
    if (what != NO_POLL) {
        await(comm);
    }
    ncclAllGather(what == HOST_MEMORY ? bytes : buffer, (char *)buffer + 1, what == OVERLAP ? 2 : 1,
                  1, comm, stream);
    await(comm);
    if (what != GATHER) {
        (what == NO_FINALIZE ? ncclCommDestroy : ncclCommAbort)(comm);
    }
    if (what == USE_AFTER_ABORT) {
        await(comm);
    }
    sim_lock();
    require(bytes[1] != 7 && sim_stream_sync(stream) == SIM_OK);
    return bytes[1];
}

TEST(a_call_runs_when_it_is_waited_for_and_an_aborted_one_leaves_rubbish_without_an_error)
{
    assert_outcome(commit, GATHER, 7, "");
    assert_outcome(commit, ABORT_FIRST, 0x3c, "");
}

TEST(what_the_manual_forbids_ends_the_process)
{
    assert_outcome(commit, BLOCK, -SIGABRT, "blocks");
    assert_outcome(commit, NO_DEVICE, -SIGABRT, "no device current");
    assert_outcome(commit, NO_POLL, -SIGABRT, "in progress");
    assert_outcome(commit, HOST_MEMORY, -SIGABRT, "no buffer of its device");
    assert_outcome(commit, OVERLAP, -SIGABRT, "overlap");
    assert_outcome(commit, NO_FINALIZE, -SIGABRT, "before it was finalized");
    assert_outcome(commit, USE_AFTER_ABORT, -SIGABRT, "does not exist");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_call_runs_when_it_is_waited_for_and_an_aborted_one_leaves_rubbish_without_an_error),
        cmocka_unit_test(what_the_manual_forbids_ends_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
