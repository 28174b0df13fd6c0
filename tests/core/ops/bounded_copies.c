/* An op on an awkward view gives what it gives on a dense copy, without making that copy. The
 * values are small whole numbers, so that sums are exact in any order. */
#include "core/remote/fixture.h"

enum { MIB = 1 << 20, SPARE = 10 * MIB };

/* -2 to 2, in no regular order. */
static tn_tensor *small_numbers(tn_device *device, tn_dtype dtype, tn_shape shape)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *spread = tn_mul_scalar(tn_uniform(shape, 7, ON(cpu, TN_F32)), TN_INT(5));
    tn_tensor *numbers = tn_cast(tn_sub_scalar(tn_floor(spread), TN_INT(2)), dtype);
    numbers = tn_escape(tn_to_device(numbers, device));
    assert_ok(tn_scope_end(scope));
    return numbers;
}

/* 24 MiB of f32, as [6, 128, 128, 64] with its first axis outermost and its last one next. */
static tn_tensor *channels_last(tn_device *device, tn_dtype dtype)
{
    return tn_permute(small_numbers(device, dtype, TN_SHAPE(6, 64, 128, 128)), TN_AXES(0, 2, 3, 1));
}

static void leave_room(tn_device *device, size_t bytes)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    assert_ok(tn_device_set_memory_limit(device, stats.in_use + bytes));
}

static tn_tensor *within_limit(const char *name, const tn_tensor *const *inputs, int32_t count,
                               const char *attributes, size_t result_bytes)
{
    tn_device *device = tn_tensor_device(inputs[0]);
    leave_room(device, result_bytes + result_bytes / 8 + SPARE);
    tn_tensor *got = by_name(name, inputs, count, attributes);
    if (!got) {
        fail_test(__FILE__, __LINE__, "%s %s: %s", name, attributes, tn_last_error());
    }
    assert_ok(tn_device_set_memory_limit(device, 0));
    return got;
}

static tn_tensor *on_dense_copies(const char *name, const tn_tensor *const *inputs, int32_t count,
                                  const char *attributes)
{
    const tn_tensor *dense[4];
    for (int32_t i = 0; i < count; i++) {
        dense[i] = tn_contiguous(tn_to_device(inputs[i], cpu));
    }
    tn_tensor *expected = by_name(name, dense, count, attributes);
    require(expected);
    return expected;
}

static void check(const char *name, const tn_tensor *const *inputs, int32_t count,
                  const char *attributes)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *expected = on_dense_copies(name, inputs, count, attributes);
    size_t bytes = tn_tensor_bytes(expected) * (strcmp(name, "topk") == 0 ? 3 : 1);
    assert_same(within_limit(name, inputs, count, attributes, bytes), expected);
    assert_ok(tn_scope_end(scope));
}

/* For results that round: within `tolerance` of the largest. */
static void check_near(const char *name, const tn_tensor *const *inputs, int32_t count,
                       const char *attributes, double tolerance)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *expected = on_dense_copies(name, inputs, count, attributes);
    tn_tensor *got = within_limit(name, inputs, count, attributes, tn_tensor_bytes(expected));
    tn_scalar error;
    tn_scalar size;
    assert_shape(got, tn_tensor_shape(expected));
    assert_ok(tn_to_scalar(tn_max(tn_abs(tn_sub(got, expected)), TN_ALL_AXES, false), &error));
    assert_ok(tn_to_scalar(tn_max(tn_abs(expected), TN_ALL_AXES, false), &size));
    require(size.real > 0 && error.real <= tolerance * size.real);
    assert_ok(tn_scope_end(scope));
}

