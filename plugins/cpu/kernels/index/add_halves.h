/* The additions of scatter and index_add, for f16 and bf16. */
#ifndef CPU_ADD_HALVES_H
#define CPU_ADD_HALVES_H

#include "kernels/kernels.h"

/* Adds the call's values to its output, which already holds a copy of x. Each element is summed in
 * f32, in the order of the indices, and is rounded once. */
#define add_halves CPU_PER_ISA(add_halves)
tn_status add_halves(const tn_call *call);

#endif
