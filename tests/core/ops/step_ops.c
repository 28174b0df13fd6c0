/* The ops that take indices, a length, positions or a seed as a tensor: their refusals, and the
 * ways in which they run. The property tests have their values. */
#include "core/remote/fixture.h"

#include <math.h>

#define INTS(device, ...) vector_of(device, TN_I64, VALUES(__VA_ARGS__))

static void check_index_assign(tn_device *device)
{
    tn_tensor *all = counting(device, TN_F32, TN_SHAPE(2, 5));
    tn_tensor *values = vector_of(device, TN_F32, VALUES(-1, -2, -3));
    assert_ok(tn_index_assign(tn_slice(all, 1, 1, 5, 1), INTS(device, -1, 0, 1), values, 1));
    assert_values(all, 0, -2, -3, 3, -1, 5, -2, -3, 8, -1);

    tn_tensor *line = counting(device, TN_F32, TN_SHAPE(4));
    assert_ok(tn_index_assign(line, vector_of(device, TN_I8, VALUES(1, 2, 3, 1)), line, 0));
    assert_values(line, 0, 3, 1, 2);
    tn_tensor *own = INTS(device, 2, 0, 1);
    assert_ok(tn_index_assign(own, own, INTS(device, 7, 8, 9), 0));
    assert_values(own, 8, 9, 7);
    assert_fails(tn_index_assign(line, INTS(device, 0, 4, 1), values, 0), TN_ERR_INDEX, "index");
}

TEST(index_assign_never_falls_back)
{
    const char *const settings[] = {"", "kernels = true", "kernels = true\nminor = 0"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        fixture_open("fallback = error", settings[i]);
        assert_int_equal(tn_device_route(remote, TN_OP_INDEX_ASSIGN, TN_BF16), TN_ROUTE_COMPOSED);
        check_index_assign(remote);
        tn_tensor *halves = counting(remote, TN_BF16, TN_SHAPE(3));
        assert_ok(tn_index_assign(halves, INTS(remote, 1), tn_slice(halves, 0, 2, 3, 1), 0));
        assert_values(halves, 0, 2, 2);
    }
    check_index_assign(cpu);
}

TEST(many_indices_are_one_scatter)
{
    fixture_open("fallback = error", "kernels = true\nminor = 0");
    tn_tensor *x = tn_zeros(TN_SHAPE(2, 300), ON(remote, TN_F32));
    tn_tensor *values = counting(remote, TN_F32, TN_SHAPE(2, 300));
    tn_tensor *indices = tn_arange(TN_INT(-1), TN_INT(-301), TN_INT(-1), ON(remote, TN_I64));
    long before = seen->kernel_calls;
    assert_ok(tn_index_assign(x, indices, values, 1));
    assert_int_equal(seen->kernel_calls, before + 1);
    assert_same(x, tn_flip(values, TN_AXES(1)));
}

TEST(index_assign_counts_as_a_write)
{
    tn_device *const devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_device *twin = tn_device_autodiff(devices[i]);
        tn_tensor *factor = counting(devices[i], TN_F32, TN_SHAPE(1));
        tn_tensor *leaf = tn_require_grad(counting(twin, TN_F32, TN_SHAPE(1)));
        tn_tensor *loss = tn_mul(leaf, tn_to_device(factor, twin));
        assert_ok(tn_index_assign(factor, INTS(devices[i], 0), tn_ones_like(factor), 0));
        assert_refused(tn_backward(loss), TN_ERR_INVALID_ARGUMENT, "written to");
    }
}

TEST(index_assign_needs_no_memory_for_any_view)
{
    tn_tensor *cache = tn_zeros(TN_SHAPE(3, 4, 64, 8), ON(cpu, TN_F32));
    tn_tensor *part = tn_flip(tn_slice(tn_slice(cache, 1, 1, 3, 1), 3, 0, 8, 3), TN_AXES(0, 2));
    tn_tensor *index = INTS(cpu, 5), *one = vector_of(cpu, TN_F32, VALUES(1));
    tn_memory_stats before = {.size = sizeof before}, after = before;
    assert_ok(tn_device_memory_stats(cpu, &before));
    assert_ok(tn_index_assign(part, index, one, 2));
    assert_ok(tn_device_memory_stats(cpu, &after));
    assert_int_equal(after.peak, before.peak);
    assert_values(tn_sum(tn_slice(cache, 2, 58, 59, 1), TN_ALL_AXES, false), 18);
    assert_values(tn_sum(cache, TN_ALL_AXES, false), 18);
}