TEST(reductions_over_any_axes_of_any_layout)
{
    static const char *const axes[] = {"axes=0,2,3", "axes=0,2 keepdims=true", "axes=1,3", "axes=1",
                                       "axes=all"};
    tn_tensor *permuted = channels_last(cpu, TN_F32);
    tn_tensor *views[] = {tn_permute(permuted, TN_AXES(0, 3, 1, 2)), permuted,
                          tn_flip(tn_slice(permuted, 2, 1, -1, 1), TN_AXES(1))};
    for (size_t view = 0; view < COUNT_OF(views); view++) {
        for (size_t i = 0; i < COUNT_OF(axes); i++) {
            check("sum", INPUTS(views[view]), axes[i]);
        }
    }
    const tn_tensor *gapped = views[2];
    check("max", INPUTS(gapped), "axes=0,2");
    check("min", INPUTS(gapped), "axes=all");
    check("any", INPUTS(gapped), "axes=0,1,2");
    check("all", INPUTS(gapped), "axes=all");
    check("argmax", INPUTS(gapped), "axis=0");
    check_near("mean", INPUTS(gapped), "axes=0,2", 1e-6);
    check_near("var", INPUTS(gapped), "axes=0,1,2 correction=1", 1e-6);
}

TEST(partial_results_keep_their_precision)
{
    tn_tensor *halves = small_numbers(cpu, TN_BF16, TN_SHAPE(6, 3, 1024, 512));
    check("sum", INPUTS(halves), "axes=0,2,3");
    check("mean", INPUTS(halves), "axes=0,2,3");
    check("sum", INPUTS(small_numbers(cpu, TN_I8, TN_SHAPE(6, 3, 1024, 768))), "axes=0,2,3");
    tn_tensor *signs = tn_sign(tn_add_scalar(channels_last(cpu, TN_F32), TN_FLOAT(0.5)));
    check("prod", INPUTS(signs), "axes=0,2");
}

TEST(a_broadcast_is_reduced_without_being_expanded)
{
    const int64_t rows = 100003;
    tn_tensor *row = counting(cpu, TN_F64, TN_SHAPE(100000));
    tn_tensor *wide = tn_broadcast_to(row, TN_SHAPE(rows, 100000)); /* 80 GB */
    tn_tensor *tall = tn_transpose(wide, 0, 1);
    leave_room(cpu, SPARE);
    assert_values(tn_sum(wide, TN_ALL_AXES, false), (double)rows * 4999950000);
    assert_values(tn_sum(tall, TN_ALL_AXES, false), (double)rows * 4999950000);
    assert_values(tn_mean(wide, TN_ALL_AXES, false), 49999.5);
    assert_values(tn_max(tall, TN_ALL_AXES, false), 99999);
}

TEST(ops_along_an_axis)
{
    tn_tensor *x = channels_last(cpu, TN_F32);
    check("cumsum", INPUTS(x), "axis=-1");
    check("topk", INPUTS(x), "k=1 axis=0");
    check("tril", INPUTS(x), "diagonal=1");
    check_near("softmax", INPUTS(x), "axis=3", 1e-6);
    check_near("layer_norm", INPUTS(x), "", 1e-6);
}

TEST(ops_by_index)
{
    tn_tensor *x = channels_last(cpu, TN_F32);
    tn_tensor *few = vector_of(cpu, TN_I32, VALUES(-1, 2));
    check("take", INPUTS(x, few), "axis=0");
    check("take", INPUTS(x, tn_reshape(few, TN_SHAPE(2, 1))), "axis=3");
    check("index_add", INPUTS(x, few, tn_slice(x, 0, 0, 2, 1)), "axis=0");
    tn_tensor *places = small_numbers(cpu, TN_I64, TN_SHAPE(1, 128, 1, 64));
    check("gather", INPUTS(x, places), "axis=0");
    check("scatter", INPUTS(x, places, tn_slice(x, 2, 0, 1, 1)), "axis=2 add=true");

    /* Many picks of small rows, and indices that would be large as i64. */
    tn_tensor *table = tn_transpose(small_numbers(cpu, TN_F32, TN_SHAPE(4, 4, 400000)), 0, 2);
    check("take", INPUTS(table, small_numbers(cpu, TN_I64, TN_SHAPE(50000))), "axis=0");
    check("take",
          INPUTS(counting(cpu, TN_U8, TN_SHAPE(5)), small_numbers(cpu, TN_I8, TN_SHAPE(3L * MIB))),
          "axis=0");
    assert_refused(tn_take(x, vector_of(cpu, TN_I64, VALUES(0, 6)), 0), TN_ERR_INDEX, "take: ");
}

