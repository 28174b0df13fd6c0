#include "core/remote/fixture.h"

static tn_memory_stats stats_of(tn_device *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    return stats;
}

static tn_tensor *bytes_on(tn_device *device, int64_t count)
{
    return tn_empty(TN_SHAPE(count), ON(device, TN_U8));
}

TEST(a_released_buffer_serves_the_next_request)
{
    for (int64_t size = 1; size < 1 << 22; size = size * 3 + 1) {
        tn_release(bytes_on(remote, size));
        long allocations = seen->allocations;
        tn_tensor *again = bytes_on(remote, size);
        assert_int_equal(seen->allocations, allocations);
        assert_in_range(stats_of(remote).in_use, size, size + size / 8 + 64);
        tn_release(again);
    }
    assert_int_equal(stats_of(remote).in_use, 0);
    assert_int_equal(stats_of(remote).cached, seen->bytes);
    assert_int_equal(stats_of(remote).peak, seen->bytes);
    assert_int_equal(stats_of(remote).allocations, seen->allocations);
    assert_ok(tn_device_trim(remote));
    assert_int_equal(seen->bytes + stats_of(remote).cached, 0);
}

TEST(a_full_device_is_trimmed_and_asked_once_more)
{
    seen->capacity = 100032;
    tn_release(bytes_on(remote, 60000));
    tn_tensor *all = bytes_on(remote, 100000); /* less than its size class */
    require(all);
    assert_refused(bytes_on(remote, 1000), TN_ERR_OUT_OF_MEMORY, "the remote memory is full");
    tn_release(all);
    require(bytes_on(remote, 1000));
}

TEST(the_limit_holds_and_counts_the_cache)
{
    fixture_open("", "[device.remote:0]\nmemory_limit = 1MiB");
    tn_tensor *half = bytes_on(remote, 1 << 19);
    tn_release(bytes_on(remote, 1 << 18));
    require(half && bytes_on(remote, 1 << 19));
    assert_refused(bytes_on(remote, 1), TN_ERR_OUT_OF_MEMORY, "memory_limit is 1048576");
    assert_int_equal(stats_of(remote).peak, 1 << 20);
    require(bytes_on(tn_runtime_device(runtime, "remote:1"), 1 << 21));
    tn_release(half);
    assert_ok(tn_device_set_memory_limit(remote, 1 << 19));
    assert_int_equal(stats_of(remote).cached, 0);
}

TEST(a_million_ops_of_changing_shapes_leave_memory_flat)
{
    uint64_t early = 0;
    uint32_t random = 1;
    for (int i = 0; i < 1000000; i++) {
        random = random * 1664525 + 1013904223;
        int bits = i % 1000 ? (int)(random >> 8) % 14 : 14 + (int)(random >> 8) % 12;
        tn_tensor *x = bytes_on(cpu, (1 << bits) + (random >> 4) % (1 << bits));
        require(x);
        tn_release(x);
        early = i == 200000 ? stats_of(cpu).peak : early;
    }
    assert_in_range(stats_of(cpu).peak, early, early + early / 8);
    assert_in_range(stats_of(cpu).peak, 1, 3 << 26); /* the largest tensor is 64 MiB */
}

TEST(what_no_memory_can_hold_is_an_error)
{
    assert_refused(bytes_on(remote, INT64_MAX), TN_ERR_OUT_OF_MEMORY, "cannot allocate");
    assert_refused(bytes_on(cpu, (int64_t)1 << 60), TN_ERR_OUT_OF_MEMORY, "cannot allocate");
    assert_values(tn_ones(TN_SHAPE(1), ON(cpu, TN_F32)), 1);
}

TEST(a_lost_device_stays_lost_and_its_tensors_can_go)
{
    fixture_open("", "kernels = true");
    tn_tensor *x = tn_ones(TN_SHAPE(2), ON(remote, TN_F32));
    tn_release(tn_add(x, x));
    seen->failure = TN_ERR_DEVICE_LOST;
    seen->countdown = 1;
    assert_refused(tn_add(x, x), TN_ERR_DEVICE_LOST, "add: remote:0: a planned failure");
    seen->busy = false;
    assert_refused(tn_add(x, x), TN_ERR_DEVICE_LOST, "a planned failure");
    assert_refused(tn_empty(TN_SHAPE(2), ON(remote, TN_F32)), TN_ERR_DEVICE_LOST, "lost");
    assert_refused(tn_to_device(x, cpu), TN_ERR_DEVICE_LOST, "lost");
    assert_fails(tn_device_sync(remote), TN_ERR_DEVICE_LOST, "lost");
    require(tn_ones(TN_SHAPE(2), ON(tn_runtime_device(runtime, "remote:1"), TN_F32)));
}

TEST(a_failure_met_while_freeing_reaches_the_next_call)
{
    tn_release(bytes_on(remote, 1));
    seen->failure = TN_ERR_INDEX;
    seen->countdown = 1;
    assert_ok(tn_device_trim(remote));
    assert_fails(tn_device_sync(remote), TN_ERR_INDEX, "earlier work failed");
    assert_ok(tn_device_sync(remote));
}

TEST(a_status_that_is_no_error_code_is_blamed_on_the_plugin)
{
    seen->failure = (tn_status)4242;
    seen->countdown = 1;
    assert_refused(bytes_on(remote, 1), TN_ERR_PLUGIN, "remote:0: the plugin returned status 4242");
    require(bytes_on(remote, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_released_buffer_serves_the_next_request),
        FIXTURE_TEST(a_full_device_is_trimmed_and_asked_once_more),
        FIXTURE_TEST(the_limit_holds_and_counts_the_cache),
        FIXTURE_TEST(a_million_ops_of_changing_shapes_leave_memory_flat),
        FIXTURE_TEST(what_no_memory_can_hold_is_an_error),
        FIXTURE_TEST(a_lost_device_stays_lost_and_its_tensors_can_go),
        FIXTURE_TEST(a_failure_met_while_freeing_reaches_the_next_call),
        FIXTURE_TEST(a_status_that_is_no_error_code_is_blamed_on_the_plugin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
