/* <tenon/stream.h> on the stand-in: what overlaps, what the host waits for, and what fails. */
#include <math.h>

#include "machine/machine.h"
#include "plugins/gpu/common.h"

enum { COUNT = 256, BYTES = COUNT * sizeof(float) };

static struct {
    tn_runtime *runtime;
    tn_device *device, *view;
    tn_scope *scope;
} the;

static void begin(const char *keys)
{
    the.runtime = open_gpu_runtime(keys);
    the.device = must_find(the.runtime, BACKEND);
    the.view = tn_device_new_stream(the.device);
    require(the.view && tn_device_has_streams(the.device));
    the.scope = tn_scope_begin();
}

static void end(void)
{
    tn_scope_end(the.scope);
    tn_runtime_release(the.runtime);
    assert_int_equal(sim_live_objects(), 0);
}

static void fill(tn_host_buffer *buffer, float factor)
{
    float *values = tn_host_buffer_data(buffer, TN_F32);
    for (int i = 0; values && i < COUNT; i++) {
        values[i] = factor * (float)i;
    }
}

static tn_host_buffer *pinned_counting(float factor)
{
    tn_host_buffer *buffer = tn_host_buffer_new_pinned(the.device, TN_F32, COUNT);
    require(buffer && tn_host_buffer_is_pinned(buffer));
    fill(buffer, factor);
    return buffer;
}

static tn_tensor *empty_on(tn_device *device)
{
    return tn_empty(TN_SHAPE(COUNT), TN_OPTIONS(.device = device, .dtype = TN_F32));
}

static int64_t uploads_beside_a_kernel(tn_device *loader)
{
    tn_host_buffer *buffer = pinned_counting(1);
    tn_tensor *x = counting(the.device, COUNT), *batch = empty_on(loader);
    assert_ok(tn_device_sync(the.device));
    const int64_t waits = sim_host_waits();
    sim_begin_timeline();
    tn_tensor *doubled = tn_add(x, x);
    assert_ok(tn_upload_async(batch, buffer));
    tn_tensor *sum = tn_add(doubled, tn_to_device(batch, the.device));
    const sim_overlaps overlaps = sim_end_timeline();
    assert_int_equal(sim_host_waits(), waits);
    require(holds_counting(sum, 3));
    tn_host_buffer_release(buffer);
    return overlaps.uploads;
}

TEST(an_upload_on_another_stream_overlaps_a_kernel)
{
    begin("");
    assert_int_equal(uploads_beside_a_kernel(the.view), 1);
    assert_int_equal(uploads_beside_a_kernel(the.device), 0);
    end();
}

TEST(a_download_on_another_stream_overlaps_a_kernel)
{
    begin("");
    tn_host_buffer *buffer = pinned_counting(0);
    tn_tensor *x = counting(the.device, COUNT), *result = tn_to_device(tn_add(x, x), the.view);
    const int64_t waits = sim_host_waits();
    sim_begin_timeline();
    assert_ok(tn_download_async(buffer, result));
    require(tn_mul(x, x));
    assert_int_equal(sim_end_timeline().downloads, 1);
    assert_int_equal(sim_host_waits(), waits);
    require(((const float *)tn_host_buffer_data(buffer, TN_F32))[7] == 14);
    tn_host_buffer_release(buffer);
    end();
}

enum { ROUNDS = 8 };

/* Each round's upload has to wait for the kernel of two rounds before, which read its tensor. */
static sim_overlaps run_double_buffered(tn_host_buffer *const buffers[2], bool refills)
{
    tn_tensor *batches[] = {empty_on(the.view), empty_on(the.view)};
    tn_tensor *total = tn_mul_scalar(counting(the.device, COUNT), TN_FLOAT(0));
    assert_ok(tn_device_sync(the.device));
    const int64_t waits = sim_host_waits(), start = sim_nanoseconds();
    sim_begin_timeline();
    for (int round = 0; round < ROUNDS; round++) {
        if (refills) {
            fill(buffers[round % 2], (float)round);
        }
        tn_scope *scope = tn_scope_begin();
        assert_ok(tn_upload_async(batches[round % 2], buffers[round % 2]));
        tn_tensor *next = tn_escape(tn_add(total, tn_to_device(batches[round % 2], the.device)));
        tn_scope_end(scope);
        tn_release(total);
        total = next;
    }
    const sim_overlaps overlaps = sim_end_timeline();
    require(refills || sim_host_waits() == waits);

    /* The device was never idle after the first upload. */
    assert_ok(tn_device_sync(the.device));
    assert_int_equal(sim_nanoseconds() - start,
                     SIM_COPY_NANOSECONDS + BYTES + (int64_t)ROUNDS * SIM_KERNEL_NANOSECONDS);
    require(holds_counting(total, refills ? 28 : 12));
    return overlaps;
}

