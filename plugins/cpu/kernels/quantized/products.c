/* linear and matmul with a quantized weight, which is expanded one cache block at a time. */
#include "kernels/product/blocked.h"
#include "kernels/product/grid.h"
#include "quantized.h"

/* The bytes of sums that are expanded at a time, on their way into panels. */
#define BUFFER_BYTES ((int64_t)32 << 10)

typedef struct product_job {
    const tn_call *call;
    quantized weight;
    product whole;
    panel_source source;
    const char *bias;
    grid grid;
    char *scratch;
    int64_t worker_bytes;
} product_job;

typedef struct weight_part {
    const quantized *weight;
    tn_dtype sum;
    int64_t first_column;
    char *buffer;
} weight_part;

/* For linear: each column of b is a quantized row. */
static void pack_columns(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                         int64_t columns)
{
    const weight_part *part = context;
    const int64_t width = panel_columns(part->sum), size = sum_size(part->sum);
    for (int64_t first = 0; first < columns; first += width) {
        const int64_t count = cpu_min(width, columns - first);
        for (int64_t done = 0, some; done < depth; done += some, to += some * PANEL_BYTES) {
            some = cpu_min(BUFFER_BYTES / PANEL_BYTES, depth - done);
            for (int64_t i = 0; i < count; i++) {
                quantized_read(part->buffer + i * some * size, part->sum, part->weight,
                               part->first_column + column + first + i, k + done, some);
            }
            panels_pack(to, (matrix){part->buffer, 1, some}, part->sum, some, count);
        }
    }
}

/* For matmul: each row of b is one. */
static void pack_rows(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                      int64_t columns)
{
    const weight_part *part = context;
    const int64_t bytes = columns * sum_size(part->sum);
    memset(part->buffer + bytes, 0, PANEL_BYTES);
    for (int64_t row = 0; row < depth; row++, to += PANEL_BYTES) {
        quantized_read(part->buffer, part->sum, part->weight, k + row, part->first_column + column,
                       columns);
        for (int64_t at = 0; at < bytes; at += PANEL_BYTES) {
            memcpy(to + at * depth, part->buffer + at, PANEL_BYTES);
        }
    }
}

static void multiply_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const product_job *job = context;
    const tn_dtype sum = sum_dtype(job->whole.dtype);
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t index = begin; index < end; index++) {
        const piece part = grid_piece(&job->grid, index);
        const blocked_product one = {
            .p = piece_of(job->whole, part),
            .column_bias = job->bias ? job->bias + part.column * sum_size(sum) : NULL,
            .source = job->source,
            .context = &(weight_part){&job->weight, sum, part.column, scratch},
            .call = job->call};
        blocked_multiply(&one, scratch + BUFFER_BYTES);
    }
}

tn_status cpu_quantized_product(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    const bool is_linear = call->op == TN_OP_LINEAR;
    product_job job = {.call = call,
                       .weight = quantized_of(call, call->inputs + 1),
                       .whole = {.dtype = out->dtype,
                                 .m = out->dims[0],
                                 .n = out->dims[1],
                                 .k = x->dims[1],
                                 .a = {tn_operand_data(x), x->dims[1], 1},
                                 .b = {tn_operand_data(call->inputs[1]), 0, 0},
                                 .c = tn_operand_data(out),
                                 .c_stride = out->dims[1]},
                       .source = is_linear ? pack_columns : pack_rows};
    tn_status status = bias_widen(call, 3, &job.bias);
    if (status == TN_OK) {
        status = multiply_few_rows(call, &job.weight, job.bias);
    }
    if (status != TN_DECLINED) {
        return status;
    }
    job.grid = grid_cut(&job.whole, 1, cpu_pool_threads(cpu_pool_of(call)), (read_costs){1, 8});
    job.worker_bytes = BUFFER_BYTES + blocked_scratch_bytes(out->dtype, job.grid.rows,
                                                            job.grid.columns, job.whole.k);
    return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, multiply_pieces, &job,
                                     job.worker_bytes, &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_LINEAR,
     .dtypes = TN_DTYPES_QUANTIZED,
     .to_dtypes = TN_DTYPES_FLOAT,
     .function = cpu_quantized_product},
    {.op = TN_OP_MATMUL,
     .dtypes = TN_DTYPES_QUANTIZED,
     .to_dtypes = TN_DTYPES_FLOAT,
     .function = cpu_quantized_product},
};
CPU_KERNEL_GROUP(quantized_products, kernels)
