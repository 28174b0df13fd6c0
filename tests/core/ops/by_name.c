#include "core/remote/fixture.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

TEST(attributes_are_read_as_people_write_them)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 3));
    assert_shape(by_name("sum", INPUTS(x), "keepdims=TRUE axes=+1"), TN_SHAPE(2, 1));
    assert_shape(by_name("sum", INPUTS(x), "axes="), TN_SHAPE(2, 3));
    assert_values(by_name("scalar_sub", INPUTS(x), "value=1e1"), 10, 9, 8, 7, 6, 5);
    assert_values(by_name("lt_scalar", INPUTS(x), "value=inf"), 1, 1, 1, 1, 1, 1);
    assert_values(by_name("clip", INPUTS(x), "max=1.5"), 0, 1, 1.5, 1.5, 1.5, 1.5);
    assert_same(by_name("full", NULL, 0, "shape= value=18446744073709551615 dtype=U64"),
                tn_full(TN_SHAPE_SCALAR, TN_UINT(UINT64_MAX), ON(cpu, TN_U64)));
    assert_same(by_name("normal", NULL, 0, "shape=3 seed=7"),
                tn_normal(TN_SHAPE(3), 7, ON(cpu, TN_F32)));
}

TEST(a_bad_call_says_what_the_op_takes)
{
    static const char *const rows[][3] = {
        {"sum", "axis=0", "unknown attribute 'axis'; it takes axes=all keepdims=false"},
        {"sum", "axes", "NAME=VALUE"},
        {"sum", "axes=0,", "ints between commas"},
        {"sum", "axes=0 axes=1", "given twice"},
        {"sum", "keepdims=1", "true or false"},
        {"argmax", "axis=0.5", "an int for axis, got '0.5'"},
        {"argmax", "axis=99999999999999999999", "an int"},
        {"leaky_relu", "alpha=1x", "a number"},
        {"topk", "", "expected the attribute k=VALUE"},
        {"cast", "dtype=float", "unknown dtype"},
        {"quantize", "scheme=q9", "q8 q4 mxfp8 mxfp6 mxfp4"},
        {"add", "", "expected the inputs (a b), got 1"},
    };
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 3));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_refused(by_name(rows[i][0], INPUTS(x), rows[i][1]), TN_ERR_INVALID_ARGUMENT,
                       rows[i][2]);
    }
    assert_refused(by_name("sofmax", INPUTS(x), ""), TN_ERR_UNSUPPORTED_OP,
                   "did you mean 'softmax'");
    assert_refused(by_name("scalar_add", INPUTS(x), "value=1"), TN_ERR_UNSUPPORTED_OP,
                   "unknown op");

    tn_tensor *output = x;
    tn_invocation call = {sizeof call, "topk", INPUTS(x), (const char *[]){"k=1"}, 1, NULL};
    assert_fails(tn_invoke(&call, &output, 1), TN_ERR_INVALID_ARGUMENT, "room for 2 outputs");
    assert_null(output);
    assert_fails(tn_invoke(NULL, &output, 1), TN_ERR_INVALID_ARGUMENT, "an invocation");
}

#define SAME_BY_NAME(call, name, attributes, ...)                                                  \
    assert_same(call, by_name(name, INPUTS(__VA_ARGS__), attributes))

