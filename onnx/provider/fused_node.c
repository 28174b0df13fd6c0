#include "provider/fused_node.h"

#include "model/create.h"
#include "provider/nodes.h"

#include <stdlib.h>

typedef struct fused_node {
    OrtNodeComputeInfo info; /* first, so that its address is this struct's */
    const OrtApi *api;
    tn_device *device;
    bool host_memory;
    tn_onnx_model *model;
    const proto_port *inputs; /* in the model's memory */
    int32_t input_count, output_count;
} fused_node;

/* A tensor on ONNX Runtime's own memory, or NULL if the device cannot read that. */
static tn_tensor *wrap_input(const fused_node *self, const proto_tensor *input)
{
    tn_dtype dtype = onnx_type_dtype(input->type);
    if (!self->host_memory || input->bytes == 0 ||
        tn_device_held_dtype(self->device, dtype) != dtype) {
        return NULL;
    }
    const tn_buffer_desc buffer = {.size = sizeof buffer,
                                   .dtype = dtype,
                                   .buffer = (void *)input->data,
                                   .bytes = input->bytes,
                                   .shape = tn_shape_make(input->rank, input->dims),
                                   .read_only = true};
    return tn_from_primitive(tn_primitive_wrap(self->device, &buffer),
                             tn_device_backend(self->device), tn_dtype_kind(dtype));
}

static tn_status take_input(const fused_node *self, const graph_reader *reader,
                            const OrtKernelContext *context, int32_t index, tn_named_tensor *named)
{
    const OrtValue *value = NULL;
    proto_tensor input = {.name = self->inputs[index].name};
    TRY(ASK(self->api, KernelContext_GetInput, context, (size_t)index, &value));
    if (!value) {
        return fail(TN_ERR_INVALID_ARGUMENT, "the input '%s' is missing", shown(input.name).text);
    }
    TRY(translate_tensor(reader, value, &input));
    if (!proto_tensor_is_readable(&input)) {
        return unsupported("the input '%s' of type %s and rank %d", shown(input.name).text,
                           onnx_type_name(input.type), input.rank);
    }
    tn_tensor *tensor = wrap_input(self, &input);
    if (!tensor) {
        tn_clear_error();
        tensor =
            tn_from_bytes(input.data, input.bytes, tn_shape_make(input.rank, input.dims),
                          TN_OPTIONS(.device = self->device, .dtype = onnx_type_dtype(input.type)));
    }
    *named = (tn_named_tensor){input.name, tensor};
    return tensor ? TN_OK : failed();
}

static tn_status give_output(const fused_node *self, OrtKernelContext *context, int32_t index,
                             const tn_tensor *tensor)
{
    const OrtApi *api = self->api;
    tn_shape shape = tn_tensor_shape(tensor);
    OrtValue *value = NULL;
    size_t bytes = 0;
    void *data = NULL;
    TRY(ASK(api, KernelContext_GetOutput, context, (size_t)index, shape.dims, (size_t)shape.rank,
            &value));
    if (!value || tn_tensor_count(tensor) == 0) {
        return TN_OK;
    }
    TRY(ASK(api, GetTensorSizeInBytes, value, &bytes));
    TRY(ASK(api, GetTensorMutableData, value, &data));
    return tn_to_bytes(tensor, data, bytes);
}

static tn_status run_in_scope(const fused_node *self, OrtKernelContext *context, arena *memory)
{
    const graph_reader reader = {self->api, memory};
    tn_named_tensor *inputs = ARENA_NEW(memory, tn_named_tensor, self->input_count);
    tn_tensor **outputs = ARENA_NEW(memory, tn_tensor *, self->output_count);
    if (!inputs || !outputs) {
        return failed();
    }
    for (int32_t i = 0; i < self->input_count; i++) {
        TRY(take_input(self, &reader, context, i, &inputs[i]));
    }
    TRY(tn_onnx_run(self->model, inputs, self->input_count, outputs, self->output_count, NULL));
    for (int32_t i = 0; i < self->output_count; i++) {
        TRY(give_output(self, context, i, outputs[i]));
    }
    return TN_OK;
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context)
{
    (void)state;
    const fused_node *self = (const fused_node *)info;
    arena memory = {0};
    tn_scope *scope = tn_scope_begin();
    OrtStatus *status =
        to_ort_status(self->api, scope ? run_in_scope(self, context, &memory) : failed());
    /* Nothing may still read the inputs when ONNX Runtime has them back, even after a failure. */
    tn_status finished = self->host_memory ? tn_device_sync(self->device) : TN_OK;
    status = status ? status : to_ort_status(self->api, finished);
    if (scope) {
        tn_scope_end(scope);
    }
    arena_free(&memory);
    return status;
}

