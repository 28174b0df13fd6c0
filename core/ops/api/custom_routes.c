#include "ops/api/custom_routes.h"
#include "base/precision.h"
#include "base/types/dtype.h"
#include "ops/compose/custom.h"
#include "ops/formula/formula.h"
#include "ops/infer.h"
#include "runtime/loader/choice.h"
#include "runtime/loader/op_search.h"

/* The dtype of a step's tensor, or that it names. It is sure unless it comes from an input after
 * the first, which may well be a mask or indices. */
typedef struct likely_dtype {
    tn_dtype dtype;
    bool is_sure;
} likely_dtype;

/* Gives the dtype that picks the call's kernel, and fills in those of its outputs. */
static likely_dtype follow_call(const formula_step *step, const likely_dtype *known,
                                likely_dtype *outputs)
{
    op_args args = {0};
    op_request part;
    formula_outline(step, &args, &part);
    likely_dtype chosen = {TN_F32, false};
    for (int32_t i = step->input_count; i < step->operand_count; i++) {
        chosen = known[step->operands[i]].dtype ? known[step->operands[i]] : chosen;
    }
    likely_dtype data = step->input_count && op_i64_input(step->op) != 0
                            ? known[step->operands[step->op == TN_OP_WHERE]]
                            : chosen;
    part.dtype = data.dtype;
    args.dtype = chosen.dtype;
    if (!step->custom) {
        op_infer_dtypes(&part);
    }
    for (int32_t i = 0; i < request_output_count(&part); i++) {
        outputs[i] = step->custom ? (likely_dtype){data.dtype, false}
                                  : (likely_dtype){part.results[i].dtype, data.is_sure};
    }
    return data;
}

static tn_route formula_route(tn_device *device, const formula *self, tn_dtype dtype,
                              tn_precision *level);

/* Without a device, it is NATIVE if the op takes the dtype. */
static tn_route part_route(tn_device *device, const formula_step *step, tn_dtype dtype,
                           tn_precision *level)
{
    if (step->custom) {
        return device ? custom_route(device, custom_part_for(device, step->custom), dtype, level)
                      : formula_route(NULL, step->custom->formula, dtype, level);
    }
    if (!device) {
        return dtype_in(dtype, op_table[step->op].dtypes) ? TN_ROUTE_NATIVE : TN_ROUTE_NONE;
    }
    *level = precision_looser(*level, tn_device_route_precision(device, step->op, dtype));
    return tn_device_route(device, step->op, dtype);
}

static tn_route formula_route(tn_device *device, const formula *self, tn_dtype dtype,
                              tn_precision *level)
{
    likely_dtype known[MAX_FORMULA_STEPS] = {0};
    tn_route route = TN_ROUTE_COMPOSED;
    for (int32_t place = 0; place < self->step_count; place++) {
        const formula_step *step = &self->steps[place];
        if (step->kind == FORMULA_INPUT) {
            known[place] = (likely_dtype){dtype, step->index == 0};
        } else if (step->type == IS_DTYPE) {
            known[place] = step->kind == FORMULA_DTYPE
                               ? known[step->operands[0]]
                               : (likely_dtype){(tn_dtype)step->constant.integer, true};
        } else if (step->kind == FORMULA_CALL) {
            likely_dtype data = follow_call(step, known, &known[place]);
            tn_route own = part_route(device, step, data.dtype, level);
            if (own == TN_ROUTE_NONE && data.is_sure) {
                return TN_ROUTE_NONE;
            }
            route = own == TN_ROUTE_FALLBACK ? own : route;
        }
    }
    return route;
}

static tn_route route_on_host(tn_device *device, const custom_op *op, tn_dtype dtype,
                              tn_precision *level)
{
    saved_error earlier = error_suspend();
    const tn_device *host = runtime_host_device(device->runtime);
    error_resume(earlier, true);
    const custom_op *there = host ? custom_op_find(host->backend, op->spec.name) : NULL;
    if (!there || !custom_op_has_kernel(there, host, dtype)) {
        return TN_ROUTE_NONE;
    }
    *level = precision_looser(*level, there->spec.precision);
    return TN_ROUTE_FALLBACK;
}

tn_route custom_route(tn_device *device, const custom_op *op, tn_dtype dtype, tn_precision *level)
{
    if (custom_op_has_kernel(op, device, dtype)) {
        *level = precision_looser(*level, op->spec.precision);
        return TN_ROUTE_NATIVE;
    }
    const formula *steps = custom_op_formula(op);
    return steps ? formula_route(device, steps, dtype, level)
                 : route_on_host(device, op, dtype, level);
}

tn_dtype_set custom_dtypes(const custom_op *op)
{
    const formula *steps = custom_op_formula(op);
    tn_dtype_set dtypes = op->spec.dtypes;
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; steps && dtype_is_plain(dtype); dtype++) {
        bool takes = formula_route(NULL, steps, dtype, NULL) != TN_ROUTE_NONE;
        dtypes |= takes ? TN_DTYPE_BIT(dtype) : 0;
    }
    return dtypes;
}

tn_route tn_device_custom_route(tn_device *device, const char *name, tn_dtype dtype,
                                tn_precision *precision)
{
    tn_precision level = TN_PRECISION_STRICT;
    const custom_op *op =
        device ? custom_op_for(device, name ? name : "") : null_handle_null(__func__);
    tn_dtype held =
        op && dtype_is_plain(dtype) ? tn_device_held_dtype(device, dtype) : TN_DTYPE_NONE;
    tn_route route = held ? custom_route(device->plain, op, held, &level) : TN_ROUTE_NONE;
    if (held && held != dtype) { /* the host's op may take true f32 */
        route = route ? route : route_on_host(device, op, dtype, &level);
        level = TN_PRECISION_REDUCED;
    }
    if (precision) {
        *precision = route == TN_ROUTE_NONE ? TN_PRECISION_STRICT : level;
    }
    return route;
}