TEST(products)
{
    tn_tensor *x = channels_last(cpu, TN_F32);
    tn_tensor *weight = small_numbers(cpu, TN_F32, TN_SHAPE(3, 64));
    check("linear", INPUTS(x, weight), "");
    check("matmul", INPUTS(x, tn_transpose(weight, 0, 1)), "");
    /* Each side is repeated along the other's batch. */
    check("matmul",
          INPUTS(small_numbers(cpu, TN_F32, TN_SHAPE(40, 1, 2, 2048)),
                 small_numbers(cpu, TN_F32, TN_SHAPE(1, 40, 2048, 3))),
          "");
}

TEST(a_convolution_with_a_permuted_weight)
{
    tn_tensor *weight = small_numbers(cpu, TN_F32, TN_SHAPE(2, 2, 1024, 1024));
    check("conv2d",
          INPUTS(small_numbers(cpu, TN_F32, TN_SHAPE(2, 1024, 3, 3)),
                 tn_permute(weight, TN_AXES(3, 2, 0, 1)),
                 small_numbers(cpu, TN_F32, TN_SHAPE(1024))),
          "");
}

TEST(a_quantized_input_is_expanded_in_pieces)
{
    tn_tensor *experts =
        tn_quantize(small_numbers(cpu, TN_F32, TN_SHAPE(3, 2048, 1024)), TN_SCHEME_MXFP4, 32);
    tn_tensor *x = small_numbers(cpu, TN_F32, TN_SHAPE(3, 1, 1024));
    tn_tensor *expanded = tn_dequantize(experts, TN_F32);
    assert_same(within_limit("matmul", INPUTS(x, tn_transpose(experts, 1, 2)), "", MIB),
                tn_matmul(x, tn_transpose(expanded, 1, 2)));
    assert_same(within_limit("sum", INPUTS(experts), "axes=2", MIB),
                tn_sum(expanded, TN_AXES(2), false));
    assert_same(within_limit("max", INPUTS(experts), "axes=0", (size_t)8 * MIB),
                tn_max(expanded, TN_AXES(0), false));
    assert_same(within_limit("add", INPUTS(x, experts), "", (size_t)24 * MIB), tn_add(x, expanded));
}

TEST(one_block_of_columns_is_assigned_to_another)
{
    tn_tensor *x = small_numbers(cpu, TN_F32, TN_SHAPE(2048, 4096));
    tn_tensor *right = tn_slice(x, 1, 2048, 4096, 1);
    tn_tensor *expected = tn_contiguous(right);
    assert_same(within_limit("assign", INPUTS(tn_slice(x, 1, 0, 2048, 1), right), "", 0), expected);
}

TEST(quantizing_and_packing)
{
    tn_tensor *x = channels_last(cpu, TN_F32);
    check("cast", INPUTS(tn_slice(tn_transpose(x, 0, 2), 3, 0, 63, 1)), "dtype=f4e2m1");
    check("cast", INPUTS(tn_transpose(small_numbers(cpu, TN_F32, TN_SHAPE(6, 1024, 1024)), 1, 2)),
          "dtype=f4e2m1");
    tn_tensor *expected = tn_quantize(tn_contiguous(x), TN_SCHEME_Q4, 32);
    tn_tensor *got = within_limit("quantize", INPUTS(x), "scheme=q4", (size_t)4 * MIB);
    assert_same(tn_quantized_values(got), tn_quantized_values(expected));
    assert_same(tn_quantized_scales(got), tn_quantized_scales(expected));
}

