/* FlexAttention, whose subgraphs may change the scores and the weights. */
#include "ops/control/iteration.h"
#include "ops/sequence/attend.h"

#include <math.h>

enum { Q, K, V };
enum { OF_SCORES, OF_WEIGHTS };

/* What one of the subgraphs makes of `x`, if the node has it. */
static tn_tensor *modified(node_call *call, int which, const tn_tensor *x)
{
    const linked_graph *body = call->node->subgraphs[which];
    if (!x || !body) {
        return tn_clone(x);
    }
    const value given = result_value(call, x);
    value state = {0};
    iteration once = {.call = call, .body = body, .state = &state, .state_count = 1};
    tn_status status = body->inputs.count == 1 && body->outputs.count == 1
                           ? value_copy(&state, &given)
                           : misfit("it must have one input and one output");
    status = status == TN_OK ? iterate(&once, NULL) : status;
    tn_tensor *y =
        status == TN_OK ? as_dtype(value_tensor(call, &state), tn_tensor_dtype(x)) : NULL;
    iteration_end(&once);
    if (!y || tn_tensor_check_shape(y, tn_tensor_shape(x)) != TN_OK) {
        blame("attribute", which == OF_SCORES ? "score_mod" : "prob_mod");
        return NULL;
    }
    return y;
}

static tn_status map_flex_attention(node_call *call)
{
    const tn_tensor *q = input(call, Q), *k = input(call, K), *v = input(call, V);
    TRY(check_heads(q, k, v));
    tn_dtype dtype = tn_tensor_dtype(q);
    tn_scalar scale =
        TN_FLOAT(float_attribute(call, "scale", 1 / sqrt(fmax((double)tn_tensor_dim(q, 3), 1))));
    tn_dtype usual = dtype == TN_F64 ? TN_F64 : TN_F32;
    int64_t asked = int_attribute(call, "softmax_precision", ONNX_UNDEFINED);
    tn_dtype inner = asked == ONNX_UNDEFINED ? usual : onnx_type_dtype(asked);
    if (inner == usual && !call->node->subgraphs[OF_SCORES] && !call->node->subgraphs[OF_WEIGHTS]) {
        return give(call, 0, tn_attention(q, k, as_dtype(v, dtype), TN_NO_TENSOR, scale, false));
    }
    tn_tensor *scores =
        grouped_product(tn_mul_scalar(widened(q), scale), tn_transpose(widened(k), 2, 3));
    scores = modified(call, OF_SCORES, as_dtype(scores, inner));
    tn_tensor *weights = modified(call, OF_WEIGHTS, tn_softmax(scores, -1));
    return give(call, 0, as_dtype(grouped_product(weights, as_dtype(v, inner)), dtype));
}

const op_mapping flex_attention_mappings[] = {
    {"ai.onnx.preview.FlexAttention", map_flex_attention, INPUTS(3, 3),
     ATTRIBUTES({.name = "score_mod", .type = ATTRIBUTE_GRAPH},
                {.name = "prob_mod", .type = ATTRIBUTE_GRAPH}, FLOAT("scale"),
                TYPE("softmax_precision")),
     .traits = MAPS_CONTAINERS},
    {0},
};
