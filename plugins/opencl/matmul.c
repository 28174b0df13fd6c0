/* Matrix products, by CLBlast. */
#include "opencl.h"

#include <clblast_c.h>

/* A matrix as BLAS takes it. */
typedef struct matrix {
    cl_mem buffer;
    int64_t offset, batch_stride;
    int64_t rows, columns, leading;
    CLBlastTranspose transpose;
} matrix;

/* False unless the rows or the columns are dense, and CLBlast's 32-bit indices reach it all. */
static bool as_matrix(const tn_operand *operand, int row_axis, int column_axis, matrix *m)
{
    int64_t rows = operand->dims[row_axis], columns = operand->dims[column_axis];
    int64_t down = operand->strides[row_axis], across = operand->strides[column_axis];
    bool batched = operand->rank == 3;
    *m = (matrix){.buffer = operand->buffer,
                  .offset = operand->offset,
                  .batch_stride = batched ? operand->strides[0] : 0,
                  .rows = rows,
                  .columns = columns};
    if ((across == 1 || columns == 1) && (down >= columns || rows == 1)) {
        m->transpose = CLBlastTransposeNo;
        m->leading = rows == 1 ? columns : down;
    } else if ((down == 1 || rows == 1) && (across >= rows || columns == 1)) {
        m->transpose = CLBlastTransposeYes;
        m->leading = columns == 1 ? rows : across;
    } else {
        return false;
    }
    int64_t last_batch = m->batch_stride > 0 ? m->batch_stride * (operand->dims[0] - 1) : 0;
    int64_t lines = m->transpose == CLBlastTransposeNo ? rows : columns;
    return m->offset + last_batch + lines * m->leading <= INT32_MAX;
}

static size_t start_of(const matrix *m, int64_t batch)
{
    return (size_t)(m->offset + batch * m->batch_stride);
}

/* c = a b + beta c, for each batch. */
static tn_status multiply(const tn_context *at, int64_t batches, const matrix *a, const matrix *b,
                          float beta, const matrix *c)
{
    opencl_device *device = at->device;
    if (opencl_forked(device)) {
        return opencl_check_process(at);
    }
    cl_command_queue queue = opencl_queue(at);
    CLBlastStatusCode code = CLBlastSuccess;
    pthread_mutex_lock(&device->lock);
    device->used_clblast = true;
    for (int64_t i = 0; i < batches && code == CLBlastSuccess; i++) {
        code = CLBlastSgemm(CLBlastLayoutRowMajor, a->transpose, b->transpose, (size_t)c->rows,
                            (size_t)c->columns, (size_t)a->columns, 1, a->buffer, start_of(a, i),
                            (size_t)a->leading, b->buffer, start_of(b, i), (size_t)b->leading, beta,
                            c->buffer, start_of(c, i), (size_t)c->columns, &queue, NULL);
    }
    pthread_mutex_unlock(&device->lock);
    return opencl_status(code == CLBlastTempBufferAllocFailure ? CL_OUT_OF_RESOURCES : code,
                         "CLBlastSgemm");
}

tn_status opencl_matmul(const tn_call *call)
{
    matrix a, b, c;
    if (!as_matrix(call->inputs[0], 1, 2, &a) || !as_matrix(call->inputs[1], 1, 2, &b) ||
        !as_matrix(call->outputs[0], 1, 2, &c)) {
        return TN_DECLINED;
    }
    return multiply(call->context, call->outputs[0]->dims[0], &a, &b, 0, &c);
}

tn_status opencl_linear(const tn_call *call)
{
    matrix x, weight, out;
    if (!as_matrix(call->inputs[0], 0, 1, &x) || !as_matrix(call->inputs[1], 1, 0, &weight) ||
        !as_matrix(call->outputs[0], 0, 1, &out)) {
        return TN_DECLINED;
    }
    const tn_operand *bias = call->input_count > 2 ? call->inputs[2] : NULL;
    if (bias) {
        launch fill = launch_over(TN_OP_ASSIGN, call->outputs[0]);
        launch_set_operand(&fill, 1, bias);
        fill.arguments.operands[1].strides[0] = 0;
        fill.arguments.operands[1].strides[1] = bias->strides[0];
        tn_status status = launch_enqueue(call->context, KERNEL_MOVE, &fill);
        if (status != TN_OK) {
            return status;
        }
    }
    return multiply(call->context, 1, &x, &weight, bias ? 1 : 0, &out);
}
