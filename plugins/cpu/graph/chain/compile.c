/* Compiling a chain: its space, its ports and blocks, its terms, and then its steps. */
#include <stdlib.h>

#include "steps.h"

static tn_status out_of_memory(void)
{
    return cpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to compile a group");
}

/* A single step along a single axis keeps nothing in the cache, so a block need only be a fair
 * share of the work. */
static void enlarge_blocks(cpu_chain *chain)
{
    enum { FACTOR = 8, ENOUGH_BLOCKS = 32 };
    if (chain->step_count == 1 && chain->register_count == 0 && chain->grid.rank == 1 &&
        !chain->reduction.reducer && chain->grid.block_count >= (int64_t)FACTOR * ENOUGH_BLOCKS) {
        chain_cut(chain, FACTOR * chain->grid.block_size);
    }
}

/* Blocks shrink until the registers fit. */
static tn_status fit_steps(cpu_chain *chain, const tn_subgraph *group, const chain_space *space,
                           int32_t source, chain_terms *terms)
{
    node_ports of_nodes[TN_MAX_FUSED_NODES];
    chain_find_ports(chain, group, space, source, of_nodes);
    for (int64_t size = space->reduction ? CHAIN_REDUCED_BLOCK : CHAIN_BLOCK;;) {
        chain_cut(chain, size);
        if (!chain_find_terms(terms, chain, group, source, of_nodes)) {
            return TN_DECLINED;
        }
        if (!chain_make_steps(chain, terms, space->reduction)) {
            return out_of_memory();
        }
        const int64_t bytes = chain->register_count * chain->register_bytes;
        if (chain->port_count + 1 + chain->immediate_count + chain->register_count >
                CHAIN_MOST_SLOTS ||
            chain->register_count > CHAIN_REGISTER_BYTES / 64) {
            return TN_DECLINED;
        }
        if (bytes <= CHAIN_REGISTER_BYTES) {
            enlarge_blocks(chain);
            return TN_OK;
        }
        size = cpu_max(chain->grid.block_size * CHAIN_REGISTER_BYTES / bytes, 1);
    }
}

/* A reduction whose result nothing needs has no port to write. */
static bool find_space(chain_space *space, const tn_subgraph *group, int32_t source)
{
    int32_t nodes[TN_MAX_FUSED_NODES];
    if (group->node_count > TN_MAX_FUSED_NODES) {
        return false;
    }
    for (int32_t i = 0; i < group->node_count; i++) {
        nodes[i] = i;
    }
    return chain_admit(space, group, nodes, group->node_count, source) &&
           (!space->reduction ||
            group->values[space->reduction->outputs[0]->value]->role != TN_VALUE_INTERNAL);
}

static tn_status build(cpu_chain *chain, const tn_subgraph *group, const chain_space *space,
                       int32_t source)
{
    const size_t nodes = (size_t)group->node_count;
    chain_terms terms = {.items = malloc(nodes * TERMS_PER_NODE * sizeof *terms.items)};
    chain->ports = malloc(nodes * 4 * sizeof *chain->ports);
    if (source != CHAIN_NO_SOURCE) {
        const tn_dtype dtype = group->nodes[source]->outputs[0]->layout->dtype;
        chain->source_size = cpu_dtype_size(cpu_compute_dtype(dtype));
    }
    const tn_status status = terms.items && chain->ports
                                 ? fit_steps(chain, group, space, source, &terms)
                                 : out_of_memory();
    free(terms.items);
    chain_port *fitted = realloc(chain->ports, (size_t)(chain->port_count + 1) * sizeof *fitted);
    chain->ports = fitted ? fitted : chain->ports;
    return status;
}

tn_status cpu_chain_compile(const tn_subgraph *group, int32_t source, cpu_chain **chain)
{
    chain_space space;
    *chain = NULL;
    if (!find_space(&space, group, source)) {
        return TN_DECLINED;
    }
    cpu_chain *made = calloc(1, sizeof *made);
    const tn_status status = made ? build(made, group, &space, source) : out_of_memory();
    if (status == TN_OK) {
        *chain = made;
    } else {
        cpu_chain_release(made);
    }
    return status;
}

void cpu_chain_release(cpu_chain *chain)
{
    if (chain) {
        chain_free_steps(chain);
        free(chain->ports);
        free(chain);
    }
}
