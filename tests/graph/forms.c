/* Spelled-out forms become ops, near misses do not, and the results stay those of eager code. */
#include "graph/programs.h"

#include <math.h>

typedef tn_tensor *(*function)(const tn_tensor *x);

static tn_dtype dtype = TN_F32;

static tn_tensor *constant(tn_shape shape, uint64_t seed)
{
    return noise(cpu, dtype, shape, seed);
}

static tn_tensor *number(double value)
{
    return tn_full(TN_SHAPE_SCALAR, TN_FLOAT(value), ON(cpu, dtype));
}

static tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

static tn_tensor *plus(const tn_tensor *x, double term)
{
    return tn_add_scalar(x, TN_FLOAT(term));
}

/* Checks the results, and gives the program. */
static tn_program *compiled(function f, const tn_tensor *x)
{
    tn_graph *graph = graph_on(cpu);
    tn_program *program = program_of(graph, f(input_like(graph, x)));
    assert_close(run_on(program, INPUTS(x)), f(x), dtype == TN_F32 ? 2e-5 : 1e-13);
    return program;
}

static tn_program *compiled_on_noise(function f)
{
    return compiled(f, times(constant(TN_SHAPE(2, 3, 4, 8), 1), 2));
}

#define assert_becomes(f, text)                                                                    \
    for (const tn_dtype *each = (tn_dtype[]){TN_F64, TN_F32, TN_DTYPE_NONE}; *each; each++) {      \
        dtype = *each;                                                                             \
        tn_program *program = compiled_on_noise(f);                                                \
        assert_int_equal(count_in_listing(program, text), 1);                                      \
        assert_int_equal(info_of(program).nodes, 1);                                               \
    }

#define assert_stays(f, text) assert_int_equal(count_in_listing(compiled_on_noise(f), text), 0)

static double cube = 0.044715;

static tn_tensor *gelu_by_tanh(const tn_tensor *x)
{
    tn_tensor *inner = tn_add(x, times(tn_pow_scalar(x, TN_INT(3)), cube));
    return tn_mul(times(x, 0.5), plus(tn_tanh(times(inner, sqrt(M_2_PI))), 1));
}

static tn_tensor *gelu_factored(const tn_tensor *x)
{
    tn_tensor *inner = tn_mul(times(x, sqrt(M_2_PI)), plus(tn_mul(times(x, cube), x), 1));
    return tn_mul(plus(times(tn_tanh(inner), 0.5), 0.5), x);
}

static tn_tensor *gelu_with_tensors(const tn_tensor *x)
{
    return tn_mul(tn_mul(x, tn_add(tn_erf(tn_div(x, number(M_SQRT2))), number(1))), number(0.5));
}

static tn_tensor *silu_by_sigmoid(const tn_tensor *x)
{
    return tn_mul(tn_sigmoid(x), x);
}

static tn_tensor *silu_by_exp(const tn_tensor *x)
{
    return tn_div(x, plus(tn_exp(tn_neg(x)), 1));
}

static tn_tensor *gate_of_another_view(const tn_tensor *x)
{
    return tn_mul(x, tn_sigmoid(tn_flip(x, TN_AXES(3))));
}

static tn_tensor *gate_of_an_older_value(const tn_tensor *x)
{
    tn_tensor *y = tn_neg(x);
    tn_tensor *gate = tn_sigmoid(y);
    return tn_assign(y, x) == TN_OK ? tn_mul(y, gate) : NULL;
}

static tn_tensor *gate_that_is_used_again(const tn_tensor *x)
{
    tn_tensor *gate = tn_sigmoid(x);
    return tn_add(tn_mul(x, gate), gate);
}

TEST(activations)
{
    assert_becomes(gelu_by_tanh, "gelu(v0, approximate=true)");
    assert_becomes(gelu_factored, "gelu(v0, approximate=true)");
    assert_becomes(gelu_with_tensors, "gelu(v0, approximate=false)");
    assert_becomes(silu_by_sigmoid, "silu(");
    assert_becomes(silu_by_exp, "silu(");
    assert_stays(gate_of_another_view, "silu(");
    assert_stays(gate_of_an_older_value, "silu(");
    assert_stays(gate_that_is_used_again, "silu(");
    cube = 0.04472;
    assert_stays(gelu_by_tanh, "gelu(");
}

