#include "ops/compose/compose.h"
#include "base/types/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/compose/custom.h"
#include "ops/compose/limited/half.h"
#include "ops/compose/limited/half_weights.h"
#include "ops/compose/limited/host_indices.h"
#include "ops/compose/limited/quantized.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"
#include "runtime/device/precision.h"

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

static bool composes_in_half(const tn_device *device, tn_dtype dtype)
{
    return device->hardware->lacks_f32 && dtype_in(dtype, TN_DTYPES_HALF);
}

/* Where a kernel could not be given the op's operands. An angle is beyond f16 as well. */
static bool must_read_ints(const tn_device *device, tn_op op, tn_dtype dtype)
{
    return op_i64_input(op) >= 0 &&
           (device_keeps(device, TN_I64) || device_keeps(device, dtype) ||
            (op == TN_OP_ROPE && composes_in_half(device, dtype)) ||
            (op == TN_OP_ATTENTION_UP_TO && device_keeps(device, TN_BOOL)));
}

/* The formula that suits the dtype, whether or not the device has its parts. */
static const composition *formula_for(const tn_device *device, tn_op op, tn_dtype dtype,
                                      const op_args *args)
{
    bool in_half = composes_in_half(device, dtype);
    /* bf16 has the range of f32. That form of attention also does without bools. */
    bool needs_care = op == TN_OP_ATTENTION ? in_half || device_keeps(device, TN_BOOL)
                                            : in_half && dtype == TN_F16;
    const composition *found = needs_care ? composition_in(half_compositions, op, args) : NULL;
    found = found ? found : composition_in(compositions, op, args);
    return found && found->otherwise && !runs_all(device, found->needs, dtype) ? found->otherwise
                                                                               : found;
}

static const composition *usable_composition(const tn_device *device, tn_op op, tn_dtype dtype,
                                             const op_args *args)
{
    bool reads_ints = must_read_ints(device, op, dtype);
    bool in_half = composes_in_half(device, dtype);
    /* Slices are written in place by copies, and dropout compares chances of f32. */
    if ((reads_ints && op_has(op, OP_WRITES)) || (in_half && op == TN_OP_DROPOUT)) {
        return NULL;
    }
    const composition *found =
        reads_ints ? composition_in(host_index_compositions, op, args) : NULL;
    found = found ? found : formula_for(device, op, dtype, args);
    if (!found || !(dtype == TN_F32 || dtype == TN_F64 || in_half || found->any_dtype ||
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

bool device_composes_from_values(const tn_device *device, tn_op op, tn_dtype dtype,
                                 const op_args *args)
{
    return must_read_ints(device, op, dtype) && composition_in(host_index_compositions, op, args) &&
           usable_composition(device, op, dtype, args);
}

static bool rounds_in_half(const composition *used, tn_dtype dtype)
{
    return dtype_in(dtype, TN_DTYPES_HALF) && !used->rounds_once && !used->any_dtype;
}

/* f16 and bf16 can run as f32 between two casts, except where that would round twice, or would
 * write to a copy. */
static bool can_widen(const tn_device *device, tn_op op, tn_dtype dtype, const op_args *args)
{
    return dtype_in(dtype, TN_DTYPES_HALF) && !op_has(op, OP_ROUNDS | OP_WRITES) &&
           !device->hardware->lacks_f32 && device_has_cast(device, dtype, TN_F32) &&
           device_has_cast(device, TN_F32, dtype) &&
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
        return rounds_in_half(found, dtype) ? TN_PRECISION_REDUCED
                                            : precision_of_all(device, found->needs, dtype);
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
    for (int32_t i = 0; i < request_output_count(request); i++) {
        if (request->results[i].dtype == request->dtype) {
            request->outputs[i] = tn_cast(wide.outputs[i], request->dtype);
            TRY(request->outputs[i] ? TN_OK : failed());
        }
    }
    return TN_OK;
}

static tn_status build(const composition *formula, op_request *request)
{
    return formula->build ? output_give(request, formula->build(request))
                          : formula->build_all(request);
}

static tn_status compose(op_request *request)
{
    if (request->custom) {
        return custom_compose(request);
    }
    if (request->dtype == TN_QFLOAT) {
        return quantized_compose(request);
    }
    if (request_has_half_weights(request)) {
        return half_weights_compose(request);
    }
    const tn_device *device = request->device;
    const composition *found =
        usable_composition(device, request->op, request->dtype, request->args);
    if (found && rounds_in_half(found, request->dtype)) {
        precision_count(device, TN_PRECISION_REDUCED);
    }
    if (found) {
        return build(found, request);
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
    if (request->custom) {
        return custom_compose(request);
    }
    const tn_device *device = request->device;
    if (device_compute_dtype(device, request->dtype) != request->dtype) {
        return widen(request);
    }
    return build(formula_for(device, request->op, request->dtype, request->args), request);
}
