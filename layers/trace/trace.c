/* The trace layer: times each op, each run of a program and each group. It waits for the device, so
 * that deferred work counts against the op that queued it. */
#include "base/clock.h"
#include "collective/launch.h"
#include "groups.h"
#include "layers.h"
#include "ops/run/dispatch.h"
#include "runtime/loader/backend.h"
#include "runtime/runtime.h"
#include "tensor/quantized.h"
#include "tensor/traced.h"
#include "trace/trace_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tracer {
    layer_state base;
    trace_file *file;
} tracer;

static void destroy(layer_state *state)
{
    trace_file_close(((tracer *)state)->file);
    free(state);
}

/* A sealed runtime reads no variable, and a launcher's bad one is for a communicator to report. */
static int32_t own_rank(const tn_runtime *runtime)
{
    tn_launch_info launch;
    saved_error earlier = error_suspend();
    bool is_known = !tn_runtime_is_sealed(runtime) && launch_read(&launch) == TN_OK;
    error_resume(earlier, true);
    return is_known ? launch.rank : 0;
}

/* A launcher's ranks share a config, so each but the first puts its number before the extension. */
static trace_file *open_file(const tn_runtime *runtime)
{
    const char *path = runtime_path_setting(runtime, "trace_file");
    path = path ? path : "tenon-trace.json";
    int32_t rank = own_rank(runtime);
    if (rank == 0) {
        return trace_file_open(path);
    }
    const char *dot = strrchr(path, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path));
    char *own = NULL;
    if (asprintf(&own, "%.*s.rank%d%s", stem, path, rank, path + stem) < 0) {
        return NULL;
    }
    trace_file *file = trace_file_open(own);
    free(own);
    return file;
}

static layer_state *create(tn_runtime *runtime)
{
    tracer *self = malloc(sizeof *self);
    trace_file *file = self ? open_file(runtime) : NULL;
    if (!file) {
        free(self);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the trace");
    }
    *self = (tracer){{destroy}, file};
    return &self->base;
}

static uint64_t bytes_of(const tn_tensor *tensor)
{
    if (!tensor || tensor == &no_tensor || tensor->phantom) {
        return 0;
    }
    const quantized *parts = quantized_of(tensor);
    return parts ? bytes_of(parts->bytes) + bytes_of(parts->scales) : tn_tensor_bytes(tensor);
}

/* Of the inputs and outputs, each counted once. A view moves none. */
static uint64_t bytes_moved(const op_request *request, tn_status status)
{
    uint64_t bytes = 0;
    if (op_table[request->op].family == TN_FAMILY_VIEW) {
        return 0;
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        bytes += bytes_of(request->inputs[i]);
    }
    bool has_new_outputs = status == TN_OK && !op_has(request->op, OP_WRITES);
    for (int32_t i = 0; i < request_output_count(request) && has_new_outputs; i++) {
        bytes += bytes_of(request->outputs[i]);
    }
    return bytes;
}

/* Whether it is a part of an op that is in the trace. An op that an outer layer has replaced by its
 * parts never came here. */
static bool is_nested(const op_request *request)
{
    const op_request *whole = request->parent;
    while (whole && whole->layers_passed <= LAYER_TRACE) {
        whole = whole->parent;
    }
    return whole != NULL;
}

static bool is_recorded(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (recorder_of(request->inputs[i])) {
            return true;
        }
    }
    return false;
}

static tracer *tracer_of(const tn_device *device)
{
    return (tracer *)runtime_layer_state(device->runtime, LAYER_TRACE, create);
}

tn_status trace_apply(op_request *request)
{
    if (request->is_probe || request_carries_on(request, request->parent) || is_recorded(request)) {
        return op_continue(request);
    }
    tracer *self = tracer_of(request->device);
    if (!self) {
        return failed();
    }
    int64_t start = clock_ns();
    tn_status status = op_continue(request);
    status = status == TN_OK ? tn_device_sync(request->device) : status;
    int64_t end = clock_ns();

    /* No name of a backend, op or dtype has a character that JSON would escape. */
    char details[sizeof(inputs_text) + 400];
    snprintf(details, sizeof details, "\"device\":\"%.256s\",\"inputs\":\"%s\",\"status\":\"%s\"",
             request->device->name, request_inputs_text(request).text, tn_status_name(status));
    trace_file_add(self->file, &(trace_event){.name = request_label(request).text,
                                              .details = details,
                                              .start_ns = start,
                                              .duration_ns = end - start,
                                              .bytes = bytes_moved(request, status),
                                              .fallbacks = request->fallbacks,
                                              .nested = is_nested(request)});
    return status;
}

/* The caller frees the result, which is NULL if memory ran out. */
static char *program_details(const program_call *call, tn_status status)
{
    const tn_program *program = call->space->program;
    const program_step *step = call->step;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out) {
        return NULL;
    }
    fprintf(out, "\"device\":\"%s\",\"status\":\"%s\",", program->graph->device->name,
            tn_status_name(status));
    if (step) {
        fprintf(out, "\"step\":%d,\"ops\":[", step_number(call));
        for (int32_t i = 0; i < step->node_count; i++) {
            fprintf(out, "%s\"%s\"", i ? "," : "", node_name(step_nodes(program, step)[i]));
        }
        fputs("]", out);
    } else {
        fprintf(out, "\"steps\":%d", program->steps.count);
    }
    if (fclose(out) != 0) {
        free(text);
        return NULL;
    }
    return text;
}

/* The summary counts a program's steps, and not its runs as well. */
static trace_event step_event(const program_call *call)
{
    const program_step *step = call->step;
    trace_event event = {.nested = !step};
    for (int32_t i = 0; step && i < step_view_count(step); i++) {
        event.bytes += layout_bytes(step->views[i].layout);
    }
    for (int32_t i = 0; step && step->host && i < step->node_count; i++) {
        event.fallbacks += step_nodes(call->space->program, step)[i]->op != TN_OP_ASSIGN;
    }
    return event;
}

tn_status trace_apply_to_program(program_call *call)
{
    tn_device *device = call->space->program->graph->device;
    tracer *self = tracer_of(device);
    if (!self) {
        return failed();
    }
    trace_event event = step_event(call);
    event.start_ns = clock_ns();
    tn_status status = program_continue(call);
    status = status == TN_OK ? tn_device_sync(device) : status;
    event.duration_ns = clock_ns() - event.start_ns;

    op_label label = call->step ? group_label(call) : (op_label){"program"};
    char *details = program_details(call, status);
    event.name = label.text;
    event.details = details ? details : "\"details\":\"no memory was left\"";
    trace_file_add(self->file, &event);
    free(details);
    return status;
}

void trace_take_event(tn_backend *backend, const tn_trace_event *event)
{
    const tracer *self = (tracer *)runtime_layer_state(backend->runtime, LAYER_TRACE, create);
    if (self) {
        trace_file_add_plugins(self->file, backend->name, event);
    }
}
