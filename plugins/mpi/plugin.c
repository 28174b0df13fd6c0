/* The MPI engine for collectives. It works on host memory, so it serves every backend. */
#include "collectives.h"

#define TEXT_(number) #number
#define TEXT(number) TEXT_(number)
#if defined(OMPI_MAJOR_VERSION)
#define DESCRIPTION "Open MPI " TEXT(OMPI_MAJOR_VERSION) "." TEXT(OMPI_MINOR_VERSION)
#elif defined(MPICH_VERSION)
#define DESCRIPTION "MPICH " MPICH_VERSION
#else
#define DESCRIPTION "MPI " TEXT(MPI_VERSION) "." TEXT(MPI_SUBVERSION)
#endif

const tn_host *host;

static tn_status join(const tn_context *at, tn_membership *member, void **joined)
{
    (void)at;
    group *self = NULL;
    tn_status status = group_join(member->timeout_seconds, &self);
    if (status == TN_OK) {
        member->rank = self->world->rank;
        member->rank_count = self->world->rank_count;
        *joined = self;
    }
    return status;
}

static void leave(const tn_context *at, void *joined, bool broken)
{
    (void)at;
    if (broken) {
        world_note_failure();
    }
    group_leave(joined);
}

static tn_status run(const tn_context *at, void *joined, const tn_collective *call)
{
    (void)at;
    return collectives_run(joined, call);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_collective_engine engine = {.size = sizeof engine,
                                                .name = "mpi",
                                                .host_memory = true,
                                                .join = join,
                                                .leave = leave,
                                                .run = run};
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .description = DESCRIPTION,
                                     .collectives = &engine};
    (void)host_abi;
    if (!host) {
        host = services;
    }
    return &plugin;
}
