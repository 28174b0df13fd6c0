#include "graph/passes/forms/match.h"
#include "base/layout.h"
#include "base/shape.h"
#include "graph/ir/node_call.h"
#include "ops/run/route.h"
#include "tensor/copy/read_write.h"

#include <float.h>
#include <math.h>

const graph_node *match_reshaped_source(const matcher *m, const tn_view *view)
{
    if (!view->whole || m->graph->values.items[view->value].kind != VALUE_TEMPORARY) {
        return NULL;
    }
    const value_usage *use = &m->usage[view->value];
    if (use->producer == NO_NODE || use->last_change != NO_NODE || use->read_count != 1) {
        return NULL;
    }
    const graph_node *node = m->nodes->items[use->producer];
    for (int32_t i = 0; i < node->input_count; i++) {
        int32_t value = node->views[i].value;
        if (value != TN_NO_VALUE && m->changed[value] > use->producer) {
            return NULL;
        }
    }
    return node->is_irregular ? NULL : node;
}

const graph_node *match_source(const matcher *m, const tn_view *view)
{
    const graph_node *node = match_reshaped_source(m, view);
    return node && views_have_one_shape(view, node_outputs(node)) ? node : NULL;
}

const graph_node *match_op(const matcher *m, const tn_view *view, tn_op op)
{
    const graph_node *node = match_source(m, view);
    return node && node->op == op ? node : NULL;
}

bool views_equal(const tn_view *a, const tn_view *b)
{
    return a->value == b->value &&
           (a->layout == b->layout || (a->whole && b->whole && views_have_one_shape(a, b)));
}

bool views_have_one_shape(const tn_view *a, const tn_view *b)
{
    return shape_equal(a->layout->rank, a->layout->dims, b->layout->rank, b->layout->dims);
}

bool match_number(const matcher *m, const tn_view *view, double *number)
{
    if (view_is_scalar(view)) {
        *number = view_scalar(view).real;
        return true;
    }
    const graph_value *value = &m->graph->values.items[view->value];
    if (view->layout->count != 1 || value->kind != VALUE_CONSTANT) {
        return false;
    }
    tn_operand placed = *view->layout;
    tn_scalar scalar = TN_NO_SCALAR;
    placed.buffer = value->tensor->view.buffer;
    saved_error earlier = error_suspend();
    tn_status status =
        view_read_scalar(m->graph->device, &placed, view_offset(&placed, value->start), &scalar);
    error_resume(earlier, true);
    *number = scalar.real;
    return status == TN_OK;
}

bool is_about(const matcher *m, double number, double exact)
{
    tn_dtype dtype = m->root->dtype;
    double epsilon = dtype == TN_F64    ? 4 * DBL_EPSILON
                     : dtype == TN_F16  ? 0x1p-10
                     : dtype == TN_BF16 ? 0x1p-7
                                        : 4 * FLT_EPSILON;
    return fabs(number - exact) <= epsilon * fabs(exact);
}

const tn_view *match_offset(const matcher *m, const tn_view *view, double *number)
{
    const graph_node *add = match_op(m, view, TN_OP_ADD);
    for (int32_t i = 0; add && i < 2; i++) {
        if (match_number(m, &add->views[1 - i], number)) {
            return add->views[i].value == TN_NO_VALUE ? NULL : &add->views[i];
        }
    }
    return NULL;
}

/* No form has more levels of products than this. */
enum { MOST_LEVELS = 4 };

static bool is_product(const graph_node *node)
{
    return node->op == TN_OP_MUL || node->op == TN_OP_DIV || node->op == TN_OP_RECIP ||
           node->op == TN_OP_NEG;
}

static bool add_operands(const matcher *m, const graph_node *node, bool divides, int levels,
                         product *out);

static bool add_factor(const matcher *m, const tn_view *view, bool divides, int levels,
                       product *out)
{
    double number = 0;
    if (match_number(m, view, &number)) {
        out->coefficient *= divides ? 1 / number : number;
        return true;
    }
    const graph_node *node = levels > 0 ? match_source(m, view) : NULL;
    if (node && is_product(node)) {
        return add_operands(m, node, divides, levels - 1, out);
    }
    if (out->count == MOST_FACTORS) {
        return false;
    }
    out->factors[out->count] = view;
    out->divides[out->count++] = divides;
    return true;
}

static bool add_operands(const matcher *m, const graph_node *node, bool divides, int levels,
                         product *out)
{
    out->coefficient *= node->op == TN_OP_NEG ? -1 : 1;
    return add_factor(m, &node->views[0], divides != (node->op == TN_OP_RECIP), levels, out) &&
           (node->input_count == 1 ||
            add_factor(m, &node->views[1], divides != (node->op == TN_OP_DIV), levels, out));
}

bool match_product(const matcher *m, const graph_node *node, product *out)
{
    *out = (product){.coefficient = 1};
    return is_product(node) && add_operands(m, node, false, MOST_LEVELS, out);
}

bool match_product_view(const matcher *m, const tn_view *view, product *out)
{
    *out = (product){.coefficient = 1};
    return add_factor(m, view, false, MOST_LEVELS, out);
}

bool match_vector(const tn_view *view, const tn_operand *result, int32_t axis, tn_operand *vector)
{
    const tn_operand *layout = view->layout;
    int32_t own = axis - (result->rank - layout->rank);
    if (view->value == TN_NO_VALUE || axis < 0 || own < 0 || layout->rank > result->rank ||
        layout->dims[own] != result->dims[axis] || layout->count != result->dims[axis]) {
        return false;
    }
    *vector = *layout;
    return layout_reshape(vector, 1, &layout->count);
}

bool device_knows(const matcher *m, tn_op op)
{
    return device_has_kernel(m->graph->device, op, m->root->dtype);
}
