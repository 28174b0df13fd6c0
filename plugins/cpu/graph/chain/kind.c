/* The kind of group that is one chain, and nothing else. */
#include "kernels/copy/copy.h"
#include "reduction.h"
#include "worker.h"

static bool takes(const tn_subgraph *offer, int32_t node)
{
    return chain_takes(offer->nodes[node]);
}

static bool fuses(const tn_subgraph *offer, const int32_t *nodes, int32_t count)
{
    return cpu_chain_fuses(offer, nodes, count, CHAIN_NO_SOURCE);
}

/* Counted in instructions, each node after the first saves a call and a pass over memory, and a
 * chain costs more to start than a kernel. */
static bool pays(const tn_subgraph *group)
{
    enum { CALL = 75, ELEMENTS_PER_INSTRUCTION = 3, START = 150, START_OF_REDUCTION = 700 };
    int64_t count = 0, start = START;
    for (int32_t i = 0; i < group->node_count; i++) {
        const tn_node *node = group->nodes[i];
        const bool reduces = chain_role_of(node->op) == CHAIN_REDUCTION;
        start = reduces ? START_OF_REDUCTION : start;
        count = (reduces ? node->inputs[0] : node->outputs[0])->layout->count;
    }
    return group->node_count > 1 &&
           CALL + count / ELEMENTS_PER_INSTRUCTION >= start / (group->node_count - 1);
}

static tn_status compile(const tn_context *at CPU_UNUSED, const tn_subgraph *group,
                         cpu_group **compiled)
{
    cpu_chain *chain = NULL;
    const tn_status status =
        pays(group) ? cpu_chain_compile(group, CHAIN_NO_SOURCE, &chain) : TN_DECLINED;
    *compiled = (cpu_group *)chain;
    return status;
}

static void run_blocks(void *context, int64_t begin, int64_t end, int32_t number CPU_UNUSED)
{
    const tn_call *call = context;
    const cpu_chain *chain = call->data;
    chain_worker worker;
    chain_begin(&worker, chain, call, begin);
    chain_run_block(&worker);
    while (++begin < end) {
        chain_next(&chain->grid, &worker.block);
        chain_run_block(&worker);
    }
    if (chain->streams) {
        cpu_stream_end();
    }
}

static tn_status run(const tn_call *call)
{
    const cpu_chain *chain = call->data;
    if (chain->reduction.reducer) {
        return chain_reduce(chain, call);
    }
    if (chain->grid.block_count == 1) {
        chain_run_alone(chain, call);
    } else {
        cpu_share_out(call, chain->grid.block_count, chain->grid.block_size, chain->grain,
                      run_blocks, (void *)call);
    }
    return TN_OK;
}

static void release(const tn_context *at CPU_UNUSED, cpu_group *compiled)
{
    cpu_chain_release((cpu_chain *)compiled);
}

const cpu_group_kind CPU_PER_ISA(cpu_kind_chain) = {
    .dtypes = chain_dtypes,
    .takes = takes,
    .fuses = fuses,
    .compile = compile,
    .run = run,
    .release = release,
};
