/* Windows that stay within one plane. A band of its rows is copied with its padding, and each
 * vector of outputs then folds its taps in a register. */
#include "kernels/product/blocked.h"
#include "kernels/product/sums.h"
#include "window.h"

#define BAND_BYTES ((int64_t)24 << 10)

/* Output rows that are folded side by side, to hide the latency of each tap. */
#define ROWS 4

typedef struct planes_job {
    const tn_call *call;
    window window;
    tn_dtype dtype;
    int64_t band_rows, bands;           /* output rows, and bands per plane */
    int64_t line_bytes, out_line_bytes; /* of one row in scratch */
    int64_t padded_bytes, worker_bytes;
    const char *bias;
    char *scratch;
} planes_job;

typedef struct band {
    char *padded, *results, *weights;
    int64_t rows;
    vf32 start;
} band;

CPU_INLINE vf32 fold(tn_op op, tn_dtype sum, vf32 so_far, vf32 value, const char *weight)
{
    if (op == TN_OP_MAX_POOL2D) {
        return vf32_select(sums_equal(sum, value, value), sums_max(sum, value, so_far), value);
    }
    return sums_fma(sum, value, sums_broadcast(sum, weight), so_far);
}

CPU_INLINE void slide(tn_op op, tn_dtype sum, int stride, const planes_job *job, const band *b)
{
    const window w = job->window;
    const int64_t size = sum_size(sum), row_step = w.y.stride * job->line_bytes;
    for (int64_t row = 0; row < b->rows; row += ROWS) {
        for (int64_t at = 0; at < w.x.out * size; at += VECTOR_BYTES) {
            vf32 folded[ROWS] = {b->start, b->start, b->start, b->start};
            const char *weight = b->weights;
            for (int64_t y = 0; y < w.y.taps; y++) {
                const char *tap =
                    b->padded + row * row_step + y * w.y.dilation * job->line_bytes + at * stride;
                for (int64_t x = 0; x < w.x.taps; x++, tap += w.x.dilation * size, weight += size) {
#pragma GCC unroll 4
                    for (int i = 0; i < ROWS; i++) {
                        const vf32 value = sums_load_every(sum, stride, tap + i * row_step);
                        folded[i] = fold(op, sum, folded[i], value, weight);
                    }
                }
            }
#pragma GCC unroll 4
            for (int i = 0; i < ROWS; i++) {
                vf32_store((float *)(b->results + (row + i) * job->out_line_bytes + at), folded[i]);
            }
        }
    }
}

CPU_INLINE void fill(char *to, int64_t bytes, vf32 value)
{
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        vf32_store((float *)(to + at), value);
    }
}

CPU_INLINE void slide_band(tn_dtype sum, const planes_job *job, const band *b)
{
    const tn_op op = job->call->op;
    const window *w = &job->window;
    if (op == TN_OP_MAX_POOL2D && w->x.stride == 1) {
        slide(TN_OP_MAX_POOL2D, sum, 1, job, b);
    } else if (op == TN_OP_MAX_POOL2D) {
        slide(TN_OP_MAX_POOL2D, sum, 2, job, b);
    } else if (w->x.stride == 1) {
        slide(TN_OP_CONV2D, sum, 1, job, b);
    } else {
        slide(TN_OP_CONV2D, sum, 2, job, b);
    }
    if (op == TN_OP_AVG_POOL2D) {
        const vf32 taps = sums_splat(sum, (double)(w->y.taps * w->x.taps));
        for (int64_t at = 0; at < b->rows * job->out_line_bytes; at += VECTOR_BYTES) {
            char *result = b->results + at;
            vf32_store((float *)result, sums_div(sum, sums_load(sum, result), taps));
        }
    }
}

