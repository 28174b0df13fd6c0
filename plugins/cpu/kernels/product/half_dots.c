/* Some rows of f32 times a 16-bit weight whose columns are dense, as dot products. The weight is
 * read once and where it lies, and each vector of it is widened for several rows. */
#include "batch.h"
#include "kernels/simd/totals.h"
#include "sums.h"

/* A tile is ROWS rows by TOGETHER columns, and a batch of columns stays in the cache for all rows.
 */
#if VECTOR_BYTES == 64
#define ROWS 6
#else
#define ROWS 2
#endif
enum { TOGETHER = 4, BATCH_BYTES = 16 << 10 };

typedef struct dots_job {
    const tn_call *call;
    const product_batch *batch;
    int64_t batch_columns;
} dots_job;

/* The steps count elements. Where there is a single column, `b_column` is 0. */
typedef struct dot_tile {
    const float *a, *bias;
    const uint16_t *b;
    float *c;
    int64_t a_row, b_column, c_row, k;
    int64_t ahead; /* how far after b the weight is fetched */
} dot_tile;

CPU_INLINE void add_step(tn_dtype stored, int rows, vf32 sums[][TOGETHER], const dot_tile *t,
                         int64_t at, int64_t count)
{
    vf32 columns[TOGETHER];
#pragma GCC unroll 4
    for (int j = 0; j < TOGETHER; j++) {
        const uint16_t *from = t->b + j * t->b_column + at;
        columns[j] =
            count == VF32_LANES ? sums_load(stored, from) : sums_load_first(stored, from, count);
    }
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++) {
        const float *from = t->a + i * t->a_row + at;
        const vf32 x = count == VF32_LANES ? vf32_load(from) : vf32_load_first(from, count, 0);
#pragma GCC unroll 4
        for (int j = 0; j < TOGETHER; j++) {
            sums[i][j] = vf32_fma(x, columns[j], sums[i][j]);
        }
    }
}

/* `columns` is a multiple of TOGETHER, or else 1. */
CPU_INLINE void multiply_rows(tn_dtype stored, int rows, dot_tile t, int64_t columns)
{
    const int64_t stored_columns = cpu_min(TOGETHER, columns);
    for (int64_t done = 0; done < columns; done += TOGETHER, t.b += TOGETHER * t.b_column) {
        vf32 sums[ROWS][TOGETHER];
#pragma GCC unroll 24
        for (int n = 0; n < rows * TOGETHER; n++) {
            sums[n / TOGETHER][n % TOGETHER] = (vf32){0};
        }
        const uint16_t *ahead = t.b + t.ahead;
        int64_t at = 0;
        for (; at + VF32_LANES <= t.k; at += VF32_LANES, ahead += TOGETHER * VF32_LANES) {
#pragma GCC unroll 2
            for (int64_t line = 0; line < TOGETHER * VF32_LANES; line += 32) {
                __builtin_prefetch(ahead + line);
            }
            add_step(stored, rows, sums, &t, at, VF32_LANES);
        }
        if (at < t.k) {
            add_step(stored, rows, sums, &t, at, (t.k - at) % VF32_LANES);
        }
        const vf32 bias = t.bias ? vf32_load(t.bias + done) : (vf32){0};
#pragma GCC unroll 6
        for (int i = 0; i < rows; i++) {
            vf32_store_first(t.c + i * t.c_row + done, stored_columns,
                             vf32_sum_four(sums[i]) + bias);
        }
    }
}

/* Takes as many of `rows` as it has code for, and says how many that were. */
CPU_INLINE int64_t multiply_some_of(tn_dtype stored, dot_tile t, int64_t rows, int64_t columns)
{
    if (rows >= ROWS && (ROWS < 4 || rows != ROWS + 2)) {
        multiply_rows(stored, ROWS, t, columns);
        return ROWS;
    }
#if ROWS > 4
    if (rows >= 4) {
        multiply_rows(stored, 4, t, columns);
        return 4;
    }
    if (rows >= 2) {
        multiply_rows(stored, 2, t, columns);
        return 2;
    }
#endif
    multiply_rows(stored, 1, t, columns);
    return 1;
}

static CPU_NOINLINE int64_t multiply_some(tn_dtype stored, const dot_tile *t, int64_t rows,
                                          int64_t columns)
{
    return stored == TN_F16 ? multiply_some_of(TN_F16, *t, rows, columns)
                            : multiply_some_of(TN_BF16, *t, rows, columns);
}

static void multiply_columns(const dots_job *job, int64_t column, int64_t columns)
{
    const product *p = &job->batch->p;
    dot_tile t = {.a = p->a.data,
                  .bias = job->batch->bias ? (const float *)job->batch->bias + column : NULL,
                  .b = (const uint16_t *)p->b.data + column * p->b.column_stride,
                  .c = (float *)p->c + column,
                  .a_row = p->a.row_stride,
                  .b_column = columns == 1 ? 0 : p->b.column_stride,
                  .c_row = p->c_stride,
                  .k = p->k,
                  .ahead = 2048 + TOGETHER * p->b.column_stride};
    for (int64_t left = p->m, rows; left > 0; left -= rows) {
        rows = multiply_some(p->b_dtype, &t, left, columns);
        t.a += rows * t.a_row;
        t.c += rows * t.c_row;
        t.ahead = job->batch_columns * p->b.column_stride;
    }
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const dots_job *job = context;
    const product *p = &job->batch->p;
    for (int64_t column = begin, columns; column < end; column += columns) {
        columns = cpu_max(1, cpu_min(job->batch_columns, end - column) / TOGETHER * TOGETHER);
        multiply_columns(job, column, columns);
    }
    cpu_block_done(job->call, (float *)p->c + begin, p->m, end - begin, p->c_stride);
}

bool half_dots_take(const product *p)
{
    return p->b_dtype && p->m <= 4 * (int64_t)ROWS && p->b.row_stride == 1 &&
           (p->a.column_stride == 1 || p->k == 1);
}

void multiply_half_dots(const tn_call *call, const product_batch *batch)
{
    const product *p = &batch->p;
    cpu_pool *pool = cpu_pool_of(call);
    dots_job job = {call, batch, cpu_max(1, BATCH_BYTES / 2 / TOGETHER / p->k) * TOGETHER};
    /* Long ranges run on through memory. */
    const int64_t share = p->n / (4 * (int64_t)cpu_pool_threads(pool)) / 16;
    cpu_parallel_for(pool, p->n, cpu_max(share, 1 + 2048 / p->k / p->m) * 16, multiply_range, &job);
}
