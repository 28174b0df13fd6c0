#include "core/ops/sample_calls.h"

#include <math.h>

static const tn_tensor *phantom_of(const tn_tensor *x)
{
    bool quantized = tn_tensor_dtype(x) == TN_QFLOAT;
    tn_tensor *phantom =
        tn_phantom(tn_tensor_shape(x), ON(cpu, quantized ? TN_F32 : tn_tensor_dtype(x)));
    return quantized ? tn_quantize(phantom, TN_SCHEME_Q4, 2) : phantom;
}

TEST(every_op_gives_phantoms_the_shape_and_dtype_of_real_results)
{
    int checked = 0;
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        sample_call call = sample_call_of(op);
        if (call.count == 0 || op == TN_OP_NONZERO) { /* no input; a shape that depends on values */
            continue;
        }
        tn_tensor *real = by_name(tn_op_name(op), call.inputs, call.count, call.attributes);
        require(real);
        call.inputs[0] = phantom_of(call.inputs[0]);
        tn_tensor *phantom = by_name(tn_op_name(op), call.inputs, call.count, call.attributes);
        require(tn_tensor_is_phantom(phantom));
        assert_shape(phantom, tn_tensor_shape(real));
        assert_int_equal(tn_tensor_dtype(phantom), tn_tensor_dtype(real));
        checked++;
    }
    assert_int_equal(checked, TN_OP_COUNT - 9);
}

