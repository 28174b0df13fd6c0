/* One thread's way through the blocks of a chain. */
#ifndef CPU_CHAIN_WORKER_H
#define CPU_CHAIN_WORKER_H

#include <stdalign.h>

#include "compiled.h"

typedef struct chain_block {
    int64_t count;
    int64_t place[TN_MAX_RANK], extents[TN_MAX_RANK]; /* in elements */
} chain_block;

/* What a kept register holds: the bits that it was filled with, or where it was gathered from. */
typedef struct kept_contents {
    uint64_t key;
    int64_t count, columns;
} kept_contents;

typedef struct chain_worker {
    const cpu_chain *chain;
    const tn_call *call;
    chain_block block;
    kept_contents kept[CHAIN_MOST_KEPT];
    void *slots[CHAIN_MOST_SLOTS];
    alignas(64) char registers[CHAIN_REGISTER_BYTES];
} chain_worker;

/* Starts at the block with this number, in the grid's order. */
#define chain_begin CPU_PER_ISA(chain_begin)
void chain_begin(chain_worker *worker, const cpu_chain *chain, const tn_call *call, int64_t number);

#define chain_seek CPU_PER_ISA(chain_seek)
void chain_seek(const chain_grid *grid, int64_t number, chain_block *block);

/* After the last block comes the first. */
#define chain_next CPU_PER_ISA(chain_next)
void chain_next(const chain_grid *grid, chain_block *block);

/* Runs the steps on the worker's block. If the chain streams, the thread calls cpu_stream_end after
 * its last block. */
#define chain_run_block CPU_PER_ISA(chain_run_block)
void chain_run_block(chain_worker *worker);

/* Runs a chain that is one block, and has no reduction. */
#define chain_run_alone CPU_PER_ISA(chain_run_alone)
void chain_run_alone(const cpu_chain *chain, const tn_call *call);

/* Writes dense elements to where a port has this block. */
#define chain_write CPU_PER_ISA(chain_write)
void chain_write(const cpu_chain *chain, const tn_call *call, int32_t port,
                 const chain_block *block, const void *from);

#endif
