/* The shape rule of a custom op, which its author wrote or which follows from its composition. */
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/family.h"
#include "ops/formula/evaluate.h"
#include "runtime/loader/plugin_table.h"

static tn_status check_result(const tn_output_type *type)
{
    TRY(shape_check(type->shape.rank, type->shape.dims, &(int64_t){0}));
    return dtype_check_plain(type->dtype);
}

static tn_status infer_by_rule(op_request *request)
{
    const tn_custom_op *spec = &request->custom->spec;
    const tn_operand *first = input_view(request, 0);
    tn_operand views[TN_MAX_CUSTOM_INPUTS];
    const tn_operand *inputs[TN_MAX_CUSTOM_INPUTS];
    tn_output_type *types[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < spec->input_count; i++) {
        const tn_operand *view = input_view(request, i);
        layout_init(&views[i], input_dtype(request, i), view->rank, view->dims);
        inputs[i] = &views[i];
    }
    for (int32_t i = 0; i < spec->output_count; i++) {
        types[i] = &request->results[i];
        *types[i] = (tn_output_type){sizeof *types[i], request->dtype,
                                     tn_shape_make(first->rank, first->dims)};
    }
    const tn_call call = {.size = sizeof call,
                          .data = spec->data,
                          .attrs = &request->args->attrs,
                          .input_count = spec->input_count,
                          .output_count = spec->output_count,
                          .inputs = inputs};
    uint32_t serial = error_serial();
    tn_status status = spec->infer(&call, types);
    if (status != TN_OK) {
        return plugin_failure(status, serial);
    }
    for (int32_t i = 0; i < spec->output_count; i++) {
        TRY(named_status(check_result(&request->results[i]), "its shape rule's output"));
    }
    return TN_OK;
}

/* Its author's rule may know only what the kernel takes. */
static tn_status infer(op_request *request)
{
    const custom_op *op = request->custom;
    const formula *steps = custom_op_formula(op);
    request->dtype = input_dtype(request, 0);
    request->args->attrs.size = sizeof request->args->attrs;
    request->args->attrs.custom = request->args->custom;
    return steps && !(op->spec.infer && custom_op_suits(op, request->device, request->dtype))
               ? formula_infer(steps, request)
               : infer_by_rule(request);
}

const op_family custom_family = {.infer = infer};