TEST(index_assign_refuses_what_assign_would)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 32)), *index = INTS(cpu, 1);
    tn_tensor *row = tn_slice(x, 0, 0, 1, 1);
    assert_fails(tn_index_assign(tn_broadcast_to(row, TN_SHAPE(2, 32)), index, row, 0),
                 TN_ERR_READ_ONLY, "overlaps itself");
    assert_fails(tn_index_assign(tn_quantize(x, TN_SCHEME_Q8, 32), index, row, 0), TN_ERR_READ_ONLY,
                 "quantized");
    assert_fails(tn_index_assign(x, index, x, 0), TN_ERR_SHAPE, "broadcast to [1, 32]");
    assert_fails(tn_index_assign(x, index, tn_cast(row, TN_F64), 0), TN_ERR_DTYPE_MISMATCH, "f64");
    assert_fails(tn_index_assign(x, row, row, 0), TN_ERR_KIND_MISMATCH, "the indices");
    assert_fails(tn_index_assign(x, tn_reshape(index, TN_SHAPE(1, 1)), row, 0), TN_ERR_SHAPE,
                 "rank 0 or 1");
    assert_fails(tn_index_assign(x, tn_phantom(TN_SHAPE(1), ON(cpu, TN_I64)), row, 0),
                 TN_ERR_PHANTOM, "phantom");
    assert_fails(tn_index_assign(tn_slice(x, 0, 0, 0, 1), index, row, 0), TN_ERR_INDEX, "size 0");

    tn_device *twin = tn_device_autodiff(cpu);
    assert_fails(tn_index_assign(tn_to_device(x, twin), tn_to_device(index, twin),
                                 tn_require_grad(tn_to_device(row, twin)), 0),
                 TN_ERR_INVALID_ARGUMENT, "tn_detach");
}

TEST(the_others_say_what_they_expected)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 1, 3, 4)), *one = INTS(cpu, 1);
    tn_tensor *three = INTS(cpu, 1, 2, 3), *real = vector_of(cpu, TN_F32, VALUES(1));
    assert_refused(tn_attention_up_to(x, x, x, three, TN_NO_TENSOR, TN_NO_SCALAR, true),
                   TN_ERR_SHAPE, "batch's 2 members");
    assert_refused(tn_attention_up_to(x, x, x, real, TN_NO_TENSOR, TN_NO_SCALAR, true),
                   TN_ERR_KIND_MISMATCH, "the length");
    assert_refused(tn_rope(x, INTS(cpu, 1, 2), 100, 0, false), TN_ERR_SHAPE, "[batch, 1, length]");
    assert_refused(tn_rope(x, real, 100, 0, false), TN_ERR_KIND_MISMATCH, "the positions");
    assert_refused(tn_rope(x, three, 100, 3, false), TN_ERR_SHAPE, "rotary_size");
    assert_refused(tn_rope(x, three, 100, 6, false), TN_ERR_SHAPE, "rotary_size");
    assert_refused(tn_rope(x, three, 0, 0, false), TN_ERR_INVALID_ARGUMENT, "such as 10000");
    assert_refused(tn_uniform_from(TN_SHAPE(2), three, TN_F32), TN_ERR_SHAPE, "one element");
    assert_refused(tn_normal_from(TN_SHAPE(2), real, TN_F32), TN_ERR_KIND_MISMATCH, "the seed");
    assert_refused(tn_normal_from(TN_SHAPE(2), one, TN_I32), TN_ERR_KIND_MISMATCH, "kind Float");
    assert_refused(tn_normal_from(TN_SHAPE(2), one, TN_DTYPE_NONE), TN_ERR_INVALID_ARGUMENT,
                   "such as TN_F32");
    assert_refused(tn_normal_from(TN_SHAPE(2), one, (tn_dtype)999), TN_ERR_INVALID_ARGUMENT,
                   "such as TN_F32");
    assert_refused(tn_dropout(x, one, 1.5), TN_ERR_INVALID_ARGUMENT, "from 0 to 1");
    assert_refused(tn_dropout(x, one, NAN), TN_ERR_INVALID_ARGUMENT, "from 0 to 1");
}

static void check_on(tn_device *device, tn_tensor **results)
{
    tn_tensor *x = counting(device, TN_F32, TN_SHAPE(2, 1, 3, 4));
    tn_tensor *pair = vector_of(device, TN_I32, VALUES(2, 1)), *seed = tn_slice(pair, 0, 0, 1, 1);
    results[0] = tn_attention_up_to(x, x, x, pair, TN_NO_TENSOR, TN_NO_SCALAR, true);
    results[1] = tn_rope(x, tn_reshape(pair, TN_SHAPE(2, 1, 1)), 100, 0, true);
    results[2] = tn_normal_from(TN_SHAPE(5), seed, TN_BF16);
    results[3] = tn_dropout(x, seed, 0.5);
}

TEST(a_device_without_kernels_gets_the_hosts_results)
{
    tn_tensor *expected[4], *got[4];
    fixture_open("fallback = allow", "");
    check_on(cpu, expected);
    check_on(remote, got);
    for (size_t i = 0; i < COUNT_OF(got); i++) {
        assert_ptr_equal(tn_tensor_device(got[i]), remote);
        assert_same(got[i], expected[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(index_assign_never_falls_back),
        FIXTURE_TEST(many_indices_are_one_scatter),
        FIXTURE_TEST(index_assign_counts_as_a_write),
        FIXTURE_TEST(index_assign_needs_no_memory_for_any_view),
        FIXTURE_TEST(index_assign_refuses_what_assign_would),
        FIXTURE_TEST(the_others_say_what_they_expected),
        FIXTURE_TEST(a_device_without_kernels_gets_the_hosts_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
