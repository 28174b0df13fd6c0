/* tn_compare_chain passes what more precision explains, and nothing else. */
#include "support/expect.h"

#include <math.h>
#include <tenon/tolerance.h>

enum { LENGTH = 4 };

/* A chain whose one result is cast to f64 at the end. */
typedef struct formula {
    tn_tensor *(*function)(tn_noise *noise, const tn_tensor *a, const tn_tensor *b);
    tn_dtype dtype;
    double a[LENGTH], b[LENGTH];
    int runs;
    tn_precision precision;
} formula;

static tn_tensor *step(tn_noise *noise, tn_op op, const tn_tensor *a, const tn_tensor *b)
{
    const tn_tensor *inputs[] = {a, b};
    const tn_op_call call = {
        .size = sizeof call, .op = op, .inputs = inputs, .input_count = 1 + !!b};
    const tn_comparison how = {
        .size = sizeof how, .op = op, .inputs = inputs, .input_count = call.input_count};
    tn_tensor *result = NULL;
    assert_ok(tn_op_run(&call, &result, 1));
    return tn_perturb(noise, &how, result);
}

static tn_tensor *vector(const double *values, tn_dtype dtype)
{
    return tn_cast(tn_from_bytes(values, LENGTH * sizeof *values, TN_SHAPE(LENGTH),
                                 TN_OPTIONS(.dtype = TN_F64)),
                   dtype);
}

static tn_status run(void *context, tn_noise *noise, tn_host_buffer **results)
{
    formula *f = context;
    tn_scope *scope = tn_scope_begin();
    tn_tensor *result = f->function(noise, vector(f->a, f->dtype), vector(f->b, f->dtype));
    results[0] = tn_to_host_buffer(tn_cast(result, TN_F64));
    f->runs++;
    return tn_scope_end(scope);
}

static tn_difference judge(formula *f, const double got[LENGTH])
{
    const tn_host_view view = {TN_F64, got, LENGTH};
    const tn_chain chain = {sizeof chain, 1, &view, run, f, f->precision};
    tn_difference found = {.size = sizeof found};
    int32_t result = 9;
    assert_ok(tn_compare_chain(&chain, &result, &found));
    assert_int_equal(result, found.count ? 0 : -1);
    return found;
}

#define WRONG(f, ...) (judge(f, (const double[]){__VA_ARGS__}).count)

static tn_tensor *there_and_back(tn_noise *noise, const tn_tensor *a, const tn_tensor *b)
{
    return step(noise, TN_OP_SUB, step(noise, TN_OP_ADD, a, b), a);
}

TEST(a_result_may_be_off_by_the_roundings_that_went_into_it)
{
    formula f = {there_and_back,     TN_F32, {1e4, 1, 1e-4, 0}, {0x1p-14, 0x1p-14, 0x1p-14, 0}, 0,
                 TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&f, 0x1p-14, 0x1p-14, 0x1p-14, -0.0), 0);
    assert_in_range(f.runs, 2, 4);
    assert_int_equal(WRONG(&f, 1e-3, 0x1p-14 + 1e-7, 0x1p-14 + 1e-11, 0), 0);
    tn_difference found = judge(&f, (const double[]){0, 0x1p-14 + 1e-6, 0x1p-14 + 1e-9, 1e-30});
    assert_int_equal(found.count, 3);
    assert_int_equal(found.first, 1);
    assert_true(found.expected.real == 0x1p-14 && found.got.real == 0x1p-14 + 1e-6);
    assert_int_equal(WRONG(&f, NAN, INFINITY, 0x1p-14, 0), 2);
}

TEST(an_f16_need_not_overflow_on_the_way)
{
    formula f = {there_and_back,   TN_F16, {60000, 1, 1, 1},
                 {30000, 2, 2, 2}, 0,      TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&f, 30000, 2, 2.002, 2.02), 1);
}

static tn_tensor *square_is_less(tn_noise *noise, const tn_tensor *a, const tn_tensor *b)
{
    return step(noise, TN_OP_LT, step(noise, TN_OP_SQUARE, a, NULL), b);
}

