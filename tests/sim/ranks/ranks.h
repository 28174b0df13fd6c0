/* What lies behind the stand-ins for NCCL and RCCL. The ranks of a group meet in a file in memory,
 * which their id names, whether they are threads or processes. */
#ifndef SIM_RANKS_H
#define SIM_RANKS_H

#include <stdatomic.h>

#include "machine/machine.h"

/* NCCL's numbers. */
enum {
    SIM_NCCL_OK,
    SIM_NCCL_DRIVER_ERROR,
    SIM_NCCL_SYSTEM_ERROR,
    SIM_NCCL_INTERNAL_ERROR,
    SIM_NCCL_INVALID_ARGUMENT,
    SIM_NCCL_INVALID_USAGE,
    SIM_NCCL_REMOTE_ERROR,
    SIM_NCCL_IN_PROGRESS
};
enum { SIM_SUM, SIM_PRODUCT, SIM_MAX, SIM_MIN, SIM_REDUCTIONS };
enum { SIM_NCCL_DTYPES = 10 };

typedef struct sim_id {
    char bytes[128];
} sim_id;

typedef enum sim_call_type {
    SIM_ALL_REDUCE,
    SIM_REDUCE_SCATTER,
    SIM_ALL_GATHER,
    SIM_BROADCAST,
    SIM_SEND, /* also what a receive must match */
    SIM_RECEIVE
} sim_call_type;

/* What the ranks of one call must agree on. */
typedef struct sim_signature {
    sim_call_type type;
    int dtype, reduction, root;
    size_t count;
} sim_signature;

typedef struct sim_collective {
    sim_signature signature;
    int peer;
    const void *input;
    void *output, *stream;
} sim_collective;

enum { SIM_CHUNK = 64 << 10 };

/* It carries one chunk at a time from one rank to another. */
typedef struct sim_channel {
    atomic_bool full;
    sim_signature signature;
    char data[SIM_CHUNK];
} sim_channel;

typedef enum sim_presence { SIM_ABSENT, SIM_PRESENT, SIM_FINALIZING, SIM_GONE } sim_presence;

typedef struct sim_seat {
    _Atomic sim_presence presence;
    int device;
    atomic_uint waits_for;   /* the ranks that its running call waits for, as bits */
    atomic_uint bell, knock; /* they wake its running call, and its proxy */
} sim_seat;

/* The file. A send and a receive have other channels than the calls of all ranks. */
typedef struct sim_meeting {
    atomic_int rank_count;
    atomic_bool confused, complete;
    sim_seat seats[SIM_MOST_DEVICES];
    sim_channel channels[2][SIM_MOST_DEVICES][SIM_MOST_DEVICES];
} sim_meeting;

/* One rank in its own process. Its handle, its proxy and each queued call hold a reference. */
typedef struct sim_rank {
    sim_meeting *meeting;
    sim_id id;
    int file, number, count;
    int references, unfinished; /* under the machine's lock, as are the next two */
    void *stream;
    bool is_driven; /* the proxy keeps the stream running, until another thread runs a call */
    atomic_bool closed;
    atomic_int error;
} sim_rank;

/* meeting.c. Those that return an int return NCCL's result. */
int sim_meeting_make(sim_id *id);
int sim_rank_join(const sim_id *id, int number, int count, int device, sim_rank **rank);
int sim_rank_poll_join(sim_rank *rank);
bool sim_rank_is_gone(const sim_rank *rank, int peer);
void sim_rank_close(sim_rank *rank);
void sim_rank_release(sim_rank *rank);
void sim_ring(atomic_uint *bell);
void sim_sleep_on(atomic_uint *bell, unsigned seen);

/* What ncclGetLastError gives. It returns `result`. */
int sim_warn(int result, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *sim_last_warning(void);

/* collectives.c */
void sim_rank_start_proxy(sim_rank *rank);
int sim_rank_enqueue(sim_rank *rank, const sim_context *context, const sim_collective *call);

/* reductions.c */
size_t sim_nccl_dtype_bytes(int dtype);
void sim_reduce(const sim_signature *signature, void *total, const void *next);

#endif