/* Any number of threads may run one model, so a kernel needs no state of its own. */
static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = info;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state)
{
    (void)info;
    (void)state;
}

/* The constants that the nodes read, of this graph or of one around it. */
static tn_status list_constants(const graph_reader *reader, ort_nodes nodes, ort_values *constants)
{
    node_values *values = ARENA_NEW(reader->memory, node_values, nodes.count);
    if (!values) {
        return failed();
    }
    size_t reads = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        TRY(list_node_values(reader, nodes.items[i], &values[i]));
        reads += values[i].reads.count;
    }
    *constants = (ort_values){ARENA_NEW(reader->memory, const OrtValueInfo *, reads), 0};
    if (!constants->items) {
        return failed();
    }
    for (size_t i = 0; i < nodes.count; i++) {
        for (size_t j = 0; j < values[i].reads.count; j++) {
            const OrtValueInfo *value = values[i].reads.items[j];
            bool is_constant = false;
            if (value) {
                TRY(ASK(reader->api, ValueInfo_IsConstantInitializer, value, &is_constant));
            }
            constants->items[constants->count++] = is_constant ? value : NULL;
        }
    }
    make_value_set(constants);
    return TN_OK;
}

/* The ports declare no shapes. ONNX Runtime checks those of the whole model's inputs, and those
 * that it has inferred for other values can be wrong. */
static tn_status translate_partition(const OrtApi *api, const OrtGraph *graph, const OrtNode *node,
                                     model_source *source)
{
    const graph_reader reader = {api, &source->memory};
    proto_graph result = {0};
    ort_nodes nodes;
    node_values ports;
    ort_values constants;
    TRY(list_nodes(&reader, graph, &nodes));
    TRY(list_node_values(&reader, node, &ports));
    TRY(list_constants(&reader, nodes, &constants));
    TRY(translate_nodes(&reader, nodes, &result));
    TRY(translate_ports(&reader, ports.reads, ports.outputs, false, &result));
    TRY(translate_initializers(&reader, constants, &result));
    source->model = model_of(result);
    return TN_OK;
}

tn_status fused_node_create(const OrtApi *api, const OrtGraph *graph, const OrtNode *node,
                            tn_device *device, OrtNodeComputeInfo **result)
{
    tn_device_info facts = {.size = sizeof facts};
    TRY(tn_device_describe(device, &facts));
    model_source source = {0};
    if (translate_partition(api, graph, node, &source) != TN_OK) {
        model_source_close(&source);
        return failed();
    }
    const proto_graph ports = source.model.graph;
    tn_onnx_model *model = model_create(&source, device, NULL);
    if (!model) {
        return failed();
    }
    fused_node *self = malloc(sizeof *self);
    if (!self) {
        tn_onnx_close(model);
        return out_of_memory();
    }
    *self = (fused_node){.info = {.ort_version_supported = PROVIDER_API_VERSION,
                                  .CreateState = create_state,
                                  .Compute = compute,
                                  .ReleaseState = release_state},
                         .api = api,
                         .device = device,
                         .host_memory = facts.host_memory,
                         .model = model,
                         .inputs = ports.inputs,
                         .input_count = ports.input_count,
                         .output_count = ports.output_count};
    *result = &self->info;
    return TN_OK;
}

void fused_node_release(OrtNodeComputeInfo *info)
{
    fused_node *self = (fused_node *)info;
    if (self) {
        tn_onnx_close(self->model);
        free(self);
    }
}
