/* The stand-in follows the vendors' rules of streams, events and host memory. */
#include "machine/machine.h"
#include "support/expect.h"

static sim_context *context, *second_context;

static struct {
    void *first, *second, *start, *end, *on_device;
    int32_t *in, *out; /* pinned */
} the;

static int set_up(void **state)
{
    (void)state;
    context = sim_primary(SIM_CUDA, 0);
    second_context = sim_primary(SIM_CUDA, 1);
    context->references = second_context->references = 1;
    if (sim_stream_create(context, &the.first) || sim_stream_create(context, &the.second) ||
        sim_event_create(context, &the.start) || sim_event_create(context, &the.end) ||
        sim_allocate(context, 4, false, &the.on_device) ||
        sim_allocate(context, 4, true, (void **)&the.in) ||
        sim_allocate(context, 4, true, (void **)&the.out)) {
        return -1;
    }
    *the.in = 7;
    *the.out = 0;
    return 0;
}

static void upload(void *stream)
{
    require(!sim_copy(context, (sim_side){context, the.on_device, false},
                      (sim_side){context, the.in, true}, 4, stream));
}

static void download(void *stream)
{
    require(!sim_copy(context, (sim_side){context, the.out, true},
                      (sim_side){context, the.on_device, false}, 4, stream));
}

static int32_t read_on(void *stream)
{
    download(stream);
    require(!sim_stream_sync(stream));
    return *the.out;
}

static void increment(sim_context *unused, void *payload)
{
    (void)unused;
    ++**(int32_t **)payload;
}

static void count_on(void *stream, int32_t *counter)
{
    require(!sim_enqueue_kernel(context, stream, increment, &counter, sizeof counter));
}

enum { POISON = -1 };

TEST(a_copy_touches_pinned_memory_only_when_it_runs)
{
    upload(the.first);
    download(the.first);
    *the.in = 8;
    assert_int_equal(*the.out, 0);
    require(!sim_stream_sync(the.first));
    assert_int_equal(*the.out, 8);
}

TEST(a_wait_is_for_the_record_before_it_and_outlives_the_event)
{
    upload(the.first);
    require(!sim_event_wait(the.second, the.start));
    assert_int_equal(read_on(the.second), POISON);

    require(!sim_event_record(the.start, the.first) && !sim_event_wait(the.second, the.start));
    count_on(the.first, the.in);
    require(!sim_event_record(the.start, the.first) && !sim_event_destroy(the.start));
    assert_int_equal(read_on(the.second), 7);
    assert_int_equal(*the.in, 7);
}

TEST(a_query_does_not_wait_and_a_loop_of_them_ends)
{
    const int64_t waits = sim_host_waits();
    assert_int_equal(sim_event_query(the.start), SIM_OK);
    upload(the.first);
    download(the.first);
    require(!sim_event_record(the.start, the.first));
    assert_int_equal(sim_event_query(the.start), SIM_NOT_READY);
    assert_int_equal(*the.out, 0);
    assert_int_equal(sim_event_query(the.start), SIM_NOT_READY);
    assert_int_equal(sim_event_query(the.start), SIM_OK);
    assert_int_equal(*the.out, 7);
    assert_int_equal(sim_host_waits(), waits);
}

TEST(elapsed_time_needs_two_timed_events_of_one_device_that_were_reached)
{
    float milliseconds = 0;
    void *untimed = NULL, *foreign = NULL;
    require(!sim_event_record(the.start, the.first));
    assert_int_equal(sim_event_elapsed(&milliseconds, the.start, the.end), SIM_INVALID_HANDLE);
    count_on(the.first, the.in);
    count_on(the.first, the.in);
    require(!sim_event_record(the.end, the.first));
    assert_int_equal(sim_event_elapsed(&milliseconds, the.start, the.end), SIM_NOT_READY);
    require(!sim_event_sync(the.end));
    require(!sim_event_elapsed(&milliseconds, the.start, the.end) && milliseconds == 2);
    require(!sim_event_elapsed(&milliseconds, the.end, the.start) && milliseconds == -2);

    assert_int_equal(sim_event_create_with_flags(context, SIM_EVENT_SHARED, &untimed),
                     SIM_INVALID_VALUE);
    require(!sim_event_create_with_flags(context, SIM_EVENT_UNTIMED, &untimed));
    require(!sim_event_record(untimed, the.first));
    assert_int_equal(sim_event_elapsed(&milliseconds, the.start, untimed), SIM_INVALID_HANDLE);

    require(!sim_event_create(second_context, &foreign));
    assert_int_equal(sim_event_record(foreign, the.first), SIM_INVALID_HANDLE);
    require(!sim_event_record(foreign, sim_resolve_stream(second_context, NULL)));
    assert_int_equal(sim_event_elapsed(&milliseconds, the.start, foreign), SIM_INVALID_HANDLE);
}

