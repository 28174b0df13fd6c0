/* The families whose operands all have one shape: MAP, TEST, WHERE, CLIP and CAST. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/copy/copy.h"

#include <math.h>
#include <tenon/ops.h>

static tn_status broadcast_inputs(op_request *request)
{
    request_set_shape(request, input_view(request, 0)->rank, input_view(request, 0)->dims);
    for (int32_t i = 1; i < request->input_count; i++) {
        const tn_operand *view = input_view(request, i);
        if (!shape_broadcast(&request->result, view->rank, view->dims)) {
            return fail(TN_ERR_SHAPE, "expected shapes that broadcast, got %s and %s",
                        SHAPE_TEXT(request->result), SHAPE_TEXT(*view));
        }
    }
    return TN_OK;
}

static tn_status infer_map(op_request *request)
{
    TRY(request_take_dtype(request, 0, request->input_count));
    if (request->side != SCALAR_ABSENT) {
        TRY(scalar_convert(&request->args.value, dtype_compute(request->dtype)));
    }
    return broadcast_inputs(request);
}

static tn_status infer_test(op_request *request)
{
    TRY(infer_map(request));
    request->result_dtype = TN_BOOL;
    return TN_OK;
}

static tn_status infer_where(op_request *request)
{
    TRY(named_status(tn_dtype_check_kind(input_view(request, 0)->dtype, TN_KIND_BOOL),
                     "the condition"));
    TRY(request_take_dtype(request, 1, 3));
    return broadcast_inputs(request);
}

static tn_status infer_clip(op_request *request)
{
    TRY(infer_map(request));
    tn_scalar *bounds[] = {&request->args.attrs.min, &request->args.attrs.max};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (bounds[i]->type != TN_SCALAR_NONE) {
            TRY(scalar_convert(bounds[i], dtype_compute(request->dtype)));
        }
    }
    return TN_OK;
}

static tn_status infer_cast(op_request *request)
{
    TRY(infer_map(request));
    request->result_dtype = request->args.dtype;
    return dtype_check_plain(request->args.dtype);
}

/* The scalar as an immediate, or as a tensor for a kernel that takes none. */
static tn_status scalar_operand(launch *to, tn_operand *view)
{
    const op_request *request = to->request;
    tn_scalar value = request->args.value;
    bool immediate = to->kernel->flags & TN_KERNEL_IMMEDIATE;
    tn_dtype dtype = immediate ? dtype_compute(request->dtype) : request->dtype;
    TRY(scalar_encode(value, dtype, &to->immediate));
    if (immediate) {
        layout_init(view, dtype, 0, NULL);
        view_set_immediate(view, &to->immediate);
        return TN_OK;
    }
    if (scalar_decode(dtype, to->immediate).real != value.real && !isnan(value.real)) {
        return TN_DECLINED; /* as f16 or bf16 it would round before the op */
    }
    const tn_tensor *held = tensor_filled(request->device, dtype, 0, NULL, to->immediate);
    if (!held) {
        return failed();
    }
    *view = held->view;
    return TN_OK;
}

static tn_status lower_elementwise(launch *to)
{
    const op_request *request = to->request;
    const tn_shape *shape = &request->result;
    int32_t count = request->input_count + (request->side != SCALAR_ABSENT);
    int32_t scalar_at = (int32_t)request->side - SCALAR_LEFT;
    tn_operand *views[MAX_KERNEL_INPUTS + 1];
    for (int32_t i = 0; i < count; i++) {
        views[i] = &to->input_views[i];
        if (i == scalar_at) {
            TRY(scalar_operand(to, views[i]));
        } else {
            *views[i] = *input_view(request, request->side == SCALAR_ABSENT ? i : 0);
        }
        layout_broadcast(views[i], shape->rank, shape->dims);
    }
    TRY(launch_outputs(to, shape->rank, shape->dims));
    views[count] = &to->output_views[0];

    bool strided = to->kernel->flags & TN_KERNEL_STRIDED && views[count]->bits >= 8;
    for (int32_t i = 0; i < count; i++) {
        if (!strided && !views[i]->immediate && !layout_is_dense(views[i])) {
            const tn_tensor *dense = tensor_copy_of(request->device, views[i]);
            if (!dense) {
                return failed();
            }
            *views[i] = dense->view;
        }
        to->inputs[to->input_count++] = views[i];
    }
    layouts_merge(views, count + 1);
    return TN_OK;
}

const op_family map_family = {.infer = infer_map, .lower = lower_elementwise};
const op_family test_family = {.infer = infer_test, .lower = lower_elementwise};
const op_family where_family = {.infer = infer_where, .lower = lower_elementwise};
const op_family clip_family = {.infer = infer_clip, .lower = lower_elementwise};
const op_family cast_family = {.infer = infer_cast, .lower = lower_elementwise};

tn_tensor *tn_where(const tn_tensor *condition, const tn_tensor *a, const tn_tensor *b)
{
    return op_result(&(op_request){.op = TN_OP_WHERE, INPUTS(condition, a, b)});
}

tn_tensor *tn_clip(const tn_tensor *x, tn_scalar min, tn_scalar max)
{
    return op_result(
        &(op_request){.op = TN_OP_CLIP, INPUTS(x), .args.attrs = {.min = min, .max = max}});
}

tn_tensor *tn_cast_with(const tn_tensor *x, tn_dtype dtype, bool saturate)
{
    return op_result(&(op_request){
        .op = TN_OP_CAST, INPUTS(x), .args = {.dtype = dtype, .attrs.saturate = saturate}});
}

tn_tensor *tn_cast(const tn_tensor *x, tn_dtype dtype)
{
    return tn_cast_with(x, dtype, true);
}

tn_tensor *tn_leaky_relu(const tn_tensor *x, double alpha)
{
    return op_result(&(op_request){.op = TN_OP_LEAKY_RELU, INPUTS(x), .args.attrs.alpha = alpha});
}

tn_tensor *tn_gelu(const tn_tensor *x, bool approximate)
{
    return op_result(
        &(op_request){.op = TN_OP_GELU, INPUTS(x), .args.attrs.approximate = approximate});
}
