/* rms_norm and layer_norm. form_weight_or_bias then gives them their weights. */
#include "base/shape.h"
#include "graph/passes/forms/match.h"
#include "graph/passes/rewrite.h"

#include <math.h>
#include <tenon/ops.h>

/* The node of this reduction over the last axis, if `view` is its result, and `kept` has the shape
 * of that with the axis kept. */
static const graph_node *match_row_reduction(const matcher *m, const tn_view *view,
                                             const tn_operand *kept, tn_op op)
{
    const graph_node *node = match_reshaped_source(m, view);
    if (!node || node->op != op) {
        return NULL;
    }
    const tn_operand *x = node->views[0].layout;
    uint32_t mask = 0;
    (void)axes_check(&node->args->axes, x->rank, &mask);
    return x->rank > 0 && mask == 1U << (x->rank - 1) && kept->rank == x->rank &&
                   kept->count == view->layout->count &&
                   shape_equal(x->rank - 1, x->dims, x->rank - 1, kept->dims)
               ? node
               : NULL;
}

/* What `view` is the mean of, row by row, or NULL. A sum over the row's length is a mean too. */
static const tn_view *match_row_mean(const matcher *m, const tn_view *view)
{
    const graph_node *last = match_reshaped_source(m, view);
    product scaled;
    if (!last || !match_product(m, last, &scaled)) {
        scaled = (product){.coefficient = 1, .count = 1, .factors = {view}};
    }
    if (scaled.count != 1 || scaled.divides[0]) {
        return NULL;
    }
    tn_op op = scaled.coefficient == 1 ? TN_OP_MEAN : TN_OP_SUM;
    const graph_node *node = match_row_reduction(m, scaled.factors[0], view->layout, op);
    const tn_operand *x = node ? node->views[0].layout : NULL;
    return x && (op == TN_OP_MEAN ||
                 is_about(m, scaled.coefficient, 1.0 / (double)x->dims[x->rank - 1]))
               ? &node->views[0]
               : NULL;
}

static bool is_square_of(const matcher *m, const tn_view *view, const tn_view *x)
{
    const graph_node *node = match_source(m, view);
    double power = 0;
    if (!node || op_table[node->op].family != TN_FAMILY_MAP || !views_equal(&node->views[0], x) ||
        !views_have_one_shape(view, x)) {
        return false;
    }
    return node->op == TN_OP_SQUARE || (node->op == TN_OP_MUL && views_equal(&node->views[1], x)) ||
           (node->op == TN_OP_POW && match_number(m, &node->views[1], &power) && power == 2);
}

/* What `view` is, less the mean of each of its rows, or NULL. */
static const tn_view *match_centred(const matcher *m, const tn_view *view)
{
    const graph_node *sub = match_op(m, view, TN_OP_SUB);
    const tn_view *x =
        sub && sub->views[1].value != TN_NO_VALUE ? match_row_mean(m, &sub->views[1]) : NULL;
    return x && views_equal(x, &sub->views[0]) && views_have_one_shape(x, view) ? x : NULL;
}

/* For a factor that is 1 / sqrt(spread + eps), gives the spread. */
static const tn_view *match_spread(const matcher *m, const tn_view *factor, bool divides,
                                   double *eps)
{
    const graph_node *root = match_op(m, factor, divides ? TN_OP_SQRT : TN_OP_RSQRT);
    const tn_view *spread = root ? match_offset(m, &root->views[0], eps) : NULL;
    return spread && *eps > 0 && isfinite(*eps) ? spread : NULL;
}

static tn_status replace(const matcher *m, tn_op op, const tn_view *x, double eps)
{
    if (!x || !device_knows(m, op) || !views_have_one_shape(x, node_outputs(m->root))) {
        return TN_DECLINED;
    }
    const tn_tensor *input = rewrite_input(m->graph, x);
    const tn_tensor *weight =
        m->root->op == TN_OP_RMS_NORM ? rewrite_input(m->graph, &m->root->views[1]) : TN_NO_TENSOR;
    return rewrite_output(m->graph, node_outputs(m->root),
                          op == TN_OP_RMS_NORM ? tn_rms_norm(input, weight, eps)
                                               : tn_layer_norm(input, weight, TN_NO_TENSOR, eps));
}

static tn_status form_of_quotient(const matcher *m, const tn_view *top, const tn_view *spread,
                                  double eps)
{
    const graph_node *variance = match_row_reduction(m, spread, spread->layout, TN_OP_VAR);
    if (variance) {
        const tn_view *x = match_centred(m, top);
        bool fits =
            x && views_equal(x, &variance->views[0]) && variance->args->attrs.correction == 0;
        return replace(m, TN_OP_LAYER_NORM, fits ? x : NULL, eps);
    }
    const tn_view *squares = match_row_mean(m, spread);
    return replace(m, TN_OP_RMS_NORM, squares && is_square_of(m, squares, top) ? top : NULL, eps);
}

/* The usual layer norm is first found to be an rms norm, and in the next round one of centred rows.
 */
tn_status form_norm(const matcher *m)
{
    const graph_node *root = m->root;
    if (root->op == TN_OP_RMS_NORM) {
        return replace(m, TN_OP_LAYER_NORM, match_centred(m, &root->views[0]),
                       root->args->attrs.eps);
    }
    product whole;
    if (!match_product(m, root, &whole) || whole.count != 2 || whole.coefficient != 1) {
        return TN_DECLINED;
    }
    for (int32_t top = 0; top < 2; top++) {
        double eps = 0;
        const tn_view *spread =
            match_spread(m, whole.factors[1 - top], whole.divides[1 - top], &eps);
        if (spread && !whole.divides[top]) {
            return form_of_quotient(m, whole.factors[top], spread, eps);
        }
    }
    return TN_DECLINED;
}