TEST(a_double_buffered_loop_hides_every_upload_but_the_first)
{
    begin("");
    tn_host_buffer *const buffers[] = {pinned_counting(1), pinned_counting(2)};
    assert_int_equal(run_double_buffered(buffers, false).uploads, ROUNDS - 1);
    assert_int_equal(run_double_buffered(buffers, true).uploads, ROUNDS - 1);
    tn_host_buffer_release(buffers[0]);
    tn_host_buffer_release(buffers[1]);
    end();
}

static int64_t copies_and_allocations(void)
{
    static const char *const names[] = {"cuMemcpyDtoDAsync", "cuMemcpyDtoHAsync",
                                        "cuMemcpyHtoDAsync", "cuMemAlloc",
                                        "hipMemcpyAsync",    "hipMalloc"};
    int64_t total = sim_kernel_launches();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        total += sim_calls(names[i]);
    }
    return total;
}

TEST(moving_a_tensor_between_streams_neither_copies_nor_waits)
{
    begin("");
    tn_tensor *x = counting(the.device, COUNT), *doubled = tn_add(x, x);
    const int64_t waits = sim_host_waits(), copies = copies_and_allocations();
    tn_tensor *moved = tn_to_device(doubled, the.view);
    assert_int_equal(copies_and_allocations(), copies);
    tn_tensor *sum = tn_add(moved, moved);
    assert_ok(tn_assign(doubled, x));
    assert_int_equal(sim_host_waits(), waits);
    require(holds_counting(doubled, 1) && holds_counting(sum, 4) && holds_counting(moved, 1));
    end();
}

TEST(each_stream_has_a_blas_handle_and_only_the_first_waits_to_try_it)
{
    const char *create = DRIVER("cublasCreate", "rocblas_create_handle");
    begin("");
    const int64_t handles = sim_calls(create);
    tn_tensor *x = tn_reshape(counting(the.device, COUNT), TN_SHAPE(COUNT, 1));
    tn_tensor *two = tn_full(TN_SHAPE(1, 1), TN_FLOAT(2), TN_OPTIONS(.device = the.device));
    tn_tensor *doubled = tn_matmul(x, two);
    const int64_t waits = sim_host_waits();
    tn_tensor *again = tn_matmul(tn_to_device(doubled, the.view), tn_to_device(two, the.view));
    assert_int_equal(sim_host_waits(), waits);
    assert_int_equal(sim_calls(create) - handles, 2);
    require(holds_counting(again, 4));
    end();
}

TEST(events_tell_whether_and_when_they_were_reached)
{
    begin("");
    tn_tensor *x = counting(the.device, COUNT);
    tn_stream_event *start = tn_stream_event_record(the.device);
    require(tn_add(tn_add(tn_add(x, x), x), x));
    tn_stream_event *middle = tn_stream_event_record(the.device);
    assert_ok(tn_device_wait_event(the.view, middle));
    tn_stream_event *stop = tn_stream_event_record(the.view);
    tn_stream_event_release(middle);

    bool reached = true;
    double seconds = 0;
    const int64_t waits = sim_host_waits();
    assert_ok(tn_stream_event_query(stop, &reached));
    require(!reached && sim_host_waits() == waits);
    assert_ok(tn_stream_event_elapsed(start, stop, &seconds));
    require(fabs(seconds - 0.003) < 1e-9);
    assert_ok(tn_stream_event_query(stop, &reached));
    require(reached);
    tn_stream_event_release(start);
    tn_stream_event_release(stop);
    end();
}

static tn_tensor *take_out_of_range(tn_device *device)
{
    tn_tensor *index =
        tn_full(TN_SHAPE(COUNT), TN_INT(COUNT), TN_OPTIONS(.device = device, .dtype = TN_I64));
    return tn_take(counting(device, COUNT), index, 0);
}

TEST(a_bad_index_fails_its_own_call_on_any_stream)
{
    begin("");
    assert_refused(take_out_of_range(the.view), TN_ERR_INDEX, "256");
    require(adds_correctly(the.view) && adds_correctly(the.device));
    end();
}

