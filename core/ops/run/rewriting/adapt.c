#include "ops/run/rewriting/adapt.h"
#include "base/types/half.h"
#include "base/types/minifloat.h"
#include "ops/compose/attention.h"
#include "ops/compose/compose.h"
#include "ops/plan.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "runtime/device/precision.h"

#include <math.h>
#include <tenon/ops.h>

bool device_rounds_scalars(const tn_device *device, tn_op op, tn_dtype dtype)
{
    const kernel *each = device->hardware->kernels.first[op][dtype];
    if (!each || !device->hardware->lacks_f32 || !dtype_in(dtype, TN_DTYPES_HALF) ||
        !op_has(op, OP_SCALAR_LEFT | OP_SCALAR_RIGHT)) {
        return false;
    }
    while (each && !(dtype_in(dtype, each->dtypes) && each->flags & TN_KERNEL_IMMEDIATE)) {
        each = each->next;
    }
    return !each;
}

static tn_tensor *with_scalar(const op_request *request, double value)
{
    return op_elementwise_result(request->op, request->side, request->inputs, 1,
                                 &(op_args){.value = TN_FLOAT(value)});
}

static double in_dtype(double value, tn_dtype dtype)
{
    return minifloat_decode(dtype, minifloat_encode(dtype, value));
}

/* The nearest number of the dtype on one side of `value`, which lies between two of them. */
static double neighbour(double value, tn_dtype dtype, bool above)
{
    uint32_t code = minifloat_encode(dtype, value);
    if ((minifloat_decode(dtype, code) > value) != above) {
        code = above == (value > 0) ? code + 1 : code - 1;
    }
    return minifloat_decode(dtype, code);
}

/* Whether the op has a scalar of its own dtype that gives the very same results. */
static bool has_exact_stand_in(const op_request *request, double value, double *stand_in)
{
    tn_op op = request->op;
    if (op == TN_OP_LT || op == TN_OP_GE || op == TN_OP_LE || op == TN_OP_GT) {
        *stand_in = neighbour(value, request->dtype, op == TN_OP_LT || op == TN_OP_GE);
    } else if (op == TN_OP_EQ || op == TN_OP_NE) {
        *stand_in = NAN;
    } else {
        return op == TN_OP_MAXIMUM || op == TN_OP_MINIMUM;
    }
    return true;
}

/* A factor or a divisor that f16 cannot hold leaves powers of two to further steps. */
static tn_tensor *scaled(const op_request *request, double value)
{
    double power = fabs(value) < F16_LEAST ? F16_LEAST : 1 / F16_LEAST;
    int steps = 0;
    for (; request->dtype == TN_F16 && (fabs(value) < F16_LEAST || fabs(value) > F16_MOST);
         steps++) {
        value /= power;
    }
    tn_tensor *result = with_scalar(request, in_dtype(value, request->dtype));
    bool divides = request->op == TN_OP_DIV && request->side == TN_SIDE_RIGHT;
    for (; steps > 0; steps--) {
        result = tn_mul_scalar(result, TN_FLOAT(divides ? 1 / power : power));
    }
    return result;
}

/* What rounding took from a term is added afterwards, since the rest of the sum may cancel. */
static tn_tensor *shifted(const op_request *request, double value, double rounded)
{
    double rest = in_dtype(value - rounded, request->dtype);
    tn_tensor *most = with_scalar(request, rounded);
    bool subtracts = request->op == TN_OP_SUB && request->side == TN_SIDE_RIGHT;
    return rest == 0 || isinf(rounded) ? most
                                       : tn_add_scalar(most, TN_FLOAT(subtracts ? -rest : rest));
}

/* To round a scalar is below `strict`, except in a part of a composition, which is so already. */
static tn_status round_scalar(op_request *request)
{
    tn_op op = request->op;
    double value = request->args->value.real;
    double rounded = in_dtype(value, request->dtype);
    if (rounded == value || isnan(value)) {
        return TN_DECLINED;
    }
    if (has_exact_stand_in(request, value, &rounded)) {
        return output_give(request, with_scalar(request, rounded));
    }
    bool is_part = request->parent && !request_carries_on(request, request->parent);
    if (op == TN_OP_FLOOR_DIV || op == TN_OP_REM ||
        !(is_part || request->device->hardware->context.precision == TN_PRECISION_REDUCED)) {
        return TN_DECLINED;
    }
    precision_count(request->device, TN_PRECISION_REDUCED);
    return output_give(request, op == TN_OP_MUL || op == TN_OP_DIV ? scaled(request, value)
                                : op == TN_OP_ADD || op == TN_OP_SUB
                                    ? shifted(request, value, rounded)
                                    : with_scalar(request, rounded));
}

/* Only the mask goes to the host. */
static tn_status add_mask(op_request *request)
{
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    int32_t last = op_table[request->op].max_inputs - 1;
    const tn_operand *mask = optional_view(request, last);
    if (!mask || mask->dtype != TN_BOOL) {
        return TN_DECLINED;
    }
    for (int32_t i = 0; i < last; i++) {
        inputs[i] = request->inputs[i];
    }
    inputs[last] = attention_additive_mask(request->inputs[last], request->dtype);
    return inputs[last] ? op_run_on(request, inputs) : failed();
}

/* The first dtype of an operand that the plugin does not store, or NONE. */
static tn_dtype kept_operand(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count + request_output_count(request); i++) {
        tn_dtype dtype = i < request->input_count
                             ? input_view(request, i)->dtype
                             : request->results[i - request->input_count].dtype;
        if (device_keeps(request->device, dtype)) {
            return dtype;
        }
    }
    return TN_DTYPE_NONE;
}

static tn_status spare_own_op(op_request *request)
{
    const custom_op *op = request->custom;
    bool is_own = custom_op_has_kernel(op, request->device, request->dtype) ||
                  custom_op_is_offered(op, request->device, request->dtype);
    tn_dtype kept = is_own ? kept_operand(request) : TN_DTYPE_NONE;
    if (!kept) {
        return TN_DECLINED;
    }
    return custom_op_formula(op)
               ? op_compose(request)
               : fail(TN_ERR_UNSUPPORTED_DTYPE,
                      "device %s cannot give its own op dtype %s, which its plugin does not store; "
                      "use another dtype or device",
                      request->device->name, tn_dtype_name(kept));
}

tn_status op_adapt(op_request *request)
{
    tn_op_family family = op_table[request->op].family;
    if (request->custom) {
        return spare_own_op(request);
    }
    if (family == TN_FAMILY_ATTENTION || family == TN_FAMILY_ATTENTION_UP_TO ||
        family == TN_FAMILY_ATTENTION_GRADIENT) {
        return device_keeps(request->device, TN_BOOL) ? add_mask(request) : TN_DECLINED;
    }
    return request->side && device_rounds_scalars(request->device, request->op, request->dtype)
               ? round_scalar(request)
               : TN_DECLINED;
}
