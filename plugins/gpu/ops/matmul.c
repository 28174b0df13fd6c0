/* matmul and linear. */
#include "ops/matmul.h"

#include <limits.h>

#include "host/blas.h"
#include "ops/ops.h"

/* Some releases of both libraries put the batch in a grid's third dimension. */
enum { MOST_BATCHES = 65535 };

static tn_operand operand_of(const gpu_product *product, const gpu_matrix *matrix, int64_t rows,
                             int64_t columns)
{
    const int64_t dims[] = {product->batch[0], product->batch[1], rows, columns};
    tn_operand operand = gpu_dense(matrix->data, product->dtype, 4, dims);
    operand.strides[0] = matrix->batch[0];
    operand.strides[1] = matrix->batch[1];
    operand.strides[2] = matrix->row;
    operand.strides[3] = matrix->column;
    return operand;
}

/* The leading dimension of a matrix whose `count` lines of `length` are each contiguous, or 0. */
static int leading(int64_t count, int64_t stride, int64_t length, int64_t step)
{
    stride = count == 1 ? length : stride;
    return (step == 1 || length == 1) && stride >= length && stride <= INT_MAX ? (int)stride : 0;
}

bool gpu_blas_reads(gpu_matrix matrix, int64_t rows, int64_t columns)
{
    return (leading(rows, matrix.row, columns, matrix.column) != 0 ||
            leading(columns, matrix.column, rows, matrix.row) != 0) &&
           matrix.batch[0] >= 0 && matrix.batch[1] >= 0;
}

/* Describes a matrix for BLAS. One that it cannot read in place is copied, though not along a batch
 * axis on which it repeats. */
static tn_status describe_matrix(const tn_call *call, const gpu_product *product,
                                 gpu_matrix *matrix, int64_t rows, int64_t columns, bool *transpose,
                                 int *ld)
{
    *ld = leading(rows, matrix->row, columns, matrix->column);
    *transpose = *ld == 0;
    *ld = *transpose ? leading(columns, matrix->column, rows, matrix->row) : *ld;
    if (gpu_blas_reads(*matrix, rows, columns)) {
        return TN_OK;
    }
    tn_operand given = operand_of(product, matrix, rows, columns), dense;
    for (int axis = 0; axis < 2; axis++) {
        given.dims[axis] = matrix->batch[axis] == 0 ? 1 : given.dims[axis];
    }
    const tn_status status = gpu_scratch_copy(call, &given, given.dtype, &dense);
    if (status == TN_OK) {
        *matrix = (gpu_matrix){dense.buffer,
                               columns,
                               1,
                               {matrix->batch[0] == 0 ? 0 : dense.strides[0],
                                matrix->batch[1] == 0 ? 0 : dense.strides[1]}};
        *transpose = false;
        *ld = (int)columns;
    }
    return status;
}

/* The library takes one batch axis, so it gets the longer one, and the other is a loop. */
static tn_status run_batches(const tn_call *call, const gpu_product *product, gpu_gemm *gemm)
{
    const int along = product->batch[0] > product->batch[1] ? 0 : 1;
    const gpu_matrix *matrices[] = {&product->b, &product->a, &product->c};
    gemm->stride_a = product->b.batch[along];
    gemm->stride_b = product->a.batch[along];
    gemm->stride_c = product->c.batch[along];
    tn_status status = TN_OK;
    for (int64_t other = 0; other < product->batch[!along]; other++) {
        for (int64_t first = 0; first < product->batch[along] && status == TN_OK;
             first += MOST_BATCHES) {
            char *at[3];
            for (int i = 0; i < 3; i++) {
                const int64_t *strides = matrices[i]->batch;
                at[i] = (char *)matrices[i]->data +
                        (other * strides[!along] + first * strides[along]) * (product->bits / 8);
            }
            gemm->a = at[0];
            gemm->b = at[1];
            gemm->c = at[2];
            gemm->batches = (int)gpu_min(MOST_BATCHES, product->batch[along] - first);
            status = gpu_blas_run(call, gemm);
        }
    }
    return status;
}

/* Row-major c = a b is column-major c' = b' a', so the operands change places. The bias goes into c
 * first, so that the sum is rounded once. */
static tn_status multiply_on_blas(const tn_call *call, gpu_product *product)
{
    const int64_t m = product->m, n = product->n, k = product->k;
    const int ldc = leading(m, product->c.row, n, 1);
    if (m > INT_MAX || ldc == 0 || k > INT_MAX) {
        return TN_DECLINED;
    }
    gpu_gemm gemm = {.dtype = product->dtype,
                     .accumulate = product->bias.data != NULL,
                     .m = (int)n,
                     .n = (int)m,
                     .k = (int)k,
                     .ldc = ldc};
    tn_status status =
        describe_matrix(call, product, &product->b, k, n, &gemm.transpose_a, &gemm.lda);
    GPU_THEN(status,
             describe_matrix(call, product, &product->a, m, k, &gemm.transpose_b, &gemm.ldb));
    if (gemm.accumulate && product->bias.data != product->c.data) {
        const tn_operand c = operand_of(product, &product->c, m, n);
        const tn_operand bias = operand_of(product, &product->bias, m, n);
        GPU_THEN(status, gpu_copy(call, &c, &bias));
    }
    GPU_THEN(status, run_batches(call, product, &gemm));
    return status;
}

tn_status gpu_multiply(const tn_call *call, gpu_product *product)
{
    bool ready = false;
    product->bits = gpu_dtype_bits(product->dtype);
    tn_status status = gpu_blas_prepare(call, product->dtype, &ready);
    GPU_THEN(status, ready ? multiply_on_blas(call, product) : TN_DECLINED);
    if (status != TN_DECLINED) {
        return status;
    }
    const int64_t tiles = gpu_ceil_div(product->m, GPU_TILE) * gpu_ceil_div(product->n, GPU_TILE);
    return gpu_launch(call->context, GPU_KERNEL_MATMUL, product->dtype,
                      tiles * product->batch[0] * product->batch[1], product, sizeof *product);
}

/* The last two axes of an operand, in a batch if it has three. */
static gpu_matrix matrix_of(const tn_operand *operand)
{
    const int64_t *last = operand->strides + operand->rank - 1;
    const bool batched = operand->rank == 3 && operand->dims[0] > 1;
    return (gpu_matrix){
        gpu_data(operand), last[-1], last[0], {0, batched ? operand->strides[0] : 0}};
}

tn_status gpu_op_matmul(const tn_call *call)
{
    const tn_operand *a = call->inputs[0], *c = call->outputs[0];
    gpu_product product = {.a = matrix_of(a),
                           .b = matrix_of(call->inputs[1]),
                           .c = matrix_of(c),
                           .m = c->dims[1],
                           .n = c->dims[2],
                           .k = a->dims[2],
                           .batch = {1, c->dims[0]},
                           .dtype = c->dtype};
    return gpu_multiply(call, &product);
}

tn_status gpu_op_linear(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *weight = call->inputs[1], *c = call->outputs[0];
    const tn_operand *bias = gpu_optional(call, 2);
    gpu_product product = {
        .a = matrix_of(x),
        .b = {.data = gpu_data(weight), .row = weight->strides[1], .column = weight->strides[0]},
        .c = matrix_of(c),
        .bias = {.data = gpu_data(bias), .column = bias ? bias->strides[0] : 0},
        .m = c->dims[0],
        .n = c->dims[1],
        .k = x->dims[1],
        .batch = {1, 1},
        .dtype = c->dtype};
    return gpu_multiply(call, &product);
}