TEST(a_deferred_index_error_comes_once_from_a_wait_for_work_that_follows_it)
{
    begin("index_errors = sync");
    float values[COUNT];
    require(take_out_of_range(the.view) && adds_correctly(the.device));
    assert_fails(tn_device_sync(the.view), TN_ERR_INDEX, "256");

    tn_tensor *moved = tn_to_device(take_out_of_range(the.view), the.device);
    assert_fails(tn_to_bytes(tn_add(moved, moved), values, BYTES), TN_ERR_INDEX, "256");
    assert_ok(tn_device_sync(the.view));

    tn_host_buffer *buffer = pinned_counting(0);
    assert_ok(tn_download_async(buffer, tn_to_device(take_out_of_range(the.view), the.device)));
    assert_fails(tn_host_buffer_sync(buffer), TN_ERR_INDEX, "256");
    assert_ok(tn_device_sync(the.view));
    assert_ok(tn_device_sync(the.device));

    assert_ok(tn_download_async(buffer, take_out_of_range(the.view)));
    tn_host_buffer_release(buffer);
    assert_fails(tn_device_sync(the.view), TN_ERR_INDEX, "256");
    end();
}

/* The tests below stand for a program that calls the driver itself. */
static sim_context *context_of(int index)
{
    return sim_primary(DRIVER(SIM_CUDA, SIM_HIP), index);
}

static void exchange_with(void *native, void *resolved)
{
    sim_context *context = context_of(0);
    float *pinned = NULL;
    tn_tensor *x = counting(the.view, COUNT), *shared = tn_add(x, x);
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(
        tn_into_primitive(tn_clone(shared), tn_tensor_backend(x), TN_BRIDGE_FLOAT), &info));
    require(!sim_allocate(context, BYTES, true, (void **)&pinned));
    const sim_side host = {context, pinned, true}, device = {context, info.buffer, false};

    int64_t waits = sim_host_waits();
    assert_ok(tn_device_hold_native(the.view, native));
    assert_int_equal(sim_host_waits(), waits);
    require(!sim_copy(context, host, device, BYTES, resolved) && !sim_stream_sync(resolved));
    require(pinned[7] == 14);

    for (int i = 0; i < COUNT; i++) {
        pinned[i] = 5 * (float)i;
    }
    require(!sim_copy(context, device, host, BYTES, resolved));
    waits = sim_host_waits();
    assert_ok(tn_device_wait_native(the.view, native));
    assert_int_equal(sim_host_waits(), waits);
    require(holds_counting(shared, 5) && !sim_free(context, pinned, true));
}

TEST(a_native_stream_and_each_default_stream_can_be_ordered_both_ways)
{
    begin("");
    void *own = NULL, *const defaults[] = {NULL, (void *)1, (void *)2};
    require(adds_correctly(the.device) && !sim_stream_create(context_of(0), &own));
    exchange_with(own, own);
    sim_stream_destroy(own);
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        exchange_with(defaults[i], sim_resolve_stream(context_of(0), defaults[i]));
    }
    end();
}

TEST(a_native_stream_of_another_device_or_in_a_capture_is_refused)
{
    begin("");
    void *foreign = NULL, *capturing = NULL, *graph = NULL;
    require(adds_correctly(the.device) && adds_correctly(must_find(the.runtime, BACKEND ":1")));
    require(!sim_stream_create(context_of(1), &foreign) &&
            !sim_stream_create(context_of(0), &capturing));
    assert_fails(tn_device_wait_native(the.device, foreign), TN_ERR_PLUGIN, "of this device");

    require(!sim_capture_begin(capturing, SIM_THREAD_LOCAL));
    assert_fails(tn_device_wait_native(the.device, capturing), TN_ERR_INVALID_ARGUMENT, "captured");
    assert_fails(tn_device_hold_native(the.device, capturing), TN_ERR_INVALID_ARGUMENT, "captured");
    require(!sim_capture_end(capturing, SIM_OK, &graph) && adds_correctly(the.device));
    sim_graph_destroy(graph, SIM_GRAPH);
    sim_stream_destroy(capturing);
    sim_stream_destroy(foreign);
    end();
}

/* Uses every call of the plugin's for streams. False after an error; it never gets a wrong value.
 */
