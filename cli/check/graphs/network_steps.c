/* Steps that are layers of a neural network. */
#include "check/data/schemes.h"
#include "check/graphs/steps.h"

#include <math.h>

/* The weights that keep a sum of so many terms near 1. */
static double gain(int64_t terms)
{
    return 2 / sqrt((double)terms);
}

static value *optional(sketch *s, tn_shape shape)
{
    return one_in(s, 3) ? NULL : weight(s, shape, 1);
}

/* What may follow a product, in any order: a shift or a scale for each channel, an activation and a
 * residual. Now and then a value on the way is needed elsewhere too. */
static void epilogue(sketch *s, value *y, tn_shape channels)
{
    for (int parts = below(s, 6); parts > 0; parts--) {
        if (one_in(s, 8)) {
            keep(s, y);
        }
        int part = below(s, 5);
        if (part < 2) {
            words activation = any_of(s, "relu; relu; gelu; gelu approximate=true; silu; tanh;"
                                         "sigmoid; leaky_relu alpha=0.2; clip min=0 max=1;"
                                         "mul_scalar value=2");
            y = apply(s, ON(y), "%s", activation.text);
        } else if (one_in(s, 8)) {
            y = apply(s, ON(y, apply(s, ON(weight(s, channels, 1)), "add_scalar value=2")), "div");
        } else {
            value *other = part < 4 ? weight(s, channels, 1) : partner(s, y->shape);
            operands both = one_in(s, 4) ? ON(other, y) : ON(y, other);
            y = apply(s, both, "%s", any_of(s, "add; add; add; mul; sub").text);
        }
    }
    keep(s, y);
}

static int64_t any_width(sketch *s, const value *x)
{
    return s->large ? 130 + below(s, 170) : any_size(s, 4000 * last_dim(x) / shape_count(x->shape));
}

void step_product(sketch *s)
{
    value *x = recent_with_axis(s), *y;
    int64_t in = last_dim(x), out = any_width(s, x);
    int form = below(s, 5);
    if (form < 3) {
        value *w = weight(s, TN_SHAPE(out, in), gain(in));
        value *bias = optional(s, TN_SHAPE(out));
        y = form ? apply(s, ON(x, w, bias), "linear")
                 : apply(s, ON(x, apply(s, ON(w), "transpose axis0=0 axis1=1")), "matmul");
        if (one_in(s, 5)) { /* the weight is shared */
            emit(s, apply(s, ON(fresh(s, TN_SHAPE(2, in)), w), "linear"));
        }
    } else {
        bool batched = form == 4 && x->shape.rank > 2;
        tn_shape shape =
            batched ? TN_SHAPE(x->shape.dims[x->shape.rank - 3], in, out) : TN_SHAPE(in, out);
        y = apply(s, ON(x, weight(s, shape, gain(in))), "matmul");
    }
    epilogue(s, y, TN_SHAPE(out));
}

void step_quantized(sketch *s)
{
    value *x = recent_with_axis(s);
    int64_t in = last_dim(x), out = any_width(s, x), block = one_in(s, 2) ? 32 : 5;
    tn_scheme scheme = (tn_scheme)(1 + below(s, TN_SCHEME_COUNT - 1));
    scheme_format parts = scheme_format_of(scheme, 2 + (int32_t)(in % 7), block);
    needs_floats(s);
    if (!sketch_needs(s, parts.values) || !sketch_needs(s, parts.scales)) {
        return;
    }
    const char *dtype = tn_dtype_name(s->dtype);
    int form = below(s, 7);
    tn_shape shape = form == 0 ? TN_SHAPE(in, out) : TN_SHAPE(out, in);
    rng data = {rng_bits(&s->random)};
    value *w = adopt(s, quantized_make(s->device, shape, parts, &data), false);
    if (form == 1) {
        tensor_spec rows = {.dtype = TN_I64, .shape = TN_SHAPE(5), .limit = out};
        keep(s, apply(s, ON(w, source(s, ROLE_INPUT, rows)), "take"));
    } else if (form == 2) {
        keep(s,
             apply(s, ON(fresh(s, x->shape)), "quantize scheme=%s block=%d | dequantize dtype=%s",
                   tn_scheme_name(scheme), (int)parts.block, dtype));
    } else if (form == 0) {
        epilogue(s, apply(s, ON(x, w), "matmul"), TN_SHAPE(out));
    } else {
        epilogue(s, apply(s, ON(x, w, optional(s, TN_SHAPE(out))), "linear"), TN_SHAPE(out));
    }
}

