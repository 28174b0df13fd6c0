/* The gradients of max_pool2d and avg_pool2d, plane by plane. Each window adds to the pixels that
 * it came from, in the order of the windows. */
#include "finish.h"
#include "kernels/product/sums.h"

typedef struct pool_job {
    const tn_call *call;
    window window;
    const char *gradient, *x, *x_end; /* the last two are NULL for avg_pool2d */
    char *out;
    tn_dtype dtype;
    int64_t line_bytes, worker_bytes;
    char *scratch;
} pool_job;

CPU_INLINE void add_at(tn_dtype sum, char *to, int64_t at, const char *from, int64_t source)
{
    if (sum == TN_F64) {
        ((double *)to)[at] += ((const double *)from)[source];
    } else {
        ((float *)to)[at] += ((const float *)from)[source];
    }
}

/* Every `stride`th element from `from` on, in those lanes that are `inside`. */
static CPU_NOINLINE vf32 load_lanes(tn_dtype stored, const char *from, int64_t stride, vi32 inside)
{
    const int64_t size = cpu_dtype_size(stored), words = sum_size(stored) / 4;
    char elements[VECTOR_BYTES] = {0};
    for (int64_t lane = 0; lane * words < VF32_LANES; lane++) {
        if (inside[lane * words]) {
            memcpy(elements + lane * size, from + lane * stride * size, (size_t)size);
        }
    }
    return sums_load(stored, elements);
}

CPU_INLINE vf32 load_windows(tn_dtype stored, const pool_job *job, const char *from, vi32 inside)
{
    const int64_t stride = job->window.x.stride;
    const int64_t bytes = sum_lanes(sum_dtype(stored)) * cpu_dtype_size(stored);
    if (stride > 2 || from < job->x || job->x_end - from < 2 * bytes) {
        return load_lanes(stored, from, stride, inside);
    }
    const vf32 first = sums_load(stored, from);
    return stride == 1 ? first
                       : (vf32)even_lanes(stored == TN_F64, (vi32)first,
                                          (vi32)sums_load(stored, from + bytes));
}

/* For each lane's window: its largest value so far, and that one's tap, or -1. */
typedef struct winners {
    vf32 value;
    vi32 row, column;
} winners;

/* A later pixel wins if it is larger, or NaN, or the first that is no padding. */
CPU_INLINE void challenge(tn_dtype sum, winners *best, winners later)
{
    const vi32 is_larger =
        sum == TN_F32 ? later.value > best->value : (vi32)((vf64)later.value > (vf64)best->value);
    const vi32 wins = (later.column >= 0) &
                      (is_larger | ~sums_equal(sum, later.value, later.value) | (best->column < 0));
    best->value = vf32_select(wins, later.value, best->value);
    best->row = vi32_select(wins, later.row, best->row);
    best->column = vi32_select(wins, later.column, best->column);
}

/* The taps of `count` windows of a row, from number `first` on, that give their maxima. */
CPU_INLINE winners find_winners(tn_dtype stored, const pool_job *job, const char *plane,
                                int64_t row, int64_t first, int64_t count)
{
    const window *w = &job->window;
    const tn_dtype sum = sum_dtype(stored);
    const tap_range rows = taps_inside(&w->y, row);
    const int64_t size = cpu_dtype_size(stored), start = window_source(&w->x, first, 0);
    const tap_range last = taps_inside(&w->x, first + count - 1), own = taps_inside(&w->x, first);
    const int64_t first_tap = last.skipped, end_tap = own.skipped + own.count;
    const vi32 lane = vi32_iota() >> (int)(stored == TN_F64), none = vi32_splat(-1);
    winners best = {.column = none};
    for (int64_t y = 0; y < rows.count; y++) {
        const char *line = plane + (rows.first + y * w->y.dilation) * w->x.in * size;
        winners of_row = {.row = vi32_splat((int32_t)y), .column = none};
        for (int64_t tap = first_tap; tap < end_tap; tap++) {
            const int64_t x = start + tap * w->x.dilation;
            const int64_t low = x < 0 ? steps_within(-x, w->x.stride) : 0;
            const int64_t high = x + (count - 1) * w->x.stride < w->x.in
                                     ? count
                                     : steps_within(w->x.in - x, w->x.stride);
            const vi32 inside = (lane >= (int32_t)cpu_min(low, count)) & (lane < (int32_t)high);
            challenge(sum, &of_row,
                      (winners){load_windows(stored, job, line + x * size, inside), of_row.row,
                                ~inside | (int32_t)tap});
        }
        challenge(sum, &best, of_row);
    }
    return best;
}

