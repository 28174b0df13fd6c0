/* A communicator joins one device in each of several processes or threads, which are its ranks.
 *
 *     tn_communicator *world = tn_communicator_new(device, NULL); // under mpirun
 *     tn_tensor *mean = tn_all_reduce(world, gradient, TN_REDUCE_MEAN);
 *     tn_communicator_release(world);
 *
 * Every rank makes the same calls in the same order, with the same dtype and shape. Ranks that
 * disagree each get an error that says how, and so does a rank whose peer does not come within the
 * timeout. One thread at a time may use a communicator. docs/collectives.md has the rules in full.
 */
#ifndef TENON_COLLECTIVE_H
#define TENON_COLLECTIVE_H

#include <tenon/dtype.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

typedef struct tn_communicator tn_communicator;

/* How a launcher, such as mpirun or srun, started this process. The caller sets `size`. */
typedef struct tn_launch_info {
    uint32_t size;
    bool launched; /* if not, this is rank 0 of 1 */
    int32_t rank;
    int32_t rank_count; /* 0 if the launcher does not say; a communicator knows it */
    int32_t local_rank; /* among the ranks on this machine, by which each can pick a device */
} tn_launch_info;

/* Reads the launcher's environment variables. It loads no library. */
TN_API TN_MUST_USE tn_status tn_launch_describe(tn_launch_info *info);

/* What ranks that no launcher started meet by. One rank makes it, and hands it to the others. */
typedef struct tn_communicator_id {
    unsigned char bytes[128];
} tn_communicator_id;

typedef struct tn_communicator_options {
    uint32_t size;
    const char *engine;     /* NULL for the config's key `collectives` */
    double timeout_seconds; /* 0 for the config's key `collective_timeout` */
    /* Without an id, the ranks are the processes that the launcher started, and the two numbers are
     * not read. */
    const tn_communicator_id *id;
    int32_t rank, rank_count;
    /* On a device's own engine, a program compares its calls between the ranks only in its first
     * run. With this it does so in every run, so that one rank may change to a new program while
     * the others keep theirs. */
    bool compare_every_run;
} tn_communicator_options;

/* A new id for the engine that the options, which may be NULL, choose for the device. */
TN_API TN_MUST_USE tn_status tn_communicator_make_id(tn_device *device,
                                                     const tn_communicator_options *options,
                                                     tn_communicator_id *id);

/* Waits until every rank has joined. `options` may be NULL. Its tensors are on this device, and its
 * work is on that device's stream. It is in no scope, and it keeps its runtime alive. */
TN_API tn_communicator *tn_communicator_new(tn_device *device,
                                            const tn_communicator_options *options);

/* Releases a communicator (NULL too). The programs that use it keep it alive. */
TN_API void tn_communicator_release(tn_communicator *communicator);

/* The caller sets `size`. */
typedef struct tn_communicator_info {
    uint32_t size;
    int32_t rank, rank_count;
    tn_device *device;
    const char *engine; /* its name, which lasts as long as the communicator */
    bool through_host;  /* the engine works on host memory */
    double timeout_seconds;
} tn_communicator_info;

TN_API TN_MUST_USE tn_status tn_communicator_describe(const tn_communicator *communicator,
                                                      tn_communicator_info *info);

/* How the ranks' elements are combined. Ints wrap around. The mean is the sum divided by the number
 * of ranks, and takes floats alone. */
typedef enum tn_reduce_op {
    TN_REDUCE_NONE = 0,
    TN_REDUCE_SUM = 1,
    TN_REDUCE_PROD = 2,
    TN_REDUCE_MAX = 3,
    TN_REDUCE_MIN = 4,
    TN_REDUCE_MEAN = 5
} tn_reduce_op;

/* The reduction of all ranks' tensors, element by element. Every rank gets the same bits. */
TN_API tn_tensor *tn_all_reduce(tn_communicator *communicator, const tn_tensor *x,
                                tn_reduce_op reduction);

/* All ranks' tensors, joined along axis 0 in the order of the ranks. Scalars give a vector. */
TN_API tn_tensor *tn_all_gather(tn_communicator *communicator, const tn_tensor *x);

/* This rank's part of tn_all_reduce's result. The number of ranks must divide axis 0. */
TN_API tn_tensor *tn_reduce_scatter(tn_communicator *communicator, const tn_tensor *x,
                                    tn_reduce_op reduction);

/* The tensor of rank `root`. Of the other ranks' only the dtype and the shape are read. */
TN_API tn_tensor *tn_broadcast(tn_communicator *communicator, const tn_tensor *x, int32_t root);

/* tn_send may block until the peer receives. tn_receive gives a tensor with the dtype and the shape
 * of `like`, whose elements are not read. */
TN_API TN_MUST_USE tn_status tn_send(tn_communicator *communicator, const tn_tensor *x,
                                     int32_t peer);
TN_API tn_tensor *tn_receive(tn_communicator *communicator, const tn_tensor *like, int32_t peer);

struct tn_graph;

/* Returns when every rank has called it and finished its queued work. `graph` is NULL for that. If
 * it is a graph, the barrier is recorded in it instead, as the calls above are when their tensor is
 * traced. */
TN_API TN_MUST_USE tn_status tn_barrier(tn_communicator *communicator, struct tn_graph *graph);

TN_END_DECLS
#endif
