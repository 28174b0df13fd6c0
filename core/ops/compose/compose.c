#include "ops/compose/compose.h"
#include "base/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/run/dispatch.h"
#include "ops/run/launch.h"
#include "ops/run/route.h"

#include <tenon/ops.h>

static const recipe *usable_recipe(const tn_device *device, tn_op op, tn_dtype dtype,
                                   bool approximate)
{
    const recipe *found = recipe_for(op, approximate);
    if (!found || !(dtype == TN_F32 || dtype == TN_F64 ||
                    (found->ints_too && dtype_in(dtype, TN_DTYPES_INT)))) {
        return NULL;
    }
    for (const tn_op *need = found->needs; *need; need++) {
        if (!device_has_kernel(device, *need, dtype) &&
            !usable_recipe(device, *need, dtype, false)) {
            return NULL;
        }
    }
    return found;
}

/* f16 and bf16 can run as f32 between two casts, except where that would round twice. */
static bool can_widen(const tn_device *device, tn_op op, tn_dtype dtype, bool approximate)
{
    return dtype_in(dtype, TN_DTYPES_HALF) && op != TN_OP_CAST &&
           op_table[op].family != TN_FAMILY_RANDOM && device_has_cast(device, dtype, TN_F32) &&
           device_has_cast(device, TN_F32, dtype) &&
           (device_has_kernel(device, op, TN_F32) ||
            usable_recipe(device, op, TN_F32, approximate));
}

bool device_can_compose(const tn_device *device, tn_op op, tn_dtype dtype)
{
    return can_widen(device, op, dtype, false) || usable_recipe(device, op, dtype, false);
}

static tn_status widen(op_request *request)
{
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        inputs[i] = input->view.dtype == request->dtype ? tn_cast(input, TN_F32) : input;
        if (!inputs[i]) {
            return failed();
        }
    }
    op_request wide = request_with(request, inputs);
    TRY(op_compute(&wide));
    request_take_outputs(request, &wide);
    return request_give(request, request->result_dtype == request->dtype
                                     ? tn_cast(wide.outputs[0], request->dtype)
                                     : wide.outputs[0]);
}

tn_status op_compose(op_request *request)
{
    tn_device *device = request->device;
    bool approximate = request->args.attrs.approximate;
    const recipe *found = usable_recipe(device, request->op, request->dtype, approximate);
    if (!found && !can_widen(device, request->op, request->dtype, approximate)) {
        return TN_DECLINED;
    }
    return found ? request_give(request, found->build(request)) : widen(request);
}
