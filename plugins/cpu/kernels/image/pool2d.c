/* max_pool2d and avg_pool2d. Windows that the vector method declines are folded one by one here,
 * over their taps inside the image alone. */
#include <math.h>

#include "window.h"

typedef struct pool_job {
    const tn_call *call;
    window window;
    char *scratch;
    int64_t worker_bytes;
} pool_job;

typedef struct tap_range {
    int64_t first, count; /* a position in the image, and the taps from it on */
} tap_range;

static tap_range taps_inside(const window_axis *axis, int64_t output)
{
    const int64_t start = window_source(axis, output, 0);
    if (start >= 0 && window_source(axis, output, axis->taps - 1) < axis->in) {
        return (tap_range){start, axis->taps};
    }
    const int64_t skipped = start < 0 ? (-start - 1) / axis->dilation + 1 : 0;
    const int64_t end = start < axis->in ? (axis->in - 1 - start) / axis->dilation + 1 : 0;
    return (tap_range){start + skipped * axis->dilation, cpu_min(end, axis->taps) - skipped};
}

static void fold_line(const pool_job *job, double *folded, const char *line, bool is_f64)
{
    const window_axis *axis = &job->window.x;
    const bool is_max = job->call->op == TN_OP_MAX_POOL2D;
    for (int64_t output = 0; output < axis->out; output++) {
        const tap_range taps = taps_inside(axis, output);
        double result = folded[output];
        bool saw_nan = false;
        for (int64_t tap = 0; tap < taps.count; tap++) {
            const int64_t at = taps.first + tap * axis->dilation;
            const double value = is_f64 ? ((const double *)line)[at] : ((const float *)line)[at];
            saw_nan |= isnan(value) != 0;
            result = is_max ? (value > result ? value : result) : result + value;
        }
        folded[output] = saw_nan ? NAN : result;
    }
}

static void pool_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const pool_job *job = context;
    const window *w = &job->window;
    const tn_dtype dtype = job->call->outputs[0]->dtype;
    const bool is_max = job->call->op == TN_OP_MAX_POOL2D;
    const double divisor = is_max ? 1 : (double)w->y.taps * (double)w->x.taps;
    const matrix image = {tn_operand_data(job->call->inputs[0]), w->x.in, 1};
    char *out = tn_operand_data(job->call->outputs[0]);
    double *folded = (double *)(job->scratch + worker * job->worker_bytes);
    char *line = (char *)(folded + w->x.out);
    for (int64_t row = begin; row < end; row++) {
        for (int64_t i = 0; i < w->x.out; i++) {
            folded[i] = is_max ? -INFINITY : 0;
        }
        const tap_range taps = taps_inside(&w->y, row % w->y.out);
        for (int64_t tap = 0; tap < taps.count; tap++) {
            const int64_t y = row / w->y.out * w->y.in + taps.first + tap * w->y.dilation;
            span_widen(line, matrix_from(image, dtype, y, 0).data, dtype, 1, w->x.in);
            fold_line(job, folded, line, dtype == TN_F64);
        }
        for (int64_t i = 0; i < w->x.out; i++) {
            if (dtype == TN_F64) {
                ((double *)line)[i] = folded[i] / divisor;
            } else {
                ((float *)line)[i] = (float)(folded[i] / divisor);
            }
        }
        span_narrow(out + row * w->x.out * cpu_dtype_size(dtype), dtype, line, w->x.out);
    }
}

static tn_status pool(const tn_call *call)
{
    const tn_status status = slide_over_planes(call);
    if (status != TN_DECLINED) {
        return status;
    }
    const window w = window_of(call);
    pool_job job = {
        .call = call, .window = w, .worker_bytes = cpu_round_up((2 * w.x.out + w.x.in) * 8, 64)};
    const int64_t rows = call->outputs[0]->count / w.x.out;
    const int64_t grain = 1 + 4000 / w.x.in / w.y.taps;
    return parallel_for_with_scratch(call, rows, grain, pool_rows, &job, job.worker_bytes,
                                     &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_MAX_POOL2D, .dtypes = TN_DTYPES_FLOAT, .function = pool},
    {.op = TN_OP_AVG_POOL2D, .dtypes = TN_DTYPES_FLOAT, .function = pool},
};
CPU_KERNEL_GROUP(pool2d, kernels)
