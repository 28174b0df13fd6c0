/* The bound of tn_compare follows the size of a call's inputs. On large and on small data alike, an
 * f32 result is close enough to the f64 one, and an element that is off by a hundredth is not. */
#include "support/expect.h"

#include <math.h>
#include <tenon/tolerance.h>

enum { MOST_INPUTS = 5 };

typedef struct example {
    const char *op;
    const char *attributes[4];
    /* Only the first is scaled. The others lie between 0 and 1, as a variance or a grid may. */
    tn_shape inputs[MOST_INPUTS];
} example;

static const example examples[] = {
    {"conv2d_input_gradient", {"size=5,5"}, {{4, {2, 4, 3, 3}}, {4, {4, 3, 3, 3}}}},
    {"conv2d_weight_gradient", {"kernel=3,3"}, {{4, {2, 4, 3, 3}}, {4, {2, 3, 5, 5}}}},
    {"max_pool2d_gradient", {"kernel=2,2", "stride=1"}, {{4, {1, 2, 3, 3}}, {4, {1, 2, 4, 4}}}},
    {"avg_pool2d_gradient", {"size=4,4", "kernel=2,2", "stride=1"}, {{4, {1, 2, 3, 3}}}},
    {"conv_transpose", {"stride=2"}, {{3, {2, 3, 6}}, {3, {3, 4, 3}}}},
    {"attention_gradient",
     {NULL},
     {{4, {1, 2, 3, 4}}, {4, {1, 2, 3, 4}}, {4, {1, 2, 5, 4}}, {4, {1, 2, 5, 4}}}},
    {"resize", {"size=7,9", "interpolation=cubic"}, {{4, {1, 2, 4, 5}}}},
    {"grid_sample", {NULL}, {{4, {1, 2, 4, 5}}, {4, {1, 3, 3, 2}}}},
    {"batch_norm", {NULL}, {{3, {2, 3, 4}}, {1, {3}}, {1, {3}}, {1, {3}}, {1, {3}}}},
    {"group_norm", {"groups=2"}, {{3, {2, 4, 5}}, {1, {4}}}},
};

/* The op's first result, computed in `dtype` and then rounded to f32. */
static tn_host_buffer *result_in(tn_dtype dtype, const char *op, const tn_comparison *call)
{
    const tn_tensor *inputs[MOST_INPUTS];
    tn_invocation run = {.size = sizeof run, .name = op, .inputs = inputs};
    for (; run.input_count < call->input_count; run.input_count++) {
        inputs[run.input_count] = tn_cast(call->inputs[run.input_count], dtype);
    }
    for (run.attributes = call->attributes; run.attributes[run.attribute_count];) {
        run.attribute_count++;
    }
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    assert_ok(tn_invoke(&run, outputs, TN_MAX_OUTPUTS));
    return tn_to_host_buffer(tn_cast(outputs[0], TN_F32));
}

static void check(const example *of, double magnitude)
{
    tn_op_info info = {.size = sizeof info};
    assert_ok(tn_op_describe(of->op, &info));
    const tn_tensor *inputs[MOST_INPUTS] = {
        tn_mul_scalar(tn_normal(of->inputs[0], 0, NULL), TN_FLOAT(magnitude))};
    tn_comparison call = {
        .size = sizeof call, .op = info.op, .inputs = inputs, .attributes = of->attributes};
    int32_t count = 1;
    for (; count < MOST_INPUTS && of->inputs[count].rank; count++) {
        inputs[count] = tn_uniform(of->inputs[count], (uint64_t)count, NULL);
    }
    call.input_count = count;
    tn_host_buffer *exact = result_in(TN_F64, of->op, &call);
    tn_host_buffer *rounded = result_in(TN_F32, of->op, &call);
    const tn_host_view expected = tn_host_buffer_view(exact), got = tn_host_buffer_view(rounded);
    tn_difference right = {.size = sizeof right}, wrong = right;
    assert_ok(tn_compare(&call, expected, got, &right));

    float *values = tn_host_buffer_data(rounded, TN_F32), largest = 0;
    for (int64_t i = 0; i < got.length; i++) {
        largest = fmaxf(largest, fabsf(values[i]));
    }
    values[1] += largest / 100;
    assert_ok(tn_compare(&call, expected, got, &wrong));
    tn_host_buffer_release(exact);
    tn_host_buffer_release(rounded);
    if (right.count != 0 || wrong.count != 1 || wrong.first != 1) {
        fail_msg("%s at %g: %d elements are refused, and %d once one is wrong", of->op, magnitude,
                 (int)right.count, (int)wrong.count);
    }
}

TEST(a_bound_grows_and_shrinks_with_the_inputs)
{
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        tn_scope *scope = tn_scope_begin();
        check(&examples[i], 1e5);
        check(&examples[i], 1e-5);
        tn_scope_end(scope);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bound_grows_and_shrinks_with_the_inputs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