void step_convolution(sketch *s)
{
    value *x = recent_of_rank(s, 4);
    int64_t channels = x->shape.dims[1];
    int groups = one_in(s, 4) ? (int)channels : channels % 2 == 0 && one_in(s, 3) ? 2 : 1;
    int64_t filters = groups * (s->large ? 17 / groups + 1 : any_size(s, groups > 2 ? 2 : 9));
    int side = one_in(s, 4) ? 1 : 3;
    int dilation = one_in(s, 5) ? 2 : 1;
    int stride = one_in(s, 4) ? 2 : 1;
    bool roomy = x->shape.dims[2] > 4 && x->shape.dims[3] > 4;
    int padding = roomy && one_in(s, 3) ? 0 : side / 2 * dilation;
    value *w = weight(s, TN_SHAPE(filters, channels / groups, side, side),
                      gain(channels / groups * side * side));
    value *y = apply(s, ON(x, w, optional(s, TN_SHAPE(filters))),
                     "conv2d stride=%d padding=%d dilation=%d groups=%d", stride, padding, dilation,
                     groups);
    epilogue(s, y, TN_SHAPE(filters, 1, 1));
}

void step_pool(sketch *s)
{
    value *x = recent_of_rank(s, 4);
    words op = any_of(s, "max_pool2d; avg_pool2d");
    keep(s, apply(s, ON(x), "%s kernel=3 padding=1 stride=%d", op.text, 1 + below(s, 2)));
}

void step_norm(sketch *s)
{
    value *x = recent_with_axis(s);
    value *scale = optional(s, TN_SHAPE(last_dim(x)));
    words eps = any_of(s, "1e-5;0.1");
    keep(s, one_in(s, 2) ? apply(s, ON(x, scale), "rms_norm eps=%s", eps.text)
                         : apply(s, ON(x, scale, optional(s, TN_SHAPE(last_dim(x)))),
                                 "layer_norm eps=%s", eps.text));
}

void step_attention(sketch *s)
{
    value *q = recent_of_rank(s, 4);
    tn_shape of_keys = q->shape;
    of_keys.dims[1] = one_in(s, 3) ? 1 : of_keys.dims[1];
    of_keys.dims[2] = any_size(s, 17);
    value *k = fresh(s, of_keys);
    value *v = fresh(s, of_keys), *mask = NULL;
    if (one_in(s, 2)) {
        tensor_spec spec = {.dtype = one_in(s, 2) ? TN_BOOL : s->dtype,
                            .shape = TN_SHAPE(q->shape.dims[2], of_keys.dims[2])};
        mask = source(s, one_in(s, 2) ? ROLE_INPUT : ROLE_CONSTANT, spec);
    }
    words scale = any_of(s, "none;0.1");
    keep(s, apply(s, ON(q, k, v, mask), "attention scale=%s causal=%s", scale.text, any_flag(s)));
}

void step_decode(sketch *s)
{
    value *q = recent_of_rank(s, 4);
    tn_shape of_cache = q->shape;
    int64_t tokens = q->shape.dims[2], room = of_cache.dims[2] += any_size(s, 9);
    tensor_spec spec = {TN_I64, TN_SHAPE(tokens), .limit = room, .distinct = true};
    value *places = source(s, ROLE_INPUT, spec);
    if (last_dim(q) > 1) {
        q = apply(s, ON(q, places), "rope rotary_size=%d interleaved=%s", (int)last_dim(q) / 2 * 2,
                  any_flag(s));
    }
    value *keys = source(s, ROLE_STATE, (tensor_spec){.shape = of_cache});
    value *values = source(s, ROLE_STATE, (tensor_spec){.shape = of_cache});
    apply(s, ON(keys, places, q), "index_assign axis=2");
    apply(s, ON(values, places, partner(s, q->shape)), "index_assign axis=2");
    spec = (tensor_spec){TN_I64, TN_SHAPE(1), .limit = room, .counts = true};
    value *length = source(s, ROLE_INPUT, spec);
    keep(s, apply(s, ON(q, keys, values, length), "attention_up_to causal=%s", any_flag(s)));
}

/* The seed is an input, or state that each run advances. */
void step_dropout(sketch *s)
{
    value *x = recent_with_axis(s);
    value *seed = source(s, one_in(s, 2) ? ROLE_INPUT : ROLE_STATE, (tensor_spec){.dtype = TN_I64});
    if (one_in(s, 2)) {
        x = apply(s, ON(x, seed), "dropout probability=0.25");
    } else {
        value *noise =
            apply(s, ON(seed), "%s shape=%s dtype=%s", any_of(s, "uniform_from; normal_from").text,
                  list_text(x->shape).text, tn_dtype_name(s->dtype));
        x = apply(s, ON(x, noise), "add");
    }
    keep(s, x);
    if (seed->writable) {
        apply(s, ON(seed, apply(s, ON(seed), "add_scalar value=1")), "assign");
    }
}

void step_loss(sketch *s)
{
    value *x = recent_of_rank(s, 2);
    tensor_spec classes = {
        .dtype = TN_I64, .shape = TN_SHAPE(x->shape.dims[0]), .limit = last_dim(x)};
    emit(s, apply(s, ON(x, source(s, ROLE_INPUT, classes)), "cross_entropy ignore_index=none"));
}
