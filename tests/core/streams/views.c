/* What a further stream is, and its events. */
#include "lazy_fixture.h"

TEST(a_view_is_a_device_with_a_stream_of_its_own)
{
    assert_string_equal(tn_device_name(third), "lazy:0/2");
    assert_int_equal(counts->streams, 3);
    require(tn_device_has_streams(second) && tn_device_first_stream(second) == lazy);
    require(tn_device_backend(second) == tn_device_backend(lazy));
    assert_refused(tn_add(four(lazy, 1), four(second, 1)), TN_ERR_DEVICE_MISMATCH,
                   "expected device lazy:0, got lazy:0/1; move the tensor with tn_to_device");

    tn_device *twin = tn_device_new_stream(tn_device_autodiff(second));
    assert_string_equal(tn_device_name(twin), "autodiff(lazy):0/3");
    require(tn_device_first_stream(twin) == tn_device_autodiff(lazy));
}

TEST(without_events_a_view_shares_the_one_stream)
{
    tn_device *view = tn_device_new_stream(cpu);
    require(view && view != cpu && !tn_device_has_streams(view));
    tn_tensor *x = four(cpu, 2);
    tn_tensor *moved = tn_to_device(x, view);
    require(tn_tensor_device(moved) == view && address_of(moved) == address_of(x));
    assert_four(tn_mul(moved, moved), 4);
    assert_four(tn_exp(tn_to_device(four(remote, 0), tn_device_new_stream(remote))), 1);

    tn_stream_event *start = tn_stream_event_record(cpu);
    tn_stream_event *end = tn_stream_event_record(view);
    double seconds = -1;
    bool reached = false;
    assert_ok(tn_stream_event_query(end, &reached));
    assert_ok(tn_stream_event_elapsed(start, end, &seconds));
    require(reached && seconds >= 0);
    tn_stream_event_release(start);
    tn_stream_event_release(end);
    assert_ok(tn_device_hold_native(view, NULL));
    assert_fails(tn_device_wait_native(view, NULL), TN_ERR_UNSUPPORTED_OP, "cpu:0/1 cannot wait");
}

TEST(released_streams_are_given_out_again)
{
    tn_tensor *kept = four(second, 5);
    tn_device_release_stream(second);
    tn_device_release_stream(second);
    tn_device_release_stream(lazy);
    tn_device_release_stream(NULL);
    require(tn_device_new_stream(lazy) == second);
    assert_four(kept, 5);
    for (int i = 2; i < TN_MAX_STREAMS; i++) {
        require(tn_device_new_stream(lazy));
    }
    assert_refused(tn_device_new_stream(third), TN_ERR_INVALID_ARGUMENT, "256 further streams");
    tn_device_release_stream(third);
    require(tn_device_new_stream(lazy) == third);
}

TEST(the_memory_of_all_streams_counts_together)
{
    enum { BYTES = 1 << 20 };
    tn_release(tn_empty(TN_SHAPE(BYTES), ON(second, TN_U8)));
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(lazy, &stats));
    require(stats.in_use == 0 && stats.cached == BYTES);

    assert_ok(tn_device_set_memory_limit(third, BYTES));
    require(tn_empty(TN_SHAPE(BYTES), ON(lazy, TN_U8)));
    assert_refused(tn_empty(TN_SHAPE(64), ON(second, TN_U8)), TN_ERR_OUT_OF_MEMORY, "memory_limit");
}

TEST(an_event_is_a_moment_in_one_stream)
{
    tn_tensor *x = four(second, 1);
    tn_stream_event *start = tn_stream_event_record(second);
    require(tn_add(x, x));
    tn_stream_event *end = tn_stream_event_record(second);
    require(tn_add(x, x));
    bool reached = true;
    assert_ok(tn_device_wait_event(third, end));
    assert_ok(tn_stream_event_query(end, &reached));
    require(!reached && counts->blocks == 0);

    assert_ok(tn_device_sync(third));
    assert_ok(tn_stream_event_query(end, &reached));
    require(reached && counts->additions == 1);
    double seconds = 0;
    assert_ok(tn_stream_event_elapsed(start, end, &seconds));
    require(seconds == 1e-3);

    tn_stream_event *last = tn_stream_event_record(second);
    assert_ok(tn_device_wait_event(cpu, last));
    assert_int_equal(counts->additions, 2);
    tn_stream_event *elsewhere = tn_stream_event_record(cpu);
    assert_fails(tn_stream_event_elapsed(start, elsewhere, &seconds), TN_ERR_DEVICE_MISMATCH,
                 "lazy:0/1 and cpu:0");
    assert_fails(tn_stream_event_elapsed(start, end, NULL), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_fails(tn_stream_event_query(start, NULL), TN_ERR_INVALID_ARGUMENT, "NULL");
    assert_fails(tn_stream_event_sync(NULL), TN_ERR_INVALID_ARGUMENT, "tn_stream_event_sync");
    tn_stream_event *all[] = {start, end, last, elsewhere, NULL};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        tn_stream_event_release(all[i]);
    }
    assert_int_equal(counts->events, 0);
}

TEST(a_lost_device_takes_all_of_its_streams)
{
    counts->failure = TN_ERR_DEVICE_LOST;
    counts->countdown = 1;
    assert_refused(tn_stream_event_record(second), TN_ERR_DEVICE_LOST, "a planned failure");
    assert_refused(four(lazy, 1), TN_ERR_DEVICE_LOST, "was lost earlier");
    assert_refused(four(third, 1), TN_ERR_DEVICE_LOST, "was lost earlier");
    assert_refused(tn_device_new_stream(lazy), TN_ERR_DEVICE_LOST, "was lost earlier");
}

TEST(streams_need_sync)
{
    assert_refused(tn_runtime_device(runtime, "unsynced:0"), TN_ERR_PLUGIN,
                   "open_stream, close_stream and sync");
}

TEST(what_a_stream_made_outlives_its_runtime)
{
    tn_runtime *own = sandbox_runtime("[backend.lazy]\nlibrary = " BUILD_DIR "/tests/liblazy.so");
    tn_device *first = tn_runtime_device(own, "lazy");
    tn_device *view = tn_device_new_stream(first);
    tn_tensor *x = four(first, 3);
    tn_tensor *moved = tn_to_device(x, view);
    tn_tensor *sum = tn_add(moved, moved);
    tn_host_buffer *buffer = tn_host_buffer_new_pinned(first, TN_F32, 4);
    assert_ok(tn_download_async(buffer, sum));
    tn_stream_event *event = tn_stream_event_record(view);
    tn_release(x);
    tn_runtime_release(own);
    tn_release(moved);
    tn_release(sum);
    assert_ok(tn_stream_event_sync(event));
    tn_stream_event_release(event);
    const float *values = tn_host_buffer_data(buffer, TN_F32);
    require(values && values[3] == 6);
    tn_host_buffer_release(buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAZY_TEST(a_view_is_a_device_with_a_stream_of_its_own),
        LAZY_TEST(without_events_a_view_shares_the_one_stream),
        LAZY_TEST(released_streams_are_given_out_again),
        LAZY_TEST(the_memory_of_all_streams_counts_together),
        LAZY_TEST(an_event_is_a_moment_in_one_stream),
        LAZY_TEST(a_lost_device_takes_all_of_its_streams),
        LAZY_TEST(streams_need_sync),
        LAZY_TEST(what_a_stream_made_outlives_its_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
