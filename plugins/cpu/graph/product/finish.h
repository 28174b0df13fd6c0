/* Recognises the epilogues that a kernel may do in registers. */
#ifndef CPU_PRODUCT_FINISH_H
#define CPU_PRODUCT_FINISH_H

#include "graph/kinds.h"
#include "kernels/epilogue.h"

/* Whether all that the group does after its first node is to add the value `residual`, if that is
 * not TN_NO_VALUE, and then a relu or a clip, if any. It leaves the residual's distance at 0. */
#define finish_of CPU_PER_ISA(finish_of)
bool finish_of(cpu_finish *finish, const tn_subgraph *group, int32_t residual);

#endif
