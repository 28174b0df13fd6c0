/* Windows that stay within one plane. A band of it is padded, and each vector of outputs then folds
 * its taps in a register. The band's rows count as one, and the outputs between them are dropped.
 */
#include "kernels/product/blocked.h"
#include "kernels/product/sums.h"
#include "padded.h"

#define BAND_BYTES ((int64_t)16 << 10)

/* Vectors that are folded side by side, to hide the latency of each tap. */
#define VECTORS ((int64_t)8)

typedef struct planes_job {
    const tn_call *call;
    padded_layout layout;
    int64_t band_rows, bands; /* rows of outputs, and bands per plane */
    int64_t column;           /* the first of the outputs that the layout is for */
    int64_t results_bytes, worker_bytes;
    const char *bias;
    char *scratch;
} planes_job;

typedef struct band {
    char *padded, *results, *weights;
    int64_t bytes; /* of the results */
    vf32 start;
} band;

/* What a window does with its elements. */
typedef enum window_fold { FOLD_LARGEST, FOLD_MEAN, FOLD_WEIGHTED } window_fold;

CPU_INLINE vf32 fold(window_fold how, tn_dtype sum, vf32 so_far, vf32 value, const char *weight)
{
    switch (how) {
    case FOLD_LARGEST:
        return vf32_select(sums_equal(sum, value, value), sums_max(sum, value, so_far), value);
    case FOLD_MEAN:
        return sums_add(sum, so_far, value);
    case FOLD_WEIGHTED:
        return sums_fma(sum, value, sums_broadcast(sum, weight), so_far);
    }
    return so_far;
}

CPU_INLINE void slide(window_fold how, tn_dtype sum, const padded_layout *s, band b)
{
    const vf32 divisor = sums_splat(sum, (double)s->tap_count);
    for (int64_t at = 0; at < b.bytes; at += VECTORS * VECTOR_BYTES) {
        vf32 folded[VECTORS];
#pragma GCC unroll 8
        for (int64_t i = 0; i < VECTORS; i++) {
            folded[i] = b.start;
        }
        for (int64_t tap = 0; tap < s->tap_count; tap++) {
            const char *from = b.padded + s->taps[tap] + at;
#pragma GCC unroll 8
            for (int64_t i = 0; i < VECTORS; i++) {
                folded[i] = fold(how, sum, folded[i], sums_load(sum, from + i * VECTOR_BYTES),
                                 b.weights + tap * sum_size(sum));
            }
        }
#pragma GCC unroll 8
        for (int64_t i = 0; i < VECTORS; i++) {
            vf32_store((float *)(b.results + at + i * VECTOR_BYTES),
                       how == FOLD_MEAN ? sums_div(sum, folded[i], divisor) : folded[i]);
        }
    }
}

CPU_INLINE void slide_band(tn_dtype sum, const planes_job *job, band b)
{
    if (job->call->op == TN_OP_MAX_POOL2D) {
        slide(FOLD_LARGEST, sum, &job->layout, b);
    } else if (job->call->op == TN_OP_AVG_POOL2D) {
        slide(FOLD_MEAN, sum, &job->layout, b);
    } else if (job->call->op == TN_OP_CONV2D) {
        slide(FOLD_WEIGHTED, sum, &job->layout, b);
    }
}

static void slide_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const planes_job *job = context;
    const tn_call *call = job->call;
    const padded_layout *s = &job->layout;
    const tn_operand *out = call->outputs[0];
    const tn_dtype dtype = out->dtype, sum = sum_dtype(dtype);
    const int64_t stored = cpu_dtype_size(dtype), height = out->dims[2], pitch = out->dims[3];
    const int64_t width = cpu_min(s->x.window.out, pitch - job->column);
    const double padding = call->op == TN_OP_MAX_POOL2D ? -INFINITY : 0;
    band b = {.padded = job->scratch + worker * job->worker_bytes,
              .start = sums_splat(sum, padding)};
    b.results = b.padded + padded_bytes(s, 1);
    b.weights = b.results + job->results_bytes;
    for (int64_t index = begin; index < end; index++) {
        const int64_t plane = index / job->bands, first = index % job->bands * job->band_rows;
        const int64_t rows = cpu_min(job->band_rows, height - first), filter = plane % out->dims[1];
        b.bytes = (rows - 1) * s->row_bytes + width * sum_size(sum);
        pad_planes(s, b.padded, plane / (out->dims[1] / s->image->dims[1]), 1, first, padding);
        if (call->op == TN_OP_CONV2D) {
            const char *weights = tn_operand_data(call->inputs[1]);
            span_widen(b.weights, weights + filter * s->tap_count * stored, dtype, 1, s->tap_count);
        }
        if (job->bias) {
            b.start = sums_broadcast(sum, job->bias + filter * sum_size(sum));
        }
        if (sum == TN_F32) {
            slide_band(TN_F32, job, b);
        } else {
            slide_band(TN_F64, job, b);
        }
        const int64_t offset = (plane * height + first) * pitch + job->column;
        char *written = (char *)tn_operand_data(out) + offset * stored;
        matrix_narrow(written, pitch, dtype, b.results, s->x.length, rows, width);
        cpu_block_done(call, written, rows, width, pitch);
    }
}

tn_status slide_over_planes(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    window w = window_of(call);
    const int64_t size = sum_size(out->dtype);
    planes_job job = {.call = call};
    job.bands = cpu_ceil_div(w.y.out, 4 + BAND_BYTES / size / w.x.in / w.y.stride);
    job.band_rows = cpu_ceil_div(w.y.out, job.bands);
    job.bands = cpu_ceil_div(w.y.out, job.band_rows);
    /* A very wide image is taken a range of columns at a time. The results count as rows too. */
    w.x.out = padded_columns(&w, out->dtype, 1,
                             job.band_rows * (cpu_min(w.y.stride, w.y.taps) + 1) + w.y.taps);
    tn_status status = padded_plan(call, w, job.band_rows, &job.layout);
    if (status == TN_OK) {
        status = bias_widen(call, 2, &job.bias);
    }
    if (status != TN_OK) {
        return status;
    }
    const padded_layout *s = &job.layout;
    job.results_bytes = cpu_round_up(job.band_rows * s->row_bytes, VECTORS * VECTOR_BYTES);
    job.worker_bytes =
        padded_bytes(s, 1) + job.results_bytes + cpu_round_up(s->tap_count * size, 64);
    const int64_t count = out->dims[0] * out->dims[1] * job.bands;
    const int64_t grain = 1 + 100000 / job.results_bytes / s->tap_count;
    status = scratch_per_worker(call, count, grain, job.worker_bytes, &job.scratch);
    for (; status == TN_OK && job.column < out->dims[3]; job.column += w.x.out) {
        cpu_parallel_for(cpu_pool_of(call), count, grain, slide_range, &job);
        job.layout = padded_from_column(job.layout, w.x.out);
    }
    return status;
}
