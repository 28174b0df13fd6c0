/* Any bytes are either a model that opens and runs, or an error with a message. */
#include "harness.h"

#include <string.h>
#include <tenon/onnx.h>

enum { MAX_PORTS = 16, FREE_DIM = 2, MAX_ITERATIONS = 20 };

static void describe(tn_onnx_model *model)
{
    tn_onnx_info info = {.size = sizeof info};
    insist(tn_onnx_describe(model, &info) == TN_OK && info.producer && info.producer_version);
    for (int32_t i = 0; i < info.input_count + info.output_count; i++) {
        tn_onnx_port port = {.size = sizeof port};
        insist((i < info.input_count
                    ? tn_onnx_input_at(model, i, &port)
                    : tn_onnx_output_at(model, i - info.input_count, &port)) == TN_OK);
        for (int32_t axis = 0; axis < port.rank; axis++) {
            insist(port.dims[axis] == -1 || (port.dims[axis] >= 0 && !*port.dim_names[axis]));
        }
    }
    for (int32_t i = 0; i < info.op_count; i++) {
        tn_onnx_op op = {.size = sizeof op};
        insist(tn_onnx_op_at(model, i, &op) == TN_OK && *op.name && op.nodes > 0);
    }
    for (int32_t i = 0; i <= info.lack_count; i++) {
        insist(!tn_onnx_lack_at(model, i) == (i == info.lack_count));
    }
    for (int32_t i = 0; i <= info.metadata_count; i++) {
        insist(!tn_onnx_metadata_at(model, i).key == (i == info.metadata_count));
    }
}

/* NULL for an input that the device cannot hold. */
static tn_tensor *ones_for(const tn_onnx_port *port, tn_device *device)
{
    if (port->rank > TN_MAX_RANK) {
        return NULL;
    }
    int64_t dims[TN_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < port->rank; axis++) {
        dims[axis] = port->dims[axis] < 0 ? FREE_DIM : port->dims[axis];
    }
    return tn_ones(tn_shape_make(port->rank < 0 ? 0 : port->rank, dims),
                   TN_OPTIONS(.device = device, .dtype = port->dtype));
}

/* Three times, so that a program is recorded and replayed. */
static void run(tn_onnx_model *model, tn_device *device)
{
    tn_onnx_info info = {.size = sizeof info};
    insist(tn_onnx_describe(model, &info) == TN_OK && info.lack_count == 0);
    tn_named_tensor inputs[MAX_PORTS];
    int32_t count = 0;
    for (int32_t i = 0; i < info.input_count && count < MAX_PORTS; i++) {
        tn_onnx_port port = {.size = sizeof port};
        insist(tn_onnx_input_at(model, i, &port) == TN_OK);
        inputs[count] = (tn_named_tensor){port.name, ones_for(&port, device)};
        count += inputs[count].tensor && !port.has_default;
    }
    tn_onnx_run_options options = {.size = sizeof options, .max_iterations = MAX_ITERATIONS};
    bool ran = info.output_count <= MAX_PORTS;
    for (int round = 0; round < 3 && ran; round++) {
        tn_tensor *outputs[MAX_PORTS] = {0};
        ran = tn_onnx_run(model, inputs, count, outputs, MAX_PORTS, &options) == TN_OK;
        insist(ran || *tn_last_error());
        for (int32_t i = 0; i < info.output_count; i++) {
            insist(!outputs[i] == !ran);
            tn_release(outputs[i]);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tn_device *device = tn_runtime_device(computing_runtime(), "cpu");
    const char *path = file_with(data, size, "", 0);
    tn_onnx_model *described = tn_onnx_inspect(path);
    insist(described || strstr(tn_last_error(), path));
    if (described) {
        describe(described);
    }
    tn_onnx_model *model = tn_onnx_open_bytes(data, size, device, NULL);
    insist(described || !model);
    if (model) {
        tn_scope *scope = tn_scope_begin();
        run(model, device);
        tn_scope_end(scope);
    }
    tn_onnx_close(model);
    tn_onnx_close(described);
    return 0;
}
