#include "autodiff/rules/rules.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "ops/compose/compose.h"
#include "ops/compose/compositions.h"

int64_t job_size(const step *s, int32_t operands)
{
    /* Broadcast views can be as large as a shape allows, and their sum must not overflow. */
    const int64_t most = INT64_MAX / (RULE_OPERANDS + 1);
    int64_t size = s->g->view.count < most ? s->g->view.count : most;
    for (int32_t i = 0; i < operands && i < s->node->edge_count; i++) {
        const tn_shape *shape = &s->node->edges[i].shape;
        int64_t count = shape_product(shape->dims, 0, shape->rank);
        size += count < most ? count : most;
    }
    return size;
}

uint32_t reduced_axes(const step *s)
{
    uint32_t mask = 0;
    /* The axes passed this check on the way forward. */
    (void)axes_check(&s->args->axes, s->node->edges[0].shape.rank, &mask);
    return mask;
}

tn_shape reduced_shape(const step *s)
{
    tn_shape shape = operand_shape(s, 0);
    uint32_t axes = reduced_axes(s);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = axes >> axis & 1 ? 1 : shape.dims[axis];
    }
    return shape;
}

tn_dtype wide_dtype(const step *s)
{
    return device_compute_dtype(s->g->device, s->g->view.dtype);
}

tn_tensor *widened(const step *s, const tn_tensor *x)
{
    tn_dtype wide = wide_dtype(s);
    if (x && x->quantized) {
        return tn_dequantize(x, wide);
    }
    return x && dtype_in(x->view.dtype, TN_DTYPES_FLOAT) ? as_dtype(x, wide) : tn_clone(x);
}

tn_tensor *sum_to_shape(const tn_tensor *gradient, tn_shape shape)
{
    if (!gradient) {
        return NULL;
    }
    const tn_operand *view = &gradient->view;
    int32_t added = view->rank - shape.rank;
    tn_list axes = {0};
    bool fits = added >= 0;
    for (int32_t axis = 0; axis < view->rank && fits; axis++) {
        int64_t size = axis < added ? 1 : shape.dims[axis - added];
        fits = size == 1 || size == view->dims[axis];
        if (size != view->dims[axis]) {
            axes.values[axes.count++] = axis;
        }
    }
    if (!fits || dtype_table[view->dtype].kind != TN_KIND_FLOAT) {
        return fail_null(TN_ERR_SHAPE, "expected a float gradient of shape %s, got %s %s",
                         SHAPE_TEXT(shape), tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
    }
    tn_tensor *sum = axes.count ? tn_sum(gradient, axes, true) : tn_clone(gradient);
    return added ? tn_reshape(sum, shape) : sum;
}

tn_status deposit(tn_tensor *place, const tn_tensor *share, bool add)
{
    if (!place) {
        return failed();
    }
    tn_tensor *sum = as_dtype(sum_to_shape(share, tn_tensor_shape(place)), place->view.dtype);
    return tn_assign(place, add ? tn_add(place, sum) : sum);
}

tn_tensor *new_total(const step *s, tn_shape shape, tn_dtype dtype)
{
    return full_beside(s->g, dtype, shape, TN_NO_SCALAR);
}

tn_tensor *filled(const step *s, tn_shape shape, double value)
{
    return full_beside(s->g, s->g->view.dtype, shape, TN_FLOAT(value));
}

tn_tensor *constant(const step *s, double value)
{
    return filled(s, TN_SHAPE_SCALAR, value);
}

bool runs_on_device(const step *s, tn_op op)
{
    return device_can_run(s->g->device, op, s->g->view.dtype);
}

tn_tensor *only_where(const step *s, const tn_tensor *condition, const tn_tensor *x)
{
    return tn_where(condition, x, constant(s, 0));
}
