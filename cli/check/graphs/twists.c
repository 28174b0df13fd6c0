#include "check/graphs/twists.h"

#include "check/graphs/choices.h"

static value *constant(sketch *s, tn_shape shape)
{
    return source(s, ROLE_CONSTANT, (tensor_spec){.shape = shape});
}

static value *input_like(sketch *s, const value *x)
{
    return source(s, ROLE_INPUT, (tensor_spec){.shape = x->shape});
}

static value *swapped(sketch *s, value *x, const char *ops)
{
    value *y = input_like(s, x);
    return apply(s, s->spec->second ? ON(y, x) : ON(x, y), "%s", ops);
}

static value *rewired(sketch *s, value *x, const char *ops)
{
    value *y = input_like(s, x);
    return apply(s, ON(apply(s, ON(x, y), "mul"), s->spec->second ? y : x), "%s", ops);
}

/* The input is viewed, and not the result. */
static value *viewed(sketch *s, value *x, const char *ops)
{
    return apply(s, ON(x, apply(s, ON(input_like(s, x)), "%s", ops)), "sub");
}

static value *written_through(sketch *s, value *x, const char *ops)
{
    value *state = source(s, ROLE_STATE, (tensor_spec){.shape = x->shape});
    value *part = apply(s, ON(x), "slice axis=-1 stop=2 | neg");
    apply(s, ON(apply(s, ON(state), "%s", ops), part), "assign");
    return state;
}

static value *other_output(sketch *s, value *x, const char *ops)
{
    value *y = apply(s, ON(x), "%s", ops);
    emit(s, s->spec->second ? x : y);
    return apply(s, ON(x, y), "mul");
}

static value *other_role(sketch *s, value *x, const char *ops)
{
    role kind = s->spec->second ? ROLE_STATE : ROLE_CONSTANT;
    return apply(s, ON(x, source(s, kind, (tensor_spec){.shape = x->shape})), "%s", ops);
}

static value *other_constant(sketch *s, value *x, const char *ops)
{
    s->random.state += s->spec->second;
    return apply(s, ON(x, constant(s, TN_SHAPE(last_dim(x), last_dim(x)))), "%s", ops);
}

static value *other_last_element(sketch *s, value *x, const char *ops)
{
    value *c = apply(s, ON(constant(s, x->shape)), "reshape shape=-1");
    c = apply(s, ON(c), "slice stop=-1 | pad before=0 after=1 value=%d | reshape shape=%s",
              s->spec->second, list_text(x->shape).text);
    return apply(s, ON(x, c), "%s", ops);
}

static value *convolved(sketch *s, value *x, const char *ops)
{
    int64_t channels = x->shape.dims[1];
    return apply(s, ON(x, constant(s, TN_SHAPE(channels, channels, 3, 3))), "%s", ops);
}

static value *with_ints(sketch *s, value *x, const char *ops)
{
    tensor_spec spec = {TN_I64, TN_SHAPE(1), .limit = 9, .counts = true};
    return apply(s, ON(x, source(s, ROLE_INPUT, spec)), "%s", ops);
}

static value *attended(sketch *s, value *x, const char *ops)
{
    return apply(s, ON(x, input_like(s, x), x), "%s", ops);
}

/* clang-format off */
const graph_twist graph_twists[] = {
    {"nothing", {"abs", "abs"}},
    {"op", {"relu", "abs"}},
    {"dtype", {"abs", "abs"}, .dtypes = {TN_F32, TN_I32}},
    {"half-dtype", {"abs", "abs"}, .dtypes = {TN_F16, TN_BF16}},
    {"inner-dtype", {"cast dtype=i8 | cast dtype=f32", "cast dtype=u8 | cast dtype=f32"}},
    {"scalar", {"mul_scalar value=2", "mul_scalar value=3"}},
    {"close-scalar", {"mul_scalar value=0.5", "mul_scalar value=0.5001"}},
    {"int-scalar", {"add_scalar value=1", "add_scalar value=4294967297"}, .dtypes = {TN_I64, TN_I64}},
    {"scalar-side", {"sub_scalar value=1", "scalar_sub value=1"}},
    {"alpha", {"leaky_relu alpha=0.1", "leaky_relu alpha=0.2"}},
    {"approximate", {"gelu", "gelu approximate=true"}},
    {"bound", {"clip min=-1 max=0.5", "clip min=-1 max=0.7"}},
    {"axis", {"softmax axis=2", "softmax axis=3"}},
    {"axes", {"sum axes=2", "sum axes=3"}},
    {"correction", {"var axes=3", "var axes=3 correction=1"}},
    {"descending", {"sort", "sort descending=true"}},
    {"diagonal", {"tril", "tril diagonal=1"}},
    {"eps", {"layer_norm", "layer_norm eps=0.1"}},
    {"causal", {"attention", "attention causal=true"}, attended},
    {"scale", {"attention", "attention scale=0.1"}, attended},
    {"interleaved", {"rope rotary_size=4", "rope rotary_size=4 interleaved=true"}, with_ints},
    {"probability", {"dropout probability=0.25", "dropout probability=0.5"}, with_ints},
    {"dilation", {"conv2d padding=1", "conv2d padding=2 dilation=2"}, convolved},
    {"window", {"max_pool2d kernel=1,3 stride=1 padding=0,1",
                "max_pool2d kernel=3,1 stride=1 padding=1,0"}},
    {"shape", {"reshape shape=2,-1 | max axes=1", "reshape shape=3,-1 | max axes=1"}},
    {"length", {"slice axis=1 stop=2", "slice axis=1 stop=3"}},
    {"strides", {"", "transpose axis0=2 axis1=3"}, viewed},
    {"flip", {"flip axes=2", "flip axes=3"}, viewed},
    {"offset", {"slice axis=1 stop=1", "slice axis=1 start=1 stop=2"}, viewed},
    {"broadcast", {"slice axis=2 stop=1", "slice axis=2 stop=1 | transpose axis0=2 axis1=3"}, viewed},
    {"destination", {"slice axis=-1 stop=2", "slice axis=-1 start=-2"}, written_through},
    {"operand-order", {"sub", "sub"}, swapped},
    {"wiring", {"add", "add"}, rewired},
    {"output", {"abs", "abs"}, other_output},
    {"role", {"mul", "mul"}, other_role},
    {"weight", {"linear", "linear"}, other_constant},
    {"constant", {"mul", "mul"}, other_constant},
    {"last-element", {"add", "add"}, other_last_element},
    {0},
};
/* clang-format on */

void twist_draw(sketch *s)
{
    const graph_twist *twist = s->spec->row;
    const char *ops = twist->ops[s->spec->second];
    int64_t side = 4 + below(s, 14);
    value *x = source(s, ROLE_INPUT, (tensor_spec){.shape = TN_SHAPE(2, 3, side, side)});
    x = apply(s, ON(x, constant(s, TN_SHAPE(side))), "add");
    x = twist->function ? twist->function(s, x, ops) : apply(s, ON(x), "%s", ops);
    emit(s, apply(s, ON(x, x), "add"));
}
