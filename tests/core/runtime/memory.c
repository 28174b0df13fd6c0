#include "core/remote/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

TEST(a_limit_is_not_used_up_by_rounding)
{
    enum { SIZE = (1 << 16) + 64, COUNT = 20 }; /* its size class is an eighth larger */
    tn_release(bytes_on(remote, SIZE));
    assert_ok(tn_device_set_memory_limit(remote, (uint64_t)COUNT * SIZE));
    for (int round = 0; round < 2; round++) {
        long allocations = seen->allocations;
        tn_scope *scope = tn_scope_begin();
        for (int i = 0; i < COUNT; i++) {
            require(bytes_on(remote, SIZE));
        }
        assert_int_equal(seen->allocations - allocations, round == 0 ? COUNT : 0);
        assert_ok(tn_scope_end(scope));
    }
    /* Nor does a smaller tensor take a cached buffer that is too large for it. */
    require(bytes_on(remote, 1 << 16) && bytes_on(remote, COUNT * SIZE - (1 << 16)));
    assert_int_equal(stats_of(remote).peak, COUNT * SIZE);
    assert_refused(bytes_on(remote, 1), TN_ERR_OUT_OF_MEMORY, "release tensors or raise the limit");
    assert_refused(bytes_on(remote, 1 << 30), TN_ERR_OUT_OF_MEMORY, "in use; raise the limit");
}

static void request_often(int64_t bytes, int count)
{
    for (int i = 0; i < count; i++) {
        tn_release(bytes_on(remote, bytes));
    }
}

TEST(the_cache_decays_after_a_burst_whatever_the_program_goes_on_with)
{
    static const int64_t sizes[] = {4, 2000, 100000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        fixture_open("", "");
        tn_scope *scope = tn_scope_begin();
        for (int j = 0; j < 8; j++) {
            require(bytes_on(remote, 1 << 20) && bytes_on(remote, 100000));
        }
        assert_ok(tn_scope_end(scope));
        request_often(sizes[i], 70000);
        assert_in_range(seen->bytes, sizes[i], sizes[i] * 9 / 8 + 64);
        assert_int_equal(stats_of(remote).cached, seen->bytes);
    }
}

TEST(a_steady_loop_keeps_its_buffers)
{
    long allocations = 0;
    for (int step = 0; step < 200; step++) {
        allocations = step == 1 ? seen->allocations : allocations;
        request_often(1 << 22, 1);
        request_often(4, 1000);
    }
    assert_int_equal(seen->allocations, allocations);
}

/* The cache learns the loop's length in time, which a busy machine stretches now and then. */
TEST(a_loop_that_outlasts_the_decay_gets_to_keep_its_buffers)
{
    bool kept = false;
    for (int step = 0; step < 20 && !kept; step++) {
        request_often(1 << 22, 1);
        request_often(4, 70000);
        kept = seen->bytes >= 1 << 22;
        require(step > 0 || !kept);
    }
    require(kept);
}

#ifndef __SANITIZE_ADDRESS__ /* whose allocator holds freed memory back */
static long resident_mebibytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE) >> 20;
}

TEST(a_trim_returns_the_records_of_many_tiny_tensors_to_the_system)
{
    assert_ok(tn_device_trim(cpu));
    long before = resident_mebibytes();
    tn_scope *scope = tn_scope_begin();
    for (int i = 0; i < 150000; i++) {
        require(bytes_on(cpu, 4));
    }
    tn_tensor *survivor = tn_escape(bytes_on(cpu, 4));
    assert_ok(tn_scope_end(scope));
    require(survivor && resident_mebibytes() > before + 50);
    assert_ok(tn_device_trim(cpu));
    assert_in_range(resident_mebibytes(), 1, before + 10);
}
#endif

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
        FIXTURE_TEST(a_limit_is_not_used_up_by_rounding),
        FIXTURE_TEST(the_cache_decays_after_a_burst_whatever_the_program_goes_on_with),
        FIXTURE_TEST(a_steady_loop_keeps_its_buffers),
        FIXTURE_TEST(a_loop_that_outlasts_the_decay_gets_to_keep_its_buffers),
#ifndef __SANITIZE_ADDRESS__
        FIXTURE_TEST(a_trim_returns_the_records_of_many_tiny_tensors_to_the_system),
#endif
        FIXTURE_TEST(a_million_ops_of_changing_shapes_leave_memory_flat),
        FIXTURE_TEST(what_no_memory_can_hold_is_an_error),
        FIXTURE_TEST(a_lost_device_stays_lost_and_its_tensors_can_go),
        FIXTURE_TEST(a_failure_met_while_freeing_reaches_the_next_call),
        FIXTURE_TEST(a_status_that_is_no_error_code_is_blamed_on_the_plugin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
