/* Convolutions and pools. */
#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"
#include "layout.h"
#include "ops/ops.h"
#include "run/loops.h"

/* oneDNN's generated code counts in 32 bits. */
enum { LARGEST_ATTRIBUTE = 1 << 14 };

bool window_takes(const tn_subgraph *offer, const tn_node *node)
{
    (void)offer;
    const tn_attrs *attrs = node->attrs;
    for (int axis = 0; axis < 2; axis++) {
        /* A dilated window may miss the image, and oneDNN's maximum of nothing is not -inf. */
        const bool may_miss = node->op == TN_OP_MAX_POOL2D && attrs->padding[axis] > 0 &&
                              attrs->dilation[axis] > node->inputs[0]->layout->dims[2 + axis];
        if (may_miss || attrs->stride[axis] > LARGEST_ATTRIBUTE ||
            attrs->padding[axis] > LARGEST_ATTRIBUTE || attrs->dilation[axis] > LARGEST_ATTRIBUTE) {
            return false;
        }
    }
    return true;
}

static step window_step(const builder *b, dnnl_primitive_kind_t kind, const int64_t *kernel)
{
    const tn_attrs *attrs = b->node->attrs;
    step made = {.kind = kind, .algorithm = b->algorithm};
    for (int axis = 0; axis < 2; axis++) {
        made.window.kernel[axis] = kernel[axis];
        made.window.stride[axis] = attrs->stride[axis];
        made.window.padding[axis] = attrs->padding[axis];
        made.window.gap[axis] = attrs->dilation[axis] > 1 ? attrs->dilation[axis] - 1 : 0;
    }
    return made;
}

/* oneDNN gives the groups an axis of their own. */
static tn_operand filters_of(const tn_operand *weight, int64_t groups)
{
    if (groups == 1) {
        return *weight;
    }
    const int64_t *dims = weight->dims;
    tn_operand grouped = layout_broadcast(
        weight, 5, (int64_t[]){groups, dims[0] / groups, dims[1], dims[2], dims[3]});
    grouped.strides[0] = weight->strides[0] * grouped.dims[1];
    return grouped;
}

void convolution_steps(builder *b)
{
    const tn_view *x = b->node->inputs[0], *weight = b->node->inputs[1], *bias = b->node->inputs[2];
    const tn_operand *result = b->node->outputs[0]->layout;
    const tn_operand filters = filters_of(weight->layout, b->node->attrs->groups);
    step made = window_step(b, dnnl_convolution, &weight->layout->dims[2]);
    made.growth = GROWTH_PRODUCT;
    made.terms = (double)filters.count / (double)result->dims[1];
    made.threads = builder_threads(b, (double)result->count * (1 + made.terms / PRODUCTS_PER_COPY));
    made.tensors[SOURCE].desc = desc_any(b, x->layout);
    made.tensors[SECOND].desc = desc_any(b, &filters);
    made.tensors[RESULT].desc = desc_any(b, result);
    if (bias) {
        made.tensors[BIAS] = values_dense(b, bias, bias->layout, bias->layout);
    }
    dnnl_primitive_desc_t choice = primitive_propose(b, &made);
    made.tensors[SOURCE] = values_as(b, x, primitive_layout(b, choice, SOURCE));
    made.tensors[SECOND] = values_packed(b, weight, &filters, primitive_layout(b, choice, SECOND));
    made.tensors[RESULT].desc = primitive_layout(b, choice, RESULT);
    finish_fused(b, &made, choice);
}

static void finish_pool(builder *b, step *made, const tn_operand *result)
{
    const tn_view *x = b->node->inputs[0];
    const double taps = (double)made->window.kernel[0] * (double)made->window.kernel[1];
    made->growth = GROWTH_SUM;
    made->terms = made->algorithm == dnnl_pooling_max ? 1 : taps;
    made->threads = builder_threads(b, (double)result->count * taps);
    made->tensors[SOURCE] = values_native(b, x);
    if (!made->tensors[SOURCE].region) {
        made->tensors[SOURCE] = values_dense(b, x, x->layout, x->layout);
    }
    made->tensors[RESULT].desc = desc_any(b, result);
    dnnl_primitive_desc_t choice = primitive_propose(b, made);
    made->tensors[RESULT].desc = primitive_layout(b, choice, RESULT);
    finish_plain(b, made, choice);
}

void pool_steps(builder *b)
{
    step made = window_step(b, dnnl_pooling, b->node->attrs->kernel);
    if (made.algorithm == dnnl_pooling_max) {
        made.strict_below = FINITE_SIZE;
        made.loop = loop_max_pool;
    }
    finish_pool(b, &made, b->node->outputs[0]->layout);
}

void plane_mean_steps(builder *b)
{
    const tn_operand *x = b->node->inputs[0]->layout;
    const tn_operand result = layout_dense(x, 4, (int64_t[]){x->dims[0], x->dims[1], 1, 1});
    step made = {.kind = dnnl_pooling,
                 .algorithm = dnnl_pooling_avg_include_padding,
                 .window = {.kernel = {x->dims[2], x->dims[3]}, .stride = {1, 1}}};
    finish_pool(b, &made, &result);
}
