/* Steps that spell an op out, in the ways in which models do. Now and then one thing is amiss, so
 * that it is another function, or so that raising it to the op would lose or misread a value. */
#include "check/graphs/steps.h"

/* A number as a scalar, or as a constant with one element. */
static value *with_number(sketch *s, value *x, const char *op, const char *number)
{
    if (!one_in(s, 4)) {
        return apply(s, ON(x), "%s_scalar value=%s", op, number);
    }
    value *any = source(s, ROLE_CONSTANT, (tensor_spec){.shape = TN_SHAPE(1)});
    return apply(s, ON(x, apply(s, ON(any), "clip min=%s max=%s", number, number)), "%s", op);
}

/* In the middle of a form, `part` may be needed elsewhere too, or `operand` may be overwritten. */
static value *disturb(sketch *s, value *part, value *operand)
{
    if (one_in(s, 10)) {
        emit(s, part);
    } else if (operand->writable && one_in(s, 8)) {
        apply(s, ON(operand, fresh(s, operand->shape)), "assign");
    }
    return part;
}

static value *multiply(sketch *s, value *a, value *b)
{
    return apply(s, one_in(s, 2) ? ON(a, b) : ON(b, a), "mul");
}

static value *spell_silu(sketch *s, value *x, bool amiss)
{
    value *top = amiss ? apply(s, ON(x), "flip") : x;
    if (one_in(s, 2)) {
        return multiply(s, top, disturb(s, apply(s, ON(x), "sigmoid"), x));
    }
    value *power = disturb(s, apply(s, ON(x), "neg | exp"), x);
    return apply(s, ON(top, with_number(s, power, "add", "1")), "div");
}

static value *spell_gelu(sketch *s, value *x, bool amiss)
{
    value *gate;
    if (one_in(s, 2)) {
        gate = one_in(s, 2) ? with_number(s, x, "mul", amiss ? "0.7" : "0.7071067811865476")
                            : with_number(s, x, "div", amiss ? "1.4" : "1.4142135623730951");
        gate = apply(s, ON(gate), "erf");
    } else {
        value *cube = one_in(s, 2) ? multiply(s, apply(s, ON(x, x), "mul"), x)
                                   : apply(s, ON(x), "pow_scalar value=3");
        gate = apply(s, ON(x, with_number(s, cube, "mul", amiss ? "0.05" : "0.044715")), "add");
        if (one_in(s, 4)) {
            gate = with_number(s, gate, "mul", "1.5957691216057308");
            return multiply(s, x, disturb(s, apply(s, ON(gate), "sigmoid"), x));
        }
        gate = apply(s, ON(with_number(s, gate, "mul", "0.7978845608028654")), "tanh");
    }
    gate = with_number(s, disturb(s, gate, x), "add", "1");
    return one_in(s, 2) ? with_number(s, multiply(s, x, gate), "mul", "0.5")
                        : multiply(s, with_number(s, x, "mul", "0.5"), gate);
}

static value *mean_of(sketch *s, value *x, int axis)
{
    if (one_in(s, 3)) {
        return apply(s, ON(x), "sum axes=%d keepdims=true | div_scalar value=%d", axis,
                     (int)last_dim(x));
    }
    return one_in(s, 4) ? apply(s, ON(x), "mean axes=%d | unsqueeze axes=%d", axis, axis)
                        : apply(s, ON(x), "mean axes=%d keepdims=true", axis);
}

static value *spell_norm(sketch *s, value *x, bool amiss)
{
    int odd_one = amiss ? below(s, 2) : -1;
    value *top = x, *spread;
    if (!one_in(s, 3)) {
        top = apply(s, ON(x, disturb(s, mean_of(s, x, odd_one == 0 ? 0 : -1), x)), "sub");
    }
    if (one_in(s, 4)) {
        spread = apply(s, ON(x), "var axes=-1 keepdims=true correction=%s", amiss ? "0.5" : "0");
    } else {
        value *squares =
            one_in(s, 2) ? multiply(s, top, top)
                         : apply(s, ON(top), "%s", any_of(s, "square; pow_scalar value=2").text);
        spread = mean_of(s, squares, odd_one == 1 ? 0 : -1);
    }
    spread = with_number(s, disturb(s, spread, top), "add", "0.01");
    value *y =
        one_in(s, 2)
            ? multiply(s, top, apply(s, ON(spread), "%s", any_of(s, "rsqrt; sqrt | recip").text))
            : apply(s, ON(top, apply(s, ON(spread), "sqrt")), "div");
    y = spells(s, y, top == x ? TN_OP_RMS_NORM : TN_OP_LAYER_NORM, ON(x));
    for (int part = 0; part < 3 && !one_in(s, 3); part++) {
        value *other = one_in(s, 4) ? partner(s, x->shape) : weight(s, TN_SHAPE(last_dim(x)), 1);
        y = apply(s, ON(y, other), (part == 1) != one_in(s, 6) ? "add" : "mul");
    }
    return y;
}

/* A row whose keys are all hidden gives NaN. */
static value *hide_keys(sketch *s, value *scores)
{
    int32_t rank = scores->shape.rank;
    tensor_spec spec = {.dtype = TN_BOOL, .shape = tn_shape_make(2, scores->shape.dims + rank - 2)};
    value *flags = source(s, one_in(s, 2) ? ROLE_INPUT : ROLE_CONSTANT, spec);
    value *any = source(s, ROLE_CONSTANT, (tensor_spec){.shape = TN_SHAPE(1)});
    value *lowest = apply(s, ON(any), "minimum_scalar value=-inf");
    if (one_in(s, 3)) {
        return apply(s, ON(scores, apply(s, ON(flags, any, lowest), "where")), "add");
    }
    return apply(s, one_in(s, 2) ? ON(flags, scores, lowest) : ON(flags, lowest, scores), "where");
}

static value *spell_attention(sketch *s, value *q, bool amiss)
{
    tn_shape of_keys = q->shape;
    of_keys.dims[of_keys.rank - 2] = any_size(s, 17);
    value *k = fresh(s, of_keys);
    value *scores = apply(s, ON(q, apply(s, ON(k), "transpose axis0=-1 axis1=-2")), "matmul");
    if (!one_in(s, 4)) {
        scores = one_in(s, 2) ? with_number(s, scores, "mul", "0.25")
                              : with_number(s, scores, "div", "3");
    }
    if (one_in(s, 3)) {
        scores = apply(s, ON(scores, partner(s, scores->shape)), "add");
    } else if (one_in(s, 2) && !s->abandoned) {
        scores = hide_keys(s, scores);
    }
    value *weights = disturb(s, apply(s, ON(scores), "softmax axis=%d", amiss ? -2 : -1), k);
    value *v = fresh(s, of_keys);
    return spells(s, apply(s, ON(weights, v), "matmul"), TN_OP_ATTENTION, ON(q, k, v));
}

void step_spelled_out(sketch *s)
{
    needs_floats(s);
    bool amiss = one_in(s, 5);
    int form = below(s, 7);
    if (form < 3) {
        value *x = recent(s), *y = (form == 0 ? spell_silu : spell_gelu)(s, x, amiss);
        keep(s, spells(s, y, form == 0 ? TN_OP_SILU : TN_OP_GELU, ON(x)));
    } else {
        keep(s, form < 5 ? spell_norm(s, recent_with_axis(s), amiss)
                         : spell_attention(s, recent_of_rank(s, 2 + below(s, 3)), amiss));
    }
}
