/* matmul and linear. */
#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"
#include "layout.h"
#include "ops/ops.h"

/* Both sides as batches of matrices with one rank, which is the result's. */
typedef struct product {
    tn_operand left, right, result;
} product;

bool product_takes(const tn_subgraph *offer, const tn_node *node)
{
    (void)offer;
    return node->outputs[0]->layout->rank < DNNL_MAX_NDIMS;
}

/* A vector becomes one row. */
static tn_operand as_matrices(const tn_operand *view)
{
    return view->rank > 1 ? *view : layout_broadcast(view, 2, (int64_t[]){1, view->dims[0]});
}

/* An axis of the batch that only repeats a side gets the size 1, which oneDNN broadcasts. */
static tn_operand batch_of(const tn_operand *side, const tn_operand *result,
                           const tn_operand *other)
{
    tn_operand shape = *result;
    for (int32_t i = 1; i <= 2; i++) {
        shape.dims[shape.rank - i] = side->dims[side->rank - i];
    }
    tn_operand wide = layout_broadcast(side, shape.rank, shape.dims);
    for (int32_t axis = 0; axis < wide.rank - 2; axis++) {
        if (wide.strides[axis] == 0 && (!other || other->dims[axis] == wide.dims[axis])) {
            wide.count /= wide.dims[axis];
            wide.dims[axis] = 1;
        }
    }
    return wide;
}

static int64_t batch_size(const tn_operand *view, int32_t from_end)
{
    return from_end < view->rank ? view->dims[view->rank - 1 - from_end] : 1;
}

static product product_of(const tn_node *node)
{
    const tn_operand *given = node->inputs[1]->layout;
    const tn_operand left = as_matrices(node->inputs[0]->layout);
    tn_operand right = as_matrices(given);
    right = node->op == TN_OP_LINEAR || given->rank == 1 ? layout_transpose(&right) : right;
    const int32_t rank = left.rank > right.rank ? left.rank : right.rank;
    int64_t dims[TN_MAX_RANK];
    for (int32_t i = 0; i < rank; i++) {
        const bool is_left = i == 1 || (i > 1 && batch_size(&left, i) > 1);
        dims[rank - 1 - i] = batch_size(is_left ? &left : &right, i);
    }
    product found = {.result = layout_dense(&left, rank, dims)};
    found.right = batch_of(&right, &found.result, NULL);
    found.left = batch_of(&left, &found.result, &found.right);
    return found;
}

static tn_operand last_matrix(const tn_operand *view)
{
    const int32_t first = view->rank - 2;
    tn_operand matrix = layout_dense(view, 2, &view->dims[first]);
    matrix.offset = view->offset;
    matrix.strides[0] = view->strides[first];
    matrix.strides[1] = view->strides[first + 1];
    return matrix;
}

/* oneDNN reads matrices in place if they are dense, or are transposes of dense ones. */
static tensor side_of(builder *b, const tn_view *view, const tn_operand *side)
{
    const tn_operand turned = layout_transpose(side);
    if (layout_is_dense(side) || !layout_is_dense(&turned)) {
        return values_dense(b, view, side, side);
    }
    const tn_operand dense = layout_dense(side, turned.rank, turned.dims);
    const tn_operand strides = layout_transpose(&dense);
    tensor in_place = values_dense(b, view, &turned, &turned);
    in_place.desc = desc_strided(b, &strides);
    return in_place;
}

/* With one matrix on the right, the batches of the left are only more rows. */
static void place_shared_weight(builder *b, step *made, const product *sides)
{
    const tn_view *x = b->node->inputs[0], *weight = b->node->inputs[1];
    const tn_operand matrix = last_matrix(&sides->right);
    const int64_t rows = sides->result.count / matrix.dims[1];
    const tn_operand left = layout_dense(&matrix, 2, (int64_t[]){rows, matrix.dims[0]});
    const tn_operand result = layout_dense(&matrix, 2, (int64_t[]){rows, matrix.dims[1]});
    const tn_operand only = last_matrix(&sides->left);
    made->tensors[SOURCE] =
        only.count == left.count ? side_of(b, x, &only) : values_dense(b, x, &sides->left, &left);
    made->tensors[RESULT].desc = desc_dense(b, &result);
    const tn_view *bias = b->node->op == TN_OP_LINEAR ? b->node->inputs[2] : NULL;
    if (bias) {
        const tn_operand row = layout_dense(&matrix, 2, (int64_t[]){1, matrix.dims[1]});
        made->tensors[BIAS] = values_dense(b, bias, bias->layout, &row);
    }
    if (!values_may_be_packed(b, weight)) {
        made->tensors[SECOND] = side_of(b, weight, &matrix);
        return;
    }
    tn_view as_matrix = *weight;
    as_matrix.layout = &matrix;
    as_matrix.whole = false;
    made->tensors[SECOND].desc = desc_any(b, &matrix);
    made->tensors[SECOND] = values_packed(b, &as_matrix, &matrix,
                                          primitive_layout(b, primitive_propose(b, made), SECOND));
}

void product_steps(builder *b)
{
    const product sides = product_of(b->node);
    const double terms = (double)sides.left.dims[sides.left.rank - 1];
    const double work = (double)sides.result.count * terms / PRODUCTS_PER_COPY;
    step made = {.kind = dnnl_matmul,
                 .threads = builder_threads(b, work + (double)sides.right.count),
                 .growth = GROWTH_PRODUCT,
                 .terms = terms};
    if (last_matrix(&sides.right).count == sides.right.count) {
        place_shared_weight(b, &made, &sides);
    } else {
        made.tensors[SOURCE] = side_of(b, b->node->inputs[0], &sides.left);
        made.tensors[SECOND] = side_of(b, b->node->inputs[1], &sides.right);
        made.tensors[RESULT].desc = desc_dense(b, &sides.result);
    }
    finish_fused(b, &made, primitive_propose(b, &made));
}
