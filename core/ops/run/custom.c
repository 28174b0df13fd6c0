#include "ops/run/custom.h"
#include "base/layout.h"
#include "ops/run/origin.h"
#include "ops/run/outputs.h"
#include "runtime/device/precision.h"
#include "tensor/copy/copy.h"

/* A dense operand gets row-major strides, whatever those of its axes of size 1 were. */
static void show_operand(tn_operand *operand, const tn_tensor *tensor)
{
    *operand = tensor->view;
    if (tensor->dense) {
        layout_reshape(operand, tensor->view.rank, tensor->view.dims);
    }
}

tn_status custom_run(op_request *request)
{
    const tn_custom_op *spec = &request->custom->spec;
    if (!custom_op_has_kernel(request->custom, request->device, request->dtype)) {
        return TN_DECLINED;
    }
    tn_operand views[TN_MAX_CUSTOM_INPUTS + TN_MAX_OUTPUTS];
    const tn_operand *operands[TN_MAX_CUSTOM_INPUTS + TN_MAX_OUTPUTS];
    bool has_elements = false;
    TRY(outputs_make(request));
    for (int32_t i = 0; i < spec->output_count; i++) {
        int32_t place = spec->input_count + i;
        show_operand(&views[place], request->outputs[i]);
        operands[place] = &views[place];
        has_elements |= views[place].count > 0;
    }
    for (int32_t i = 0; i < spec->input_count && has_elements; i++) {
        const tn_tensor *input = request->inputs[i];
        if (!input->dense && !(spec->flags & TN_KERNEL_STRIDED) &&
            !(input = tensor_copy_of(request->device, &input->view))) {
            return failed();
        }
        show_operand(&views[i], input);
        operands[i] = &views[i];
    }
    const kernel own = {.function = spec->function, .data = spec->data};
    kernel_call frame = {.call = {.attrs = &request->args->attrs,
                                  .input_count = spec->input_count,
                                  .output_count = spec->output_count,
                                  .inputs = operands,
                                  .outputs = operands + spec->input_count}};
    tn_status status = has_elements ? kernel_run_for(request, &own, &frame) : TN_OK;
    if (status != TN_DECLINED && spec->precision != TN_PRECISION_STRICT) {
        precision_count(request->device, spec->precision);
    }
    return status;
}
