/* Steps of elementwise ops and reductions. */
#include "check/graphs/steps.h"

#include <math.h>

/* Ops that move a value into the domain of the next one. */
#define POSITIVE "abs | add_scalar value=0.5 |"
#define WITHIN_1 "clip min=-0.9 max=0.9 |"
#define WITHIN_3 "clip min=-3 max=3 |"

static bool is_float(const value *x)
{
    return tn_dtype_kind(x->dtype) == TN_KIND_FLOAT;
}

static value *unary(sketch *s, value *x)
{
    static const char *const for_floats[] = {
        "neg; abs; relu; square; sign; clip min=-0.5 max=1; clip min=0.1; clip max=0.3",
        "tanh; sigmoid; silu; gelu; gelu approximate=true; softplus; mish; leaky_relu alpha=0.3",
        "sin; cos; atan; asinh; erf; tanh | exp; mul_scalar value=3 | floor; round; ceil; trunc",
        POSITIVE "log;" POSITIVE "log2;" POSITIVE "sqrt;" POSITIVE "rsqrt;" POSITIVE "recip;"
                 "abs | log1p; abs | add_scalar value=1.5 | acosh",
        WITHIN_1 "asin;" WITHIN_1 "acos;" WITHIN_1 "atanh;" WITHIN_1 "tan;" WITHIN_3 "exp;" WITHIN_3
                 "expm1;" WITHIN_3 "sinh;" WITHIN_3 "cosh"};
    const char *choices =
        is_float(x) ? ONE_OF(s, for_floats) : "neg; abs; relu; square; sign; not; clip min=1 max=7";
    return apply(s, ON(x), "%s", any_of(s, choices).text);
}

void step_unary(sketch *s)
{
    keep(s, unary(s, recent(s)));
}

static value *binary(sketch *s, value *x, value *y)
{
    if (!one_in(s, 4)) {
        return apply(s, ON(x, y), "%s", any_of(s, "add;add;sub;sub;mul;mul;maximum;minimum").text);
    }
    if (!is_float(x)) {
        return apply(s, ON(x, y), "%s", any_of(s, "div;floor_div;rem;and;or;xor;shl;shr").text);
    }
    y = apply(s, ON(y), POSITIVE);
    if (one_in(s, 4)) {
        return apply(s, ON(y, apply(s, ON(x), WITHIN_1)), "pow");
    }
    return apply(s, ON(x, y), "%s", any_of(s, "div;div;atan2").text);
}

void step_binary(sketch *s)
{
    value *x = recent(s);
    value *y = partner(s, x->shape);
    keep(s, one_in(s, 2) ? binary(s, x, y) : binary(s, y, x));
}

void step_scalar(sketch *s)
{
    value *x = recent(s);
    words form = any_of(s, "add_scalar; sub_scalar; scalar_sub; mul_scalar; mul_scalar; div_scalar;"
                           "maximum_scalar; minimum_scalar");
    if (is_float(x) && one_in(s, 6)) {
        form = any_of(s, POSITIVE "pow_scalar;" POSITIVE "scalar_div");
    }
    words number = any_of(s, is_float(x) ? "0.5;-0.7;0.999;1;2;-1;1.3" : "1;2;3;7");
    keep(s, apply(s, ON(x), "%s value=%s", form.text, number.text));
}

static value *condition(sketch *s, value *x)
{
    words test = any_of(s, is_float(x) ? "lt;le;gt;ge" : "lt;le;gt;ge;eq;ne");
    if (one_in(s, 2)) {
        /* At `reduced` a backend may round the scalar, which must not move the step. */
        bool may_round = tn_device_precision(s->spec->pair->device) == TN_PRECISION_REDUCED;
        const char *step = may_round ? "0.3125" : "0.3";
        return apply(s, ON(x), "%s_scalar value=%s", test.text, is_float(x) ? step : "2");
    }
    return apply(s, ON(x, partner(s, x->shape)), "%s", test.text);
}

void step_select(sketch *s)
{
    value *x = recent(s);
    value *flags = condition(s, x);
    if (one_in(s, 3)) {
        value *more = source(s, ROLE_INPUT, (tensor_spec){.dtype = TN_BOOL, .shape = x->shape});
        flags = apply(s, ON(flags, more), "%s", any_of(s, "and; or; xor; and | not").text);
    }
    if (one_in(s, 4)) {
        emit(s, apply(s, ON(flags), "%s", any_of(s, ";;sum;any;all").text));
    }
    value *y = partner(s, x->shape);
    keep(s, apply(s, one_in(s, 2) ? ON(flags, x, y) : ON(flags, y, x), "where"));
}

