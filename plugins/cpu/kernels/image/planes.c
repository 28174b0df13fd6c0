/* Windows that stay within one plane. A band of it is padded, and each vector of outputs then folds
 * its taps in a register. The band's rows count as one, and the outputs between them are dropped.
 */
#include "kernels/product/sums.h"
#include "padded.h"

#define BAND_BYTES ((int64_t)16 << 10)

/* Vectors that are folded side by side, to hide the latency of each tap. */
#define VECTORS ((int64_t)8)

typedef struct planes_job {
    const sliding *sliding;
    padded_layout layout;
    int64_t band_rows, bands; /* rows of outputs, and bands per plane */
    int64_t column;           /* the first of the outputs that the layout is for */
    int64_t results_bytes, worker_bytes;
    char *scratch;
} planes_job;

typedef struct band {
    char *padded, *results, *weights;
    int64_t bytes; /* of the results */
    vf32 start;
} band;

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
    if (job->sliding->fold == FOLD_LARGEST) {
        slide(FOLD_LARGEST, sum, &job->layout, b);
    } else if (job->sliding->fold == FOLD_MEAN) {
        slide(FOLD_MEAN, sum, &job->layout, b);
    } else {
        slide(FOLD_WEIGHTED, sum, &job->layout, b);
    }
}

static void slide_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const planes_job *job = context;
    const sliding *s = job->sliding;
    const padded_layout *layout = &job->layout;
    const tn_dtype sum = sum_dtype(s->dtype);
    const int64_t stored = cpu_dtype_size(s->dtype), taps = layout->tap_count;
    const int64_t height = s->window.y.out, pitch = s->window.x.out;
    const int64_t width = cpu_min(layout->x.window.out, pitch - job->column);
    const double padding = s->fold == FOLD_LARGEST ? -INFINITY : 0;
    band b = {.padded = job->scratch + worker * job->worker_bytes,
              .start = sums_splat(sum, padding)};
    b.results = b.padded + padded_bytes(layout, 1);
    b.weights = b.results + job->results_bytes;
    for (int64_t index = begin; index < end; index++) {
        const int64_t plane = index / job->bands, first = index % job->bands * job->band_rows;
        const int64_t rows = cpu_min(job->band_rows, height - first);
        const int64_t filter = plane % (s->groups * s->filters);
        b.bytes = (rows - 1) * layout->row_bytes + width * sum_size(sum);
        pad_planes(layout, b.padded, plane / s->filters, 1, first, padding);
        if (s->weight) {
            span_widen(b.weights, s->weight + filter * taps * stored, s->dtype, 1, taps);
        }
        if (s->bias) {
            b.start = sums_broadcast(sum, s->bias + filter * sum_size(sum));
        }
        if (sum == TN_F32) {
            slide_band(TN_F32, job, b);
        } else {
            slide_band(TN_F64, job, b);
        }
        char *written = s->out + ((plane * height + first) * pitch + job->column) * stored;
        matrix_narrow(written, pitch, s->dtype, b.results, layout->x.length, rows, width);
        cpu_block_done(s->call, written, rows, width, pitch);
    }
}

tn_status slide_over_planes(const sliding *s)
{
    tn_status status = slide_down_strips(s);
    if (status != TN_DECLINED) {
        return status;
    }
    window w = s->window;
    const int64_t size = sum_size(s->dtype);
    planes_job job = {.sliding = s};
    job.bands = cpu_ceil_div(w.y.out, 4 + BAND_BYTES / size / w.x.in / w.y.stride);
    job.band_rows = cpu_ceil_div(w.y.out, job.bands);
    job.bands = cpu_ceil_div(w.y.out, job.band_rows);
    /* A very wide image is taken a range of columns at a time. The results count as rows too. */
    w.x.out = padded_columns(&w, s->dtype, 1,
                             job.band_rows * (cpu_min(w.y.stride, w.y.taps) + 1) + w.y.taps);
    status = padded_plan(s, w, job.band_rows, &job.layout);
    if (status != TN_OK) {
        return status;
    }
    const int64_t taps = job.layout.tap_count;
    job.results_bytes = cpu_round_up(job.band_rows * job.layout.row_bytes, VECTORS * VECTOR_BYTES);
    job.worker_bytes =
        padded_bytes(&job.layout, 1) + job.results_bytes + cpu_round_up(taps * size, 64);
    const int64_t count = s->batch * s->groups * s->filters * job.bands;
    const int64_t grain = 1 + 100000 / job.results_bytes / taps;
    status = sliding_worker_scratch(s, count, grain, job.worker_bytes, &job.scratch);
    for (; status == TN_OK && job.column < s->window.x.out; job.column += w.x.out) {
        cpu_parallel_for(cpu_pool_of(s->call), count, grain, slide_range, &job);
        job.layout = padded_from_column(job.layout, w.x.out);
    }
    return status;
}
