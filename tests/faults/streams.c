/* Failures while tensors move between streams. The plugin does a stream's work only when something
 * waits for it, so a wait that a failure has left out gives a wrong result. */
#include "core/streams/lazy.h"
#include "sweep.h"

enum { COUNT = 4 };

static bool finish(tn_scope *scope, tn_device *device, tn_device *view, bool done)
{
    done &= scope && tn_scope_end(scope) == TN_OK;
    tn_device_release_stream(view);
    const lazy_state *state = tn_backend_extension(tn_device_backend(device), "lazy.state");
    EXPECT(state && state->freed_in_use == 0);
    return done;
}

static tn_program *doubling(tn_device *device)
{
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *x = graph ? tn_graph_input(graph, TN_SHAPE(COUNT), TN_F32) : NULL;
    tn_program *program =
        tn_graph_output(graph, tn_add(x, x)) == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    return program;
}

/* One stream reads what the other has written, and then that is written to again. */
static bool shares(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_device *view = NULL;
    tn_program *program = NULL;
    tn_tensor *x = NULL, *sum = NULL, *moved = NULL, *read = NULL, *doubled = NULL;
    bool done =
        scope && RETRIED(view = tn_device_new_stream(device)) &&
        (x = sample(device, TN_SHAPE(COUNT), 1)) && RETRIED(sum = tn_add(x, x)) &&
        RETRIED(moved = tn_to_device(sum, view)) && RETRIED(read = tn_add(moved, moved)) &&
        RETRIED(tn_assign(sum, x) == TN_OK) && (program = doubling(view)) &&
        RETRIED(tn_program_run(program, (const tn_tensor **)&moved, 1, &doubled, 1) == TN_OK) &&
        RETRIED(tn_program_run_into(program, (const tn_tensor **)&read, 1, &moved, 1) == TN_OK) &&
        RETRIED(keep(0, sum)) && RETRIED(keep(1, tn_to_device(read, device))) &&
        RETRIED(keep(2, doubled));
    tn_program_release(program);
    return finish(scope, device, view, done);
}

/* A tensor is released while another stream has yet to read it, and its memory is wanted again. */
static bool releases(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_device *view = scope ? tn_device_new_stream(device) : NULL;
    tn_tensor *x = view ? sample(device, TN_SHAPE(COUNT), 1) : NULL;
    tn_tensor *moved = x ? tn_to_device(x, view) : NULL;
    tn_tensor *read = tn_add(moved, moved);
    tn_release(moved);
    tn_release(x);
    bool done = read && RETRIED(keep(0, sample(device, TN_SHAPE(COUNT), 2))) &&
                RETRIED(tn_device_trim(device) == TN_OK) && RETRIED(keep(1, read));
    return finish(scope, device, view, done);
}

static bool fills(tn_host_buffer *buffer, float value)
{
    float *elements = tn_host_buffer_data(buffer, TN_F32);
    for (int i = 0; elements && i < COUNT; i++) {
        elements[i] = value + (float)i;
    }
    return elements != NULL;
}

static bool copies(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_device *view = scope ? tn_device_new_stream(device) : NULL;
    tn_host_buffer *in = NULL, *out = NULL;
    tn_tensor *batch = NULL, *moved = NULL, *sum = NULL;
    bool done =
        view && RETRIED(in = tn_host_buffer_new_pinned(device, TN_F32, COUNT)) &&
        RETRIED(out = tn_host_buffer_new_pinned(device, TN_F32, COUNT)) && fills(in, 1) &&
        (batch = sample(view, TN_SHAPE(COUNT), 1)) &&
        RETRIED(tn_upload_async(batch, in) == TN_OK) && (moved = tn_to_device(batch, device)) &&
        (sum = tn_add(moved, moved)) && RETRIED(fills(in, 2)) &&
        RETRIED(tn_upload_async(batch, in) == TN_OK) &&
        RETRIED(tn_download_async(out, sum) == TN_OK) &&
        RETRIED(tn_host_buffer_sync(out) == TN_OK) &&
        RETRIED(keep(0, tn_from_host_view(tn_host_buffer_view(out), TN_SHAPE(COUNT), device))) &&
        RETRIED(tn_download_async(out, moved) == TN_OK);
    tn_host_buffer_release(in);
    tn_host_buffer_release(out);
    return finish(scope, device, view, done && RETRIED(keep(1, moved)));
}

static bool times(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_device *view = scope ? tn_device_new_stream(device) : NULL;
    tn_stream_event *start = NULL, *end = NULL;
    bool is_reached = false;
    double seconds = 0;
    bool done = view && RETRIED(start = tn_stream_event_record(device)) &&
                sample(device, TN_SHAPE(COUNT), 1) &&
                RETRIED(end = tn_stream_event_record(device)) &&
                RETRIED(tn_device_wait_event(view, end) == TN_OK) &&
                RETRIED(tn_stream_event_query(start, &is_reached) == TN_OK) &&
                RETRIED(tn_stream_event_sync(start) == TN_OK) &&
                RETRIED(tn_stream_event_elapsed(start, end, &seconds) == TN_OK) &&
                RETRIED(tn_device_hold_native(device, NULL) == TN_OK);
    EXPECT(!done || seconds > 0);
    tn_stream_event_release(start);
    tn_stream_event_release(end);
    return finish(scope, device, view, done);
}

TEST(shared_tensors)
{
    sweep("sharing", FAULTY("lazy"), "lazy", shares,
          .reaches = "open_stream create_event record_event wait_event kernel copy ");
    sweep("releasing", FAULTY("lazy"), "lazy", releases, .reaches = "record_event sync ");
}

TEST(pinned_copies)
{
    sweep("pinned copies", FAULTY("lazy"), "lazy", copies,
          .reaches = "allocate_pinned upload_pinned download_pinned sync_event ");
}

TEST(events)
{
    sweep("events", FAULTY("lazy"), "lazy", times,
          .reaches = "create_event record_event wait_event query_event sync_event elapsed ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_tensors),
        cmocka_unit_test(pinned_copies),
        cmocka_unit_test(events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
