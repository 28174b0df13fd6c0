/* One rank. For each size in bytes among the arguments, rank 0 prints a line for each turn, with
 * the seconds of one tn_all_reduce and of one MPI_Allreduce. The first argument is the count of
 * turns. */
#include "console.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

typedef struct contest {
    tn_communicator *world;
    tn_tensor *x, *sum;
    float *bare_x, *bare_sum;
    int count;
} contest;

static void by_tenon(contest *self)
{
    tn_release(self->sum);
    self->sum = tn_all_reduce(self->world, self->x, TN_REDUCE_SUM);
}

static void by_mpi(contest *self)
{
    MPI_Allreduce(self->bare_x, self->bare_sum, self->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

/* The slowest rank's time for one call, after one that warms the caches. */
static double seconds_of(void (*call)(contest *), contest *self)
{
    int calls = 2 + (1 << 22) / (self->count + 2048);
    call(self);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = console_seconds();
    for (int i = 0; i < calls; i++) {
        call(self);
    }
    double seconds = (console_seconds() - began) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static bool compare(tn_communicator *world, tn_device *device, int64_t bytes, int64_t turns)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    contest self = {world, .bare_x = malloc((size_t)bytes), .bare_sum = malloc((size_t)bytes),
                    .count = (int)(bytes / 4)};
    bool sound = self.bare_x && self.bare_sum;
    for (int i = 0; sound && i < self.count; i++) {
        self.bare_x[i] = (float)(i % 1000 + rank);
    }
    self.x = tn_from_bytes(self.bare_x, (size_t)bytes, TN_SHAPE(self.count),
                           TN_OPTIONS(.device = device, .dtype = TN_F32));
    for (int64_t turn = 0; sound && turn < turns; turn++) {
        double tenon = seconds_of(by_tenon, &self), bare = seconds_of(by_mpi, &self);
        if (rank == 0) {
            printf("%" PRId64 " %g %g\n", bytes, tenon, bare);
        }
    }
    sound = sound && tn_to_bytes(self.sum, self.bare_x, (size_t)bytes) == TN_OK &&
            memcmp((char *)self.bare_x, (char *)self.bare_sum, (size_t)bytes) == 0;
    tn_release(self.x);
    tn_release(self.sum);
    free(self.bare_x);
    free(self.bare_sum);
    return sound;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    tn_device *device = tn_runtime_device(tn_runtime_default(), NULL);
    tn_communicator *world = tn_communicator_new(device, NULL);
    int64_t turns = 0, bytes = 0;
    bool sound = world && argc > 1 && console_count("all_reduce", "turns", argv[1], &turns);
    for (int i = 2; sound && i < argc; i++) {
        sound = console_count("all_reduce", "bytes", argv[i], &bytes) &&
                compare(world, device, bytes, turns);
    }
    if (!sound) {
        fprintf(stderr, "all_reduce: expected equal sums. %s\n", tn_last_error());
        return 1;
    }
    tn_communicator_release(world);
    MPI_Finalize();
    return 0;
}
