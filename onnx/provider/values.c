#include "provider/values.h"

#include <stdlib.h>

static tn_status new_value_list(const graph_reader *reader, size_t count, ort_values *list)
{
    *list = (ort_values){ARENA_NEW(reader->memory, const OrtValueInfo *, count), count};
    return list->items ? TN_OK : failed();
}

tn_status list_node_values(const graph_reader *reader, const OrtNode *node, node_values *values)
{
    const OrtApi *api = reader->api;
    size_t inputs = 0, captures = 0, outputs = 0;
    TRY(ASK(api, Node_GetNumInputs, node, &inputs));
    TRY(ASK(api, Node_GetNumImplicitInputs, node, &captures));
    TRY(ASK(api, Node_GetNumOutputs, node, &outputs));
    values->input_count = inputs;
    TRY(new_value_list(reader, inputs + captures, &values->reads));
    TRY(new_value_list(reader, outputs, &values->outputs));
    TRY(ASK(api, Node_GetInputs, node, values->reads.items, inputs));
    TRY(ASK(api, Node_GetImplicitInputs, node, values->reads.items + inputs, captures));
    return ASK(api, Node_GetOutputs, node, values->outputs.items, outputs);
}

tn_status list_subgraphs(const graph_reader *reader, const OrtNode *node, ort_subgraphs *list)
{
    *list = (ort_subgraphs){0};
    TRY(ASK(reader->api, Node_GetNumSubgraphs, node, &list->count));
    list->items = ARENA_NEW(reader->memory, const OrtGraph *, list->count);
    list->names = ARENA_NEW(reader->memory, const char *, list->count);
    if (!list->items || !list->names) {
        return failed();
    }
    return ASK(reader->api, Node_GetSubgraphs, node, list->items, list->count, list->names);
}

tn_status list_nodes(const graph_reader *reader, const OrtGraph *graph, ort_nodes *list)
{
    *list = (ort_nodes){0};
    TRY(ASK(reader->api, Graph_GetNumNodes, graph, &list->count));
    list->items = ARENA_NEW(reader->memory, const OrtNode *, list->count);
    return list->items ? ASK(reader->api, Graph_GetNodes, graph, list->items, list->count)
                       : failed();
}

tn_status list_graph_values(const graph_reader *reader, const OrtGraph *graph, graph_part part,
                            ort_values *list)
{
    const OrtApi *api = reader->api;
    const struct {
        OrtStatus *(*count)(const OrtGraph *, size_t *);
        OrtStatus *(*get)(const OrtGraph *, const OrtValueInfo **, size_t);
    } parts[] = {
        [GRAPH_INPUTS] = {api->Graph_GetNumInputs, api->Graph_GetInputs},
        [GRAPH_OUTPUTS] = {api->Graph_GetNumOutputs, api->Graph_GetOutputs},
        [GRAPH_INITIALIZERS] = {api->Graph_GetNumInitializers, api->Graph_GetInitializers},
    };
    size_t count = 0;
    TRY(from_ort_status(api, parts[part].count(graph, &count)));
    TRY(new_value_list(reader, count, list));
    return from_ort_status(api, parts[part].get(graph, list->items, count));
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t) * (const OrtValueInfo *const *)a;
    uintptr_t right = (uintptr_t) * (const OrtValueInfo *const *)b;
    return (left > right) - (left < right);
}

void make_value_set(ort_values *list)
{
    qsort(list->items, list->count, sizeof(const OrtValueInfo *), compare_addresses);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] != (kept ? list->items[kept - 1] : NULL)) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

ptrdiff_t find_value(const ort_values *set, const OrtValueInfo *value)
{
    const OrtValueInfo **found =
        bsearch(&value, set->items, set->count, sizeof(const OrtValueInfo *), compare_addresses);
    return found ? found - set->items : -1;
}

tn_status read_value_name(const graph_reader *reader, const OrtValueInfo *value, const char **name)
{
    const char *lent = "";
    if (value) {
        TRY(ASK(reader->api, GetValueInfoName, value, &lent));
    }
    *name = arena_printf(reader->memory, "%s", lent);
    return *name ? TN_OK : failed();
}

/* ONNX Runtime's numbers are the format's own only as far as f4e2m1. */
static onnx_type type_of(ONNXTensorElementDataType element)
{
    return (int)element <= (int)ONNX_F4E2M1 ? (onnx_type)element : ONNX_UNDEFINED;
}

