/* Ops along a line: reductions, softmax and the norms. */
#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"
#include "layout.h"
#include "ops/ops.h"
#include "run/loops.h"

/* oneDNN adds a line's terms one vector after another, which is accurate enough for so many. */
enum { LONGEST_LINE = 16384 };

/* How many elements could be copied in the time that softmax or a norm takes for one. */
#define NORMALIZING_COST 4.0

enum { PLANE_AXES = 1U << 2 | 1U << 3 };

static int64_t reduced_length(const tn_node *node)
{
    return node->inputs[0]->layout->count / node->outputs[0]->layout->count;
}

/* Into how many equal parts a line is cut, which are reduced first. It is 1 for a short
 * line, and if no number will do. */
static int64_t parts_of(int64_t length)
{
    for (int64_t parts = (length - 1) / LONGEST_LINE + 1; parts <= LONGEST_LINE; parts++) {
        if (length % parts == 0) {
            return parts;
        }
    }
    return 1;
}

bool reduction_takes(const tn_subgraph *offer, const tn_node *node)
{
    (void)offer;
    return reduced_length(node) / parts_of(reduced_length(node)) <= LONGEST_LINE;
}

/* oneDNN is quick only along the last axis, so the reduced axes go to the end. */
static tn_operand reduced_last(const tn_node *node)
{
    const tn_operand *x = node->inputs[0]->layout;
    tn_operand turned = *x;
    int32_t next = 0;
    for (uint32_t reduced = 0; reduced < 2; reduced++) {
        for (int32_t axis = 0; axis < x->rank; axis++) {
            if ((node->reduced_axes >> axis & 1) == reduced) {
                turned.dims[next] = x->dims[axis];
                turned.strides[next++] = x->strides[axis];
            }
        }
    }
    return turned;
}

static const_dnnl_memory_desc_t matrix_desc(builder *b, int64_t rows, int64_t columns)
{
    const tn_operand shape =
        layout_dense(b->node->inputs[0]->layout, 2, (int64_t[]){rows, columns});
    return desc_dense(b, &shape);
}

static step reduction_step(builder *b, tensor source, int64_t rows, int64_t length)
{
    const bool picks = b->algorithm == dnnl_reduction_max || b->algorithm == dnnl_reduction_min;
    step made = {.kind = dnnl_reduction,
                 .algorithm = b->algorithm,
                 .threads = builder_threads(b, (double)rows * (double)length),
                 .lines = {.outer = rows, .length = length, .inner = 1},
                 .growth = GROWTH_SUM,
                 .terms = picks ? 1 : (double)length,
                 .strict_below = picks ? FINITE_SIZE : 0,
                 .loop = picks ? loop_max_or_min : NULL};
    made.tensors[SOURCE] = (tensor){source.region, source.offset, matrix_desc(b, rows, length)};
    made.tensors[RESULT].desc = matrix_desc(b, rows, 1);
    return made;
}

void reduction_steps(builder *b)
{
    const tn_view *x = b->node->inputs[0], *output = b->node->outputs[0];
    const tn_operand turned = reduced_last(b->node);
    const int64_t rows = output->layout->count, length = reduced_length(b->node);
    if (length == 1) {
        region *source = values_row_major(b, x);
        values_copy(b, values_row_major(b, output), layout_dense(&turned, turned.rank, turned.dims),
                    source, turned);
        b->holdings[output->value].is_made = true;
        return;
    }
    if (b->node->op == TN_OP_MEAN && b->node->reduced_axes == PLANE_AXES && turned.rank == 4 &&
        length <= LONGEST_LINE && values_native(b, x).region) {
        plane_mean_steps(b);
        return;
    }
    const int64_t parts = parts_of(length);
    const tn_operand flat = layout_dense(&turned, 1, &turned.count);
    step made = reduction_step(b, values_dense(b, x, &turned, &flat), rows * parts, length / parts);
    if (parts > 1) {
        made.tensors[RESULT] = builder_temporary(b, made.tensors[RESULT].desc);
        primitive_append(b, &made, primitive_propose(b, &made));
        made = reduction_step(b, made.tensors[RESULT], rows, parts);
    }
    finish_plain(b, &made, primitive_propose(b, &made));
}

/* A step on the node's first input, seen as [outer, length] or [outer, length, inner]. */
static step step_along(builder *b, dnnl_primitive_kind_t kind, int32_t axis)
{
    const tn_view *x = b->node->inputs[0];
    int64_t dims[3] = {1, 1, 1};
    for (int32_t i = 0; i < x->layout->rank; i++) {
        dims[i < axis ? 0 : i == axis ? 1 : 2] *= x->layout->dims[i];
    }
    const tn_operand shape = layout_dense(x->layout, dims[2] > 1 ? 3 : 2, dims);
    step made = {.kind = kind,
                 .algorithm = b->algorithm,
                 .threads = builder_threads(b, NORMALIZING_COST * (double)shape.count),
                 .lines = {.outer = dims[0], .length = dims[1], .inner = dims[2]}};
    made.tensors[SOURCE] = values_dense(b, x, x->layout, &shape);
    made.tensors[RESULT].desc = made.tensors[SOURCE].desc;
    return made;
}

void softmax_steps(builder *b)
{
    step made = step_along(b, dnnl_softmax, b->node->axis);
    made.strict_below = FINITE_SIZE;
    made.loop = loop_mend_softmax;
    made.bare = primitive_propose(b, &made);
    finish_plain(b, &made, made.bare);
}

void norm_steps(builder *b)
{
    const tn_node *node = b->node;
    step made = step_along(b, dnnl_layer_normalization, node->inputs[0]->layout->rank - 1);
    made.lines.eps = (float)node->attrs->eps;
    made.lines.flags = node->op == TN_OP_RMS_NORM ? dnnl_rms_norm : 0;
    for (int32_t i = 1; i < node->input_count; i++) {
        const tn_view *vector = node->inputs[i];
        if (vector) {
            made.lines.flags |= i == 1 ? dnnl_use_scale : dnnl_use_shift;
            made.tensors[i == 1 ? SECOND : BIAS] =
                values_dense(b, vector, vector->layout, vector->layout);
        }
    }
    finish_plain(b, &made, primitive_propose(b, &made));
}
