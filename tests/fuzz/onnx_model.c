/* Any bytes are either a model that opens and runs, or an error with a message. What runs eagerly
 * also runs as a program, and gives the same types. The file "weights" lies beside the model. */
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
static tn_tensor *input_for(const tn_onnx_port *port, tn_device *device)
{
    if (port->rank > TN_MAX_RANK) {
        return NULL;
    }
    int64_t dims[TN_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < port->rank; axis++) {
        dims[axis] = port->dims[axis] < 0 ? FREE_DIM : port->dims[axis];
    }
    tn_shape shape = tn_shape_make(port->rank < 0 ? 0 : port->rank, dims);
    const tn_options *options = TN_OPTIONS(.device = device, .dtype = port->dtype);
    return port->dtype == TN_F32 ? tn_uniform(shape, 1, options) : tn_ones(shape, options);
}

typedef struct run_ports {
    tn_named_tensor inputs[MAX_PORTS];
    int32_t input_count, output_count;
    bool is_random;
} run_ports;

/* False for a model that has too many outputs. */
static bool find_ports(tn_onnx_model *model, tn_device *device, run_ports *out)
{
    tn_onnx_info info = {.size = sizeof info};
    insist(tn_onnx_describe(model, &info) == TN_OK && info.lack_count == 0);
    *out = (run_ports){.output_count = info.output_count};
    for (int32_t i = 0; i < info.input_count && out->input_count < MAX_PORTS; i++) {
        tn_onnx_port port = {.size = sizeof port};
        insist(tn_onnx_input_at(model, i, &port) == TN_OK);
        tn_tensor *tensor = port.has_default && i % 2 ? NULL : input_for(&port, device);
        out->inputs[out->input_count] = (tn_named_tensor){port.name, tensor};
        out->input_count += tensor != NULL;
    }
    for (int32_t i = 0; i < info.op_count; i++) {
        tn_onnx_op op = {.size = sizeof op};
        insist(tn_onnx_op_at(model, i, &op) == TN_OK);
        out->is_random |=
            strstr(op.name, "Random") || strstr("Bernoulli Dropout Multinomial", op.name);
    }
    return info.output_count <= MAX_PORTS;
}

static tn_status run(tn_onnx_model *model, const run_ports *ports, tn_tensor **outputs)
{
    const tn_onnx_run_options options = {.size = sizeof options, .max_iterations = MAX_ITERATIONS};
    tn_clear_error();
    tn_status status =
        tn_onnx_run(model, ports->inputs, ports->input_count, outputs, MAX_PORTS, &options);
    insist(status == TN_OK || *tn_last_error());
    for (int32_t i = 0; i < ports->output_count; i++) {
        insist(!outputs[i] == (status != TN_OK));
    }
    return status;
}

/* A program needs other memory than an eager run, and may drop a node that would have failed. Its
 * second run is a replay. */
static void compare_runs(tn_onnx_model *eager, tn_onnx_model *compiled, const run_ports *ports)
{
    tn_tensor *expected[MAX_PORTS] = {0};
    bool must_agree = run(eager, ports, expected) == TN_OK && !ports->is_random;
    tn_status status = TN_OK;
    for (int round = 0; round < 2 && status == TN_OK; round++) {
        tn_tensor *got[MAX_PORTS] = {0};
        status = run(compiled, ports, got);
        insist(!must_agree || status == TN_OK || status == TN_ERR_OUT_OF_MEMORY);
        for (int32_t i = 0; must_agree && status == TN_OK && i < ports->output_count; i++) {
            insist(tn_tensor_dtype(got[i]) == tn_tensor_dtype(expected[i]));
            insist(tn_tensor_check_shape(got[i], tn_tensor_shape(expected[i])) == TN_OK);
        }
    }
}

static void open_and_run(const char *path, const uint8_t *data, size_t size, tn_device *device)
{
    tn_onnx_model *compiled = tn_onnx_open(path, device, NULL);
    insist(compiled || strstr(tn_last_error(), path));
    const tn_onnx_options never = {.size = sizeof never, .max_programs = -1};
    tn_onnx_model *eager = compiled ? tn_onnx_open_bytes(data, size, device, &never) : NULL;
    eager = eager || !compiled ? eager : tn_onnx_open(path, device, &never);
    tn_scope *scope = tn_scope_begin();
    run_ports ports;
    if (eager && find_ports(eager, device, &ports)) {
        compare_runs(eager, compiled, &ports);
    }
    insist(tn_scope_end(scope) == TN_OK);
    tn_onnx_close(eager);
    tn_onnx_close(compiled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tn_device *device;
    if (!device) {
        device = tn_runtime_device(computing_runtime(), "cpu");
        file_in_folder("weights", (const float[64]){1, 2, 3, 4}, sizeof(float[64]));
    }
    const char *path = file_in_folder("model.onnx", data, size);
    tn_onnx_model *described = tn_onnx_inspect(path);
    insist(described || strstr(tn_last_error(), path));
    if (described) {
        describe(described);
        tn_onnx_close(described);
        open_and_run(path, data, size, device);
    } else {
        insist(!tn_onnx_open_bytes(data, size, device, NULL));
    }
    tn_memory_stats stats = {.size = sizeof stats};
    insist(tn_device_memory_stats(device, &stats) == TN_OK && stats.in_use == 0);
    return 0;
}
