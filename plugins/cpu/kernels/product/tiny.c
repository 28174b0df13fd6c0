/* Each row of the result is a sum of the rows of b, which are held in vectors. */
#include "tiny.h"

#include "sums.h"

enum { GRAIN = 128 }; /* products */

/* `count` elements that lie `stride` apart, and zeros after them. */
CPU_INLINE vf32 load_row(tn_dtype dtype, const char *from, int64_t stride, int64_t count)
{
    if (stride == 1) {
        return sums_load_first(dtype, from, count);
    }
    const vi32 lane = dtype == TN_F32 ? vi32_iota() : vi32_iota() / 2;
    vf32 row = {0};
    for (int32_t j = 0; j < count; j++) {
        const vf32 element = sums_broadcast(dtype, from + j * stride * sum_size(dtype));
        row = vf32_select(lane == j, element, row);
    }
    return row;
}

/* Computes one vector's worth of columns, from `first` on. */
CPU_INLINE void multiply_columns(tn_dtype dtype, int64_t depth, const product *p, const char *bias,
                                 int64_t first)
{
    const int64_t size = sum_size(dtype), count = cpu_min(p->n - first, sum_lanes(dtype));
    const vf32 start = bias ? sums_load_first(dtype, bias + first * size, count) : (vf32){0};
    vf32 rows[TINY_SIZE];
    for (int64_t k = 0; k < depth; k++) {
        rows[k] =
            load_row(dtype, matrix_from(p->b, dtype, k, first).data, p->b.column_stride, count);
    }
    const int64_t row_step = p->a.row_stride * size, step = p->a.column_stride * size;
    const char *a = p->a.data;
    char *c = (char *)p->c + first * size;
    for (int64_t left = p->m, pitch = p->n * size; left > 0; left--, a += row_step, c += pitch) {
        vf32 total = start;
        for (int64_t k = 0; k < depth; k++) {
            total = sums_add(dtype, total,
                             sums_mul(dtype, sums_broadcast(dtype, a + k * step), rows[k]));
        }
        vf32_store_first((float *)c, count * size / 4, total);
    }
}

CPU_INLINE void multiply_as(tn_dtype dtype, const product *p, const char *bias)
{
    for (int64_t first = 0; first < TINY_SIZE && first < p->n; first += sum_lanes(dtype)) {
        if (p->k == 4) {
            multiply_columns(dtype, 4, p, bias, first);
        } else if (p->k == 3) {
            multiply_columns(dtype, 3, p, bias, first);
        } else if (p->k == 2) {
            multiply_columns(dtype, 2, p, bias, first);
        } else {
            multiply_columns(dtype, 1, p, bias, first);
        }
    }
}

static CPU_NOINLINE void multiply_one(const product *p, const char *bias)
{
    if (p->dtype == TN_F32) {
        multiply_as(TN_F32, p, bias);
    } else {
        multiply_as(TN_F64, p, bias);
    }
}

static void multiply_members(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const product_batch *batch = context;
    for (int64_t index = begin; index < end; index++) {
        const product p = batch_member(batch, index);
        multiply_one(&p, batch->bias);
    }
}

void multiply_tiny(const tn_call *call, const product_batch *batch)
{
    if (batch->count == 1) {
        multiply_one(&batch->p, batch->bias);
    } else {
        cpu_parallel_for(cpu_pool_of(call), batch->count, GRAIN, multiply_members, (void *)batch);
    }
}
