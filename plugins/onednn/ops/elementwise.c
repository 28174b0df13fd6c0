/* Functions of one number, and binary ops. Both keep the layout that their input is in. */
#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"
#include "layout.h"
#include "ops/ops.h"
#include "run/loops.h"

/* How many elements could be copied in the time that a function such as gelu takes for one. */
#define SMOOTH_COST 4.0

enum { MOST_BINARY_RANK = 5 };

bool function_takes(const tn_subgraph *offer, const tn_node *node)
{
    function found;
    int32_t input = 0;
    return function_of(offer, node, &found, &input);
}

static tn_operand broadcast_to_result(const builder *b, const tn_view *view)
{
    const tn_operand *result = b->node->outputs[0]->layout;
    return layout_broadcast(view->layout, result->rank, result->dims);
}

static tensor native_as_result(const builder *b, const tn_view *view)
{
    const tensor native = values_native(b, view);
    return desc_has_shape(native.desc, b->node->outputs[0]->layout) ? native : (tensor){0};
}

void function_steps(builder *b)
{
    const tn_operand *result = b->node->outputs[0]->layout;
    step made = {.kind = dnnl_eltwise, .growth = GROWTH_COPY, .post_op_count = 1};
    int32_t input = 0;
    function_of(b->group, b->node, made.post_ops, &input);
    const tn_view *x = b->node->inputs[input];
    const dnnl_alg_kind_t algorithm = made.post_ops->algorithm;
    const bool is_simple = algorithm == dnnl_eltwise_relu || algorithm == dnnl_eltwise_clip;
    made.threads = builder_threads(b, (double)result->count * (is_simple ? 1 : SMOOTH_COST));
    made.tensors[SOURCE] = native_as_result(b, x);
    if (!made.tensors[SOURCE].region) {
        const tn_operand all = broadcast_to_result(b, x);
        const tn_operand flat = layout_dense(result, 1, &result->count);
        made.tensors[SOURCE] = values_dense(b, x, &all, &flat);
    }
    made.tensors[RESULT].desc = made.tensors[SOURCE].desc;
    finish_plain(b, &made, primitive_propose(b, &made));
}

/* How well a view suits the left side, which oneDNN does not broadcast and whose layout it keeps.
 */
static int fitness(const builder *b, const tn_view *view)
{
    const tn_operand all = broadcast_to_result(b, view);
    return native_as_result(b, view).region ? 2 : layout_compact(&all).count == all.count;
}

/* The shapes in which oneDNN sees two sides that are in row-major order: as few axes as can be. */
static void merge_shapes(const tn_operand *right, tn_operand *left_shape, tn_operand *right_shape)
{
    const tn_operand compact = layout_compact(right);
    const tn_operand dense = layout_dense(right, compact.rank, compact.dims);
    tn_operand wide = layout_broadcast(&dense, right->rank, right->dims);
    *left_shape = layout_dense(right, right->rank, right->dims);
    layout_merge(left_shape, &wide);
    *right_shape = layout_compact(&wide);
}

/* Gives the right side as many elements as the left, in the left's layout. */
static tensor expanded(builder *b, const tn_view *view, const_dnnl_memory_desc_t desc)
{
    const tn_operand all = broadcast_to_result(b, view);
    tn_view wide = *view;
    wide.layout = &all;
    wide.whole = view->whole && view->layout->count == all.count;
    return values_as(b, &wide, desc);
}

/* Gives the step its operands, and oneDNN's choice for it. */
static dnnl_primitive_desc_t place_sides(builder *b, step *made, const tn_view *left,
                                         const tn_view *right)
{
    const tn_operand all = broadcast_to_result(b, left), wide = broadcast_to_result(b, right);
    const tn_operand compact = layout_compact(&wide);
    tn_operand left_shape = all, right_shape = compact;
    /* The slow path of maximum and minimum does not broadcast. */
    bool broadcasts =
        compact.count < all.count && !(made->loop && b->precision == TN_PRECISION_STRICT);
    made->tensors[SOURCE] = native_as_result(b, left);
    if (!made->tensors[SOURCE].region) {
        merge_shapes(&wide, &left_shape, &right_shape);
        broadcasts &= left_shape.rank <= MOST_BINARY_RANK;
        left_shape = broadcasts ? left_shape : layout_dense(&all, 1, &all.count);
        made->tensors[SOURCE] = values_dense(b, left, &all, &left_shape);
    }
    made->tensors[RESULT].desc = made->tensors[SOURCE].desc;
    made->tensors[SECOND].desc = broadcasts ? desc_dense(b, &right_shape) : NULL;
    dnnl_primitive_desc_t choice = broadcasts ? primitive_propose(b, made) : NULL;
    if (primitive_is_quick(choice)) {
        made->tensors[SECOND] = values_dense(b, right, &compact, &right_shape);
        return choice;
    }
    made->tensors[SECOND] = expanded(b, right, made->tensors[SOURCE].desc);
    return primitive_propose(b, made);
}

void binary_steps(builder *b)
{
    const tn_node *node = b->node;
    const bool picks = node->op == TN_OP_MAXIMUM || node->op == TN_OP_MINIMUM;
    if (picks && function_takes(b->group, node)) {
        function_steps(b);
        return;
    }
    step made = {.kind = dnnl_binary,
                 .algorithm = b->algorithm,
                 .threads = builder_threads(b, (double)node->outputs[0]->layout->count),
                 .growth = node->op == TN_OP_DIV   ? GROWTH_UNKNOWN
                           : node->op == TN_OP_MUL ? GROWTH_PRODUCT
                                                   : GROWTH_SUM,
                 .terms = 1,
                 .strict_below = picks ? FINITE_SIZE : 0,
                 .loop = picks ? loop_maximum_or_minimum : NULL};
    const bool commutes = node->op != TN_OP_SUB && node->op != TN_OP_DIV;
    const int32_t left = commutes && fitness(b, node->inputs[1]) > fitness(b, node->inputs[0]);
    dnnl_primitive_desc_t choice =
        place_sides(b, &made, node->inputs[left], node->inputs[1 - left]);
    if (picks) {
        finish_plain(b, &made, choice);
    } else {
        finish_fused(b, &made, choice);
    }
}