TEST(a_kernel_that_takes_only_dense_operands)
{
    fixture_open("fallback = error", "kernels = true");
    tn_tensor *x = small_numbers(remote, TN_F32, TN_SHAPE(1024, 4096));
    tn_tensor *row = small_numbers(remote, TN_F32, TN_SHAPE(4096));
    check("add", INPUTS(x, row), "");
    check("scalar_sub", INPUTS(x), "value=3");
    check("sum", INPUTS(tn_broadcast_to(row, TN_SHAPE(1001, 4096))), "");
    check("max", INPUTS(tn_slice(x, 1, 1, INT64_MAX, 1)), "axes=1");
    check("matmul", INPUTS(row, tn_transpose(x, 0, 1)), "");
}

/* The terms of each result are too many for one piece in the second shape, and not in the first. */
TEST(a_reduction_in_parts_has_the_range_and_the_accuracy_of_a_whole_one)
{
    const tn_list axes = TN_AXES(0, 2);
    for (int64_t batch = 30; batch <= 120; batch *= 4) {
        const tn_shape shape = TN_SHAPE(batch, 4, 10000);
        tn_tensor *x = tn_full(shape, TN_FLOAT(1e7), ON(cpu, TN_F32));
        assert_ok(tn_assign(tn_slice(x, 2, 0, 10000, 2), vector_of(cpu, TN_F32, VALUES(1e7 + 1))));
        assert_values(tn_var(x, axes, false, 0), 0.25, 0.25, 0.25, 0.25);
        assert_values(tn_var(tn_full(shape, TN_FLOAT(1e10 / 3), ON(cpu, TN_F64)), axes, false, 0),
                      0, 0, 0, 0);
        assert_ok(tn_assign(x, vector_of(cpu, TN_F32, VALUES(0x1p113))));
        assert_values(tn_mean(x, axes, false), 0x1p113, 0x1p113, 0x1p113, 0x1p113);
        assert_ok(tn_assign(x, vector_of(cpu, TN_F32, VALUES(1))));
        tn_tensor *corners = tn_slice(tn_slice(x, 0, 0, batch, batch - 1), 2, 0, 2, 1);
        assert_ok(tn_assign(corners, tn_reshape(vector_of(cpu, TN_F32, VALUES(0x1p-100, 0x1p100)),
                                                TN_SHAPE(2, 1, 1))));
        assert_values(tn_prod(x, axes, false), 1, 1, 1, 1);
    }
    tn_tensor *pair = vector_of(cpu, TN_F32, VALUES(2, 0.5));
    assert_values(tn_prod(tn_broadcast_to(pair, TN_SHAPE(2000, 2)), TN_ALL_AXES, false), 1);
}

TEST(a_kernel_that_reduces_only_rows_gets_only_rows)
{
    fixture_open("fallback = error", "kernels = true");
    seen->reduces_rows_only = true;
    check("sum", INPUTS(small_numbers(remote, TN_F32, TN_SHAPE(120, 4, 100, 100))), "axes=0,2,3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(reductions_over_any_axes_of_any_layout),
        FIXTURE_TEST(partial_results_keep_their_precision),
        FIXTURE_TEST(a_broadcast_is_reduced_without_being_expanded),
        FIXTURE_TEST(ops_along_an_axis),
        FIXTURE_TEST(ops_by_index),
        FIXTURE_TEST(products),
        FIXTURE_TEST(a_convolution_with_a_permuted_weight),
        FIXTURE_TEST(a_quantized_input_is_expanded_in_pieces),
        FIXTURE_TEST(one_block_of_columns_is_assigned_to_another),
        FIXTURE_TEST(quantizing_and_packing),
        FIXTURE_TEST(a_kernel_that_takes_only_dense_operands),
        FIXTURE_TEST(a_reduction_in_parts_has_the_range_and_the_accuracy_of_a_whole_one),
        FIXTURE_TEST(a_kernel_that_reduces_only_rows_gets_only_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
