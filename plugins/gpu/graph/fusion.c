#include "graph/fusion.h"

#include <stdlib.h>
#include <string.h>

#include "graph/registers.h"
#include "ops/pieces.h"

tn_dtype_set gpu_fused_dtypes(const tn_context *at, tn_op op)
{
    const gpu_instance *instance = at->instance;
    tn_dtype_set set = 0;
    for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT && instance->fusion; dtype++) {
        set |= gpu_chain_runs(op, dtype) ? TN_DTYPE_BIT(dtype) : 0;
    }
    return set;
}

static bool takes(void *context, const tn_subgraph *offer, int32_t node)
{
    (void)context;
    return gpu_chain_takes(offer->nodes[node]);
}

static bool fuses(void *context, const tn_subgraph *offer, const int32_t *nodes, int32_t count)
{
    (void)context;
    gpu_chain chain;
    return gpu_chain_make(&chain, offer, nodes, count);
}

tn_status gpu_claim_chains(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    const tn_claim_rule rule = {.size = sizeof rule, .takes = takes, .fuses = fuses};
    return gpu_host->graphs->claim_by_rule(offer, &rule);
}

/* A lone node is faster in its own kernel. */
tn_status gpu_compile_chain(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at;
    if (group->node_count < 2 || group->node_count > TN_MAX_FUSED_NODES) {
        return TN_DECLINED;
    }
    int32_t nodes[TN_MAX_FUSED_NODES];
    for (int32_t i = 0; i < group->node_count; i++) {
        nodes[i] = i;
        if (!gpu_chain_takes(group->nodes[i])) {
            return TN_DECLINED;
        }
    }
    gpu_chain *chain = malloc(sizeof *chain);
    if (!chain) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for a fused chain");
    }
    if (!gpu_chain_make(chain, group, nodes, group->node_count)) {
        free(chain);
        return TN_DECLINED;
    }
    *compiled = chain;
    return TN_OK;
}

void gpu_release_chain(const tn_context *at, void *compiled)
{
    (void)at;
    free(compiled);
}

static gpu_fused_operand operand_of(const tn_call *call, const gpu_port *port,
                                    const gpu_piece *piece, int32_t width)
{
    const gpu_chain *chain = call->data;
    const tn_operand *value = port->value < call->input_count
                                  ? call->inputs[port->value]
                                  : call->outputs[port->value - call->input_count];
    int64_t first = port->offset, contiguous = 1;
    for (int32_t axis = 0; axis < chain->space.rank; axis++) {
        first += piece->starts[axis] * port->strides[axis];
    }
    gpu_fused_operand operand = {.data = (char *)gpu_data(value) + first * (port->bits / 8),
                                 .bits = port->bits};
    bool is_dense = (uintptr_t)operand.data % (uintptr_t)(width * port->bits / 8) == 0;
    for (int32_t axis = 0; axis < piece->rank; axis++) {
        operand.strides[axis] = port->strides[axis];
        is_dense = is_dense && port->strides[axis] == contiguous;
        contiguous *= piece->sizes[axis];
    }
    operand.access = is_dense                           ? GPU_ACCESS_DENSE
                     : gpu_port_is_uniform(chain, port) ? GPU_ACCESS_UNIFORM
                                                        : GPU_ACCESS_STRIDED;
    return operand;
}

static tn_status launch(const tn_call *call, void *work, const gpu_piece *piece)
{
    const gpu_chain *chain = call->data;
    const tn_dtype word = chain->is_wide ? TN_U64 : TN_U32;
    const int32_t width = GPU_VECTOR_BYTES * 8 / gpu_dtype_bits(word);
    gpu_fused_args *args = work;
    gpu_walk *walk = &args->walk;
    gpu_walk_over(walk, piece, width);
    /* Past a row that ends in a part of a chunk, chunks and elements no longer keep step. */
    walk->dense = walk->width % (uint32_t)width == 0 ? walk->chunks : walk->width / (uint32_t)width;
    for (int32_t i = 0; i < chain->port_count; i++) {
        args->operands[i] = operand_of(call, &chain->ports[i], piece, width);
    }
    return gpu_launch(
        call->context, chain->is_wide || chain->is_rare ? GPU_KERNEL_FUSED_RARE : GPU_KERNEL_FUSED,
        word, gpu_ceil_div(walk->chunks, (int64_t)GPU_BLOCK * GPU_MAP_DEPTH), args, sizeof *args);
}

tn_status gpu_run_chain(const tn_call *call)
{
    const gpu_chain *chain = call->data;
    gpu_fused_args args = {.preloaded = chain->preloaded, .step_count = chain->step_count};
    memcpy(args.steps, chain->steps, (size_t)chain->step_count * sizeof args.steps[0]);
    gpu_piece whole = {.rank = chain->space.rank};
    for (int32_t axis = 0; axis < whole.rank; axis++) {
        whole.sizes[axis] = chain_space_dim(&chain->space, axis);
    }
    int token = 0;
    tn_status status = gpu_enter(call->context, &token);
    if (status == TN_OK) {
        status = gpu_for_each_piece(call, &whole, launch, &args);
        gpu_driver_leave(token);
    }
    return status;
}
