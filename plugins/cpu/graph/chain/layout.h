/* A chain's ports, and how it is cut into blocks. */
#ifndef CPU_CHAIN_LAYOUT_H
#define CPU_CHAIN_LAYOUT_H

#include "compiled.h"

/* The port of each of a node's views, or CHAIN_NONE for a scalar or an internal value. */
typedef struct node_ports {
    int32_t inputs[3], output;
} node_ports;

/* Fills in the chain's ports, which have room for four to a node, and the axes of its grid. */
#define chain_find_ports CPU_PER_ISA(chain_find_ports)
void chain_find_ports(cpu_chain *chain, const tn_subgraph *group, const chain_space *space,
                      int32_t source, node_ports *of_nodes);

/* Then cuts the grid into blocks of at most `size` elements, and says how each port lies in one. It
 * may be called again. */
#define chain_cut CPU_PER_ISA(chain_cut)
void chain_cut(cpu_chain *chain, int64_t size);

#endif
