/* A compiled chain: the memory that it touches, how that is cut into blocks, and the steps that
 * each block goes through. Steps name their operands by slot. A slot holds the address of a dense
 * block, or of one element if the operand is *uniform*: the same for the whole block. */
#ifndef CPU_CHAIN_COMPILED_H
#define CPU_CHAIN_COMPILED_H

#include "admit.h"
#include "arithmetic.h"
#include "kernels/map/map.h"
#include "kernels/reduce/reduce.h"

enum {
    CHAIN_BLOCK = 2048,               /* elements, at most, in a register */
    CHAIN_REDUCED_BLOCK = 1024,       /* the same, beside the state of a reduction */
    CHAIN_REGISTER_BYTES = 20 * 1024, /* of all registers together */
    CHAIN_MOST_SLOTS = 512,
    CHAIN_MOST_KEPT = 32, /* registers that keep their contents from block to block */
    CHAIN_NONE = -1
};

/* One view of one of the group's operands. Its number is also that of the slot with its address. */
typedef struct chain_port {
    int32_t value;
    tn_dtype dtype;
    int64_t size, offset;
    int64_t strides[TN_MAX_RANK];
    bool read, written;
    bool dense, uniform; /* within a block */
} chain_port;

/* A block has `tiles[axis]` elements along each axis, or fewer at its end. Only along the first
 * `span` axes is that more than 1. */
typedef struct chain_grid {
    int32_t rank, span;
    int64_t dims[TN_MAX_RANK], tiles[TN_MAX_RANK];
    uint32_t reduced;           /* a bit for each axis */
    int32_t order[TN_MAX_RANK]; /* in which blocks follow each other: the reduced axes first */
    int64_t block_size, block_count;
    int64_t blocks_per_result; /* that follow each other, and are reduced to the same elements */
} chain_grid;

typedef enum chain_step_kind {
    STEP_ARITHMETIC,
    STEP_LOOP,
    STEP_CONVERT,
    STEP_SPREAD,  /* fills a block with a uniform input */
    STEP_GATHER,  /* from the port in[0] */
    STEP_SCATTER, /* to the port `out` */
    STEP_STREAM   /* the same, around the cache */
} chain_step_kind;

typedef struct chain_step {
    chain_step_kind kind;
    tn_dtype dtype, from; /* of the output, and of a conversion's input */
    bool uniform, saturate;
    int16_t kept; /* which of the kept registers `out` is, or CHAIN_NONE */
    int16_t out, in[3];
    const arithmetic_instruction *run;
    cpu_loop loop;
    const tn_call *call;
} chain_step;

/* What loops and reducers ask of their call. */
typedef struct chain_call {
    tn_call call;
    tn_attrs attrs;
    tn_operand input;
    const tn_operand *inputs[2];
    struct chain_call *next;
} chain_call;

typedef struct chain_reduction {
    const cpu_reducer *reducer; /* NULL if there is no reduction */
    const tn_call *call;
    tn_dtype input, value;
    int32_t slot, port; /* of its input, and of its result */
} chain_reduction;

/* The slots are the ports, then the source, the immediates and the registers. */
struct cpu_chain {
    cpu_group group;
    chain_grid grid;
    int32_t port_count, immediate_count, register_count, kept_count, step_count;
    int64_t register_bytes;
    int64_t grain;       /* the fewest elements that are worth a thread */
    int64_t source_size; /* of one element, or 0 */
    bool streams;
    chain_reduction reduction;
    chain_port *ports;
    uint64_t *immediates;
    chain_step *steps;
    arithmetic_instruction *instructions;
    chain_call *calls; /* a list */
};

#endif
