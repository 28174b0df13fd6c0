/* What a model tells about itself. */
#include "../../io/sized.h"
#include "model/model.h"

static tn_status check_index(const char *function, const tn_onnx_model *model, int32_t index,
                             int64_t count)
{
    if (!model) {
        note_null_handle(function);
        return failed();
    }
    return index >= 0 && index < count
               ? TN_OK
               : fail(TN_ERR_INDEX, "%s: expected an index below %" PRId64 ", got %d", function,
                      count, index);
}

tn_status tn_onnx_describe(const tn_onnx_model *model, tn_onnx_info *info)
{
    if (!model) {
        note_null_handle(__func__);
        return failed();
    }
    const proto_model *proto = &model->source.model;
    tn_onnx_info ours = {.input_count = model->main.inputs.count,
                         .output_count = model->main.outputs.count,
                         .op_count = (int32_t)model->survey.ops.count,
                         .lack_count = (int32_t)model->survey.lacks.count,
                         .metadata_count = proto->metadata_count,
                         .ir_version = proto->ir_version,
                         .producer = proto->producer,
                         .producer_version = proto->producer_version,
                         .weight_bytes = model->weight_bytes,
                         .programs_compiled = model->programs_compiled,
                         .program_runs = model->program_runs,
                         .eager_runs = model->eager_runs};
    for (int32_t i = proto->opset_count - 1; i >= 0; i--) {
        ours.opset = *proto->opsets[i].domain ? ours.opset : proto->opsets[i].version;
    }
    return write_sized(info, &ours, sizeof ours, __func__);
}

static tn_status describe_port(const proto_port *proto, bool has_default, tn_onnx_port *port)
{
    const tn_onnx_port ours = {.dtype = port_dtype(proto),
                               .name = proto->name,
                               .type = port_type_name(proto),
                               .rank = proto->rank,
                               .dims = proto->dims,
                               .dim_names = proto->dim_names,
                               .has_default = has_default};
    return write_sized(port, &ours, sizeof ours, "port");
}

tn_status tn_onnx_input_at(const tn_onnx_model *model, int32_t index, tn_onnx_port *port)
{
    TRY(check_index(__func__, model, index, model ? model->main.inputs.count : 0));
    const linked_value *declared = model_value(model, model->main.inputs.ids[index]);
    return describe_port(model->input_ports[index], declared->initializer != NULL, port);
}

tn_status tn_onnx_output_at(const tn_onnx_model *model, int32_t index, tn_onnx_port *port)
{
    TRY(check_index(__func__, model, index, model ? model->main.outputs.count : 0));
    return describe_port(&model->main.proto->outputs[index], false, port);
}

tn_status tn_onnx_op_at(const tn_onnx_model *model, int32_t index, tn_onnx_op *op)
{
    TRY(check_index(__func__, model, index, model ? (int64_t)model->survey.ops.count : 0));
    return write_sized(op, (const tn_onnx_op *)model->survey.ops.items + index, sizeof *op,
                       __func__);
}

const char *tn_onnx_lack_at(const tn_onnx_model *model, int32_t index)
{
    bool exists = model && index >= 0 && (size_t)index < model->survey.lacks.count;
    return exists ? ((const char *const *)model->survey.lacks.items)[index] : NULL;
}

tn_metadata tn_onnx_metadata_at(const tn_onnx_model *model, int32_t index)
{
    bool exists = model && index >= 0 && index < model->source.model.metadata_count;
    return exists ? model->source.model.metadata[index] : (tn_metadata){0};
}
