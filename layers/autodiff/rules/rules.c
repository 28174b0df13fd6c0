#include "autodiff/rules/rules.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/compose/compose.h"
#include "ops/compose/compositions.h"
#include "ops/run/route.h"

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
    return widened_to(x, wide_dtype(s));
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

bool has_kernel(const step *s, tn_op op)
{
    return device_has_kernel(s->g->device, op, s->g->view.dtype);
}

tn_tensor *only_where(const step *s, const tn_tensor *condition, const tn_tensor *x)
{
    return tn_where(condition, x, constant(s, 0));
}
