#include "ops/compose/custom.h"
#include "base/shape.h"
#include "ops/formula/evaluate.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

bool custom_must_compose(const op_request *request)
{
    const custom_op *op = request->custom;
    return op && custom_op_formula(op) &&
           !custom_op_has_kernel(op, request->device, input_dtype(request, 0));
}

const custom_op *custom_part_for(const tn_device *device, const custom_op *called)
{
    const custom_op *own = custom_op_find(device->backend, called->spec.name);
    return own && custom_ops_are_alike(own, called) ? own : called;
}

static tn_status run_part(op_request *part, void *context)
{
    (void)context;
    part->custom = part->custom ? custom_part_for(part->device, part->custom) : NULL;
    return op_apply(part);
}

static bool shares_storage(const tn_tensor *tensor, const tn_tensor *const *others, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (others[i]->storage && others[i]->storage->root == tensor->storage->root) {
            return true;
        }
    }
    return false;
}

/* A kernel's outputs are new and row-major, so the program must get such tensors here too. */
static tn_status settle_output(op_request *request, int32_t index)
{
    tn_tensor **output = &request->outputs[index];
    bool is_shared = shares_storage(*output, request->inputs, request->input_count) ||
                     shares_storage(*output, (const tn_tensor *const *)request->outputs, index);
    tn_dtype dtype =
        (*output)->quantized ? request->results[index].dtype : tn_tensor_dtype(*output);
    if (is_shared || (*output)->quantized) {
        *output = op_result(TN_OP_CAST, INPUTS(*output), &(op_args){.dtype = dtype});
    } else if (!tn_tensor_is_contiguous(*output)) {
        *output = tn_contiguous(*output);
    }
    return *output ? TN_OK : failed();
}

static tn_status check_output(const op_request *request, int32_t index)
{
    const tn_operand *got = &request->outputs[index]->view;
    const tn_output_type *type = &request->results[index];
    if (got->dtype == type->dtype &&
        shape_equal(got->rank, got->dims, type->shape.rank, type->shape.dims)) {
        return TN_OK;
    }
    return fail(TN_ERR_SHAPE, "its composition gives %s %s as output %d, but its shape rule %s %s",
                tn_dtype_name(got->dtype), SHAPE_TEXT(*got), index + 1, tn_dtype_name(type->dtype),
                SHAPE_TEXT(type->shape));
}

/* In a graph, a part on constants alone must be recorded too. If it ran at once, the program could
 * not tell when those constants change. */
static tn_status lift_inputs(const op_request *request, const tn_tensor **inputs)
{
    recorder *graph = request_recorder(request);
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        inputs[i] = graph && !input->history ? graph->lift(graph, input) : input;
        TRY(inputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}

tn_status custom_compose(op_request *request)
{
    const formula *steps = custom_op_formula(request->custom);
    if (!steps) {
        return TN_DECLINED;
    }
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    TRY(lift_inputs(request, inputs));
    const tn_tensor *const *given = request->inputs;
    request->inputs = inputs;
    tn_status status = formula_evaluate(steps, request, run_part, NULL, request->outputs);
    for (int32_t i = 0; i < request_output_count(request) && status == TN_OK; i++) {
        status = settle_output(request, i);
        status = status == TN_OK ? check_output(request, i) : status;
    }
    request->inputs = given;
    return status;
}
