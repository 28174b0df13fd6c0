/* Pinned buffers, and the copies that do not block. */
#include "lazy_fixture.h"

static tn_host_buffer *filled(tn_host_buffer *buffer, float first)
{
    float *values = tn_host_buffer_data(buffer, TN_F32);
    require(values);
    for (int i = 0; i < tn_host_buffer_length(buffer); i++) {
        values[i] = first + (float)i;
    }
    return buffer;
}

static tn_host_buffer *pinned_from(float first)
{
    return filled(tn_host_buffer_new_pinned(lazy, TN_F32, 4), first);
}

TEST(copies_wait_for_nothing_until_the_buffer_is_used)
{
    tn_host_buffer *up = pinned_from(1), *down = pinned_from(0);
    tn_tensor *x = tn_empty(TN_SHAPE(4), ON(second, TN_F32));
    assert_ok(tn_upload_async(x, up));
    tn_tensor *moved = tn_to_device(x, lazy);
    assert_ok(tn_download_async(down, tn_to_device(tn_add(moved, moved), third)));
    require(tn_host_buffer_is_pinned(down) && tn_host_buffer_length(down) == 4);
    require(tn_host_buffer_dtype(down) == TN_F32 && counts->blocks == 0);

    filled(up, 100);
    assert_int_equal(counts->additions, 0);
    assert_values(tn_from_host_buffer(down, TN_SHAPE(4), cpu), 2, 4, 6, 8);
    tn_host_buffer_release(up);
}

TEST(a_kernel_does_not_wait_for_the_next_batch)
{
    tn_host_buffer *buffers[] = {pinned_from(1), pinned_from(5)};
    tn_tensor *batches[2];
    for (int i = 0; i < 2; i++) {
        batches[i] = tn_empty(TN_SHAPE(4), ON(second, TN_F32));
        assert_ok(tn_upload_async(batches[i], buffers[i]));
    }
    tn_stream_event *uploaded = tn_stream_event_record(second);
    tn_tensor *current = tn_to_device(batches[0], lazy);
    assert_values(tn_add(current, current), 2, 4, 6, 8);
    bool reached = true;
    assert_ok(tn_stream_event_query(uploaded, &reached));
    require(!reached);
    tn_stream_event_release(uploaded);
    tn_host_buffer_release(buffers[0]);
    tn_host_buffer_release(buffers[1]);
    assert_values(batches[1], 5, 6, 7, 8);
}

TEST(copies_of_one_buffer_on_two_streams_keep_their_order)
{
    tn_host_buffer *buffer = pinned_from(1);
    tn_tensor *early = four(second, 0), *late = four(second, 0);
    assert_ok(tn_upload_async(early, buffer));
    assert_ok(tn_download_async(buffer, four(third, 9)));
    assert_ok(tn_upload_async(late, buffer));
    assert_ok(tn_device_sync(third));
    assert_four(late, 9);
    assert_values(early, 1, 2, 3, 4);
    tn_host_buffer_release(buffer);
}

TEST(any_buffer_serves_any_view_on_any_device)
{
    tn_device *devices[] = {second, cpu, remote, tn_runtime_device(runtime, "lazy:1")};
    for (size_t i = 0; i < 2 * COUNT_OF(devices); i++) {
        tn_host_buffer *buffer = i % 2 ? pinned_from(1) : filled(tn_host_buffer_new(TN_F32, 4), 1);
        tn_tensor *square = tn_zeros(TN_SHAPE(2, 2), ON(devices[i / 2], TN_F32));
        assert_ok(tn_upload_async(tn_transpose(square, 0, 1), buffer));
        assert_values(square, 1, 3, 2, 4);
        assert_ok(tn_download_async(buffer, tn_flip(square, TN_AXES(0))));
        assert_ok(tn_host_buffer_sync(buffer));
        assert_values(tn_from_host_buffer(buffer, TN_SHAPE(4), cpu), 2, 4, 1, 3);
    }
    tn_host_buffer *ordinary = tn_host_buffer_new_pinned(cpu, TN_F32, 4);
    require(ordinary && !tn_host_buffer_is_pinned(ordinary));
    tn_host_buffer_release(ordinary);
    tn_host_buffer *empty = tn_host_buffer_new_pinned(lazy, TN_F32, 0);
    assert_ok(tn_upload_async(tn_empty(TN_SHAPE(0, 3), ON(lazy, TN_F32)), empty));
    tn_host_buffer_release(empty);
}

TEST(a_copy_that_does_not_fit_is_refused)
{
    tn_host_buffer *buffer = pinned_from(1);
    assert_fails(tn_upload_async(tn_zeros(TN_SHAPE(5), ON(lazy, TN_F32)), buffer), TN_ERR_SHAPE,
                 "tn_upload_async: expected a buffer of 5 elements, for shape [5], got 4");
    assert_fails(tn_download_async(buffer, tn_zeros(TN_SHAPE(4), ON(lazy, TN_I32))),
                 TN_ERR_DTYPE_MISMATCH, "dtype i32, got f32");
    assert_fails(tn_download_async(buffer, tn_phantom(TN_SHAPE(4), ON(lazy, TN_F32))),
                 TN_ERR_PHANTOM, "phantom");
    tn_tensor *frozen = four(lazy, 0);
    assert_ok(tn_freeze(frozen));
    assert_fails(tn_upload_async(frozen, buffer), TN_ERR_READ_ONLY, "frozen");
    assert_fails(tn_upload_async(frozen, NULL), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_refused(tn_host_buffer_new_pinned(lazy, TN_F32, -1), TN_ERR_SHAPE, "got -1");
    tn_host_buffer_release(buffer);

    tn_host_buffer *truths = tn_host_buffer_new_pinned(lazy, TN_BOOL, 1);
    unsigned char *byte = tn_host_buffer_data(truths, TN_BOOL);
    require(byte);
    *byte = 2;
    assert_fails(tn_upload_async(tn_zeros(TN_SHAPE(1), ON(lazy, TN_BOOL)), truths),
                 TN_ERR_INVALID_ARGUMENT, "bool");
    tn_host_buffer_release(truths);
}

TEST(a_buffer_is_freed_after_its_copy_even_if_the_wait_fails)
{
    for (long nth = 1; nth <= 2; nth++) {
        tn_host_buffer *buffer = pinned_from(1);
        tn_tensor *x = four(second, 0);
        assert_ok(tn_upload_async(x, buffer));
        counts->failure = TN_ERR_PLUGIN;
        counts->countdown = nth;
        tn_host_buffer_release(buffer);
        assert_int_equal(counts->countdown, 0);
        assert_values(x, 1, 2, 3, 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAZY_TEST(copies_wait_for_nothing_until_the_buffer_is_used),
        LAZY_TEST(a_kernel_does_not_wait_for_the_next_batch),
        LAZY_TEST(copies_of_one_buffer_on_two_streams_keep_their_order),
        LAZY_TEST(any_buffer_serves_any_view_on_any_device),
        LAZY_TEST(a_copy_that_does_not_fit_is_refused),
        LAZY_TEST(a_buffer_is_freed_after_its_copy_even_if_the_wait_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