static tn_status translate_type_and_dims(const graph_reader *reader,
                                         const OrtTensorTypeAndShapeInfo *info,
                                         proto_tensor *tensor)
{
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    size_t rank = 0;
    TRY(ASK(reader->api, GetTensorElementType, info, &element));
    TRY(ASK(reader->api, GetDimensionsCount, info, &rank));
    int64_t *dims = ARENA_NEW(reader->memory, int64_t, rank);
    tensor->type = type_of(element);
    tensor->rank = (int32_t)rank;
    tensor->dims = dims;
    return dims ? ASK(reader->api, GetDimensions, info, dims, rank) : failed();
}

static tn_status translate_tensor_port(const graph_reader *reader, const OrtTypeInfo *type,
                                       proto_port *port)
{
    const OrtTensorTypeAndShapeInfo *info = NULL;
    proto_tensor facts = {0};
    TRY(ASK(reader->api, CastTypeInfoToTensorInfo, type, &info));
    if (!info) {
        return TN_OK;
    }
    TRY(translate_type_and_dims(reader, info, &facts));
    const char **names = ARENA_NEW(reader->memory, const char *, facts.rank);
    if (!names) {
        return failed();
    }
    for (int32_t i = 0; i < facts.rank; i++) {
        names[i] = "";
    }
    port->type = facts.type;
    port->rank = facts.rank ? facts.rank : -1;
    port->dims = facts.dims;
    port->dim_names = names;
    return TN_OK;
}

static tn_status translate_type(const graph_reader *reader, const OrtTypeInfo *type,
                                proto_port *port)
{
    const OrtApi *api = reader->api;
    ONNXType form = ONNX_TYPE_UNKNOWN;
    OrtTypeInfo *inner = NULL;
    TRY(ASK(api, GetOnnxTypeFromTypeInfo, type, &form));
    if (form == ONNX_TYPE_TENSOR) {
        port->form = FORM_TENSOR;
        return translate_tensor_port(reader, type, port);
    }
    if (form == ONNX_TYPE_SEQUENCE) {
        const OrtSequenceTypeInfo *sequence = NULL;
        TRY(ASK(api, CastTypeInfoToSequenceTypeInfo, type, &sequence));
        TRY(ASK(api, GetSequenceElementType, sequence, &inner));
    } else if (form == ONNX_TYPE_OPTIONAL) {
        const OrtOptionalTypeInfo *optional = NULL;
        TRY(ASK(api, CastTypeInfoToOptionalTypeInfo, type, &optional));
        TRY(ASK(api, GetOptionalContainedTypeInfo, optional, &inner));
    } else {
        port->form = FORM_OPAQUE;
        return TN_OK;
    }
    tn_status status = translate_type(reader, inner, port);
    api->ReleaseTypeInfo(inner);
    port->form = form == ONNX_TYPE_SEQUENCE ? FORM_SEQUENCE : FORM_OPTIONAL;
    port->rank = -1;
    return status;
}

tn_status translate_port(const graph_reader *reader, const OrtValueInfo *value, proto_port *port)
{
    const OrtTypeInfo *type = NULL;
    *port = (proto_port){.rank = -1};
    TRY(read_value_name(reader, value, &port->name));
    /* This fails for a value whose type was not inferred. */
    reader->api->ReleaseStatus(reader->api->GetValueInfoTypeInfo(value, &type));
    return type ? translate_type(reader, type, port) : TN_OK;
}

tn_status translate_tensor(const graph_reader *reader, const OrtValue *value, proto_tensor *tensor)
{
    const OrtApi *api = reader->api;
    OrtTensorTypeAndShapeInfo *info = NULL;
    TRY(ASK(api, GetTensorTypeAndShape, value, &info));
    tn_status status = translate_type_and_dims(reader, info, tensor);
    api->ReleaseTensorTypeAndShapeInfo(info);
    if (status != TN_OK || !proto_tensor_is_readable(tensor)) {
        return status;
    }
    TRY(ASK(api, GetTensorSizeInBytes, value, &tensor->bytes));
    tensor->lent = true;
    return ASK(api, GetTensorData, value, &tensor->data);
}

tn_status translate_initializer(const graph_reader *reader, const OrtValueInfo *value,
                                proto_tensor *tensor)
{
    const OrtValue *contents = NULL;
    TRY(read_value_name(reader, value, &tensor->name));
    TRY(ASK(reader->api, ValueInfo_GetInitializerValue, value, &contents));
    if (!contents) {
        return malformed("ONNX Runtime has no data for the initializer '%s'",
                         shown(tensor->name).text);
    }
    return translate_tensor(reader, contents, tensor);
}
