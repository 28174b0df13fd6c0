#include "ops/run/custom.h"
#include "base/dtype.h"
#include "base/layout.h"
#include "ops/run/origin.h"
#include "ops/run/outputs.h"
#include "runtime/loader/choice.h"
#include "tensor/copy/copy.h"

const custom_op *custom_op_for(tn_device *device, const char *name)
{
    if (device_check_not_released(device) != TN_OK) {
        return named_result(NULL, name);
    }
    const custom_op *op = custom_op_find(device->backend, name);
    if (!op) {
        saved_error earlier = error_suspend();
        const tn_device *host = runtime_host_device(device->runtime);
        error_resume(earlier, true);
        op = host ? custom_op_find(host->backend, name) : NULL;
    }
    return op ? op
              : fail_null(TN_ERR_UNSUPPORTED_OP,
                          "neither backend %s nor the host backend has a custom op '%s'",
                          device->backend->name, name);
}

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
    if (request->custom->backend != request->device->backend ||
        !dtype_in(request->dtype, spec->dtypes)) {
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
    return has_elements ? kernel_run_for(request, &own, &frame) : TN_OK;
}
