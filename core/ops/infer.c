#include "ops/infer.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "tensor/quantized.h"

static const op_family *const families[OP_FAMILY_COUNT] = {
    [TN_FAMILY_NONE] = &custom_family,
    [TN_FAMILY_MAP] = &map_family,
    [TN_FAMILY_TEST] = &map_family,
    [TN_FAMILY_WHERE] = &where_family,
    [TN_FAMILY_CLIP] = &clip_family,
    [TN_FAMILY_CAST] = &cast_family,
    [TN_FAMILY_REDUCE] = &reduce_family,
    [TN_FAMILY_ARG_REDUCE] = &reduce_family,
    [TN_FAMILY_ALONG] = &along_family,
    [TN_FAMILY_TAKE] = &take_family,
    [TN_FAMILY_GATHER] = &gather_family,
    [TN_FAMILY_NONZERO] = &nonzero_family,
    [TN_FAMILY_TRIANGLE] = &triangle_family,
    [TN_FAMILY_MATMUL] = &matmul_family,
    [TN_FAMILY_LINEAR] = &linear_family,
    [TN_FAMILY_NORM] = &norm_family,
    [TN_FAMILY_ATTENTION] = &attention_family,
    [TN_FAMILY_CONV] = &conv_family,
    [TN_FAMILY_POOL] = &pool_family,
    [TN_FAMILY_LOSS] = &loss_family,
    [TN_FAMILY_RANDOM] = &random_family,
    [TN_FAMILY_COPY] = &copy_family,
    [TN_FAMILY_JOIN] = &join_family,
    [TN_FAMILY_VIEW] = &view_family,
    [TN_FAMILY_CREATE] = &create_family,
    [TN_FAMILY_QUANTIZE] = &quantize_family,
    [TN_FAMILY_DEQUANTIZE] = &dequantize_family,
    [TN_FAMILY_INDEX_ASSIGN] = &index_assign_family,
    [TN_FAMILY_ATTENTION_UP_TO] = &attention_family,
    [TN_FAMILY_ROPE] = &rope_family,
    [TN_FAMILY_RANDOM_FROM] = &random_from_family,
    [TN_FAMILY_DROPOUT] = &dropout_family,
    [TN_FAMILY_MATMUL_INT8] = &matmul_int8_family,
    [TN_FAMILY_CONV_INT8] = &conv_int8_family,
    [TN_FAMILY_CONV_GRADIENT] = &conv_gradient_family,
    [TN_FAMILY_POOL_GRADIENT] = &pool_gradient_family,
    [TN_FAMILY_ATTENTION_GRADIENT] = &attention_gradient_family,
    [TN_FAMILY_CONV_ND] = &conv_nd_family,
    [TN_FAMILY_POOL_ND] = &pool_nd_family,
    [TN_FAMILY_RESIZE] = &resize_family,
    [TN_FAMILY_GRID_SAMPLE] = &grid_sample_family,
    [TN_FAMILY_CHANNEL_NORM] = &channel_norm_family,
    [TN_FAMILY_INDEX_ND] = &index_nd_family,
    [TN_FAMILY_SEARCH] = &search_family,
};

const op_family *family_of(tn_op op)
{
    return families[op_table[op].family];
}

static tn_dtype dtype_by_rule(const op_request *request, result_rule rule)
{
    switch (rule) {
    case RESULT_SAME:
        return request->dtype;
    case RESULT_BOOL:
        return TN_BOOL;
    case RESULT_INDEX:
        return TN_I64;
    case RESULT_I32:
        return TN_I32;
    case RESULT_SUM:
        return dtype_of_sum(request->dtype);
    case RESULT_CHOSEN:
        return request->args->dtype;
    case RESULT_QUANTIZED:
        return TN_QFLOAT;
    case RESULT_NONE:
        break;
    }
    return TN_DTYPE_NONE;
}

void op_infer_dtypes(op_request *request)
{
    const uint8_t *rules = op_table[request->op].results;
    if (LIKELY(rules[0] == RESULT_SAME && rules[1] == RESULT_NONE)) {
        request->results[0].dtype = request->dtype;
        return;
    }
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->results[i].dtype = dtype_by_rule(request, rules[i]);
    }
}

tn_status op_infer_as(op_request *request, const op_family *family)
{
    const tn_shape *shape = &request->results[0].shape;
    TRY(family->infer(request));
    if (!request->custom) {
        op_infer_dtypes(request);
    }
    return shape_check(shape->rank, shape->dims, &request->count);
}

/* A slice along the quantized axis would cut through blocks. */
static bool stays_quantized(const op_request *request)
{
    const quantized *parts =
        op_has(request->op, OP_QUANTIZED_VIEW) ? quantized_of(request->inputs[0]) : NULL;
    return parts && !(request->op == TN_OP_SLICE && request->args->axis == parts->format.axis);
}

tn_status op_infer(op_request *request)
{
    TRY(op_infer_as(request, family_of(request->op)));
    if (stays_quantized(request)) {
        request->results[0].dtype = TN_QFLOAT;
    }
    return TN_OK;
}
