/* Fused chains give eager's bits, and what must not share a block is kept apart. */
#include "twins.h"

/* Less than a vector, less than a strip, a part of a block, and enough for several threads. */
static const int64_t lengths[] = {1, 7, 61, 1000, 40013};

static twin input(tn_dtype dtype, tn_shape shape)
{
    return twin_input(draw_values(dtype, shape, true));
}

static twin state_of(tn_dtype dtype, tn_shape shape)
{
    return twin_state(draw_values(dtype, shape, true));
}

static tn_tensor *scaled(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

static tn_tensor *gelu(const tn_tensor *x)
{
    tn_tensor *inner = scaled(tn_add(x, scaled(tn_mul(tn_mul(x, x), x), 0.044715)), 0.7978846);
    return tn_mul(scaled(x, 0.5), tn_add_scalar(tn_tanh(inner), TN_FLOAT(1)));
}

TEST(a_spelled_out_gelu_is_one_step)
{
    for (size_t i = 0; i < FLOAT_DTYPES * COUNT_OF(lengths); i++) {
        twins_begin();
        twin x = input(numeric_dtypes[i % FLOAT_DTYPES], TN_SHAPE(lengths[i / FLOAT_DTYPES]));
        twin_output(BOTH(gelu(IT(x))), 0);
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(an_adam_step_updates_its_state_in_one_step)
{
    for (size_t i = 0; i < FLOAT_DTYPES * COUNT_OF(lengths); i++) {
        const tn_dtype dtype = numeric_dtypes[i % FLOAT_DTYPES];
        const tn_shape shape = TN_SHAPE(lengths[i / FLOAT_DTYPES]);
        twins_begin();
        twin g = input(dtype, shape), rate = input(dtype, TN_SHAPE_SCALAR);
        twin p = state_of(dtype, shape), m = state_of(dtype, shape), v = state_of(dtype, shape);
        ASSIGN(IT(m), tn_add(scaled(IT(m), 0.9), scaled(IT(g), 0.1)));
        ASSIGN(IT(v), tn_add(scaled(IT(v), 0.999), scaled(tn_square(IT(g)), 0.001)));
        twin root = BOTH(tn_add_scalar(tn_sqrt(IT(v)), TN_FLOAT(1e-4)));
        ASSIGN(IT(p), tn_sub(IT(p), tn_mul(tn_div(IT(m), IT(root)), IT(rate))));
        assert_int_equal(twins_check().steps, 1);
    }
}

typedef tn_tensor *(*binary_op)(const tn_tensor *, const tn_tensor *);

/* Which zero maximum gives, for one, depends on the order. */
TEST(each_arithmetic_op_takes_each_operand_on_either_side)
{
    const binary_op ops[] = {tn_add, tn_sub, tn_mul, tn_div, tn_maximum, tn_minimum};
    for (size_t i = 0; i < FLOAT_DTYPES * COUNT_OF(ops); i++) {
        const tn_dtype dtype = numeric_dtypes[i % FLOAT_DTYPES];
        const binary_op op = ops[i / FLOAT_DTYPES];
        twins_begin();
        twin x = input(dtype, TN_SHAPE(120, 1043)), y = input(dtype, TN_SHAPE(120, 1043));
        twin column = input(dtype, TN_SHAPE(120, 1)), first = BOTH(tn_neg(IT(x)));
        twin_output(BOTH(op(IT(first), IT(y))), 0);
        twin_output(BOTH(op(IT(y), tn_abs(IT(first)))), 0);
        twin_output(BOTH(op(IT(column), tn_recip(IT(first)))), 0);
        twin_output(BOTH(op(tn_relu(IT(first)), IT(column))), 0);
        twin_output(BOTH(op(IT(column), IT(first))), 0);
        twin_output(BOTH(tn_rsqrt(op(IT(first), IT(first)))), 0);
        assert_int_equal(twins_check().steps, 1);
    }
}

/* A product that has to wait is computed by the op that takes it, and so is all of a lerp. */
TEST(products_with_a_scalar_keep_their_own_rounding)
{
    const binary_op ops[] = {tn_add, tn_sub, tn_mul, tn_div};
    for (size_t i = 0; i < 2 * COUNT_OF(ops) * COUNT_OF(lengths); i++) {
        const tn_shape shape = TN_SHAPE(lengths[i / 8]);
        const binary_op op = ops[i / 2 % 4];
        twins_begin();
        twin x = input(numeric_dtypes[i % 2], shape), s = state_of(numeric_dtypes[i % 2], shape);
        twin k = twin_input(draw_values(numeric_dtypes[i % 2], TN_SHAPE_SCALAR, false));
        twin early = BOTH(tn_mul(IT(k), IT(s))), y = BOTH(tn_abs(IT(x)));
        ASSIGN(IT(s), op(IT(s), scaled(tn_sub(IT(y), IT(s)), 0.3)));
        twin_output(BOTH(op(IT(early), IT(s))), 0);
        twin_output(BOTH(op(tn_neg(IT(s)), IT(early))), 0);
        twin_output(BOTH(op(tn_mul(IT(k), tn_sub(IT(x), IT(s))), IT(s))), 0);
        twin_output(BOTH(op(IT(s), scaled(tn_sub(IT(s), IT(x)), 0.3))), 0);
        twin_output(BOTH(op(IT(s), scaled(tn_sub(IT(k), IT(s)), 0.3))), 0);
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(a_long_chain_of_arithmetic_alone_reaches_every_element)
{
    twins_begin();
    twin s = twin_state(tn_normal(TN_SHAPE(600001), 1, TN_OPTIONS(.dtype = TN_F32)));
    ASSIGN(IT(s), tn_add_scalar(scaled(IT(s), 3), TN_FLOAT(1)));
    assert_int_equal(twins_check().steps, 1);
}

TEST(a_cast_inside_a_chain_still_rounds)
{
    const tn_dtype narrow[] = {TN_F16, TN_BF16, TN_F8E4M3, TN_F8E5M2, TN_I8, TN_U16, TN_BOOL};
    for (size_t i = 0; i < 4 * COUNT_OF(narrow); i++) {
        const tn_dtype wide = numeric_dtypes[i % 2];
        twins_begin();
        twin x = input(wide, TN_SHAPE(3000));
        twin cast = BOTH(tn_cast_with(scaled(IT(x), 77.7), narrow[i / 4], i / 2 % 2));
        twin_output(BOTH(tn_sub(tn_cast(IT(cast), wide), IT(x))), 0);
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(state_is_read_before_it_is_overwritten)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const tn_shape shape = TN_SHAPE(lengths[i]);
        twins_begin();
        twin a = state_of(TN_F32, shape), b = state_of(TN_F32, shape);
        twin old = BOTH(tn_zeros_like(IT(a)));
        ASSIGN(IT(old), IT(a));
        ASSIGN(IT(a), IT(b));
        ASSIGN(IT(b), IT(old));
        assert_int_equal(twins_check().steps, 1);

        twins_begin();
        a = state_of(TN_F32, shape);
        twin next = BOTH(scaled(IT(a), 3));
        twin_output(BOTH(tn_add(tn_exp(IT(next)), IT(a))), 0);
        ASSIGN(IT(a), IT(next));
        twin_output(BOTH(tn_sin(IT(a))), 0);
        assert_int_equal(twins_check().steps, 1);
    }
}

enum { SIDE = 70, VIEWS = 5 };

/* Each has the shape of `x`, and other elements in most places. */
static tn_tensor *moved(const tn_tensor *x, int view)
{
    const tn_shape square = TN_SHAPE(SIDE, SIDE);
    switch (view) {
    case 0:
        return tn_transpose(x, 0, 1);
    case 1:
        return tn_flip(x, TN_AXES(0));
    case 2:
        return tn_flip(x, TN_AXES(0, 1));
    case 3:
        return tn_broadcast_to(tn_slice(x, 0, 0, 1, 1), square);
    default:
        return tn_broadcast_to(tn_slice(x, 1, SIDE - 1, SIDE, 1), square);
    }
}

TEST(a_value_that_is_read_through_another_view_ends_a_chain)
{
    for (int view = 0; view < VIEWS; view++) {
        twins_begin();
        twin x = input(TN_F32, TN_SHAPE(SIDE, SIDE)), y = BOTH(tn_exp(tn_neg(IT(x))));
        twin_output(BOTH(tn_abs(tn_sub(IT(y), moved(IT(y), view)))), 0);
        assert_int_equal(twins_check().groups, 2);

        twins_begin();
        twin s = state_of(TN_F32, TN_SHAPE(SIDE, SIDE));
        ASSIGN(IT(s), tn_neg(tn_sub(IT(s), moved(IT(s), view))));
        twin_output(BOTH(tn_abs(tn_sub(IT(s), moved(IT(s), view)))), 0);
        assert_int_equal(twins_check().groups, 2);
    }
}

TEST(a_write_that_is_shifted_against_its_read_ends_a_chain)
{
    twins_begin();
    twin s = state_of(TN_F32, TN_SHAPE(5000));
    ASSIGN(tn_slice(IT(s), 0, 1, 5000, 1), tn_neg(scaled(tn_slice(IT(s), 0, 0, 4999, 1), 2)));
    assert_int_equal(twins_check().steps, 2);
}

TEST(a_view_of_state_is_updated_in_one_step)
{
    for (int view = 0; view < 4; view++) {
        twins_begin();
        twin s = state_of(TN_F32, TN_SHAPE(SIDE, (int64_t)2 * SIDE));
        twin x = input(TN_F32, TN_SHAPE(SIDE, SIDE));
        twin part = BOTH(view < 3 ? moved(tn_slice(IT(s), 1, 3, 3 + SIDE, 1), view)
                                  : tn_slice(IT(s), 1, 1, (int64_t)2 * SIDE, 2));
        ASSIGN(IT(part), tn_add(IT(part), IT(x)));
        ASSIGN(IT(part), tn_mul(IT(part), IT(x)));
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(a_small_node_stays_out_of_the_large_chain_that_it_is_broadcast_into)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(50, 300)), count = state_of(TN_F32, TN_SHAPE(300));
    ASSIGN(IT(count), tn_add_scalar(IT(count), TN_FLOAT(1)));
    twin_output(BOTH(tn_relu(tn_mul(IT(x), tn_exp(IT(count))))), 0);
    const tn_program_info info = twins_check();
    assert_int_equal(info.groups, 2);
    assert_int_equal(info.steps, 2);
}

TEST(a_reshape_ends_a_chain_only_if_the_rows_do_not_nest)
{
    const int64_t widths[] = {30, 120, 40};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        twins_begin();
        twin x = input(TN_F32, TN_SHAPE(40, 60)), row = input(TN_F32, TN_SHAPE(60));
        twin other = input(TN_F32, TN_SHAPE(widths[i]));
        twin y = BOTH(tn_reshape(tn_add(IT(x), IT(row)), TN_SHAPE(2400 / widths[i], widths[i])));
        twin_output(BOTH(tn_mul(IT(y), IT(other))), 0);
        assert_int_equal(twins_check().steps, widths[i] == 40 ? 2 : 1);
    }
}

TEST(a_chain_with_many_live_values_has_smaller_blocks)
{
    enum { PARTS = 21 };
    twins_begin();
    twin x = input(TN_F64, TN_SHAPE(5, 3001)), parts[PARTS];
    twin first = BOTH(tn_neg(IT(x))), total = first;
    for (int i = 0; i < PARTS; i++) {
        twin row = input(TN_F64, TN_SHAPE(3001));
        parts[i] = BOTH(tn_atan2(IT(first), tn_flip(IT(row), TN_AXES(0))));
    }
    for (int i = 0; i < PARTS; i++) {
        total = BOTH(tn_atan2_scalar(tn_add(IT(total), IT(parts[i])), TN_FLOAT(i + 1)));
    }
    twin_output(total, 0);
    assert_int_equal(twins_check().steps, 1);
}

TEST(a_chain_that_writes_around_the_cache_writes_every_element)
{
    const tn_shape shape = TN_SHAPE(3, 700001);
    twins_begin();
    twin x = twin_input(tn_normal(shape, 1, TN_OPTIONS(.dtype = TN_F64)));
    twin y = BOTH(tn_sub(IT(x), tn_slice(IT(x), 1, 0, 1, 1)));
    twin_output(BOTH(tn_cast(IT(y), TN_F32)), 0);
    twin_output(BOTH(tn_gt_scalar(IT(y), TN_FLOAT(0))), 0);
    twin_output(y, 0);
    assert_int_equal(twins_check().steps, 1);
}

TEST(what_would_not_pay_is_left_to_the_kernels)
{
    twins_begin();
    twin large = input(TN_F32, TN_SHAPE(100000)), tiny = input(TN_F32, TN_SHAPE(16));
    twin_output(BOTH(tn_exp(IT(large))), 0);
    twin_output(BOTH(tn_exp(tn_neg(IT(tiny)))), 0);
    assert_int_equal(twins_check().groups, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_spelled_out_gelu_is_one_step),
        SAMPLE_TEST(an_adam_step_updates_its_state_in_one_step),
        SAMPLE_TEST(each_arithmetic_op_takes_each_operand_on_either_side),
        SAMPLE_TEST(products_with_a_scalar_keep_their_own_rounding),
        SAMPLE_TEST(a_long_chain_of_arithmetic_alone_reaches_every_element),
        SAMPLE_TEST(a_cast_inside_a_chain_still_rounds),
        SAMPLE_TEST(state_is_read_before_it_is_overwritten),
        SAMPLE_TEST(a_value_that_is_read_through_another_view_ends_a_chain),
        SAMPLE_TEST(a_write_that_is_shifted_against_its_read_ends_a_chain),
        SAMPLE_TEST(a_view_of_state_is_updated_in_one_step),
        SAMPLE_TEST(a_small_node_stays_out_of_the_large_chain_that_it_is_broadcast_into),
        SAMPLE_TEST(a_reshape_ends_a_chain_only_if_the_rows_do_not_nest),
        SAMPLE_TEST(a_chain_with_many_live_values_has_smaller_blocks),
        SAMPLE_TEST(a_chain_that_writes_around_the_cache_writes_every_element),
        SAMPLE_TEST(what_would_not_pay_is_left_to_the_kernels),
    };
    return RUN_ON_EACH_ISA(tests);
}
