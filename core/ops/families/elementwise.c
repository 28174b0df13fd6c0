/* The families whose operands all have one shape: MAP, TEST, WHERE, CLIP and CAST. */
#include "ops/families/elementwise.h"
#include "base/dtype.h"
#include "base/layout.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "ops/families/checks.h"

#include <math.h>

static tn_status grow_result(op_request *request, const tn_operand *view)
{
    tn_shape *shape = &request->results[0].shape;
    if (!shape_broadcast(shape, view->rank, view->dims)) {
        return fail(TN_ERR_SHAPE, "expected shapes that broadcast, got %s and %s",
                    SHAPE_TEXT(*shape), SHAPE_TEXT(*view));
    }
    return shape_check(shape->rank, shape->dims, &request->count);
}

static tn_status broadcast_inputs(op_request *request)
{
    const tn_operand *first = input_view(request, 0);
    rule_set_shape_of(request, first);
    request->count = first->count;
    for (int32_t i = 1; i < request->input_count; i++) {
        const tn_operand *view = input_view(request, i);
        if (UNLIKELY(!shape_covers(first->rank, first->dims, view->rank, view->dims))) {
            TRY(grow_result(request, view));
        }
    }
    return TN_OK;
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

static void add_axis(op_plan *plan, int32_t place, int64_t size, const int64_t *strides)
{
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        plan->input_views[i].rank = place + 1;
        plan->input_views[i].dims[place] = size;
        plan->input_views[i].strides[place] = strides[i];
    }
}

/* Gives the operands the fewest axes that keep their elements in order. Two neighbouring axes
 * become one where, in every input, a step along the first is the whole of the second. */
static void merge_axes(op_plan *plan, const tn_operand *const *views, const tn_shape *shape)
{
    int32_t rank = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        if (size == 1) {
            continue;
        }
        int64_t strides[MAX_KERNEL_INPUTS];
        bool joins = rank > 0;
        for (int32_t i = 0; i < plan->run.call.input_count; i++) {
            int32_t own = axis - (shape->rank - views[i]->rank);
            strides[i] = own >= 0 && views[i]->dims[own] == size ? views[i]->strides[own] : 0;
            joins = joins && plan->input_views[i].strides[rank - 1] == strides[i] * size;
        }
        size *= joins ? plan->input_views[0].dims[rank - 1] : 1;
        rank += !joins;
        add_axis(plan, rank - 1, size, strides);
    }
}

/* Completes a flat plan in which the kernel cannot read every input as one dense run. */
static void plan_layouts(const op_request *request, op_plan *plan)
{
    const tn_shape *shape = &request->results[0].shape;
    const tn_operand *views[MAX_KERNEL_INPUTS];
    tn_operand scalar;
    tn_operand *output = &plan->output_views[0];
    bool strided = plan->kernel_flags & TN_KERNEL_STRIDED && output->bits >= 8;
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        bool readable = plan->kernel_flags & TN_KERNEL_IMMEDIATE;
        if (plan->input_views[i].immediate) {
            layout_init(&scalar, plan->input_views[i].dtype, 0, NULL);
            scalar.immediate = &plan->immediate;
            views[i] = &scalar;
        } else {
            const tn_tensor *input = request->inputs[request->side ? 0 : i];
            readable = strided || (input->dense && input->view.count == request->count);
            views[i] = &input->view;
        }
        if (!readable) {
            plan_copy(plan, i, views[i], strided ? &(tn_shape){0} : shape);
            plan->input_views[i].strides[0] = !strided || request->count == 1;
        }
    }
    if (strided) {
        merge_axes(plan, views, shape);
        layout_init(output, output->dtype, plan->input_views[0].rank, plan->input_views[0].dims);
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
        plan_layouts(request, plan);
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
