#include "core/remote/fixture.h"

enum { VIEWS = 7 };

static tn_tensor *view_number(const tn_tensor *x, int number)
{
    switch (number) {
    case 0:
        return tn_clone(x);
    case 1:
        return tn_permute(x, TN_AXES(2, 0, 1));
    case 2:
        return tn_flip(x, TN_AXES(0, 2));
    case 3:
        return tn_slice(x, 0, 1, 3, 1);
    case 4:
        return tn_slice(tn_slice(x, 1, -1, 0, -2), 2, 1, 4, 1);
    case 5:
        return tn_slice(x, 2, 2, 3, 1);
    default:
        return tn_broadcast_to(tn_slice(x, 1, 1, 2, 1), TN_SHAPE(2, 3, 4, 5));
    }
}

TEST(any_view_is_read_moved_and_written_without_a_kernel)
{
    static const tn_dtype dtypes[] = {TN_U8, TN_BF16, TN_F32, TN_I64};
    fixture_open("fallback = error", "");
    tn_device *second = tn_runtime_device(runtime, "remote:1");
    for (size_t i = 0; i < COUNT_OF(dtypes) * VIEWS; i++) {
        int number = (int)(i % VIEWS);
        tn_tensor *here = counting(cpu, dtypes[i / VIEWS], TN_SHAPE(3, 4, 5));
        tn_tensor *there = tn_to_device(here, remote);
        tn_tensor *expected = tn_contiguous(view_number(here, number));
        assert_same(view_number(there, number), expected);
        assert_same(tn_contiguous(view_number(there, number)), expected);
        assert_same(tn_to_device(view_number(here, number), remote), expected);
        assert_same(tn_to_device(view_number(there, number), cpu), expected);
        assert_same(tn_to_device(view_number(there, number), second), expected);
        if (number < VIEWS - 1) {
            tn_tensor *fresh = tn_flip(expected, TN_ALL_AXES);
            tn_tensor *source = tn_to_device(fresh, remote);
            long before = seen->uploaded;
            assert_ok(tn_assign(view_number(there, number), source));
            assert_int_equal(seen->uploaded - before, tn_tensor_bytes(source));
            assert_ok(tn_assign(view_number(here, number), fresh));
            assert_same(there, here);
        }
    }
    assert_int_equal(tn_device_route_count(remote, TN_OP_NONE, TN_ROUTE_FALLBACK), 0);
}

TEST(a_large_tensor_goes_through_the_host_in_bounded_chunks)
{
    tn_tensor *here = counting(cpu, TN_I32, TN_SHAPE(2100, 1500));
    tn_tensor *there = tn_to_device(here, remote);
    seen->largest_transfer = 0;
    tn_tensor *moved = tn_to_device(there, tn_runtime_device(runtime, "remote:1"));
    tn_tensor *turned = tn_contiguous(tn_transpose(there, 0, 1));
    tn_tensor *sent = tn_to_device(tn_transpose(here, 0, 1), remote);
    assert_same(tn_slice(there, 1, 7, 8, 1), tn_slice(here, 1, 7, 8, 1));
    assert_in_range(seen->largest_transfer, 1, 8 << 20);
    assert_same(moved, here);
    assert_same(turned, tn_transpose(here, 0, 1));
    assert_same(sent, turned);
}

TEST(the_plugins_own_copy_is_used_within_its_backend)
{
    fixture_open("", "copy = true");
    tn_tensor *there = counting(remote, TN_F32, TN_SHAPE(4));
    long uploaded = seen->uploaded;
    tn_tensor *moved =
        tn_to_device(tn_slice(there, 0, 1, 4, 1), tn_runtime_device(runtime, "remote:1"));
    assert_int_equal(seen->copy_calls, 1);
    assert_int_equal(seen->uploaded, uploaded);
    assert_values(moved, 1, 2, 3);
}