static int norm_axis = -1;
static double correction = 0;

static tn_tensor *row_mean(const tn_tensor *x)
{
    return tn_mean(x, TN_AXES(norm_axis), true);
}

static tn_tensor *rms_norm(const tn_tensor *x)
{
    tn_tensor *power =
        tn_unsqueeze(times(tn_sum(tn_square(x), TN_AXES(-1), false), 0.125), TN_AXES(-1));
    return tn_mul(constant(TN_SHAPE(8), 2), tn_mul(x, tn_rsqrt(plus(power, 1e-6))));
}

static tn_tensor *layer_norm(const tn_tensor *x)
{
    tn_tensor *centred = tn_sub(x, row_mean(x));
    tn_tensor *y = tn_div(centred, tn_sqrt(plus(row_mean(tn_mul(centred, centred)), 1e-5)));
    return tn_add(tn_mul(y, constant(TN_SHAPE(8), 2)), constant(TN_SHAPE(1, 8), 3));
}

static tn_tensor *layer_norm_by_var(const tn_tensor *x)
{
    tn_tensor *spread = tn_sqrt(plus(tn_var(x, TN_AXES(-1), true, correction), 1e-5));
    return tn_mul(tn_sub(x, row_mean(x)), tn_recip(spread));
}

TEST(norms)
{
    assert_becomes(rms_norm, "rms_norm(");
    assert_becomes(layer_norm, "layer_norm(");
    assert_becomes(layer_norm_by_var, "layer_norm(");
    correction = 1;
    assert_stays(layer_norm_by_var, "_norm(");
    norm_axis = 2;
    assert_stays(layer_norm, "_norm(");
}

static enum { NO_MASK, ADDED, KEEPS, HIDES } masking;

/* The mask hides all the keys of the first query. */
static tn_tensor *attention(const tn_tensor *x)
{
    tn_tensor *keys = tn_flip(x, TN_AXES(-1));
    tn_tensor *scores = tn_div_scalar(tn_matmul(x, tn_transpose(keys, -1, -2)), TN_FLOAT(3));
    tn_tensor *kept = tn_tril(tn_ones(TN_SHAPE(4, 4), ON(cpu, TN_BOOL)), -1);
    if (masking == ADDED) {
        scores = tn_add(tn_where(kept, constant(TN_SHAPE(4), 2), number(-INFINITY)), scores);
    } else if (masking != NO_MASK) {
        scores = masking == KEEPS ? tn_where(kept, scores, number(-INFINITY))
                                  : tn_where(tn_not(kept), number(-INFINITY), scores);
    }
    return tn_matmul(tn_softmax(scores, -1), x);
}

TEST(attention_keeps_the_nan_of_a_row_without_keys)
{
    assert_becomes(attention, "attention(");
    for (masking = NO_MASK; masking <= HIDES; masking++) {
        tn_program *programs[] = {compiled_on_noise(attention),
                                  compiled(attention, constant(TN_SHAPE(4, 8), 1))};
        for (size_t i = 0; i < COUNT_OF(programs); i++) {
            assert_int_equal(count_in_listing(programs[i], "attention("), 1);
            assert_int_equal(count_in_listing(programs[i], "matmul("), 0);
        }
    }
}

static tn_tensor *product_and_bias(const tn_tensor *x)
{
    return tn_add(constant(TN_SHAPE(5), 3), tn_matmul(x, constant(TN_SHAPE(8, 5), 2)));
}

static tn_tensor *product_and_column(const tn_tensor *x)
{
    return tn_add(tn_matmul(x, constant(TN_SHAPE(8, 4), 2)), constant(TN_SHAPE(4, 1), 3));
}

static tn_tensor *quantized_product_and_bias(const tn_tensor *x)
{
    tn_tensor *weight = tn_quantize(constant(TN_SHAPE(5, 8), 2), TN_SCHEME_Q8, 4);
    return tn_add(tn_linear(x, weight, TN_NO_TENSOR), constant(TN_SHAPE(5), 3));
}

TEST(a_product_takes_its_bias)
{
    assert_becomes(product_and_bias, "linear(");
    assert_stays(product_and_column, "linear(");
    assert_stays(quantized_product_and_bias, "add(");
}

static double least_deviation = 1;

