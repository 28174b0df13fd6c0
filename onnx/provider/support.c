#include "provider/support.h"

#include "model/create.h"
#include "provider/nodes.h"

/* Earlier releases leave what a body reads of the outer graph out of a fused node's inputs. */
enum { FIRST_TO_FUSE_CAPTURES = 27 };

static tn_status check_values(const graph_reader *reader, ort_values values, tn_device *device)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!values.items[i]) {
            continue;
        }
        proto_port port;
        TRY(translate_port(reader, values.items[i], &port));
        tn_dtype dtype = onnx_type_dtype(port.type);
        if (dtype == TN_DTYPE_NONE) {
            return unsupported("type %s", onnx_type_name(port.type));
        }
        if (tn_device_held_dtype(device, dtype) == TN_DTYPE_NONE) {
            return unsupported("type %s on %s", onnx_type_name(port.type), tn_device_name(device));
        }
        if (port.rank > TN_MAX_RANK) {
            return unsupported("rank %d", port.rank);
        }
    }
    return TN_OK;
}

static tn_status check_owner_and_values(const graph_reader *reader, const OrtNode *node,
                                        tn_device *device)
{
    const char *owner = NULL;
    TRY(ASK(reader->api, Node_GetEpName, node, &owner));
    if (owner && *owner) {
        return fail(TN_ERR_UNSUPPORTED_OP, "%s has it already", owner);
    }
    node_values values;
    ort_subgraphs subgraphs;
    TRY(list_node_values(reader, node, &values));
    TRY(check_values(reader, values.reads, device));
    TRY(check_values(reader, values.outputs, device));
    TRY(list_subgraphs(reader, node, &subgraphs));
    for (size_t i = 0; i < subgraphs.count; i++) {
        ort_nodes inner;
        TRY(list_nodes(reader, subgraphs.items[i], &inner));
        for (size_t j = 0; j < inner.count; j++) {
            TRY(check_owner_and_values(reader, inner.items[j], device));
        }
    }
    return TN_OK;
}

/* Describes a model that has this node alone. */
static tn_status check_mapping(const OrtApi *api, const OrtNode *node, model_source *source)
{
    const graph_reader reader = {api, &source->memory};
    proto_graph graph = {0};
    node_values values;
    TRY(translate_nodes(&reader, (ort_nodes){&node, 1}, &graph));
    TRY(list_node_values(&reader, node, &values));
    make_value_set(&values.reads);
    make_value_set(&values.outputs);
    TRY(translate_ports(&reader, values.reads, values.outputs, false, &graph));
    source->model = model_of(graph);

    tn_onnx_model *model = model_create(source, NULL, NULL);
    *source = (model_source){0};
    if (!model) {
        return failed();
    }
    const char *lack = tn_onnx_lack_at(model, 0);
    tn_status status = lack ? unsupported("%s", lack) : TN_OK;
    tn_onnx_close(model);
    return status;
}

tn_status check_node(const provider *self, const OrtNode *node)
{
    const OrtApi *api = self->api;
    size_t captures = 0;
    TRY(ASK(api, Node_GetNumImplicitInputs, node, &captures));
    if (captures > 0 && self->release < FIRST_TO_FUSE_CAPTURES) {
        return unsupported("a body that reads outer values, before ONNX Runtime 1.%d",
                           FIRST_TO_FUSE_CAPTURES);
    }
    model_source source = {0};
    const graph_reader reader = {api, &source.memory};
    tn_status status = check_owner_and_values(&reader, node, self->device);
    if (status == TN_OK) {
        status = check_mapping(api, node, &source);
    }
    model_source_close(&source);
    return status;
}
