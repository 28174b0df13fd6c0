#include "ops/run/launch.h"
#include "base/layout.h"
#include "base/shape.h"
#include "tensor/copy/copy.h"

tn_status launch_input(launch *self, const tn_operand *view, int32_t rank, const int64_t *dims)
{
    tn_operand *operand = &self->input_views[self->input_count];
    self->inputs[self->input_count++] = view ? operand : NULL;
    if (!view) {
        return TN_OK;
    }
    *operand = *view;
    bool takes_it = self->kernel->flags & TN_KERNEL_STRIDED || layout_is_dense(view);
    if (!takes_it || !layout_reshape(operand, rank, dims)) {
        const tn_tensor *dense = tensor_copy_of(self->request->device, view);
        if (!dense) {
            return failed();
        }
        layout_init(operand, view->dtype, rank, dims);
        operand->buffer = dense->view.buffer;
    }
    return TN_OK;
}

void launch_output(launch *self, const tn_tensor *tensor, int32_t rank, const int64_t *dims)
{
    tn_operand *operand = &self->output_views[self->output_count++];
    layout_init(operand, tensor->view.dtype, rank, dims);
    operand->buffer = tensor->view.buffer;
}

tn_status launch_outputs(launch *self, int32_t rank, const int64_t *dims)
{
    op_request *request = self->request;
    TRY(request_allocate(request));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        launch_output(self, request->outputs[i], rank, dims);
    }
    return TN_OK;
}

tn_status launch_run(launch *self)
{
    op_request *request = self->request;
    const tn_operand *outputs[] = {&self->output_views[0], &self->output_views[1]};
    if (outputs[0]->count == 0) {
        return TN_OK;
    }
    request->args.attrs.size = sizeof request->args.attrs;
    kernel_call frame = {.call = {.op = request->op,
                                  .attrs = &request->args.attrs,
                                  .input_count = self->input_count,
                                  .output_count = self->output_count,
                                  .inputs = self->inputs,
                                  .outputs = outputs}};
    return kernel_run(request->device, self->kernel, &frame);
}

axis_split split_at(const tn_operand *view, int64_t axis)
{
    if (view->rank == 0) {
        return (axis_split){1, 1, 1};
    }
    return (axis_split){.outer = shape_product(view->dims, 0, (int32_t)axis),
                        .length = view->dims[axis],
                        .inner = shape_product(view->dims, (int32_t)axis + 1, view->rank)};
}
