#include "ops/compose/compose.h"
#include "base/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/compose/quantized.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"

#include <tenon/ops.h>

static const composition *usable_composition(const tn_device *device, tn_op op, tn_dtype dtype,
                                             const op_args *args);

static bool runs_all(const tn_device *device, const tn_op *ops, tn_dtype dtype)
{
    for (; *ops; ops++) {
        if (!device_has_kernel(device, *ops, dtype) &&
            !usable_composition(device, *ops, dtype, NULL)) {
            return false;
        }
    }
    return true;
}

static const composition *usable_composition(const tn_device *device, tn_op op, tn_dtype dtype,
                                             const op_args *args)
{
    const composition *found = composition_for(op, args);
    if (!found || !(dtype == TN_F32 || dtype == TN_F64 || found->any_dtype ||
                    (found->ints_too && dtype_in(dtype, TN_DTYPES_INT)))) {
        return NULL;
    }
    if (found->runs_on && !found->runs_on(device, dtype)) {
        return NULL;
    }
    return runs_all(device, found->needs, dtype) && runs_all(device, found->i64_needs, TN_I64)
               ? found
               : NULL;
}

/* f16 and bf16 can run as f32 between two casts, except where that would round twice, or would
 * write to a copy. */
static bool can_widen(const tn_device *device, tn_op op, tn_dtype dtype, const op_args *args)
{
    return dtype_in(dtype, TN_DTYPES_HALF) && !op_has(op, OP_ROUNDS | OP_WRITES) &&
           device_has_cast(device, dtype, TN_F32) && device_has_cast(device, TN_F32, dtype) &&
           (device_has_kernel(device, op, TN_F32) || usable_composition(device, op, TN_F32, args));
}

bool device_can_run(const tn_device *device, tn_op op, tn_dtype dtype)
{
    return device_has_kernel(device, op, dtype) || can_widen(device, op, dtype, NULL) ||
           usable_composition(device, op, dtype, NULL);
}

static tn_precision precision_of_all(const tn_device *device, const tn_op *ops, tn_dtype dtype)
{
    tn_precision level = TN_PRECISION_STRICT;
    for (; *ops; ops++) {
        level = precision_looser(level, device_run_precision(device, *ops, dtype));
    }
    return level;
}

tn_precision device_run_precision(const tn_device *device, tn_op op, tn_dtype dtype)
{
    if (device_has_kernel(device, op, dtype)) {
        return device_kernel_precision(device, op, dtype);
    }
    const composition *found = usable_composition(device, op, dtype, NULL);
    if (found) {
        return precision_of_all(device, found->needs, dtype);
    }
    if (!can_widen(device, op, dtype, NULL)) {
        return TN_PRECISION_STRICT;
    }
    tn_precision casts = precision_looser(device_kernel_precision(device, TN_OP_CAST, dtype),
                                          device_kernel_precision(device, TN_OP_CAST, TN_F32));
    return precision_looser(casts, device_run_precision(device, op, TN_F32));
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
    op_request wide;
    request_init_like(&wide, request, inputs);
    TRY(op_apply(&wide));
    outputs_take(request, &wide);
    return request->results[0].dtype == request->dtype
               ? output_give(request, tn_cast(wide.outputs[0], request->dtype))
               : TN_OK;
}

static tn_status compose(op_request *request)
{
    if (request->dtype == TN_QFLOAT) {
        return quantized_compose(request);
    }
    const tn_device *device = request->device;
    const composition *found =
        usable_composition(device, request->op, request->dtype, request->args);
    if (found) {
        return output_give(request, found->build(request));
    }
    return can_widen(device, request->op, request->dtype, request->args) ? widen(request)
                                                                         : TN_DECLINED;
}

tn_status op_compose(op_request *request)
{
    tn_status status = compose(request);
    atomic_fetch_add_explicit(&request->device->hardware->routes.composed[request->op],
                              status != TN_DECLINED, memory_order_relaxed);
    return status;
}

tn_status op_expand(op_request *request)
{
    TRY(op_infer(request));
    return dtype_in(request->dtype, TN_DTYPES_HALF)
               ? widen(request)
               : output_give(request, composition_for(request->op, request->args)->build(request));
}