TEST(a_refusal_names_the_op_what_was_expected_and_what_came)
{
    static const struct {
        const char *name, *letters, *attributes;
        tn_status status;
        const char *message;
    } rows[] = {
        {"add", "xw", "", TN_ERR_SHAPE,
         "add: expected shapes that broadcast, got [2, 3] and [2, 2, 3, 3]"},
        {"add", "bb", "", TN_ERR_KIND_MISMATCH, "expected kind Float or Int, got dtype bool"},
        {"shl", "ij", "", TN_ERR_DTYPE_MISMATCH, "expected dtype i32, got i16"},
        {"where", "nxx", "", TN_ERR_KIND_MISMATCH,
         "the condition: expected kind Bool, got dtype u8"},
        {"clip", "n", "min=-1", TN_ERR_INVALID_ARGUMENT, "from 0 to 255"},
        {"sum", "x", "axes=2", TN_ERR_SHAPE, "an axis from -2 to 1, got 2"},
        {"sum", "x", "axes=1,-1", TN_ERR_SHAPE, "each axis once"},
        {"topk", "x", "k=4", TN_ERR_SHAPE, "k from 0 to 3"},
        {"take", "xv", "", TN_ERR_KIND_MISMATCH, "the indices: expected kind Int"},
        {"take", "xn", "", TN_ERR_INDEX, "take: "},
        {"gather", "xi", "", TN_ERR_SHAPE, "indices of x's rank"},
        {"scatter", "xjn", "", TN_ERR_KIND_MISMATCH, "expected dtype f32, got u8"},
        {"scatter", "bib", "add=true", TN_ERR_UNSUPPORTED_DTYPE, "to add in"},
        {"index_add", "xiw", "", TN_ERR_SHAPE, "values that broadcast to [2, 3]"},
        {"linear", "xw", "", TN_ERR_SHAPE, "weight [out, in]"},
        {"linear", "xxv", "", TN_ERR_SHAPE, "a bias of shape [2], got [3]"},
        {"layer_norm", "xx", "", TN_ERR_SHAPE, "a weight of shape [3]"},
        {"rms_norm", "x", "eps=-1", TN_ERR_INVALID_ARGUMENT, "eps"},
        {"attention", "wwx", "", TN_ERR_SHAPE, "[batch, heads, length, size]"},
        {"attention", "wwwx", "", TN_ERR_SHAPE, "a mask that broadcasts"},
        {"conv2d", "ww", "groups=2", TN_ERR_SHAPE, "2 groups"},
        {"conv2d", "ww", "groups=0", TN_ERR_INVALID_ARGUMENT, "groups"},
        {"conv2d", "ww", "dilation=2", TN_ERR_SHAPE, "a kernel that fits"},
        {"conv2d", "ww", "stride=0", TN_ERR_INVALID_ARGUMENT, "a stride from 1"},
        {"conv2d", "ww", "padding=1,1,1", TN_ERR_INVALID_ARGUMENT, "one int or height,width"},
        {"max_pool2d", "x", "kernel=1", TN_ERR_SHAPE, "height, width"},
        {"avg_pool2d", "w", "kernel=2 padding=2", TN_ERR_INVALID_ARGUMENT, "half the kernel"},
        {"cross_entropy", "xj", "", TN_ERR_SHAPE, "class indices [rows]"},
        {"concat", "xv", "", TN_ERR_SHAPE, "as part 1, [3]"},
        {"pad", "x", "before=1 after=1", TN_ERR_SHAPE, "each axis of [2, 3]"},
        {"pad", "v", "before=9223372036854775807 after=0", TN_ERR_SHAPE, "pad: "},
        {"reshape", "x", "shape=4,-1", TN_ERR_SHAPE, "the 6 elements"},
        {"reshape", "x", "shape=-1,-1", TN_ERR_SHAPE, "reshape: "},
        {"broadcast_to", "x", "shape=3", TN_ERR_SHAPE, "broadcasts to"},
        {"permute", "x", "axes=1", TN_ERR_SHAPE, "all 2 axes"},
        {"slice", "x", "step=0", TN_ERR_INVALID_ARGUMENT, "step"},
        {"slice", "x", "stop=1.5", TN_ERR_INVALID_ARGUMENT, "ints"},
        {"squeeze", "x", "axes=0", TN_ERR_SHAPE, "size 1"},
        {"unsqueeze", "x", "axes=all", TN_ERR_SHAPE, "new axes"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const tn_tensor *inputs[4];
        int32_t count = 0;
        for (; rows[i].letters[count]; count++) {
            inputs[count] = input_for(rows[i].letters[count]);
        }
        assert_refused(by_name(rows[i].name, inputs, count, rows[i].attributes), rows[i].status,
                       rows[i].message);
    }
    assert_refused(tn_exp(tn_cast(input_for('x'), TN_F8E4M3)), TN_ERR_UNSUPPORTED_DTYPE,
                   "cast it to f32");
}

TEST(an_empty_input_can_give_a_full_result)
{
    tn_tensor *none = tn_empty(TN_SHAPE(2, 0), ON(cpu, TN_F32));
    tn_tensor *bias = vector_of(cpu, TN_F32, VALUES(5, 6));
    assert_values(tn_linear(none, none, bias), 5, 6, 5, 6);
    assert_values(tn_prod(none, TN_AXES(1), false), 1, 1);
    assert_values(tn_mean(none, TN_AXES(1), false), NAN, NAN);
    assert_refused(tn_argmax(none, 1, false), TN_ERR_SHAPE, "at least one element");
    assert_refused(tn_take(none, input_for('i'), 1), TN_ERR_INDEX, "size 0");
    assert_refused(tn_cross_entropy(none, input_for('i')), TN_ERR_INDEX, "size 0");
    tn_tensor *image = tn_reshape(none, TN_SHAPE(2, 0, 1, 1));
    assert_values(tn_conv2d(image, image, bias, TN_LIST(1), TN_LIST(0), TN_LIST(1), 1), 5, 6, 5, 6);
    tn_tensor *sizeless = tn_reshape(none, TN_SHAPE(1, 1, 2, 0));
    tn_tensor *v = tn_reshape(bias, TN_SHAPE(1, 1, 2, 1));
    assert_values(tn_attention(sizeless, sizeless, v, TN_NO_TENSOR, TN_NO_SCALAR, true), 5, 5.5);
}

TEST(an_unsigned_index_never_wraps_around)
{
    tn_tensor *last = tn_full(TN_SHAPE(1), TN_UINT(UINT64_MAX), ON(cpu, TN_U64));
    assert_refused(tn_take(input_for('v'), last, 0), TN_ERR_INDEX, "index 18446744073709551615");
}

TEST(reshape_copies_only_where_no_view_exists)
{
    tn_tensor *x = counting(cpu, TN_I32, TN_SHAPE(2, 4));
    tn_tensor *split = tn_reshape(tn_transpose(x, 0, 1), TN_SHAPE(2, 1, 2, 2));
    tn_tensor *merged = tn_reshape(tn_slice(x, 1, 0, 4, 2), TN_SHAPE(4));
    tn_tensor *copied = tn_reshape(tn_transpose(x, 0, 1), TN_SHAPE(8));
    assert_ok(tn_assign(x, tn_neg(x)));
    assert_values(split, 0, -4, -1, -5, -2, -6, -3, -7);
    assert_values(merged, 0, -2, -4, -6);
    assert_values(copied, 0, 4, 1, 5, 2, 6, 3, 7);
    assert_values(tn_slice(merged, 0, INT64_MAX, INT64_MIN, INT64_MIN), -6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_op_gives_phantoms_the_shape_and_dtype_of_real_results),
        FIXTURE_TEST(a_refusal_names_the_op_what_was_expected_and_what_came),
        FIXTURE_TEST(an_empty_input_can_give_a_full_result),
        FIXTURE_TEST(an_unsigned_index_never_wraps_around),
        FIXTURE_TEST(reshape_copies_only_where_no_view_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