static bool tour(void)
{
    tn_clear_error();
    tn_scope *scope = tn_scope_begin();
    tn_host_buffer *buffer = tn_host_buffer_new_pinned(the.device, TN_F32, COUNT);
    tn_stream_event *start = tn_stream_event_record(the.view);
    tn_tensor *batch = empty_on(the.view), *moved = NULL, *sum = NULL;
    bool ok = buffer && start && batch, reached = false;
    if (ok) {
        fill(buffer, 1);
    }
    ok = ok && tn_upload_async(batch, buffer) == TN_OK &&
         (moved = tn_to_device(batch, the.device)) && (sum = tn_add(moved, moved)) &&
         tn_assign(batch, tn_to_device(sum, the.view)) == TN_OK &&
         tn_device_hold_native(the.view, (void *)2) == TN_OK &&
         tn_device_wait_native(the.device, NULL) == TN_OK &&
         tn_download_async(buffer, moved) == TN_OK;
    tn_stream_event *stop = ok ? tn_stream_event_record(the.device) : NULL;
    double seconds = 0;
    ok = stop && tn_stream_event_query(stop, &reached) == TN_OK &&
         tn_stream_event_elapsed(start, stop, &seconds) == TN_OK;
    const float *values = ok ? tn_host_buffer_data(buffer, TN_F32) : NULL;
    require(values ? values[7] == 14 && seconds > 0 : tn_last_error()[0] != '\0');
    tn_stream_event_release(start);
    tn_stream_event_release(stop);
    tn_host_buffer_release(buffer);
    tn_scope_end(scope);
    return values != NULL;
}

TEST(any_call_may_fail_without_a_wrong_value_or_a_leak_and_the_next_try_works)
{
    int errors = 0;
    bool reached = true;
    for (int64_t nth = 1; reached; nth++) {
        begin("");
        sim_fail(NULL, nth, nth % 2 ? DRIVER_OUT_OF_MEMORY : DRIVER_UNKNOWN);
        errors += !tour();
        reached = !sim_failure_pending();
        sim_fail(NULL, 0, 0);
        require(tour());
        end();
    }
    assert_in_range(errors, 15, 200);
}

TEST(memory_that_cannot_be_pinned_is_an_error_that_says_so)
{
    begin("");
    require(adds_correctly(the.device));
    sim_fail(DRIVER("cuMemHostAlloc", "hipHostMalloc"), 1, DRIVER_OUT_OF_MEMORY);
    assert_refused(tn_host_buffer_new_pinned(the.device, TN_F32, COUNT), TN_ERR_OUT_OF_MEMORY,
                   "could not pin");
    end();
}

TEST(a_fault_on_one_stream_ends_the_device_on_all)
{
    begin("");
    tn_tensor *x = counting(the.device, COUNT);
    tn_stream_event *event = tn_stream_event_record(the.view);
    sim_fail(DRIVER("cuEventSynchronize", "hipEventSynchronize"), 1, DRIVER_ILLEGAL_ADDRESS);
    assert_fails(tn_stream_event_sync(event), TN_ERR_DEVICE_LOST, "(700)");
    assert_refused(tn_add(x, x), TN_ERR_DEVICE_LOST, BACKEND ":0");
    tn_stream_event_release(event);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upload_on_another_stream_overlaps_a_kernel),
        cmocka_unit_test(a_download_on_another_stream_overlaps_a_kernel),
        cmocka_unit_test(a_double_buffered_loop_hides_every_upload_but_the_first),
        cmocka_unit_test(moving_a_tensor_between_streams_neither_copies_nor_waits),
        cmocka_unit_test(each_stream_has_a_blas_handle_and_only_the_first_waits_to_try_it),
        cmocka_unit_test(events_tell_whether_and_when_they_were_reached),
        cmocka_unit_test(a_bad_index_fails_its_own_call_on_any_stream),
        cmocka_unit_test(a_deferred_index_error_comes_once_from_a_wait_for_work_that_follows_it),
        cmocka_unit_test(a_native_stream_and_each_default_stream_can_be_ordered_both_ways),
        cmocka_unit_test(a_native_stream_of_another_device_or_in_a_capture_is_refused),
        cmocka_unit_test(any_call_may_fail_without_a_wrong_value_or_a_leak_and_the_next_try_works),
        cmocka_unit_test(memory_that_cannot_be_pinned_is_an_error_that_says_so),
        cmocka_unit_test(a_fault_on_one_stream_ends_the_device_on_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
