#include "ops/plan.h"
#include "base/layout.h"
#include "base/shape.h"

void plan_init(op_plan *plan, const op_request *request, uint32_t kernel_flags)
{
    plan->kernel_flags = kernel_flags;
    plan->copies = 0;
    plan->run.origin = NULL;
    plan->run.call.op = request->op;
    plan->run.call.inputs = plan->inputs;
    plan->run.call.outputs = plan->outputs;
    plan->run.call.input_count = plan->run.call.output_count = 0;
    plan->run.call.attrs = &no_attrs;
    if (request->args && op_table[request->op].attributes[0]) {
        request->args->attrs.size = sizeof(tn_attrs);
        plan->run.call.attrs = &request->args->attrs;
    }
}

void plan_input(op_plan *plan, const tn_operand *view, int32_t rank, const int64_t *dims)
{
    int32_t index = plan->run.call.input_count++;
    tn_operand *operand = &plan->input_views[index];
    plan->inputs[index] = view ? operand : NULL;
    if (!view) {
        return;
    }
    if (layout_is_dense(view)) {
        layout_init(operand, view->dtype, rank, dims);
        operand->buffer = view->buffer;
        operand->offset = view->offset;
        return;
    }
    layout_copy(operand, view);
    if (!(plan->kernel_flags & TN_KERNEL_STRIDED) || !layout_reshape(operand, rank, dims)) {
        plan->copies |= 1U << index;
        layout_copy(&plan->sources[index], view);
        layout_init(operand, view->dtype, rank, dims);
    }
}

void plan_output(op_plan *plan, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    int32_t index = plan->run.call.output_count++;
    plan->outputs[index] = &plan->output_views[index];
    layout_init(&plan->output_views[index], dtype, rank, dims);
}

void plan_outputs(op_plan *plan, const op_request *request, int32_t rank, const int64_t *dims)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        plan_output(plan, request->results[i].dtype, rank, dims);
    }
}

axis_sizes sizes_around(const tn_operand *view, int64_t axis)
{
    if (view->rank == 0) {
        return (axis_sizes){1, 1, 1};
    }
    return (axis_sizes){.outer = shape_product(view->dims, 0, (int32_t)axis),
                        .length = view->dims[axis],
                        .inner = shape_product(view->dims, (int32_t)axis + 1, view->rank)};
}
