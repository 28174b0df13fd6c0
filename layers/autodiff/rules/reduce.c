/* Gradients of the reductions and the scans. No block cuts a line, which may be the whole operand,
 * so the longer formulas release their temporaries as they go. */
#include "autodiff/rules/rules.h"
#include "tensor/scope.h"

#include <math.h>

/* How many elements each one of the result covers. */
static double reduced_count(const step *s)
{
    tn_shape shape = operand_shape(s, 0);
    uint32_t axes = reduced_axes(s);
    double count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        count *= axes >> axis & 1 ? (double)shape.dims[axis] : 1;
    }
    return count;
}

static tn_tensor *with_axes_kept(const step *s, const tn_tensor *result)
{
    return tn_reshape(result, reduced_shape(s));
}

static tn_tensor *count_true(const step *s, const tn_tensor *flags)
{
    scope numbers;
    scope_enter(&numbers);
    return scope_leave(&numbers, tn_sum(tn_cast(flags, s->g->view.dtype), s->args->axes, true));
}

static tn_tensor *sum(step *s, int32_t index)
{
    return tn_broadcast_to(with_axes_kept(s, s->g), operand_shape(s, index));
}

static tn_tensor *mean(step *s, int32_t index)
{
    return tn_broadcast_to(tn_div_scalar(with_axes_kept(s, s->g), TN_FLOAT(reduced_count(s))),
                           operand_shape(s, index));
}

/* Whether each element's line has no zero apart from that element. */
static tn_tensor *others_are_nonzero(const step *s, const tn_tensor *zeros)
{
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *own = tn_cast(zeros, s->g->view.dtype);
    return scope_leave(&temporaries, tn_eq(tn_sum(own, s->args->axes, true), own));
}

/* The product of the others, without dividing by a zero. */
static tn_tensor *prod(step *s, int32_t index)
{
    scope temporaries;
    tn_tensor *zeros = is_zero(s->x[index]);
    tn_tensor *is_nonzero = others_are_nonzero(s, zeros);
    scope_enter(&temporaries);
    tn_tensor *safe = tn_where(zeros, constant(s, 1), s->x[index]);
    tn_tensor *others = tn_div(tn_prod(safe, s->args->axes, true), safe);
    tn_release(safe);
    others = scope_leave(&temporaries, only_where(s, is_nonzero, others));
    return tn_mul(with_axes_kept(s, s->g), others);
}

/* Ties share the gradient equally. */
static tn_tensor *extreme(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    tn_tensor *hits = tn_or(tn_eq(x, with_axes_kept(s, s->y[0])), tn_isnan(x));
    return only_where(s, hits, tn_div(with_axes_kept(s, s->g), count_true(s, hits)));
}

static tn_tensor *var(step *s, int32_t index)
{
    tn_tensor *centred = tn_sub(s->x[index], tn_mean(s->x[index], s->args->axes, true));
    double divisor = fmax(reduced_count(s) - s->args->attrs.correction, 0);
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

/* The running products of the elements of `x` that `included` marks. */
static tn_tensor *running_products(const step *s, const tn_tensor *x, const tn_tensor *included)
{
    scope factors;
    scope_enter(&factors);
    return scope_leave(&factors,
                       tn_cumprod(tn_where(included, x, constant(s, 1)), (int)s->args->axis));
}

/* For each element, the sum of the marked products from there on, weighted by their gradients. It
 * releases `products`. */
static tn_tensor *later_products(const step *s, tn_tensor *products, const tn_tensor *included)
{
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *terms = tn_mul(s->g, products);
    tn_release(products);
    tn_tensor *marked = only_where(s, included, terms);
    tn_release(terms);
    return scope_leave(&temporaries, sum_from_the_end(s, marked));
}

/* Before a line's first zero, each later product divides by the element. At that zero, the products
 * up to the second zero leave it out instead. After it, every product is 0 whatever the element
 * is. */
static tn_tensor *cumprod(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    tn_tensor *zeros = is_zero(x);
    tn_tensor *zeros_so_far = tn_cumsum(zeros, (int)s->args->axis);
    tn_tensor *before_first = is_zero(zeros_so_far);
    tn_tensor *from_first = tn_eq_scalar(zeros_so_far, TN_INT(1));
    tn_release(zeros_so_far);
    tn_tensor *at_first = tn_and(from_first, zeros);

    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *nonzero = tn_where(zeros, constant(s, 1), x);
    tn_tensor *tail = running_products(s, nonzero, from_first);
    tn_release(nonzero);
    tn_tensor *tail_sums = later_products(s, tail, from_first);
    tn_tensor *head = running_products(s, x, before_first);
    tn_tensor *first_gradient = tn_escape(tn_mul(head, tail_sums));
    tn_release(tail_sums);
    tn_tensor *earlier =
        scope_leave(&temporaries, tn_div(later_products(s, head, before_first), x));
    return tn_where(at_first, first_gradient, only_where(s, before_first, earlier));
}

const gradient_rule reduce_rules[] = {
    {TN_OP_SUM, sum, {0}, 0},
    {TN_OP_MEAN, mean, {0}, 0},
    {TN_OP_PROD, prod, {X0}, WIDENS | BY_KEPT_AXES},
    {TN_OP_MAX, extreme, {X0 | Y}, WIDENS | BY_KEPT_AXES | FEW_TEMPORARIES},
    {TN_OP_MIN, extreme, {X0 | Y}, WIDENS | BY_KEPT_AXES | FEW_TEMPORARIES},
    {TN_OP_VAR, var, {X0}, WIDENS | BY_KEPT_AXES | FEW_TEMPORARIES},
    {TN_OP_CUMSUM, cumsum, {0}, 0},
    {TN_OP_CUMPROD, cumprod, {X0}, WIDENS | BY_LINES},
    {0},
};
