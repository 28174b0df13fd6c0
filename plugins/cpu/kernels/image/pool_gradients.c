/* The gradients of max_pool2d and avg_pool2d, plane by plane. Each window adds to the pixels that
 * it came from, in an order that depends on the shapes alone. */
#include "finish.h"
#include "kernels/product/sums.h"

enum { KEPT_ROWS = 32 };

typedef struct pool_job {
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

/* A vector of windows that lie side by side. What they find in a row of the image serves every
 * window below them that covers that row too, so the last few rows' winners are kept. */
typedef struct window_strip {
    winners kept[KEPT_ROWS];
    int64_t kept_rows[KEPT_ROWS];
    int64_t first, count; /* among a row of outputs */
    int64_t first_tap, end_tap;
} window_strip;

CPU_INLINE winners winners_of_row(tn_dtype stored, const pool_job *job, const window_strip *s,
                                  const char *line)
{
    const window_axis *axis = &job->window.x;
    const vi32 lane = vi32_iota() >> (int)(stored == TN_F64);
    winners best = {.column = vi32_splat(-1)};
    for (int64_t tap = s->first_tap; tap < s->end_tap; tap++) {
        const int64_t x = window_source(axis, s->first, tap);
        const int64_t low = x >= 0 ? 0 : cpu_min(steps_within(-x, axis->stride), s->count);
        const int64_t high = x + (s->count - 1) * axis->stride < axis->in
                                 ? s->count
                                 : steps_within(axis->in - x, axis->stride);
        const vi32 inside = (lane >= (int32_t)low) & (lane < (int32_t)high);
        const vf32 values = load_windows(stored, job, line + x * cpu_dtype_size(stored), inside);
        challenge(sum_dtype(stored), &best, (winners){values, best.row, ~inside | (int32_t)tap});
    }
    return best;
}

CPU_INLINE void route_strip(tn_dtype stored, const pool_job *job, window_strip *s, int64_t plane,
                            char *sums)
{
    const window *w = &job->window;
    const tn_dtype sum = sum_dtype(stored);
    const int64_t size = cpu_dtype_size(stored), words = sum_size(sum) / 4;
    memset(s->kept_rows, -1, sizeof s->kept_rows);
    for (int64_t row = 0; row < w->y.out; row++) {
        const tap_range rows = taps_inside(&w->y, row);
        winners best = {.column = vi32_splat(-1)};
        for (int64_t i = 0, y = rows.first; i < rows.count; i++, y += w->y.dilation) {
            winners *kept = &s->kept[y % KEPT_ROWS];
            if (s->kept_rows[y % KEPT_ROWS] != y) {
                s->kept_rows[y % KEPT_ROWS] = y;
                *kept =
                    winners_of_row(stored, job, s, job->x + (plane * w->y.in + y) * w->x.in * size);
            }
            challenge(sum, &best, (winners){kept->value, vi32_splat((int32_t)i), kept->column});
        }
        const char *from = job->gradient + ((plane * w->y.out + row) * w->x.out + s->first) * size;
        const vf32 gradients = sums_load_first(stored, from, s->count);
        for (int64_t i = 0; i < s->count; i++) {
            if (best.column[i * words] >= 0) {
                const int64_t y = rows.first + best.row[i * words] * w->y.dilation;
                const int64_t x = window_source(&w->x, s->first + i, best.column[i * words]);
                add_at(sum, sums, y * w->x.in + x, (const char *)&gradients, i);
            }
        }
    }
}

static void route_plane(const pool_job *job, int64_t plane, char *sums)
{
    const window_axis *axis = &job->window.x;
    window_strip s;
    for (s.first = 0; s.first < axis->out; s.first += s.count) {
        s.count = cpu_min(sum_lanes(sum_dtype(job->dtype)), axis->out - s.first);
        const tap_range leftmost = taps_inside(axis, s.first);
        s.first_tap = taps_inside(axis, s.first + s.count - 1).skipped;
        s.end_tap = leftmost.skipped + leftmost.count;
        if (job->dtype == TN_F32) {
            route_strip(TN_F32, job, &s, plane, sums);
        } else if (job->dtype == TN_F64) {
            route_strip(TN_F64, job, &s, plane, sums);
        } else if (job->dtype == TN_F16) {
            route_strip(TN_F16, job, &s, plane, sums);
        } else {
            route_strip(TN_BF16, job, &s, plane, sums);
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

static void share_plane(const pool_job *job, int64_t plane, char *scratch, char *sums)
{
    const window *w = &job->window;
    for (int64_t row = 0; row < w->y.out; row++) {
        const int64_t first = (plane * w->y.out + row) * w->x.out;
        span_widen(scratch, job->gradient + first * cpu_dtype_size(job->dtype), job->dtype, 1,
                   w->x.out);
        if (job->dtype == TN_F64) {
            share_row(TN_F64, w, row, scratch, scratch + job->line_bytes, sums);
        } else {
            share_row(TN_F32, w, row, scratch, scratch + job->line_bytes, sums);
        }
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
        if (job->x) {
            route_plane(job, plane, sums);
        } else {
            share_plane(job, plane, scratch, sums);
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
    pool_job job = {.window = window_between(call->attrs, out, gradient),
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
    /* A lone window's stride means nothing, and a short one is loaded more quickly. */
    job.window.x.stride = w->x.out == 1 ? 1 : w->x.stride;
    job.line_bytes = job.x ? 0 : cpu_round_up(cpu_max(w->x.in, w->x.out) * size, 64);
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
