/* softmax(scale * q k' + mask) v, where the mask may also be a where with -infinity. */
#include "base/shape.h"
#include "graph/passes/forms/match.h"
#include "graph/passes/rewrite.h"
#include "ops/run/route.h"

#include <math.h>
#include <tenon/ops.h>

typedef struct attention_form {
    const graph_node *scores; /* the product of q and the transpose of k */
    double scale;
    const tn_view *mask; /* or NULL */
    bool mask_hides;     /* its true elements are those that are left out */
} attention_form;

static bool match_scores(const matcher *m, const tn_view *view, const tn_view *weights,
                         attention_form *form)
{
    product scaled;
    if (view->value == TN_NO_VALUE || !match_product_view(m, view, &scaled) || scaled.count != 1 ||
        scaled.divides[0] || !(scaled.coefficient > 0) || !isfinite(scaled.coefficient)) {
        return false;
    }
    form->scale = scaled.coefficient;
    form->scores = match_op(m, scaled.factors[0], TN_OP_MATMUL);
    return form->scores && form->scores->dtype == m->root->dtype &&
           views_have_one_shape(scaled.factors[0], weights);
}

static bool match_masked(const matcher *m, const tn_view *view, attention_form *form)
{
    const graph_node *add = match_op(m, view, TN_OP_ADD);
    const graph_node *where = match_op(m, view, TN_OP_WHERE);
    for (int32_t i = 0; i < 2; i++) {
        double fill = 0;
        if (add && match_scores(m, &add->views[i], view, form)) {
            form->mask = &add->views[1 - i];
            return form->mask->layout->rank > 0 && device_knows(m, TN_OP_MAX) &&
                   device_knows(m, TN_OP_SUB);
        }
        if (where && match_scores(m, &where->views[1 + i], view, form) &&
            match_number(m, &where->views[2 - i], &fill) && fill == -INFINITY) {
            const tn_device *device = m->graph->device;
            form->mask = &where->views[0];
            form->mask_hides = i == 1;
            return form->mask->layout->rank > 0 && device_has_kernel(device, TN_OP_NOT, TN_BOOL) &&
                   device_has_kernel(device, TN_OP_ANY, TN_BOOL) &&
                   device_has_cast(device, TN_BOOL, m->root->dtype) && device_knows(m, TN_OP_DIV);
        }
    }
    return match_scores(m, view, view, form);
}

static bool have_one_batch(const tn_operand *a, const tn_operand *b)
{
    return a->rank >= 2 && a->rank <= 4 && a->rank == b->rank &&
           shape_equal(a->rank - 2, a->dims, b->rank - 2, b->dims);
}

static const tn_tensor *with_four_axes(tn_graph *graph, const tn_view *view)
{
    tn_list added = {4 - view->layout->rank, {0, 1, 2}};
    return tn_unsqueeze(rewrite_input(graph, view), added);
}

/* For a row whose keys are all hidden, attention gives zeros, and the spelled-out form gives NaN.
 */
static tn_tensor *with_hidden_rows_as_nan(const tn_tensor *result, const tn_tensor *mask)
{
    if (tn_tensor_dtype(mask) == TN_BOOL) {
        return tn_div(result, tn_cast(tn_any(mask, TN_AXES(-1), true), tn_tensor_dtype(result)));
    }
    tn_tensor *highest = tn_max(mask, TN_AXES(-1), true);
    return tn_sub(result, tn_sub(highest, highest));
}

static tn_status replace(const matcher *m, const attention_form *form)
{
    tn_graph *graph = m->graph;
    const tn_view *output = node_outputs(m->root);
    const tn_tensor *mask = form->mask ? with_four_axes(graph, form->mask) : TN_NO_TENSOR;
    mask = form->mask_hides ? tn_not(mask) : mask;
    const tn_tensor *result =
        tn_attention(with_four_axes(graph, &form->scores->views[0]),
                     tn_transpose(with_four_axes(graph, &form->scores->views[1]), 2, 3),
                     with_four_axes(graph, &m->root->views[1]), mask, TN_FLOAT(form->scale), false);
    result = result && form->mask ? with_hidden_rows_as_nan(result, mask) : result;
    return rewrite_output(
        graph, output,
        tn_reshape(result, tn_shape_make(output->layout->rank, output->layout->dims)));
}

tn_status form_attention(const matcher *m)
{
    const graph_node *root = m->root;
    const graph_node *softmax =
        root->op == TN_OP_MATMUL ? match_op(m, &root->views[0], TN_OP_SOFTMAX) : NULL;
    attention_form form = {0};
    if (!softmax || softmax->args->axis != softmax->views[0].layout->rank - 1 ||
        !device_knows(m, TN_OP_ATTENTION) || !match_masked(m, &softmax->views[0], &form)) {
        return TN_DECLINED;
    }
    const tn_operand *q = form.scores->views[0].layout;
    return have_one_batch(q, form.scores->views[1].layout) &&
                   have_one_batch(q, root->views[1].layout)
               ? replace(m, &form)
               : TN_DECLINED;
}
