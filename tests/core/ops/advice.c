/* What an op's error advises works when it is followed. */
#include "core/remote/fixture.h"

TEST(a_mask_of_ints_is_told_to_become_bool)
{
    tn_tensor *q = tn_zeros(TN_SHAPE(1, 1, 1, 1), ON(cpu, TN_F32));
    tn_tensor *v = counting(cpu, TN_F32, TN_SHAPE(1, 1, 2, 1));
    tn_tensor *mask = vector_of(cpu, TN_I64, VALUES(0, 1));
    assert_refused(tn_attention(q, v, v, mask, TN_NO_SCALAR, false), TN_ERR_KIND_MISMATCH,
                   "got i64; cast a mask of ones and zeros to bool");
    assert_values(tn_attention(q, v, v, tn_cast(mask, TN_BOOL), TN_NO_SCALAR, false), 1);
}

TEST(a_null_for_an_absent_operand_names_the_call_beside_an_old_error)
{
    tn_tensor *w = counting(cpu, TN_F32, TN_SHAPE(2, 2));
    tn_tensor *image = counting(cpu, TN_F32, TN_SHAPE(1, 1, 2, 2));
    assert_refused(tn_linear(w, w, NULL), TN_ERR_INVALID_ARGUMENT,
                   "linear: expected a handle as input 3, got NULL; if that is to be absent, pass "
                   "TN_NO_TENSOR");

    assert_null(tn_reshape(w, TN_SHAPE(5)));
    assert_null(tn_relu(tn_layer_norm(w, NULL, TN_NO_TENSOR, 0)));
    assert_contains(tn_last_error(), "got [5] (and then layer_norm got NULL as input 2; if that is "
                                     "to be absent, pass TN_NO_TENSOR)");
    assert_null(by_name("attention", INPUTS(image, image, image, NULL), ""));
    assert_null(strstr(tn_last_error(), "layer_norm"));
    assert_error(TN_ERR_SHAPE, "got [5] (and then attention got NULL as input 4");
    require(tn_layer_norm(w, TN_NO_TENSOR, TN_NO_TENSOR, 0));
}

TEST(only_a_near_name_is_suggested)
{
    tn_op_info info = {.size = sizeof info};
    assert_fails(tn_op_describe("sofmax", &info), TN_ERR_UNSUPPORTED_OP, "did you mean 'softmax'?");
    assert_fails(tn_op_describe("cat", &info), TN_ERR_UNSUPPORTED_OP, "did you mean 'concat'?");
    require(tn_op_describe("conv3d", &info) != TN_OK && !strstr(tn_last_error(), "did you mean"));
    assert_fails(tn_op_describe("mul_scaler", &info), TN_ERR_UNSUPPORTED_OP, "'mul_scalar'?");
    assert_int_equal(tn_op_describe("einsum", &info), TN_ERR_UNSUPPORTED_OP);
    assert_string_equal(tn_last_error(), "unknown op 'einsum'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_mask_of_ints_is_told_to_become_bool),
        FIXTURE_TEST(a_null_for_an_absent_operand_names_the_call_beside_an_old_error),
        FIXTURE_TEST(only_a_near_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
