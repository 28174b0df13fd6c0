#include "claim.h"
#include "ops/ops.h"
#include "promises.h"

#include <stdlib.h>
#include <string.h>

/* It leaves it to the core to withhold the nodes that have a dtype which it does not store. */
tn_dtype_set claim_dtypes(const tn_context *at, tn_op op)
{
    bool composes = op == TN_OP_MATMUL_INT8 && !((const instance *)at->instance)->is_narrow;
    return composes ? 0 : rule_of(op)->dtypes;
}

tn_precision claim_precision(const tn_context *at, tn_op op, tn_dtype dtype)
{
    bool has_tiles = ((const instance *)at->instance)->is_narrow && dtype == TN_F16 &&
                     (op == TN_OP_MATMUL || op == TN_OP_LINEAR);
    return has_tiles ? TN_PRECISION_REDUCED : TN_PRECISION_STRICT;
}

static bool takes(void *context, const tn_subgraph *offer, int32_t index)
{
    const npu_state *state = context;
    const tn_node *node = offer->nodes[index];
    if (state->refuses && strcmp(state->refuses, node->name) == 0) {
        return false;
    }
    if (node->op == TN_OP_MATMUL_INT8) {
        return node->inputs[0]->layout->rank > 1 && node->inputs[1]->layout->rank > 1;
    }
    return node->dtype != TN_QFLOAT ||
           ((node->attrs->scheme == TN_SCHEME_Q8 || node->attrs->scheme == TN_SCHEME_Q4) &&
            TN_DTYPE_BIT(node->outputs[0]->layout->dtype) & NPU_REALS);
}

/* It ignores what the core answers, as a careless plugin would. */
static void claim_as_told(const tn_subgraph *offer, const char *text)
{
    enum { MOST_NODES = 64 };
    for (char *end = NULL; text; text = *end == ',' ? end + 1 : NULL) {
        int32_t nodes[MOST_NODES];
        int32_t count = 0;
        for (long node = 0; node = strtol(text, &end, 10), end != text && count < MOST_NODES;) {
            nodes[count++] = (int32_t)node;
            text = end;
        }
        host->graphs->claim(offer, nodes, count);
    }
}

tn_status claim_nodes(const tn_context *at, const tn_subgraph *offer)
{
    instance *npu = at->instance;
    npu->state.offers++;
    TRY(check_offer(npu, offer));
    if (npu->state.claims) {
        claim_as_told(offer, npu->state.claims);
        return TN_OK;
    }
    const tn_claim_rule rule = {.size = sizeof rule, .takes = takes, .context = &npu->state};
    return host->graphs->claim_by_rule(offer, &rule);
}
