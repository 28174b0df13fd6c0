/* max_pool2d, avg_pool2d, and max_pool without a depth. Where outputs are too few or too far apart
 * for vectors, or the padding dwarfs the image, windows are folded one by one here, over their taps
 * inside the image alone. */
#include <math.h>

#include "window.h"

typedef struct pool_job {
    const tn_call *call;
    window window;
    char *scratch;
    int64_t worker_bytes;
} pool_job;

CPU_INLINE double fold(bool is_max, double so_far, double value)
{
    return !is_max ? so_far + value : value > so_far || isnan(value) ? value : so_far;
}

CPU_INLINE double element(const char *line, int64_t at, bool is_f64)
{
    return is_f64 ? ((const double *)line)[at] : ((const float *)line)[at];
}

CPU_INLINE void fold_line(bool is_max, const window_axis *axis, double *folded, const char *line,
                          bool is_f64)
{
    for (int64_t output = 0; output < axis->out; output++) {
        const tap_range taps = taps_inside(axis, output);
        double even = folded[output], odd = is_max ? -INFINITY : 0;
        int64_t at = taps.first, left = taps.count;
        for (; left > 1; left -= 2, at += 2 * axis->dilation) {
            even = fold(is_max, even, element(line, at, is_f64));
            odd = fold(is_max, odd, element(line, at + axis->dilation, is_f64));
        }
        even = left == 1 ? fold(is_max, even, element(line, at, is_f64)) : even;
        folded[output] = fold(is_max, even, odd);
    }
}

static void pool_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const pool_job *job = context;
    const window *w = &job->window;
    const tn_dtype dtype = job->call->outputs[0]->dtype;
    const bool is_max = job->call->op != TN_OP_AVG_POOL2D;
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
            const char *from = matrix_from(image, dtype, y, 0).data;
            if (needs_widening(dtype)) {
                span_widen(line, from, dtype, 1, w->x.in);
                from = line;
            }
            if (is_max) {
                fold_line(true, &w->x, folded, from, dtype == TN_F64);
            } else {
                fold_line(false, &w->x, folded, from, dtype == TN_F64);
            }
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

static bool is_whole(const window_axis *axis)
{
    return axis->taps == axis->in && axis->padding == 0 && axis->dilation == 1 && axis->out == 1;
}

static bool is_mostly_image(const window_axis *axis)
{
    return axis->padding <= axis->in &&
           window_source(axis, axis->out - 1, axis->taps - 1) < 2 * axis->in;
}

static tn_status pool(const tn_call *call)
{
    window w = window_of(call);
    if (call->op == TN_OP_MAX_POOL && !flat_window_of(call, &w)) {
        return TN_DECLINED;
    }
    if (w.y.out * w.x.out >= 8 && w.x.stride <= 4 && is_mostly_image(&w.y) &&
        is_mostly_image(&w.x)) {
        const tn_operand *x = call->inputs[0];
        return slide_over_planes(
            &(sliding){.call = call,
                       .fold = call->op == TN_OP_AVG_POOL2D ? FOLD_MEAN : FOLD_LARGEST,
                       .dtype = x->dtype,
                       .window = w,
                       .batch = x->dims[0],
                       .groups = x->dims[1],
                       .channels = 1,
                       .filters = 1,
                       .x = tn_operand_data(x),
                       .out = tn_operand_data(call->outputs[0])});
    }
    const int64_t widened_size = needs_widening(call->inputs[0]->dtype) ? 4 : 0;
    const int64_t area = w.y.in * w.x.in;
    if (is_whole(&w.y) && is_whole(&w.x) && area * widened_size <= SCRATCH_BYTES) {
        w = (window){{1, 1, 1, 1, 0, 1}, {area, 1, area, 1, 0, 1}};
    }
    pool_job job = {.call = call,
                    .window = w,
                    .worker_bytes = cpu_round_up(w.x.out * 16 + w.x.in * widened_size, 64)};
    const int64_t rows = call->outputs[0]->count / w.x.out;
    const int64_t grain = 1 + 4000 / w.x.in / w.y.taps;
    return parallel_for_with_scratch(call, rows, grain, pool_rows, &job, job.worker_bytes,
                                     &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_MAX_POOL2D, .dtypes = TN_DTYPES_FLOAT, .function = pool},
    {.op = TN_OP_AVG_POOL2D, .dtypes = TN_DTYPES_FLOAT, .function = pool},
    {.op = TN_OP_MAX_POOL, .dtypes = TN_DTYPES_FLOAT, .function = pool, .abi_minor = 1},
};
CPU_KERNEL_GROUP(pool2d, kernels)
