/* Gradients of the reductions and the scans. */
#include "autodiff/rules/rules.h"
#include "base/shape.h"

#include <math.h>

/* The operand's shape with 1 on each reduced axis, and how many elements each result covers. */
typedef struct reduction {
    tn_shape kept;
    double count;
} reduction;

static reduction reduction_of(const step *s)
{
    reduction out = {operand_shape(s, 0), 1};
    uint32_t mask = 0;
    (void)axes_check(&s->args->axes, out.kept.rank, &mask); /* it passed on the way forward */
    for (int32_t axis = 0; axis < out.kept.rank; axis++) {
        if (mask >> axis & 1) {
            out.count *= (double)out.kept.dims[axis];
            out.kept.dims[axis] = 1;
        }
    }
    return out;
}

static tn_tensor *with_axes_kept(const step *s, const tn_tensor *result)
{
    return tn_reshape(result, reduction_of(s).kept);
}

static tn_tensor *as_numbers(const step *s, const tn_tensor *flags)
{
    return tn_cast(flags, s->g->view.dtype);
}

static tn_tensor *sum(step *s, int32_t index)
{
    tn_tensor *g = with_axes_kept(s, s->g);
    g = s->op == TN_OP_MEAN ? tn_div_scalar(g, TN_FLOAT(reduction_of(s).count)) : g;
    return tn_broadcast_to(g, operand_shape(s, index));
}

/* The product of the others, without dividing by a zero. */
static tn_tensor *prod(step *s, int32_t index)
{
    tn_tensor *zeros = is_zero(s->x[index]);
    tn_tensor *safe = tn_where(zeros, constant(s, 1), s->x[index]);
    tn_tensor *own = as_numbers(s, zeros);
    tn_tensor *others_are_nonzero = tn_eq(tn_sum(own, s->args->axes, true), own);
    tn_tensor *others = tn_div(tn_prod(safe, s->args->axes, true), safe);
    return tn_mul(with_axes_kept(s, s->g), only_where(s, others_are_nonzero, others));
}

/* Ties share the gradient equally. */
static tn_tensor *extreme(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    tn_tensor *hits = tn_or(tn_eq(x, with_axes_kept(s, s->y[0])), tn_isnan(x));
    tn_tensor *ties = tn_sum(as_numbers(s, hits), s->args->axes, true);
    return only_where(s, hits, tn_div(with_axes_kept(s, s->g), ties));
}

static tn_tensor *var(step *s, int32_t index)
{
    tn_tensor *centred = tn_sub(s->x[index], tn_mean(s->x[index], s->args->axes, true));
    double divisor = fmax(reduction_of(s).count - s->args->attrs.correction, 0);
    return tn_mul(centred, times(with_axes_kept(s, s->g), 2 / divisor));
}

static tn_tensor *sum_from_the_end(const step *s, const tn_tensor *x)
{
    tn_list axis = TN_AXES(s->args->axis);
    return tn_flip(tn_cumsum(tn_flip(x, axis), (int)s->args->axis), axis);
}

static tn_tensor *cumsum(step *s, int32_t index)
{
    (void)index;
    return sum_from_the_end(s, s->g);
}

/* Before a line's first zero, each later product divides by the element. At that zero, it is left
 * out instead. After it, every product is 0 whatever the element is. */
static tn_tensor *cumprod(step *s, int32_t index)
{
    int axis = (int)s->args->axis;
    const tn_tensor *x = s->x[index];
    tn_tensor *zeros = is_zero(x);
    tn_tensor *seen = tn_cumsum(zeros, axis);
    tn_tensor *is_first = tn_and(zeros, tn_eq_scalar(seen, TN_INT(1)));
    tn_tensor *without = tn_cumprod(tn_where(is_first, constant(s, 1), x), axis);
    tn_tensor *later = sum_from_the_end(s, tn_mul(s->g, tn_cumprod(x, axis)));
    return tn_where(is_first, sum_from_the_end(s, tn_mul(s->g, without)),
                    only_where(s, is_zero(seen), tn_div(later, x)));
}

const gradient_rule reduce_rules[] = {
    {TN_OP_SUM, sum, {0}, false},
    {TN_OP_MEAN, sum, {0}, false},
    {TN_OP_PROD, prod, {X0}, true},
    {TN_OP_MAX, extreme, {X0 | Y}, true},
    {TN_OP_MIN, extreme, {X0 | Y}, true},
    {TN_OP_VAR, var, {X0}, true},
    {TN_OP_CUMSUM, cumsum, {0}, false},
    {TN_OP_CUMPROD, cumprod, {X0}, true},
    {0},
};
