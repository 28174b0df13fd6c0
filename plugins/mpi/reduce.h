/* The arithmetic of reductions.
 *
 * MPI's own operations cannot keep the contract. They lack f16 and bf16, their minimum and maximum
 * may drop a NaN, and Open MPI's vector code saturates sums of 8-bit ints.
 */
#ifndef MPI_REDUCE_H
#define MPI_REDUCE_H

#include <tenon/plugin_collective.h>

/* The bytes of an element, or 0 if this reduction of this dtype is unknown. */
size_t reduce_element_bytes(tn_dtype dtype, tn_reduce_op op);

/* Combines the terms element by element, in their order. `result` overlaps none of them. The two
 * 16-bit floats are combined in f32, and rounded once. */
void reduce(tn_dtype dtype, tn_reduce_op op, void *result, const void *const *terms, int term_count,
            size_t bytes);

#endif