static tn_tensor *batch_norm_after_conv(const tn_tensor *x)
{
    tn_shape channels = TN_SHAPE(5, 1, 1);
    tn_tensor *y = tn_conv2d(x, constant(TN_SHAPE(5, 3, 3, 3), 2), TN_NO_TENSOR, TN_LIST(1),
                             TN_LIST(1), TN_LIST(1), 1);
    tn_tensor *deviation =
        plus(tn_reshape(counting(cpu, dtype, TN_SHAPE(5)), channels), least_deviation);
    y = tn_div(tn_sub(tn_add(y, constant(channels, 3)), constant(channels, 4)), deviation);
    return tn_add(tn_mul(y, constant(channels, 5)), constant(channels, 6));
}

static tn_tensor *batch_norm_after_line(const tn_tensor *x)
{
    tn_tensor *y = tn_conv(tn_reshape(x, TN_SHAPE(2, 3, 32)), constant(TN_SHAPE(5, 3, 3), 2),
                           TN_NO_TENSOR, TN_LIST(1), TN_LIST(1), TN_LIST(1), 1);
    return tn_add(tn_mul(y, constant(TN_SHAPE(5, 1), 3)), constant(TN_SHAPE(5, 1), 4));
}

static tn_tensor *batch_norm_op_after_conv(const tn_tensor *x)
{
    tn_shape channels = TN_SHAPE(5);
    tn_tensor *y = tn_conv2d(x, constant(TN_SHAPE(5, 3, 3, 3), 2), TN_NO_TENSOR, TN_LIST(1),
                             TN_LIST(1), TN_LIST(1), 1);
    return tn_batch_norm(y, constant(channels, 3), plus(counting(cpu, dtype, channels), 1),
                         constant(channels, 4), constant(channels, 5), 1e-5);
}

static tn_tensor *scaled_matmul(const tn_tensor *x)
{
    return tn_mul(tn_matmul(x, constant(TN_SHAPE(8, 8), 2)), constant(TN_SHAPE(8), 3));
}

TEST(constant_scales_and_shifts_fold_into_weights)
{
    assert_becomes(batch_norm_after_conv, "conv2d(");
    assert_becomes(batch_norm_after_line, "conv(");
    assert_becomes(batch_norm_op_after_conv, "conv2d(");
    assert_becomes(scaled_matmul, "linear(");
    least_deviation = 0; /* a weight of infinities would give NaN */
    assert_int_equal(count_in_listing(compiled_on_noise(batch_norm_after_conv), "div("), 1);
}

TEST(state_is_not_folded_and_the_flag_keeps_every_form)
{
    tn_tensor *weight = constant(TN_SHAPE(2, 2), 1);
    tn_tensor *scale = constant(TN_SHAPE(2), 2);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *y = tn_linear(input_like(graph, scale), tn_graph_state(graph, weight), TN_NO_TENSOR);
    tn_program *program = program_of(graph, silu_by_sigmoid(tn_mul(y, scale)));
    assert_ok(tn_assign(weight, tn_neg(weight)));
    assert_close(run_on(program, INPUTS(scale)),
                 tn_silu(tn_mul(tn_linear(scale, weight, TN_NO_TENSOR), scale)), 1e-6);
    assert_int_equal(count_in_listing(program, "silu("), 1);
    assert_int_equal(count_in_listing(try_compile(graph, TN_COMPILE_NO_REWRITES), "silu("), 0);
}

static tn_tensor *small_weight_and_small_scale(const tn_tensor *x)
{
    tn_tensor *y =
        tn_linear(times(x, 1e36), times(constant(TN_SHAPE(8, 8), 2), 1e-20), TN_NO_TENSOR);
    return times(tn_mul(y, times(constant(TN_SHAPE(8), 3), 1e-25)), 1e9);
}

TEST(a_scale_that_would_underflow_in_the_weight_stays)
{
    assert_int_equal(count_in_listing(compiled_on_noise(small_weight_and_small_scale), "mul("), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(activations),
        GRAPH_TEST(norms),
        GRAPH_TEST(attention_keeps_the_nan_of_a_row_without_keys),
        GRAPH_TEST(a_product_takes_its_bias),
        GRAPH_TEST(constant_scales_and_shifts_fold_into_weights),
        GRAPH_TEST(state_is_not_folded_and_the_flag_keeps_every_form),
        GRAPH_TEST(a_scale_that_would_underflow_in_the_weight_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
