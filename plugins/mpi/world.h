/* MPI in this process: how it starts, who may call it, and how it ends. */
#ifndef MPI_WORLD_H
#define MPI_WORLD_H

#include <mpi.h>
#include <tenon/plugin_collective.h>

extern const tn_host *host;

/* The processes that the launcher started. */
typedef struct world {
    MPI_Comm communicator; /* a duplicate of MPI_COMM_WORLD, on which errors are returned */
    int rank, rank_count;
} world;

/* Each group has this many tags, so that its messages never meet another group's. */
enum { TAGS_PER_GROUP = 2 };

/* Starts MPI unless it runs already, and gives the first tag of the process's next group. It waits
 * for the other ranks until the timeout. The world lasts as long as the process. */
tn_status world_join(double timeout, const world **joined, int *first_tag);

/* Every call of MPI lies between these two. The first fails if this thread may not call it now. */
tn_status world_lock(void);
void world_unlock(void);

/* A process that a peer has failed does not wait for the others at exit, unless all have met again
 * since. */
void world_note_failure(void);
void world_note_meeting(void);

/* TN_OK for MPI_SUCCESS, and otherwise TN_ERR_PEER with MPI's own words. */
tn_status world_check(int code, const char *call);

#endif
