/* Elementwise nodes that run together, a block of elements at a time, so that what passes between
 * them stays in the first-level cache. Each node gives the bits that its kernel would.
 *
 * All nodes of a chain have the same number of elements, and go through them in row-major order.
 * One of them may be a *source*: a node of another kind, such as a product, whose result the caller
 * computes and hands over tile by tile. */
#ifndef CPU_CHAIN_H
#define CPU_CHAIN_H

#include "common/space.h"
#include "graph/kinds.h"

typedef struct cpu_chain cpu_chain;

/* Whether these nodes, in rising order, can be one chain. `source` is one of them, by its number in
 * the graph, or CHAIN_NO_SOURCE. The chain must write none of the source's inputs. */
#define cpu_chain_fuses CPU_PER_ISA(cpu_chain_fuses)
bool cpu_chain_fuses(const tn_subgraph *graph, const int32_t *nodes, int32_t count, int32_t source);

/* Makes a chain of all of a group's nodes, or gives TN_DECLINED. */
#define cpu_chain_compile CPU_PER_ISA(cpu_chain_compile)
tn_status cpu_chain_compile(const tn_subgraph *group, int32_t source, cpu_chain **chain);

/* Frees a chain (NULL too). */
#define cpu_chain_release CPU_PER_ISA(cpu_chain_release)
void cpu_chain_release(cpu_chain *chain);

/* A part of the source's result. Its dtype is cpu_compute_dtype of the result's, so halves come as
 * f32 and are not rounded yet. It may lie in one of the group's outputs that has this dtype and is
 * written whole, if each element is in its own place there. */
typedef struct cpu_chain_tile {
    const void *data;
    int64_t rows, columns;
    int64_t pitch; /* elements from one row of `data` to the next */
    int64_t first; /* the row-major number of its first element in the result */
    int64_t step;  /* how much that number grows from one row to the next */
} cpu_chain_tile;

/* Runs a chain that has a source on one tile, on this thread, with about 32 KB of its stack. It
 * writes all that the group writes for those elements, the source's own result too if that is
 * needed outside. `call` is the group's. Rows of a hundred elements or more, or rows that follow
 * each other without a gap, run fastest. */
#define cpu_chain_apply CPU_PER_ISA(cpu_chain_apply)
void cpu_chain_apply(const cpu_chain *chain, const tn_call *call, const cpu_chain_tile *tile);

#endif
