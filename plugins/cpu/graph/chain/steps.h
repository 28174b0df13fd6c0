/* From a chain's terms to its steps: their order, and where each result is put. */
#ifndef CPU_CHAIN_STEPS_H
#define CPU_CHAIN_STEPS_H

#include "terms.h"

/* Makes the chain's steps, in place of any that it has. `reduction` is the node, or NULL. It
 * allocates what registers they need, even if that is more than a thread has. False if memory ran
 * out. */
#define chain_make_steps CPU_PER_ISA(chain_make_steps)
bool chain_make_steps(cpu_chain *chain, const chain_terms *terms, const tn_node *reduction);

#define chain_free_steps CPU_PER_ISA(chain_free_steps)
void chain_free_steps(cpu_chain *chain);

#endif
