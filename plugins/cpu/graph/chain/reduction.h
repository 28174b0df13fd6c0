/* A chain that closes with a reduction. Its blocks are folded by the op's own reducer, in an order
 * that follows from the shapes alone, so the thread count changes no bit. */
#ifndef CPU_CHAIN_REDUCTION_H
#define CPU_CHAIN_REDUCTION_H

#include "compiled.h"

#define chain_reduce CPU_PER_ISA(chain_reduce)
tn_status chain_reduce(const cpu_chain *chain, const tn_call *call);

#endif