TEST(the_legacy_stream_is_in_order_with_blocking_streams_alone)
{
    void *legacy = sim_resolve_stream(context, NULL), *blocking = NULL;
    void *per_thread = sim_resolve_stream(context, (void *)2);
    assert_ptr_equal(sim_resolve_stream(context, (void *)1), legacy);
    require(!sim_stream_create_blocking(context, &blocking));
    upload(the.first);
    assert_int_equal(read_on(legacy), POISON);
    upload(blocking);
    assert_int_equal(read_on(per_thread), POISON);
    assert_int_equal(read_on(legacy), 7);

    *the.in = 8;
    upload(legacy);
    assert_int_equal(read_on(the.second), 7);
    assert_int_equal(read_on(per_thread), 8);
}

TEST(freeing_pinned_memory_waits_for_the_whole_device)
{
    const int64_t waits = sim_host_waits();
    upload(the.first);
    require(!sim_free(context, the.in, true));
    assert_int_equal(sim_host_waits(), waits + 1);
    assert_int_equal(read_on(the.second), 7);
}

TEST(managed_memory_serves_the_host_and_each_device_of_its_vendor)
{
    require(!sim_allocate_managed(second_context, 4, &the.on_device));
    *(int32_t *)the.on_device = 9;
    assert_int_equal(read_on(the.first), 9);
    assert_null(sim_reach(sim_primary(SIM_HIP, 0), the.on_device, 4, false));
}

TEST(a_copy_overlaps_a_kernel_unless_something_orders_them)
{
    sim_begin_timeline();
    count_on(the.first, the.in);
    upload(the.first);
    upload(the.second);
    require(!sim_event_record(the.end, the.first) && !sim_event_wait(the.second, the.end));
    download(the.second);
    const sim_overlaps overlaps = sim_end_timeline();
    assert_int_equal(overlaps.uploads, 1);
    assert_int_equal(overlaps.downloads, 0);

    sim_begin_timeline();
    count_on(the.first, the.in);
    require(!sim_stream_sync(the.first));
    upload(the.second);
    assert_int_equal(sim_end_timeline().uploads, 0);
}

/* Of 64 seeds, in how many a write on the second stream overtakes a read on the first. */
static int count_overtakings(bool with_wait)
{
    int count = 0;
    for (uint64_t seed = 1; seed <= 64; seed++) {
        sim_shuffle(seed);
        *the.in = 7;
        upload(the.first);
        require(!sim_event_record(the.end, the.first));
        require(!with_wait || !sim_event_wait(the.second, the.end));
        count_on(the.second, the.in);
        count += read_on(the.first) != 7;
        require(!sim_stream_sync(the.second));
    }
    sim_shuffle(0);
    return count;
}

TEST(shuffled_streams_overtake_each_other_but_keep_their_waits)
{
    assert_in_range(count_overtakings(false), 4, 60);
    assert_int_equal(count_overtakings(true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_copy_touches_pinned_memory_only_when_it_runs, set_up),
        cmocka_unit_test_setup(a_wait_is_for_the_record_before_it_and_outlives_the_event, set_up),
        cmocka_unit_test_setup(a_query_does_not_wait_and_a_loop_of_them_ends, set_up),
        cmocka_unit_test_setup(elapsed_time_needs_two_timed_events_of_one_device_that_were_reached,
                               set_up),
        cmocka_unit_test_setup(the_legacy_stream_is_in_order_with_blocking_streams_alone, set_up),
        cmocka_unit_test_setup(freeing_pinned_memory_waits_for_the_whole_device, set_up),
        cmocka_unit_test_setup(managed_memory_serves_the_host_and_each_device_of_its_vendor,
                               set_up),
        cmocka_unit_test_setup(a_copy_overlaps_a_kernel_unless_something_orders_them, set_up),
        cmocka_unit_test_setup(shuffled_streams_overtake_each_other_but_keep_their_waits, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