/* Copies the rows that the outputs from row `first` on read. The columns of padding are there. */
static void pad_band(const planes_job *job, const band *b, int64_t plane, int64_t first,
                     vf32 padding)
{
    const window *w = &job->window;
    const tn_operand *x = job->call->inputs[0];
    const int64_t channel = plane / (job->call->outputs[0]->dims[1] / x->dims[1]);
    const matrix image = {tn_operand_data(x), w->x.in, 1};
    for (int64_t line = 0; line < window_reach(&w->y, b->rows); line++) {
        const int64_t y = window_source(&w->y, first, 0) + line;
        char *to = b->padded + line * job->line_bytes;
        if (y >= 0 && y < w->y.in) {
            span_widen(to + w->x.padding * sum_size(job->dtype),
                       matrix_from(image, job->dtype, channel * w->y.in + y, 0).data, job->dtype, 1,
                       w->x.in);
        } else {
            fill(to, job->line_bytes, padding);
        }
    }
}

static void slide_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const planes_job *job = context;
    const tn_call *call = job->call;
    const window *w = &job->window;
    const tn_dtype dtype = job->dtype, sum = sum_dtype(dtype);
    const int64_t taps = w->y.taps * w->x.taps, stored = cpu_dtype_size(dtype);
    const vf32 padding = sums_splat(sum, call->op == TN_OP_MAX_POOL2D ? -INFINITY : 0);
    band b = {.padded = job->scratch + worker * job->worker_bytes, .start = padding};
    b.results = b.padded + job->padded_bytes;
    b.weights = b.results + job->band_rows * job->out_line_bytes;
    fill(b.padded, job->padded_bytes, padding);
    fill(b.weights, taps * sum_size(sum), sums_splat(sum, 1));
    for (int64_t index = begin; index < end; index++) {
        const int64_t plane = index / job->bands, first = index % job->bands * job->band_rows;
        b.rows = cpu_min(job->band_rows, w->y.out - first);
        pad_band(job, &b, plane, first, padding);
        if (call->op == TN_OP_CONV2D) {
            const int64_t filter = plane % call->outputs[0]->dims[1];
            const char *weights = tn_operand_data(call->inputs[1]);
            span_widen(b.weights, weights + filter * taps * stored, dtype, 1, taps);
            b.start = job->bias ? sums_broadcast(sum, job->bias + filter * sum_size(sum)) : padding;
        }
        if (sum == TN_F32) {
            slide_band(TN_F32, job, &b);
        } else {
            slide_band(TN_F64, job, &b);
        }
        char *out = tn_operand_data(call->outputs[0]);
        for (int64_t row = 0; row < b.rows; row++) {
            span_narrow(out + (plane * w->y.out + first + row) * w->x.out * stored, dtype,
                        b.results + row * job->out_line_bytes, w->x.out);
        }
    }
}

static bool is_compact(const window_axis *axis)
{
    return axis->padding <= axis->in + 16 && axis->stride <= 16;
}

tn_status slide_over_planes(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const window w = window_of(call);
    if (w.x.stride > 2 || w.x.out < 2 || !is_compact(&w.y) || !is_compact(&w.x)) {
        return TN_DECLINED;
    }
    const int64_t size = sum_size(out->dtype), taps = w.y.taps * w.x.taps;
    planes_job job = {.call = call, .window = w, .dtype = out->dtype};
    job.out_line_bytes = cpu_round_up(w.x.out * size, VECTOR_BYTES);
    job.line_bytes = cpu_round_up((w.x.in + 2 * w.x.padding) * size, VECTOR_BYTES);
    job.band_rows =
        cpu_round_up(cpu_min(w.y.out, 1 + BAND_BYTES / job.line_bytes / w.y.stride), ROWS);
    job.bands = cpu_ceil_div(w.y.out, job.band_rows);
    /* The last vector of a row reads on into the next row, or into these two spare vectors. */
    job.padded_bytes = window_reach(&w.y, job.band_rows) * job.line_bytes + PANEL_BYTES;
    job.worker_bytes =
        cpu_round_up(job.padded_bytes + job.band_rows * job.out_line_bytes + taps * size, 64) + 64;

    const int64_t count = out->dims[0] * out->dims[1] * job.bands;
    const int64_t grain = 1 + 30000 / (job.band_rows * w.x.out) / taps;
    const tn_status status = bias_widen(call, &job.bias);
    return status != TN_OK ? status
                           : parallel_for_with_scratch(call, count, grain, slide_range, &job,
                                                       job.worker_bytes, &job.scratch);
}
