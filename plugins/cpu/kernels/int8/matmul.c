/* matmul_int8. */
#include "product.h"

/* The lines of input 0 or 1 in one member of the batch. */
static byte_lines lines_of(const tn_call *call, int side, int64_t index)
{
    const tn_operand *x = call->inputs[side], *zeros = call->inputs[2 + side];
    const uint8_t *first_zero = optional_data(zeros);
    return (byte_lines){.data = (const uint8_t *)tn_operand_data(x) + index * x->strides[0],
                        .line_stride = x->strides[1 + side],
                        .term_stride = x->strides[2 - side],
                        .zeros = zeros ? first_zero + index * optional_stride(zeros, 0) : NULL,
                        .zero_stride = optional_stride(zeros, 1 + side),
                        .is_signed = x->dtype == TN_I8};
}

/* One column would leave most of a tile idle, and is also the one row of the transposed product. */
static bool is_transposed(const tn_call *call)
{
    return call->outputs[0]->dims[2] == 1;
}

static void advance(const tn_call *call, int64_t index, int8_product *member)
{
    member->a = lines_of(call, is_transposed(call), index);
    member->b = lines_of(call, !is_transposed(call), index);
}

static tn_status matmul_int8(const tn_call *call)
{
    const tn_operand *c = call->outputs[0];
    const bool transposed = is_transposed(call);
    const tn_operand *b = call->inputs[!transposed];
    int8_batch batch = {.first = {.m = c->dims[1 + transposed],
                                  .n = c->dims[2 - transposed],
                                  .k = call->inputs[0]->dims[2],
                                  .c = tn_operand_data(c)},
                        .count = c->dims[0],
                        .advance = advance};
    advance(call, 0, &batch.first);
    tn_status status = TN_OK;
    if (optional_stride(b, 0) == 0 && !transposed) {
        status = int8_attach_panels(call, b, &batch.first);
    }
    return status == TN_OK ? int8_multiply(call, &batch) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_MATMUL_INT8,
     .dtypes = TN_DTYPES_INT8,
     .to_dtypes = TN_DTYPES_INT8,
     .flags = TN_KERNEL_STRIDED,
     .function = matmul_int8,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(matmul_int8, kernels)