TEST(each_function_passes_on_what_its_name_would)
{
    tn_tensor *x = tn_normal(TN_SHAPE(2, 2, 4, 4), 1, ON(cpu, TN_F32));
    tn_tensor *row = tn_uniform(TN_SHAPE(4), 2, ON(cpu, TN_F32));
    tn_tensor *places = tn_argsort(x, 2, false);
    tn_tensor *list = vector_of(cpu, TN_I32, VALUES(3, 0, 3, 1));
    tn_tensor *flags = tn_gt(x, row);
    tn_tensor *indices = NULL;
    SAME_BY_NAME(tn_gelu(x, true), "gelu", "approximate=true", x);
    SAME_BY_NAME(tn_leaky_relu(x, 0.3), "leaky_relu", "alpha=0.3", x);
    SAME_BY_NAME(tn_clip(x, TN_INT(0), TN_FLOAT(0.5)), "clip", "min=0 max=0.5", x);
    SAME_BY_NAME(tn_scalar_pow(TN_INT(2), x), "scalar_pow", "value=2", x);
    SAME_BY_NAME(tn_where(flags, x, row), "where", "", flags, x, row);
    SAME_BY_NAME(tn_cast_with(tn_exp(tn_exp(x)), TN_F8E4M3, false), "cast",
                 "dtype=f8e4m3 saturate=false", tn_exp(tn_exp(x)));
    SAME_BY_NAME(tn_var(x, TN_AXES(0, 3), true, 1), "var", "axes=0,3 keepdims=true correction=1",
                 x);
    SAME_BY_NAME(tn_min(x, TN_AXES(1), true), "min", "axes=1 keepdims=true", x);
    SAME_BY_NAME(tn_any(flags, TN_AXES(2), false), "any", "axes=2", flags);
    SAME_BY_NAME(tn_argmin(x, 1, true), "argmin", "axis=1 keepdims=true", x);
    SAME_BY_NAME(tn_cumprod(x, 2), "cumprod", "axis=2", x);
    SAME_BY_NAME(tn_log_softmax(x, 0), "log_softmax", "axis=0", x);
    SAME_BY_NAME(tn_sort(x, 2, true), "sort", "axis=2 descending=true", x);
    SAME_BY_NAME(tn_topk(x, 2, 2, false, &indices), "topk", "k=2 axis=2 largest=false", x);
    assert_same(indices, tn_slice(places, 2, 0, 2, 1));
    SAME_BY_NAME(tn_scatter(x, places, row, 3, true), "scatter", "axis=3 add=true", x, places, row);
    SAME_BY_NAME(tn_index_add(x, list, row, 2), "index_add", "axis=2", x, list, row);
    SAME_BY_NAME(tn_nonzero(flags), "nonzero", "", flags);
    SAME_BY_NAME(tn_tril(x, -1), "tril", "diagonal=-1", x);
    SAME_BY_NAME(tn_triu(x, INT64_MAX), "triu", "diagonal=4", x);
    SAME_BY_NAME(tn_stack(INPUTS(x, x), -1), "stack", "axis=4", x, x);
    SAME_BY_NAME(tn_pad(row, TN_LIST(1), TN_LIST(2), TN_INT(7)), "pad", "before=1 after=2 value=7",
                 row);
    SAME_BY_NAME(tn_layer_norm(x, TN_NO_TENSOR, row, 0.1), "layer_norm", "eps=0.1", x, TN_NO_TENSOR,
                 row);
    SAME_BY_NAME(tn_rms_norm(x, row, 0.1), "rms_norm", "eps=0.1", x, row);
    SAME_BY_NAME(tn_attention(x, x, x, flags, TN_FLOAT(2), true), "attention",
                 "scale=2 causal=true", x, x, x, flags);
    SAME_BY_NAME(tn_conv2d(x, x, TN_NO_TENSOR, TN_LIST(1, 2), TN_LIST(3), TN_LIST(2, 1), 1),
                 "conv2d", "stride=1,2 padding=3 dilation=2,1", x, x);
    SAME_BY_NAME(tn_max_pool2d(x, TN_LIST(2), TN_LIST(1), TN_LIST(1, 0), TN_LIST(2)), "max_pool2d",
                 "kernel=2 stride=1 padding=1,0 dilation=2", x);
    SAME_BY_NAME(tn_avg_pool2d(x, TN_LIST(3, 2), TN_LIST(3, 2), TN_LIST(1)), "avg_pool2d",
                 "kernel=3,2 padding=1", x);
}

typedef union {
    void *address;
    tn_tensor *(*unary)(const tn_tensor *);
    tn_tensor *(*binary)(const tn_tensor *, const tn_tensor *);
    tn_tensor *(*scalar_right)(const tn_tensor *, tn_scalar);
    tn_tensor *(*scalar_left)(tn_scalar, const tn_tensor *);
} exported;

static exported function_for(const char *name)
{
    char symbol[80];
    snprintf(symbol, sizeof symbol, "tn_%s", name);
    exported function = {.address = dlsym(RTLD_DEFAULT, symbol)};
    require(function.address);
    return function;
}

static void expect_scalar_forms(const char *op, const tn_tensor *x)
{
    char name[64];
    tn_op_info info = {.size = sizeof info};
    snprintf(name, sizeof name, "%s_scalar", op);
    if (tn_op_describe(name, &info) == TN_OK) {
        assert_same(function_for(name).scalar_right(x, TN_INT(2)),
                    by_name(name, INPUTS(x), "value=2"));
    }
    snprintf(name, sizeof name, "scalar_%s", op);
    if (tn_op_describe(name, &info) == TN_OK) {
        assert_same(function_for(name).scalar_left(TN_INT(2), x),
                    by_name(name, INPUTS(x), "value=2"));
    }
}

TEST(each_elementwise_function_runs_the_op_of_its_name)
{
    tn_tensor *floats = vector_of(cpu, TN_F32, VALUES(-1.75, -0.25, 0.75, 2, 3.25, INFINITY, NAN));
    tn_tensor *ints = vector_of(cpu, TN_I32, VALUES(1, 2, 3, 5, 6, 12, 20));
    int compared = 0;
    for (int op = 1; op < TN_OP_COUNT; op++) {
        const char *name = tn_op_name((tn_op)op);
        tn_op_info info = {.size = sizeof info};
        assert_ok(tn_op_describe(name, &info));
        if ((info.family != TN_FAMILY_MAP && info.family != TN_FAMILY_TEST) || info.attributes[0]) {
            continue;
        }
        tn_tensor *a = info.dtypes & TN_DTYPE_BIT(TN_F32) ? floats : ints;
        tn_tensor *b = tn_flip(a, TN_AXES(0));
        if (info.min_inputs == 1) {
            assert_same(function_for(name).unary(a), by_name(name, INPUTS(a), ""));
        } else {
            assert_same(function_for(name).binary(a, b), by_name(name, INPUTS(a, b), ""));
            expect_scalar_forms(name, a);
        }
        compared++;
    }
    assert_true(compared >= 57);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(attributes_are_read_as_people_write_them),
        FIXTURE_TEST(a_bad_call_says_what_the_op_takes),
        FIXTURE_TEST(each_function_passes_on_what_its_name_would),
        FIXTURE_TEST(each_elementwise_function_runs_the_op_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