CPU_INLINE void route_row(tn_dtype stored, const pool_job *job, const char *plane, int64_t row,
                          const char *gradients, char *sums)
{
    const window *w = &job->window;
    const tn_dtype sum = sum_dtype(stored);
    const int64_t lanes = sum_lanes(sum), top = taps_inside(&w->y, row).first;
    for (int64_t first = 0; first < w->x.out; first += lanes) {
        const int64_t count = cpu_min(lanes, w->x.out - first);
        const winners best = find_winners(stored, job, plane, row, first, count);
        for (int64_t i = 0; i < count; i++) {
            const int64_t word = i * (VF32_LANES / lanes);
            if (best.column[word] >= 0) {
                const int64_t y = top + best.row[word] * w->y.dilation;
                const int64_t x = window_source(&w->x, first + i, best.column[word]);
                add_at(sum, sums, y * w->x.in + x, gradients, first + i);
            }
        }
    }
}

/* The windows of a row are spread along `line` first, which is then added to each of their rows. */
CPU_INLINE void share_row(tn_dtype sum, const window *w, int64_t row, char *gradients, char *line,
                          char *sums)
{
    const int64_t size = sum_size(sum);
    const vf32 taps = sums_splat(sum, (double)w->y.taps * (double)w->x.taps);
    for (int64_t at = 0; at < w->x.out * size; at += VECTOR_BYTES) {
        const vf32 some = load_words(gradients + at, (w->x.out * size - at) / 4);
        vf32_store((float *)(gradients + at), sums_div(sum, some, taps));
    }
    memset(line, 0, (size_t)(w->x.in * size));
    for (int64_t i = 0; i < w->x.out; i++) {
        const tap_range columns = taps_inside(&w->x, i);
        for (int64_t x = 0; x < columns.count; x++) {
            add_at(sum, line, columns.first + x, gradients, i);
        }
    }
    const tap_range rows = taps_inside(&w->y, row);
    for (int64_t y = rows.first; y < rows.first + rows.count; y++) {
        span_add(sums + y * w->x.in * size, line, sum, w->x.in);
    }
}

static void pool_row(const pool_job *job, int64_t plane, int64_t row, char *scratch, char *sums)
{
    const window *w = &job->window;
    const int64_t size = cpu_dtype_size(job->dtype);
    span_widen(scratch, job->gradient + (plane * w->y.out + row) * w->x.out * size, job->dtype, 1,
               w->x.out);
    const char *x = job->x ? job->x + plane * window_inputs(w) * size : NULL;
    if (!x && job->dtype == TN_F64) {
        share_row(TN_F64, w, row, scratch, scratch + job->line_bytes, sums);
    } else if (!x) {
        share_row(TN_F32, w, row, scratch, scratch + job->line_bytes, sums);
    } else if (job->dtype == TN_F32) {
        route_row(TN_F32, job, x, row, scratch, sums);
    } else if (job->dtype == TN_F64) {
        route_row(TN_F64, job, x, row, scratch, sums);
    } else if (job->dtype == TN_F16) {
        route_row(TN_F16, job, x, row, scratch, sums);
    } else {
        route_row(TN_BF16, job, x, row, scratch, sums);
    }
}

static void pool_planes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const pool_job *job = context;
    const int64_t area = window_inputs(&job->window);
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t plane = begin; plane < end; plane++) {
        char *out = job->out + plane * area * cpu_dtype_size(job->dtype);
        char *sums = needs_widening(job->dtype) ? scratch + 2 * job->line_bytes : out;
        memset(sums, 0, (size_t)(area * sum_size(job->dtype)));
        for (int64_t row = 0; row < job->window.y.out; row++) {
            pool_row(job, plane, row, scratch, sums);
        }
        if (sums != out) {
            span_narrow(out, job->dtype, sums, area);
        }
    }
}

