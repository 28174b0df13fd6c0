/* Running a custom op: its own shape rule, then its kernel or the host backend's. */
#include "base/dtype.h"
#include "base/layout.h"
#include "ops/families/family.h"
#include "ops/run/fallback.h"
#include "runtime/loader/plugin_table.h"
#include "tensor/copy/copy.h"

typedef struct custom_frame {
    tn_operand views[TN_MAX_CUSTOM_INPUTS];
    const tn_operand *inputs[TN_MAX_CUSTOM_INPUTS], *outputs[TN_MAX_OUTPUTS];
    tn_output_type types[TN_MAX_OUTPUTS];
    kernel_call run;
} custom_frame;

static tn_status infer(op_request *request, custom_frame *frame)
{
    const tn_custom_op *spec = &request->custom->spec;
    const tn_operand *first = input_view(request, 0);
    tn_output_type *types[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < spec->input_count; i++) {
        const tn_operand *view = input_view(request, i);
        layout_init(&frame->views[i], view->dtype, view->rank, view->dims);
        frame->inputs[i] = &frame->views[i];
    }
    for (int32_t i = 0; i < spec->output_count; i++) {
        types[i] = &frame->types[i];
        *types[i] = (tn_output_type){sizeof *types[i], first->dtype,
                                     tn_shape_make(first->rank, first->dims)};
    }
    request->dtype = request->result_dtype = first->dtype;
    request->args.attrs.size = sizeof request->args.attrs;
    request->args.attrs.custom = request->args.custom;
    frame->run.call = (tn_call){.size = sizeof(tn_call),
                                .data = spec->data,
                                .attrs = &request->args.attrs,
                                .input_count = spec->input_count,
                                .output_count = spec->output_count,
                                .inputs = frame->inputs};
    uint32_t serial = error_serial();
    tn_status status = spec->infer(&frame->run.call, types);
    return status == TN_OK ? TN_OK : plugin_failure(status, serial);
}

/* Sets `*any` if an output has elements. */
static tn_status make_outputs(op_request *request, custom_frame *frame, bool *any)
{
    bool phantom = request_has_phantom(request);
    for (int32_t i = 0; i < request->custom->spec.output_count; i++) {
        const tn_output_type *type = &frame->types[i];
        tn_tensor *output = request->outputs[i] = (phantom ? tensor_new_phantom : tensor_new)(
            request->device, type->dtype, type->shape.rank, type->shape.dims);
        if (!output) {
            return named_status(failed(), "its shape rule's output");
        }
        frame->outputs[i] = &output->view;
        *any |= !phantom && output->view.count > 0;
    }
    return TN_OK;
}

static tn_status run_kernel(op_request *request, custom_frame *frame)
{
    const tn_custom_op *spec = &request->custom->spec;
    bool any = false;
    TRY(make_outputs(request, frame, &any));
    for (int32_t i = 0; i < spec->input_count && any; i++) {
        const tn_tensor *input = request->inputs[i];
        if (!input->dense && !(spec->flags & TN_KERNEL_STRIDED) &&
            !(input = tensor_copy_of(request->device, &input->view))) {
            return failed();
        }
        if (input->dense) {
            frame->views[i].buffer = input->view.buffer;
            frame->views[i].offset = input->view.offset;
        } else {
            frame->views[i] = input->view;
        }
    }
    frame->run.call.outputs = frame->outputs;
    const kernel own = {.function = spec->function, .data = spec->data};
    return any ? kernel_run(request->device, &own, &frame->run) : TN_OK;
}

static tn_status run(op_request *request)
{
    const custom_op *op = request->custom;
    custom_frame frame;
    TRY(infer(request, &frame));
    bool own = op->backend == request->device->backend;
    tn_status status = TN_DECLINED;
    if (request_has_phantom(request) || (own && dtype_in(request->dtype, op->spec.dtypes))) {
        status = run_kernel(request, &frame);
    }
    if (status != TN_DECLINED) {
        return status;
    }
    request_release_outputs(request);
    return op_fall_back(request);
}

const op_family custom_family = {.direct = run};