/* Works on a value in another dtype, and brings it back. */
void step_cast(sketch *s)
{
    static const tn_dtype dtypes[] = {TN_F32, TN_F32, TN_F64, TN_F16, TN_BF16, TN_I32,
                                      TN_I64, TN_I8,  TN_U8,  TN_I16, TN_BOOL, TN_F8E4M3};
    value *x = recent(s);
    tn_dtype dtype = ONE_OF(s, dtypes);
    bool truncates = is_float(x) && tn_dtype_kind(dtype) == TN_KIND_INT;
    x = apply(s, ON(x), "%s cast dtype=%s", truncates ? "mul_scalar value=3 |" : "",
              tn_dtype_name(dtype));
    if ((TN_DTYPES_NUMERIC & TN_DTYPE_BIT(dtype)) && !one_in(s, 4)) {
        value *y = source(s, ROLE_INPUT, (tensor_spec){.dtype = dtype, .shape = x->shape});
        x = apply(s, ON(x, y), "%s", any_of(s, "add; sub; maximum").text);
    }
    if (one_in(s, 2)) {
        emit(s, x);
    }
    keep(s, apply(s, ON(x), "cast dtype=%s %s", tn_dtype_name(s->dtype),
                  truncates ? "| mul_scalar value=0.125" : ""));
}

void step_twins(sketch *s)
{
    static const char *const pairs[][2] = {
        {"square", "square"},
        {"mul_scalar value=2", "mul_scalar value=3"},
        {"sub_scalar value=1", "scalar_sub value=1"},
        {"leaky_relu alpha=0.1", "leaky_relu alpha=0.4"},
        {"clip min=0", "clip max=0"},
        {"abs", "flip | abs"},
        {"softmax axis=0", "softmax axis=-1"},
        {"max axes=0 keepdims=true", "max axes=-1 keepdims=true"},
        {"sort", "sort descending=true"}};
    value *x = recent_with_axis(s);
    const char *const *texts = ONE_OF(s, pairs);
    value *first = apply(s, ON(x), "%s", texts[0]);
    value *second = apply(s, ON(x), "%s", texts[1]);
    keep(s, first);
    keep(s, apply(s, ON(first, second), "%s", any_of(s, "add; mul").text));
}

void step_reduce(sketch *s)
{
    value *x = recent_with_axis(s);
    tn_shape axes = {0};
    int sure = one_in(s, 2) ? x->shape.rank - 1 : below(s, x->shape.rank);
    double terms = 1;
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        if (axis == sure || one_in(s, 3)) {
            axes.dims[axes.rank++] = axis;
            terms *= (double)x->shape.dims[axis];
        }
    }
    words op = any_of(s, is_float(x) ? "sum;sum;mean;mean;max;min;var" : "sum;max;min");
    bool keeps = one_in(s, 2);
    value *y = apply(s, ON(x), "%s axes=%s keepdims=%s", op.text, list_text(axes).text,
                     keeps ? "true" : "false");
    if (op.text[0] == 's' && is_float(x)) {
        emit(s, y);
        y = apply(s, ON(y), "div_scalar value=%g", pow(terms, 0.75));
    }
    if (keeps && y->dtype == x->dtype) {
        keep(s, apply(s, ON(x, y), "sub"));
    } else {
        emit(s, y);
    }
}

void step_along(sketch *s)
{
    value *x = recent_with_axis(s);
    int axis = one_in(s, 2) ? x->shape.rank - 1 : below(s, x->shape.rank);
    if (one_in(s, 5)) {
        value *best = apply(s, ON(x), "topk k=%d axis=%d", 1 + below(s, x->shape.dims[axis]), axis);
        emit(s, best + 1);
        keep(s, best);
        return;
    }
    words op = any_of(s, "softmax; softmax; log_softmax; sort; argmax; argmin;"
                         "div_scalar value=4 | cumsum");
    keep(s, apply(s, ON(x), "%s axis=%d", op.text, axis));
}
