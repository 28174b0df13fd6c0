/* The trace layer: times each op. It waits for the device, so that deferred work counts against the
 * op that queued it. */
#include "layers.h"
#include "ops/run/dispatch.h"
#include "runtime/runtime.h"
#include "tensor/quantized.h"
#include "trace/trace_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct tracer {
    layer_state base;
    trace_file *file;
} tracer;

static void destroy(layer_state *state)
{
    trace_file_close(((tracer *)state)->file);
    free(state);
}

static layer_state *create(tn_runtime *runtime)
{
    const char *path = runtime_path_setting(runtime, "trace_file");
    tracer *self = malloc(sizeof *self);
    trace_file *file = self ? trace_file_open(path ? path : "tenon-trace.json") : NULL;
    if (!file) {
        free(self);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the trace");
    }
    *self = (tracer){{destroy}, file};
    return &self->base;
}

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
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

tn_status trace_apply(op_request *request)
{
    if (request->is_probe || request_carries_on(request, request->parent)) {
        return op_continue(request);
    }
    tracer *self = (tracer *)runtime_layer_state(request->device->runtime, LAYER_TRACE, create);
    if (!self) {
        return failed();
    }
    int64_t start = now_ns();
    tn_status status = op_continue(request);
    status = status == TN_OK ? tn_device_sync(request->device) : status;
    int64_t end = now_ns();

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