/* Up to a vector of pixels of two rows of f32, in windows of 2 by 2 that tile them. Each pixel asks
 * for itself whether it wins, so nothing is scattered. */
CPU_INLINE void route_squares(float *to, const float *x, int64_t width, const float *gradient,
                              int64_t count)
{
    const vi32 is_right = (vi32_iota() & 1) != 0;
    vf32 best[2];
    vi32 right_wins[2];
#pragma GCC unroll 2
    for (int64_t y = 0; y < 2; y++) {
        const vi32 row = (vi32)load_words((const char *)(x + y * width), count);
        const vf32 left = (vf32)pick_words(row, row, vi32_iota() & ~1);
        const vf32 right = (vf32)pick_words(row, row, vi32_iota() | 1);
        right_wins[y] = (right > left) | vf32_is_nan(right);
        best[y] = vf32_select(right_wins[y], right, left);
    }
    const vi32 lower_wins = (best[1] > best[0]) | vf32_is_nan(best[1]);
    const vf32 some = load_words((const char *)gradient, count / 2);
    const vi32 doubled = (vi32)vf32_interleave(some, some, 0);
    store_words((char *)to, count, (vf32)(doubled & ~(right_wins[0] ^ is_right) & ~lower_wins));
    store_words((char *)(to + width), count,
                (vf32)(doubled & ~(right_wins[1] ^ is_right) & lower_wins));
}

static void halve_planes(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const pool_job *job = context;
    const int64_t width = job->window.x.in, rows = job->window.y.out;
    for (int64_t row = begin * rows; row < end * rows; row++) {
        for (int64_t x = 0; x < width; x += VF32_LANES) {
            const int64_t at = 2 * row * width + x;
            route_squares((float *)job->out + at, (const float *)job->x + at, width,
                          (const float *)job->gradient + (row * width + x) / 2,
                          cpu_min(VF32_LANES, width - x));
        }
    }
}

static bool halves(const window_axis *axis)
{
    return axis->taps == 2 && axis->stride == 2 && axis->padding == 0 && axis->dilation == 1 &&
           axis->in % 2 == 0;
}

static tn_status pool_gradient(const tn_call *call)
{
    const tn_operand *gradient = call->inputs[0], *out = call->outputs[0];
    pool_job job = {.call = call,
                    .window = window_between(call->attrs, out, gradient),
                    .gradient = tn_operand_data(gradient),
                    .out = tn_operand_data(out),
                    .dtype = out->dtype};
    const window *w = &job.window;
    const int64_t planes = out->dims[0] * out->dims[1], size = sum_size(job.dtype);
    if (call->op == TN_OP_MAX_POOL2D_GRADIENT) {
        job.x = tn_operand_data(call->inputs[1]);
        job.x_end = job.x + out->count * cpu_dtype_size(job.dtype);
    }
    if (job.x && job.dtype == TN_F32 && halves(&w->y) && halves(&w->x)) {
        cpu_parallel_for(cpu_pool_of(call), planes, 1 + 16384 / window_inputs(w), halve_planes,
                         &job);
        return TN_OK;
    }
    job.line_bytes = cpu_round_up(cpu_max(w->x.in, w->x.out) * size, 64);
    job.worker_bytes = 2 * job.line_bytes +
                       (needs_widening(job.dtype) ? cpu_round_up(window_inputs(w) * size, 64) : 0);
    return parallel_for_with_scratch(call, planes, 1 + 2048 / window_inputs(w), pool_planes, &job,
                                     job.worker_bytes, &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_MAX_POOL2D_GRADIENT,
     .dtypes = TN_DTYPES_FLOAT,
     .function = pool_gradient,
     .abi_minor = 1},
    {.op = TN_OP_AVG_POOL2D_GRADIENT,
     .dtypes = TN_DTYPES_FLOAT,
     .function = pool_gradient,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(pool_gradients, kernels)
