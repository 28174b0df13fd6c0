/* The families whose operands all have one shape: MAP, TEST, WHERE, CLIP and CAST. */
#include "ops/families/elementwise.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "base/types/scalar.h"
#include "ops/families/checks.h"

#include <math.h>

/* The shape that the inputs broadcast to, and its count. It has a rank of -1 after a failure. */
typedef struct broadcast {
    tn_shape shape;
    int64_t count;
} broadcast;

static NOINLINE broadcast broadcast_all(const tn_tensor *const *inputs, int32_t count)
{
    broadcast all = {.shape.rank = 0};
    for (int32_t i = 0; i < count; i++) {
        const tn_operand *view = &inputs[i]->view;
        if (!shape_broadcast(&all.shape, view->rank, view->dims)) {
            error_set(TN_ERR_SHAPE, "expected shapes that broadcast, got %s and %s",
                      SHAPE_TEXT(all.shape), SHAPE_TEXT(*view));
            return (broadcast){.shape.rank = -1};
        }
    }
    bool fits = shape_check(all.shape.rank, all.shape.dims, &all.count) == TN_OK;
    return fits ? all : (broadcast){.shape.rank = -1};
}

static tn_status broadcast_inputs(op_request *request)
{
    const tn_operand *first = input_view(request, 0);
    bool covers = true;
    for (int32_t i = 1; i < request->input_count && covers; i++) {
        const tn_operand *view = input_view(request, i);
        covers = shape_covers(first->rank, first->dims, view->rank, view->dims);
    }
    if (LIKELY(covers)) {
        rule_set_shape_of(request, first);
        request->count = first->count;
        return TN_OK;
    }
    broadcast all = broadcast_all(request->inputs, request->input_count);
    request->results[0].shape = all.shape;
    request->count = all.count;
    return all.shape.rank >= 0 ? TN_OK : TN_ERR_SHAPE;
}

tn_status elementwise_infer(op_request *request)
{
    TRY(rule_take_dtype(request, 0, request->input_count));
    if (request->side) {
        TRY(scalar_convert(&request->args->value, dtype_compute(request->dtype)));
    }
    return broadcast_inputs(request);
}

static tn_status infer_where(op_request *request)
{
    TRY(named_status(tn_dtype_check_kind(input_view(request, 0)->dtype, TN_KIND_BOOL),
                     "the condition"));
    TRY(rule_take_dtype(request, 1, 3));
    return broadcast_inputs(request);
}

static tn_status infer_clip(op_request *request)
{
    TRY(elementwise_infer(request));
    tn_scalar *bounds[] = {&request->args->attrs.min, &request->args->attrs.max};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (bounds[i]->type != TN_SCALAR_NONE) {
            TRY(scalar_convert(bounds[i], dtype_compute(request->dtype)));
        }
    }
    return TN_OK;
}

static tn_status infer_cast(op_request *request)
{
    TRY(elementwise_infer(request));
    return dtype_check_plain(request->args->dtype);
}

/* Makes operand number `index` one dense run of `count` elements, from the start of `view`. */
static void flatten(op_plan *plan, int32_t index, const tn_operand *view, int64_t count)
{
    tn_operand *operand = &plan->input_views[index];
    plan->inputs[index] = operand;
    __builtin_memcpy(operand, view, offsetof(tn_operand, count));
    operand->rank = 1;
    operand->count = operand->dims[0] = count;
    operand->strides[0] = 1;
}

/* Makes operand number `index` the scalar of a scalar form, as an immediate. */
static tn_status plan_scalar(const op_request *request, op_plan *plan, int32_t index)
{
    tn_operand *operand = &plan->input_views[index];
    tn_scalar value = request->args->value;
    bool immediate = plan->kernel_flags & TN_KERNEL_IMMEDIATE;
    tn_dtype dtype = immediate ? dtype_compute(request->dtype) : request->dtype;
    TRY(scalar_encode(value, dtype, &plan->immediate));
    plan->inputs[index] = operand;
    layout_init_flat(operand, dtype, request->count);
    operand->immediate = &plan->immediate;
    operand->strides[0] = 0;
    if (!immediate && scalar_decode(dtype, plan->immediate).real != value.real &&
        !isnan(value.real)) {
        return TN_DECLINED; /* as f16 or bf16 it would round before the op */
    }
    return TN_OK;
}