TEST(a_comparison_may_go_either_way_only_where_it_is_close)
{
    formula f = {square_is_less,     TN_F32, {3, 3, 3, 3}, {9, 9 + 0x1p-20, 9.0001, 8.9999}, 0,
                 TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&f, 1, 0, 1, 0), 0);
    assert_int_equal(WRONG(&f, 1, 0, 0, 1), 2);
}

static tn_tensor *larger_size(tn_noise *noise, const tn_tensor *a, const tn_tensor *b)
{
    return step(noise, TN_OP_MAXIMUM, step(noise, TN_OP_ABS, a, NULL), b);
}

TEST(exact_ops_and_ints_allow_nothing)
{
    formula f = {larger_size, TN_F32, {-1, 2, NAN, 4}, {0, 3, 0, 0}, 0, TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&f, 1, 3, -NAN, 4), 0);
    assert_int_equal(f.runs, 1);
    assert_int_equal(WRONG(&f, 1 + 1e-15, 3, 0, 4), 2);
    formula ints = {there_and_back, TN_I32, {1e9, 1, 1, 1}, {5, 5, 5, 5}, 0, TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&ints, 6, 5, 5, 5), 1);
}

static tn_tensor *view_then_write(tn_noise *noise, const tn_tensor *a, const tn_tensor *b)
{
    const tn_comparison how = {
        .size = sizeof how, .op = TN_OP_FLIP, .inputs = &a, .input_count = 1};
    assert_ok(tn_assign(tn_perturb(noise, &how, tn_flip(a, TN_AXES(0))), b));
    return tn_clone(a);
}

TEST(a_write_through_a_view_must_arrive_at_every_level)
{
    formula f = {view_then_write, TN_F32, {1, 2, 3, 4}, {5, 6, 7, 8}, 0, TN_PRECISION_STRICT};
    for (; f.precision <= TN_PRECISION_REDUCED; f.precision++) {
        assert_int_equal(WRONG(&f, 8, 7, 6, 5), 0);
        assert_int_equal(WRONG(&f, 1, 2, 3, 4), 4);
    }
}

static tn_tensor *silu_differs(tn_noise *noise, const tn_tensor *a, const tn_tensor *b)
{
    return step(noise, TN_OP_NE, step(noise, TN_OP_SILU, a, NULL), b);
}

TEST(a_result_that_is_within_its_bound_of_zero_may_be_zero)
{
    formula f = {silu_differs, TN_F32, {-30, -40, -1, 1}, {0}, 0, TN_PRECISION_STRICT};
    assert_int_equal(WRONG(&f, 0, 0, 0, 0), 2);
}

TEST(a_call_that_makes_no_sense_is_an_error)
{
    formula f = {larger_size, TN_F32, {0}, {0}, 0, TN_PRECISION_STRICT};
    const tn_host_view too_short = {TN_F64, f.a, LENGTH - 1};
    tn_chain chain = {sizeof chain, 1, &too_short, run, &f, TN_PRECISION_STRICT};
    tn_difference found = {.size = sizeof found};
    int32_t result;
    assert_fails(tn_compare_chain(&chain, &result, &found), TN_ERR_SHAPE, "one length");
    assert_fails(tn_compare_chain(&chain, NULL, &found), TN_ERR_INVALID_ARGUMENT, "got NULL");
    assert_fails(tn_compare_chain(NULL, &result, &found), TN_ERR_INVALID_ARGUMENT, "its size");
    chain.got = NULL;
    assert_fails(tn_compare_chain(&chain, &result, &found), TN_ERR_INVALID_ARGUMENT, "its results");
    const tn_comparison add = {.size = sizeof add, .op = TN_OP_ADD};
    assert_refused(tn_perturb(NULL, &add, NULL), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_refused(tn_perturb(NULL, NULL, TN_NO_TENSOR), TN_ERR_INVALID_ARGUMENT, "its size set");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_may_be_off_by_the_roundings_that_went_into_it),
        cmocka_unit_test(an_f16_need_not_overflow_on_the_way),
        cmocka_unit_test(a_comparison_may_go_either_way_only_where_it_is_close),
        cmocka_unit_test(exact_ops_and_ints_allow_nothing),
        cmocka_unit_test(a_write_through_a_view_must_arrive_at_every_level),
        cmocka_unit_test(a_result_that_is_within_its_bound_of_zero_may_be_zero),
        cmocka_unit_test(a_call_that_makes_no_sense_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