TEST(assign_acts_as_if_the_source_was_read_first)
{
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *x = counting(devices[i], TN_I32, TN_SHAPE(6));
        assert_ok(tn_assign(tn_slice(x, 0, 1, 6, 1), tn_slice(x, 0, 0, 5, 1)));
        assert_values(x, 0, 0, 1, 2, 3, 4);
        assert_ok(tn_assign(x, tn_flip(x, TN_ALL_AXES)));
        assert_values(x, 4, 3, 2, 1, 0, 0);
        assert_ok(tn_assign(tn_reshape(x, TN_SHAPE(3, 2)),
                            tn_reshape(tn_slice(x, 0, 1, 3, 1), TN_SHAPE(1, 1, 2))));
        assert_values(x, 3, 2, 3, 2, 3, 2);
        assert_fails(tn_assign(x, tn_slice(x, 0, 0, 2, 1)), TN_ERR_SHAPE,
                     "broadcasts to [6], got [2]");
    }
}

TEST(overlap_is_seen_between_two_names_for_one_memory)
{
    int64_t data[40];
    tn_tensor *halves[2];
    for (int i = 0; i < 40; i++) {
        data[i] = i;
    }
    for (int i = 0; i < 2; i++) {
        tn_host_memory lent = {.data = data + i};
        halves[i] = tn_from_host_buffer(tn_host_buffer_adopt(TN_I64, lent, 39), TN_SHAPE(39), cpu);
    }
    assert_ok(tn_assign(tn_flip(halves[1], TN_ALL_AXES), halves[0]));
    assert_true(data[1] == 38 && data[39] == 0 && data[30] == 9);
    tn_release(halves[0]);
    tn_release(halves[1]);
}

TEST(packed_dtypes_keep_their_neighbours_and_refuse_other_views)
{
    static const tn_dtype dtypes[] = {TN_F4E2M1, TN_F6E2M3};
    for (size_t i = 0; i < 4; i++) {
        tn_device *device = i < 2 ? cpu : remote;
        tn_dtype dtype = dtypes[i % 2];
        tn_tensor *x = vector_of(device, dtype, VALUES(1, 2, 3, 4, 6, -1, -2, -3, -4));
        tn_tensor *three = tn_slice(x, 0, 4, 7, 1);
        assert_same(three, vector_of(cpu, dtype, VALUES(6, -1, -2)));
        assert_ok(tn_assign(three, tn_full(TN_SHAPE_SCALAR, TN_FLOAT(0.5), ON(device, dtype))));
        assert_values(x, 1, 2, 3, 4, 0.5, 0.5, 0.5, -3, -4);
        tn_tensor *square = tn_reshape(x, TN_SHAPE(3, 3));
        assert_values(tn_concat(INPUTS(square, square), 1), 1, 2, 3, 1, 2, 3, 4, 0.5, 0.5, 4, 0.5,
                      0.5, 0.5, -3, -4, 0.5, -3, -4);
        assert_refused(tn_slice(x, 0, 1, 3, 1), TN_ERR_UNSUPPORTED_DTYPE, "byte boundary");
        assert_refused(tn_transpose(square, 0, 1), TN_ERR_UNSUPPORTED_DTYPE, "packed");
    }
}

TEST(bytes_are_written_through_any_writable_view)
{
    const int16_t values[] = {7, 8, 9};
    tn_tensor *x = counting(remote, TN_I16, TN_SHAPE(6));
    assert_ok(tn_assign_bytes(tn_slice(x, 0, 5, 0, -2), values, sizeof values));
    assert_ok(tn_assign_bytes(tn_slice(x, 0, 2, 3, 1), values, sizeof values[0]));
    assert_fails(tn_assign_bytes(x, values, sizeof values), TN_ERR_SHAPE, "exactly 12 bytes");
    assert_fails(tn_assign_bytes(tn_broadcast_to(tn_slice(x, 0, 0, 1, 1), TN_SHAPE(3)), values,
                                 sizeof values),
                 TN_ERR_READ_ONLY, "writable");
    assert_values(x, 0, 9, 7, 8, 4, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(any_view_is_read_moved_and_written_without_a_kernel),
        FIXTURE_TEST(a_large_tensor_goes_through_the_host_in_bounded_chunks),
        FIXTURE_TEST(the_plugins_own_copy_is_used_within_its_backend),
        FIXTURE_TEST(assign_acts_as_if_the_source_was_read_first),
        FIXTURE_TEST(overlap_is_seen_between_two_names_for_one_memory),
        FIXTURE_TEST(packed_dtypes_keep_their_neighbours_and_refuse_other_views),
        FIXTURE_TEST(bytes_are_written_through_any_writable_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