/* Has operand number `index` read a row-major copy of `view`, broadcast to this shape. */
static void plan_copy(op_plan *plan, int32_t index, const tn_operand *view, const tn_shape *shape)
{
    tn_operand *operand = &plan->input_views[index];
    plan->copies |= 1U << index;
    layout_copy(&plan->sources[index], view);
    layout_broadcast(&plan->sources[index], shape->rank, shape->dims);
    operand->immediate = NULL;
    operand->offset = 0;
}

/* Gives `operand` the dims of the result, and the strides of `view` broadcast to those. */
static void spread(tn_operand *operand, const tn_operand *view, const tn_shape *shape)
{
    int32_t added = shape->rank - view->rank;
    operand->rank = shape->rank;
    dims_copy(operand->dims, shape->dims, shape->rank);
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        int32_t own = axis - added;
        operand->strides[axis] = own >= 0 && view->dims[own] > 1 ? view->strides[own] : 0;
    }
}

/* A kernel that takes no immediate reads the scalar from a buffer: one element if it takes strides
 * of 0, and otherwise one for each element of the result. */
static void plan_scalar_layout(op_plan *plan, int32_t index, const tn_shape *shape, bool strided)
{
    tn_operand *operand = &plan->input_views[index];
    tn_operand scalar;
    layout_init(&scalar, operand->dtype, 0, NULL);
    scalar.immediate = operand->immediate;
    if (!(plan->kernel_flags & TN_KERNEL_IMMEDIATE)) {
        plan_copy(plan, index, &scalar, strided ? &(tn_shape){0} : shape);
        operand->strides[0] = 1;
    }
    if (strided) {
        spread(operand, &scalar, shape);
    }
}

/* Completes a flat plan in which the kernel cannot read every input as one dense run. */
static NOINLINE void plan_layouts(op_plan *plan, const tn_tensor *const *inputs, tn_shape result)
{
    tn_operand *operands[MAX_KERNEL_INPUTS];
    tn_operand *output = &plan->output_views[0];
    bool strided = plan->kernel_flags & TN_KERNEL_STRIDED && output->bits >= 8;
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        tn_operand *operand = operands[i] = &plan->input_views[i];
        const tn_tensor *input = operand->immediate ? NULL : *inputs++;
        if (!input) {
            plan_scalar_layout(plan, i, &result, strided);
        } else if (strided) {
            spread(operand, &input->view, &result);
        } else if (!input->dense || input->view.count != output->count) {
            plan_copy(plan, i, &input->view, &result);
        }
    }
    if (strided) {
        layouts_merge(operands, plan->run.call.input_count);
        layout_init(output, output->dtype, operands[0]->rank, operands[0]->dims);
    }
}

tn_status elementwise_plan(const op_request *request, op_plan *plan)
{
    int64_t count = request->count;
    int32_t first = request->side == TN_SIDE_LEFT;
    bool flat = true;
    plan->run.call.input_count = request->input_count + (request->side != TN_SIDE_NONE);
    plan_output(plan, request->results[0].dtype, 1, &count);
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        flatten(plan, first + i, &input->view, count);
        flat = flat && input->dense && input->view.count == count;
    }
    if (request->side) {
        TRY(plan_scalar(request, plan, 1 - first));
        flat = flat && plan->kernel_flags & TN_KERNEL_IMMEDIATE;
    }
    if (UNLIKELY(!flat)) {
        plan_layouts(plan, request->inputs, request->results[0].shape);
    }
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    along[1] = SPLIT_BROADCAST; /* the second operand of a scalar form */
    for (int32_t i = 0; i < request->input_count; i++) {
        along[i] = split_broadcast(input_view(request, i), request->results[0].shape.rank, axis);
    }
    return true;
}

const op_family map_family = {elementwise_infer, elementwise_plan, split};
const op_family where_family = {infer_where, elementwise_plan, split};
const op_family clip_family = {infer_clip, elementwise_plan, split};
const op_family cast_family = {infer_cast, elementwise_plan, split};
