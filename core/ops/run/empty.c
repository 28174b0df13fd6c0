#include "ops/run/empty.h"
#include "base/layout.h"
#include "ops/compose/gradients/attention.h"
#include "ops/plan.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"

#include <math.h>

bool request_is_empty(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view && view->count == 0) {
            return true;
        }
    }
    return request->count == 0;
}

static tn_status reduction(op_request *request)
{
    switch (request->op) {
    case TN_OP_SUM:
    case TN_OP_ANY:
        return output_fill(request, TN_INT(0));
    case TN_OP_PROD:
    case TN_OP_ALL:
        return output_fill(request, TN_INT(1));
    case TN_OP_MEAN:
    case TN_OP_VAR:
        return output_fill(request, TN_FLOAT(NAN));
    default:
        return TN_DECLINED;
    }
}

static tn_status zeros(op_request *request)
{
    return output_fill(request, TN_INT(0));
}

/* A sum over nothing leaves the bias, along the output features, or zeros without one. */
static tn_status bias_alone(op_request *request)
{
    const tn_shape *shape = &request->results[0].shape;
    if (!optional_view(request, 2)) {
        return zeros(request);
    }
    tn_operand bias = *input_view(request, 2);
    if (op_table[request->op].family != TN_FAMILY_LINEAR) {
        layout_reshape(&bias, shape->rank - 1, (int64_t[]){bias.count, 1, 1, 1});
    }
    layout_broadcast(&bias, shape->rank, shape->dims);
    return output_give(request, tensor_copy_of(request->device, &bias));
}

/* Without keys the result is zeros. Without a size every score is 0, as it is for a size of 1 that
 * holds zeros. */
static tn_status attention(op_request *request)
{
    if (input_view(request, 2)->count == 0 || request->count == 0) {
        return output_fill(request, TN_INT(0));
    }
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        const int64_t *dims = input_view(request, i)->dims;
        inputs[i] = i < 2 ? tensor_filled(request->device, request->dtype,
                                          DIMS(dims[0], dims[1], dims[2], 1), 0)
                          : request->inputs[i];
    }
    return op_run_on(request, inputs);
}

static tn_status indexed(op_request *request)
{
    TRY(indices_check_range(request));
    return request->input_count == 3
               ? output_give(request, tensor_copy_of(request->device, input_view(request, 0)))
               : TN_DECLINED;
}

static tn_status nothing_written(op_request *request)
{
    TRY(indices_check_range(request));
    return output_give(request, tensor_alias(request->inputs[0]));
}

static tn_status loss(op_request *request)
{
    TRY(indices_check_range(request));
    return output_fill(request, TN_FLOAT(NAN));
}

/* A tensor of rank 0 gives no columns, and one row if its element is not zero. */
static tn_status nonzero(op_request *request)
{
    tn_scalar value = TN_INT(0);
    TRY(input_view(request, 0)->rank == 0 ? tn_to_scalar(request->inputs[0], &value) : TN_OK);
    request->results[0].shape.dims[0] = value.real != 0;
    request->count = 0;
    return outputs_make(request);
}

/* One scale for all exists even where there is no element. */
static tn_status quantize(op_request *request)
{
    TRY(outputs_make(request));
    return view_fill(request->device, &quantized_of(request->outputs[0])->scales->view, 0);
}

/* Each gives TN_DECLINED where there is nothing to compute. */
static tn_status (*const by_family[OP_FAMILY_COUNT])(op_request *request) = {
    [TN_FAMILY_REDUCE] = reduction,
    [TN_FAMILY_MATMUL] = zeros,
    [TN_FAMILY_LINEAR] = bias_alone,
    [TN_FAMILY_CONV] = bias_alone,
    [TN_FAMILY_ATTENTION] = attention,
    [TN_FAMILY_TAKE] = indexed,
    [TN_FAMILY_GATHER] = indexed,
    [TN_FAMILY_INDEX_ND] = indexed,
    [TN_FAMILY_LOSS] = loss,
    [TN_FAMILY_NONZERO] = nonzero,
    [TN_FAMILY_QUANTIZE] = quantize,
    [TN_FAMILY_INDEX_ASSIGN] = nothing_written,
    [TN_FAMILY_ATTENTION_UP_TO] = attention,
    [TN_FAMILY_MATMUL_INT8] = zeros,
    [TN_FAMILY_CONV_INT8] = bias_alone,
    [TN_FAMILY_CONV_ND] = bias_alone,
    [TN_FAMILY_CONV_GRADIENT] = zeros,
    [TN_FAMILY_ATTENTION_GRADIENT] = attention_gradient_in_tiles,
    [TN_FAMILY_SEARCH] = zeros,
};

tn_status empty_run(op_request *request)
{
    tn_op_family family = op_table[request->op].family;
    tn_status status = by_family[family] ? by_family[family](request) : TN_DECLINED;
    if (status != TN_DECLINED) {
        return status;
    }
    return request->count == 0 ? outputs_make(request)
                               : fail(TN_ERR_UNSUPPORTED_OP, "it has no result for an empty input");
}
