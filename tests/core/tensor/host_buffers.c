#include "core/remote/fixture.h"

#include <stdlib.h>

static tn_tensor *as_tensor(tn_host_view view)
{
    return tn_from_host_view(view, TN_SHAPE(view.length), cpu);
}

TEST(typed_access_takes_only_the_exact_dtype)
{
    for (tn_dtype dtype = 1; dtype < TN_QFLOAT; dtype++) {
        tn_host_buffer *buffer = tn_host_buffer_new(dtype, 3);
        assert_int_equal(tn_host_buffer_dtype(buffer), dtype);
        assert_int_equal(tn_host_buffer_length(buffer), 3);
        for (tn_dtype other = 1; other < TN_QFLOAT; other++) {
            if (other != dtype) {
                assert_refused(tn_host_buffer_data(buffer, other), TN_ERR_DTYPE_MISMATCH,
                               tn_dtype_name(other));
                assert_refused(tn_host_view_data(tn_host_buffer_view(buffer), other),
                               TN_ERR_DTYPE_MISMATCH, tn_dtype_name(dtype));
                assert_refused(tn_host_buffer_into_memory(buffer, other).data,
                               TN_ERR_DTYPE_MISMATCH, "expected");
            }
        }
        const void *data = tn_host_buffer_data(buffer, dtype);
        assert_ptr_equal(tn_host_view_data(tn_host_buffer_view(buffer), dtype), data);
        assert_same(as_tensor(tn_host_buffer_view(buffer)), tn_zeros(TN_SHAPE(3), ON(cpu, dtype)));
        tn_host_memory memory = tn_host_buffer_into_memory(buffer, dtype);
        assert_ptr_equal(memory.data, data);
        memory.deleter(memory.context);
    }
}

TEST(concatenation_is_exact_at_every_bit_offset)
{
    for (tn_dtype dtype = 1; dtype < TN_QFLOAT; dtype++) {
        tn_tensor *wide = tn_rem_scalar(counting(cpu, TN_F32, TN_SHAPE(21)), TN_INT(5));
        tn_host_view parts[7];
        for (int64_t i = 0; i < 7; i++) { /* of lengths 0 to 6 */
            tn_tensor *part = tn_slice(wide, 0, i * (i - 1) / 2, i * (i + 1) / 2, 1);
            parts[i] = tn_tensor_host_view(tn_cast(part, dtype));
        }
        tn_host_buffer *joined = tn_host_buffer_concat(parts, 7);
        tn_host_buffer *copy = tn_host_view_to_owned(tn_host_buffer_view(joined));
        tn_host_buffer_release(joined);
        assert_same(tn_from_host_buffer(copy, TN_SHAPE(21), remote), tn_cast(wide, dtype));
    }
}

TEST(bad_parts_and_views_are_refused)
{
    static const uint64_t data[] = {0x0201};
    const tn_host_view parts[] = {tn_host_view_make(TN_BOOL, data, 1),
                                  tn_host_view_make(TN_U8, data, 1)};
    assert_refused(tn_host_buffer_concat(parts, 2), TN_ERR_DTYPE_MISMATCH,
                   "expected dtype bool, got u8");
    assert_refused(tn_host_buffer_concat(parts, 0), TN_ERR_INVALID_ARGUMENT, "at least one");
    assert_refused(tn_host_view_make(TN_BOOL, data, 2).data, TN_ERR_INVALID_ARGUMENT, "0 or 1");
    assert_refused(as_tensor((tn_host_view){TN_BOOL, data, 2}), TN_ERR_INVALID_ARGUMENT, "0 or 1");
    assert_refused(tn_host_view_make(TN_I16, (const char *)data + 1, 1).data,
                   TN_ERR_INVALID_ARGUMENT, "aligned");
    assert_refused(tn_host_buffer_new(TN_F32, -1), TN_ERR_SHAPE, "-1");
    assert_refused(tn_from_host_view(parts[1], TN_SHAPE(2), cpu), TN_ERR_SHAPE,
                   "1 elements, got [2]");
    assert_non_null(tn_host_view_data(tn_host_view_make(TN_F32, NULL, 0), TN_F32));
}

TEST(a_host_device_takes_and_gives_memory_without_a_copy)
{
    int32_t *data = calloc(4, sizeof *data);
    tn_host_buffer *buffer = tn_host_buffer_adopt(TN_I32, (tn_host_memory){data, free, data}, 4);
    assert_refused(tn_from_host_buffer(buffer, TN_SHAPE(5), cpu), TN_ERR_SHAPE, "[5]");
    tn_tensor *x = tn_from_host_buffer(buffer, TN_SHAPE(2, 2), cpu);
    assert_ptr_equal(address_of(x), data);
    buffer = tn_into_host_buffer(x);
    assert_ptr_equal(tn_host_buffer_data(buffer, TN_I32), data);
    tn_host_buffer_release(buffer);
}

TEST(shared_strided_or_remote_memory_is_copied)
{
    tn_tensor *x = counting(cpu, TN_I16, TN_SHAPE(2, 2));
    tn_tensor *sources[] = {tn_clone(x), tn_transpose(x, 0, 1), tn_to_device(x, remote)};
    assert_refused(tn_tensor_host_view(sources[1]).data, TN_ERR_INVALID_ARGUMENT, "tn_contiguous");
    assert_refused(tn_tensor_host_view(sources[2]).data, TN_ERR_DEVICE_MISMATCH,
                   "tn_to_host_buffer");
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        tn_host_buffer *buffer = tn_into_host_buffer(sources[i]);
        int16_t *values = tn_host_buffer_data(buffer, TN_I16);
        assert_int_equal(values[1], i == 1 ? 2 : 1);
        values[1] = 9;
        tn_host_buffer_release(buffer);
    }
    assert_values(x, 0, 1, 2, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(typed_access_takes_only_the_exact_dtype),
        FIXTURE_TEST(concatenation_is_exact_at_every_bit_offset),
        FIXTURE_TEST(bad_parts_and_views_are_refused),
        FIXTURE_TEST(a_host_device_takes_and_gives_memory_without_a_copy),
        FIXTURE_TEST(shared_strided_or_remote_memory_is_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
