/* gather_nd and scatter_nd, whose rows are in the table of scatter.c. */
#ifndef CPU_TUPLES_H
#define CPU_TUPLES_H

#include "kernels/kernels.h"

#define cpu_gather_nd CPU_PER_ISA(cpu_gather_nd)
tn_status cpu_gather_nd(const tn_call *call);

/* It declines a reduction of bools or of halves. */
#define cpu_scatter_nd CPU_PER_ISA(cpu_scatter_nd)
tn_status cpu_scatter_nd(const tn_call *call);

#endif
