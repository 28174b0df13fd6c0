/* matmul and linear: picks a method, and spreads BLAS or the blocked product over the pool. */
#include <stdatomic.h>
#include <string.h>

#include "bf16_tile.h"
#include "blocked.h"
#include "gemv.h"
#include "grid.h"
#include "packed.h"
#include "tiny.h"

/* Below this in any direction, BLAS does not earn back the packing of both operands. It has kernels
 * for more processors than the baseline build can use, so there it wins early. */
static int64_t blas_min_size(tn_dtype dtype)
{
    return PANEL_BYTES == 32 ? 32 : PANEL_BYTES == 64 ? 512 : dtype == TN_F32 ? 1536 : 256;
}

typedef struct matmul_job {
    const tn_call *call;
    const product_batch *batch;
    grid grid;
    bool by_blas, in_bf16;
    char *scratch;
    int64_t worker_bytes;
    atomic_bool out_of_memory;
} matmul_job;

static bool multiply_by_blas(const product *p, const char *bias)
{
    const int64_t size = cpu_dtype_size(p->dtype);
    for (int64_t row = 0; bias && row < p->m; row++) {
        memcpy((char *)p->c + row * p->c_stride * size, bias, (size_t)(p->n * size));
    }
    return blas_multiply(p, bias != NULL);
}

static void multiply_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    matmul_job *job = context;
    for (int64_t index = begin; index < end; index++) {
        const piece part = grid_piece(&job->grid, index);
        const product p = piece_of(batch_member(job->batch, part.batch), part);
        const char *bias = job->batch->bias;
        bias = bias ? bias + part.column * sum_size(p.dtype) : NULL;
        if (!job->by_blas) {
            const blocked_product one = {.p = p,
                                         .column_bias = bias,
                                         .packed = packed_from(job->batch->packed, &p, part.column),
                                         .call = job->call,
                                         .in_bf16 = job->in_bf16};
            blocked_multiply(&one, job->scratch + worker * job->worker_bytes);
        } else if (multiply_by_blas(&p, bias)) {
            cpu_block_done(job->call, p.c, p.m, p.n, p.c_stride);
        } else {
            job->out_of_memory = true;
        }
    }
}

static bool goes_to_blas(const tn_call *call, const product *p)
{
    return cpu_min(p->m, cpu_min(p->n, p->k)) >= blas_min_size(p->dtype) && !p->b_dtype &&
           blas_takes(p) && !multiplies_in_bf16(call, p->dtype, p->m);
}

/* A weight's gradient is a transposed a times a dense b. Cut between rows, each thread also gets
 * the rows of the weight that it multiplies by in linear. */
static read_costs blocked_costs(const product *p)
{
    const bool only_a_turns = p->a.column_stride != 1 && p->b.column_stride == 1;
    return only_a_turns ? (read_costs){4, 1} : (read_costs){1, 4};
}

static CPU_NOINLINE tn_status multiply_matrices(const tn_call *call, const product_batch *batch)
{
    const product *p = &batch->p;
    cpu_pool *pool = cpu_pool_of(call);
    matmul_job job = {.call = call,
                      .batch = batch,
                      .by_blas = goes_to_blas(call, p),
                      .in_bf16 = multiplies_in_bf16(call, p->dtype, p->m)};
    job.grid = grid_cut(p, batch->count, cpu_pool_threads(pool),
                        job.by_blas ? (read_costs){1, 1} : blocked_costs(p));
    if (!job.by_blas) {
        job.worker_bytes = blocked_scratch_bytes(p->dtype, job.grid.rows, job.grid.columns, p->k);
        return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, multiply_pieces,
                                         &job, job.worker_bytes, &job.scratch);
    }
    cpu_parallel_for(pool, job.grid.count, job.grid.grain, multiply_pieces, &job);
    if (job.out_of_memory) {
        return cpu_host->fail(TN_ERR_OUT_OF_MEMORY,
                              "no address space for a 34 MiB BLAS workspace per thread; raise the "
                              "process's limit or lower the key `threads`");
    }
    return TN_OK;
}

CPU_INLINE tn_status multiply(const tn_call *call, product_batch batch)
{
    product *p = &batch.p;
    if (is_tiny(p)) {
        multiply_tiny(call, &batch);
        cpu_block_done(call, p->c, batch.count * p->m, p->n, p->n);
        return TN_OK;
    }
    const tn_status status =
        packed_is_too_small(p) || goes_to_blas(call, p) ? TN_OK : packed_attach(call, &batch);
    if (status != TN_OK) {
        return status;
    }
    if (p->n == 1 && p->m > 1 && !batch.bias && gemv_takes(p->dtype, p->a)) {
        /* A dense column is also a dense row, of the transposed product. */
        *p = (product){.dtype = p->dtype,
                       .m = 1,
                       .n = p->m,
                       .k = p->k,
                       .a = matrix_transposed(p->b),
                       .b = matrix_transposed(p->a),
                       .c = p->c,
                       .c_stride = p->m};
        const int64_t a_stride = batch.a_stride;
        batch.a_stride = batch.b_stride;
        batch.b_stride = a_stride;
    }
    if (p->m == 1 && gemv_takes(p->dtype, p->b)) {
        return multiply_one_row(call, &batch);
    }
    return multiply_matrices(call, &batch);
}

/* Such a weight is chosen to save memory, so it is never packed. */
static CPU_NOINLINE tn_status multiply_by_halves(const tn_call *call, product_batch batch)
{
    batch.p.b_dtype = call->inputs[1]->dtype;
    if (!half_dots_take(&batch.p) || multiplies_in_bf16(call, TN_F32, batch.p.m)) {
        return multiply_matrices(call, &batch);
    }
    multiply_half_dots(call, &batch);
    return TN_OK;
}

/* The last two axes. */
static matrix matrix_of(const tn_operand *x)
{
    return (matrix){tn_operand_data(x), x->strides[x->rank - 2], x->strides[x->rank - 1]};
}

static product product_of(const tn_call *call, matrix b)
{
    const tn_operand *a = call->inputs[0], *c = call->outputs[0];
    return (product){.dtype = c->dtype,
                     .m = c->dims[c->rank - 2],
                     .n = c->dims[c->rank - 1],
                     .k = a->dims[a->rank - 1],
                     .a = matrix_of(a),
                     .b = b,
                     .c = tn_operand_data(c),
                     .c_stride = c->dims[c->rank - 1]};
}

tn_status cpu_matmul(const tn_call *call)
{
    const tn_operand *a = call->inputs[0], *b = call->inputs[1];
    return multiply(call, (product_batch){.p = product_of(call, matrix_of(b)),
                                          .count = call->outputs[0]->dims[0],
                                          .a_stride = a->strides[0],
                                          .b_stride = b->strides[0]});
}

tn_status cpu_linear(const tn_call *call)
{
    product_batch batch = {.p = product_of(call, matrix_transposed(matrix_of(call->inputs[1]))),
                           .count = 1};
    const tn_status status = bias_widen(call, 2, &batch.bias);
    if (status != TN_OK) {
        return status;
    }
    return call->inputs[1]->dtype == batch.p.dtype ? multiply(call, batch)
                                                   : multiply_by_halves(call, batch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_MATMUL,
     .dtypes = TN_DTYPES_NUMERIC,
     .flags = TN_KERNEL_STRIDED,
     .function = cpu_matmul},
    {.op = TN_OP_LINEAR,
     .dtypes = TN_DTYPES_NUMERIC,
     .flags = TN_KERNEL_STRIDED | TN_KERNEL_HALF_WEIGHTS,
     .function = cpu_linear,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(matmul, kernels)
