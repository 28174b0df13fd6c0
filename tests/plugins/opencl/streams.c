/* Several queues on PoCL. */
#include <CL/cl.h>
#include <pthread.h>

#include "plugins/stream_programs.h"
#include "support/expect.h"
#include "support/sandbox.h"

enum { COUNT = 64, STEPS = 60 };

static tn_runtime *runtime;
static tn_device *device, *view;

static int set_up(void **state)
{
    (void)state;
    runtime = sandbox_runtime("[tenon]\nfallback = allow");
    device = tn_runtime_device(runtime, "opencl");
    view = tn_device_new_stream(device);
    return view && tn_device_has_streams(device) ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    tn_runtime_release(runtime);
    return 0;
}

typedef struct worker {
    pthread_t thread;
    uint64_t seed, hash;
} worker;

static void *work(void *given)
{
    worker *self = given;
    tn_device *own = tn_device_new_stream(device);
    self->hash = run_stream_program((tn_device *[]){device, view, own}, self->seed, STEPS);
    tn_device_release_stream(own);
    return NULL;
}

TEST(random_programs_of_several_threads_on_three_queues_give_the_results_of_one)
{
    worker workers[4];
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i].seed = i;
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        require(pthread_join(workers[i].thread, NULL) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        const uint64_t right =
            run_stream_program((tn_device *[]){device, device, device}, i, STEPS);
        require(right != 0);
        assert_int_equal(workers[i].hash, right);
    }
}

/* A queue of the program's own, in Tenon's context, on which nothing runs until it is opened. */
typedef struct gate {
    cl_command_queue queue;
    cl_event opened;
} gate;

static tn_primitive_info describe(const tn_tensor *tensor)
{
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(
        tn_into_primitive(tn_clone(tensor), tn_tensor_backend(tensor), TN_BRIDGE_FLOAT), &info));
    return info;
}

static gate make_gate(const tn_primitive_info *info)
{
    cl_context context = NULL;
    require(
        !clGetCommandQueueInfo(info->stream, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    const gate made = {clCreateCommandQueue(context, info->native_device, 0, NULL),
                       clCreateUserEvent(context, NULL)};
    require(!clEnqueueBarrierWithWaitList(made.queue, 1, &made.opened, NULL));
    return made;
}

static void open_gate(gate closed)
{
    require(!clSetUserEventStatus(closed.opened, CL_COMPLETE) && !clFinish(closed.queue));
    clReleaseEvent(closed.opened);
    clReleaseCommandQueue(closed.queue);
}

static tn_tensor *ones_on(tn_device *stream)
{
    return tn_ones(TN_SHAPE(COUNT), TN_OPTIONS(.device = stream, .dtype = TN_F32));
}

/* A call that blocked would never return, since the gate is closed. */
TEST(nothing_blocks_behind_a_stream_that_is_held_and_each_launch_keeps_its_arguments)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = ones_on(view), *other = ones_on(device);
    const tn_primitive_info info = describe(x);
    const gate closed = make_gate(&info);
    tn_stream_event *start = tn_stream_event_record(view);
    assert_ok(tn_device_wait_native(view, closed.queue));

    tn_host_buffer *buffer = tn_host_buffer_new_pinned(view, TN_F32, COUNT);
    require(tn_host_buffer_is_pinned(buffer));
    assert_int_equal((uintptr_t)tn_host_buffer_data(buffer, TN_F32) % 64, 0);
    ((float *)tn_host_buffer_data(buffer, TN_F32))[3] = 1000;
    assert_ok(tn_upload_async(x, buffer));
    for (int i = 1; i <= 20; i++) {
        x = tn_add_scalar(x, TN_INT(i));
    }
    float values[COUNT];
    assert_ok(tn_to_bytes(tn_add(other, other), values, sizeof values));
    require(values[3] == 2);
    assert_ok(tn_download_async(buffer, tn_add(tn_to_device(x, device), other)));

    bool reached = true;
    double seconds = 0;
    tn_stream_event *stop = tn_stream_event_record(device);
    assert_ok(tn_stream_event_query(stop, &reached));
    require(!reached);
    open_gate(closed);
    require(((const float *)tn_host_buffer_data(buffer, TN_F32))[3] == 1211);
    assert_ok(tn_stream_event_elapsed(start, stop, &seconds));
    assert_ok(tn_stream_event_query(stop, &reached));
    require(reached && seconds > 0);
    tn_stream_event_release(start);
    tn_stream_event_release(stop);
    tn_host_buffer_release(buffer);
    tn_scope_end(scope);
}

TEST(more_launches_may_be_queued_than_a_stream_keeps_arguments_for)
{
    enum { KEPT = 4096, LAUNCHES = KEPT + 100 };
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = ones_on(view);
    const tn_primitive_info info = describe(x);
    const gate closed = make_gate(&info);
    assert_ok(tn_device_sync(view));
    assert_ok(tn_device_wait_native(view, closed.queue));
    float expected = 1, values[COUNT];
    for (int i = 0; i < LAUNCHES; i++) {
        if (i == KEPT) {
            open_gate(closed);
        }
        tn_tensor *next = tn_add_scalar(x, TN_INT(i));
        tn_release(x);
        x = next;
        expected += (float)i;
    }
    assert_ok(tn_to_bytes(x, values, sizeof values));
    require(values[0] == expected);
    tn_scope_end(scope);
}

TEST(a_native_queue_is_held_back_and_there_is_no_default_one)
{
    tn_scope *scope = tn_scope_begin();
    const tn_primitive_info first = describe(ones_on(device)), second = describe(ones_on(view));
    const gate closed = make_gate(&first);
    assert_ok(tn_device_wait_native(device, closed.queue));
    assert_ok(tn_device_hold_native(device, second.stream));
    tn_stream_event *event = tn_stream_event_record(view);
    bool reached = true;
    assert_ok(tn_stream_event_query(event, &reached));
    require(!reached);
    open_gate(closed);
    assert_ok(tn_stream_event_sync(event));
    tn_stream_event_release(event);

    assert_fails(tn_device_wait_native(device, NULL), TN_ERR_UNSUPPORTED_OP, "opencl");
    assert_ok(tn_device_hold_native(device, NULL));
    tn_scope_end(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            random_programs_of_several_threads_on_three_queues_give_the_results_of_one),
        cmocka_unit_test(
            nothing_blocks_behind_a_stream_that_is_held_and_each_launch_keeps_its_arguments),
        cmocka_unit_test(more_launches_may_be_queued_than_a_stream_keeps_arguments_for),
        cmocka_unit_test(a_native_queue_is_held_back_and_there_is_no_default_one),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
