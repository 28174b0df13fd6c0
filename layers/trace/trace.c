/* The trace layer: times each op. It waits for the device, so that deferred work counts against the
 * op that queued it. */
#include "layers.h"
#include "ops/run/fallback.h"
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

static _Thread_local int depth;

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
static uint64_t bytes_moved(const op_request *request)
{
    uint64_t bytes = 0;
    if (op_table[request->op].family == TN_FAMILY_VIEW) {
        return 0;
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        bytes += bytes_of(request->inputs[i]);
    }
    for (int32_t i = 0; i < request_output_count(request) && request->op != TN_OP_ASSIGN; i++) {
        bytes += bytes_of(request->outputs[i]);
    }
    return bytes;
}

tn_status trace_apply(op_request *request)
{
    tracer *self = (tracer *)runtime_layer_state(request->device->runtime, LAYER_TRACE, create);
    if (!self) {
        return failed();
    }
    uint64_t fallbacks = fallbacks_on_this_thread();
    int64_t start = now_ns();
    depth++;
    tn_status status = op_continue(request);
    depth--;
    if (status == TN_OK && (status = tn_device_sync(request->device)) != TN_OK) {
        request_release_outputs(request);
    }
    int64_t end = now_ns();

    /* No name of a backend, op or dtype has a character that JSON would escape. */
    char details[sizeof(inputs_text) + 400];
    snprintf(details, sizeof details, "\"device\":\"%.256s\",\"inputs\":\"%s\",\"status\":\"%s\"",
             request->device->name, request_inputs_text(request).text, tn_status_name(status));
    trace_file_add(self->file, &(trace_event){.name = request_label(request).text,
                                              .details = details,
                                              .start_ns = start,
                                              .duration_ns = end - start,
                                              .bytes = bytes_moved(request),
                                              .fallbacks = fallbacks_on_this_thread() - fallbacks,
                                              .nested = depth > 0});
    return status;
}
