/* Depthwise convolutions and max pools with a small square window, in f32 and on the image as it
 * lies. A *strip* is one vector of outputs wide. Going down it, each row of the image is loaded
 * once for all the outputs that see it, whose sums wait in registers.
 *
 * A load takes in whatever lies beside a row, and a mask turns that into padding. Rows of padding
 * are skipped, which changes nothing while the weights are finite. */
#include "finish.h"
#include "kernels/product/sums.h"
#include "kernels/simd/bytes.h"

enum { MOST_TAPS = 7 };

/* About the input of one run. A plane of up to four times as much is not cut. */
#define RUN_BYTES ((int64_t)16 << 10)

/* The most elements that are loaded before a row or after it. */
#define SLACK ((int64_t)4 * (VF32_LANES + MOST_TAPS))

/* Some whole planes, or a band of rows of one. */
typedef struct run {
    const float *from; /* row `first_input` of the first plane */
    float *to;         /* row `first_output` of it */
    int64_t planes, filter;
    int64_t first_input, first_output, rows;
    const cpu_finish *finish;
} run;

typedef struct strips_job {
    const sliding *sliding;
    void (*slide)(const struct strips_job *job, const run *r);
    const float *weights;
    int64_t run_planes, bands, band_rows;
    int64_t staged_bytes, worker_bytes;
    char *scratch;
} strips_job;

/* The constants that make an instance of the loop. */
typedef struct form {
    window_fold fold;
    int taps, stride;
} form;

typedef struct strip {
    vi32 inside[MOST_TAPS]; /* the lanes in which each tap of a row meets a pixel */
    vf32 sums[MOST_TAPS];   /* the newest output comes first */
} strip;

CPU_INLINE vf32 load_tap(form f, const float *row, int tap)
{
    if (f.stride == 1) {
        return vf32_load(row + tap);
    }
    const float *pair = row + tap - tap % 2;
    const vi32 low = (vi32)vf32_load(pair), high = (vi32)vf32_load(pair + VF32_LANES);
    return (vf32)(tap % 2 ? odd_words(low, high) : even_lanes(false, low, high));
}

/* A NaN wins, and of equal values the earlier one. */
CPU_INLINE vf32 larger(vf32 earlier, vf32 later)
{
    return vf32_select(vf32_is_nan(later), later, vf32_max(later, earlier));
}

/* Takes in a row of the image, which is row `phase` of the newest output's window. */
CPU_INLINE void fold_row(form f, strip *s, const float *row, int phase, const vf32 *weights)
{
    vf32 largest = {0};
#pragma GCC unroll 7
    for (int x = 0; x < f.taps; x++) {
        const vf32 padding = vf32_splat(f.fold == FOLD_LARGEST ? -INFINITY : 0);
        const vf32 loaded = load_tap(f, row, x);
        const vf32 value = f.fold == FOLD_LARGEST ? vf32_select(s->inside[x], loaded, padding)
                                                  : (vf32)(s->inside[x] & (vi32)loaded);
        largest = x == 0 ? value : larger(largest, value);
#pragma GCC unroll 7
        for (int y = phase; y < f.taps; y += f.stride) {
            vf32 *sum = &s->sums[y / f.stride];
            if (f.fold == FOLD_WEIGHTED) {
                *sum = vf32_fma(value, weights[y * f.taps + x], *sum);
            } else if (x == f.taps - 1) {
                *sum = larger(*sum, largest);
            }
        }
    }
}

/* `from` and `to` are the strip's first column in the run's first rows. `ahead` is how far from
 * them lies what it fetches for the next run. */
CPU_INLINE void slide_strip(form f, const window *w, const run *r, strip *s, const float *from,
                            float *to, int64_t words, const vf32 *weights, vf32 start,
                            const float *ahead)
{
    const int waiting = (f.taps - 1) / f.stride;
    const int64_t height = w->y.in, width = w->x.in, pitch = w->x.out, rows = r->rows;
    const cpu_finish *finish = r->finish;
    int64_t y = window_source(&w->y, r->first_output, 0);
    const int64_t end = cpu_min(height, y + (rows - 1) * f.stride + f.taps);
    int64_t at = (y - r->first_input) * width;
#pragma GCC unroll 7
    for (int i = 0; i <= waiting; i++) {
        s->sums[i] = start;
    }
    for (int64_t done = -waiting; done < rows; done++) {
#pragma GCC unroll 2
        for (int phase = 0; phase < f.stride; phase++, y++, at += width) {
            if (y >= 0 && y < end) {
                fold_row(f, s, from + at, phase, weights);
                __builtin_prefetch(ahead, 0, 2);
                ahead += VF32_LANES * f.stride;
                if (f.stride > 1) {
                    __builtin_prefetch(ahead - VF32_LANES, 0, 2);
                }
            }
        }
        if (done >= 0) {
            const vf32 sum = s->sums[waiting];
            store_words((char *)to, words, finish ? finished(finish, sum, (char *)to, words) : sum);
            to += pitch;
        }
#pragma GCC unroll 7
        for (int i = waiting; i > 0; i--) {
            s->sums[i] = s->sums[i - 1];
        }
        s->sums[0] = start;
    }
}

CPU_INLINE void slide(form f, const strips_job *job, const run *given)
{
    const window w = job->sliding->window;
    const run r = *given;
    const float *bias = (const float *)job->sliding->bias;
    const int64_t filters = job->sliding->groups * job->sliding->filters;
    const int64_t input_rows = cpu_min(r.rows * f.stride, w.y.in);
    int64_t filter = r.filter;
    for (int64_t plane = 0; plane < r.planes; plane++) {
        vf32 weights[MOST_TAPS * MOST_TAPS];
        vf32 start = vf32_splat(f.fold == FOLD_LARGEST ? -INFINITY : 0);
        if (f.fold == FOLD_WEIGHTED) {
#pragma GCC unroll 49
            for (int tap = 0; tap < f.taps * f.taps; tap++) {
                weights[tap] = vf32_splat(job->weights[filter * f.taps * f.taps + tap]);
            }
            start = bias ? vf32_splat(bias[filter]) : start;
        }
        const float *from = r.from + plane * window_inputs(&w);
        for (int64_t x = 0; x < w.x.out; x += VF32_LANES) {
            const int64_t source = x * f.stride - w.x.padding;
            strip s;
#pragma GCC unroll 7
            for (int tap = 0; tap < f.taps; tap++) {
                const vi32 columns = vi32_iota() * f.stride + (int32_t)(source + tap);
                s.inside[tap] = (vu32)columns < (uint32_t)w.x.in;
            }
            slide_strip(f, &w, &r, &s, from + source, r.to + plane * window_outputs(&w) + x,
                        w.x.out - x, weights, start, from + (w.x.in + x * f.stride) * input_rows);
        }
        filter = filter + 1 == filters ? 0 : filter + 1;
    }
}

/* clang-format off */
#define EACH_FORM(X) \
    X(WEIGHTED, 3, 1) X(WEIGHTED, 3, 2) X(WEIGHTED, 5, 1) X(WEIGHTED, 5, 2) X(WEIGHTED, 7, 1) \
    X(LARGEST, 2, 2) X(LARGEST, 3, 1) X(LARGEST, 3, 2)
/* clang-format on */

#define INSTANCE(fold, taps, stride)                                                               \
    static void slide_##fold##_##taps##_##stride(const strips_job *job, const run *r)              \
    {                                                                                              \
        slide((form){FOLD_##fold, taps, stride}, job, r);                                          \
    }
EACH_FORM(INSTANCE)

#define INSTANCE_ROW(fold, taps, stride)                                                           \
    {{FOLD_##fold, taps, stride}, slide_##fold##_##taps##_##stride},
static const struct {
    form form;
    void (*slide)(const strips_job *job, const run *r);
} instances[] = {EACH_FORM(INSTANCE_ROW)};

/* Halves go through scratch, and so does a run whose loads would leave the image's buffer. */
static void slide_run(const strips_job *job, int64_t plane, run r, char *scratch)
{
    const sliding *s = job->sliding;
    const window *w = &s->window;
    const int64_t last = window_source(&w->y, r.first_output + r.rows - 1, w->y.taps - 1);
    r.first_input = cpu_min(cpu_max(window_source(&w->y, r.first_output, 0), 0), w->y.in);
    const int64_t rows = cpu_max(cpu_min(last + 1, w->y.in) - r.first_input, 0);
    const int64_t source = plane / s->filters * window_inputs(w) + r.first_input * w->x.in;
    const int64_t count = (r.planes - 1) * window_inputs(w) + rows * w->x.in;
    const int64_t offset = plane * window_outputs(w) + r.first_output * w->x.out;
    const int64_t results = r.planes * r.rows * w->x.out;
    const bool narrow = needs_widening(s->dtype);
    if (narrow || source < SLACK || source + count + SLACK > sliding_count(s)) {
        float *staged = (float *)scratch + SLACK;
        span_widen(staged, s->x + source * cpu_dtype_size(s->dtype), s->dtype, 1, count);
        r.from = staged;
    } else {
        r.from = (const float *)s->x + source;
    }
    r.to = narrow ? (float *)(scratch + job->staged_bytes) : (float *)s->out + offset;
    r.finish = cpu_finish_of(s->call);
    job->slide(job, &r);
    if (narrow) {
        deliver(s, offset, (char *)r.to, results, 1, results);
    } else if (!r.finish) {
        cpu_block_done(s->call, r.to, 1, results, results);
    }
}

static void slide_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const strips_job *job = context;
    const sliding *s = job->sliding;
    const int64_t filters = s->groups * s->filters;
    for (int64_t index = begin; index < end; index++) {
        const int64_t plane = index / job->bands * job->run_planes;
        const int64_t first = index % job->bands * job->band_rows;
        const run r = {.planes = cpu_min(job->run_planes, s->batch * filters - plane),
                       .filter = plane % filters,
                       .first_output = first,
                       .rows = cpu_min(job->band_rows, s->window.y.out - first)};
        slide_run(job, plane, r, job->scratch + worker * job->worker_bytes);
    }
}

static bool fits(const window_axis *axis, form f)
{
    return axis->taps == f.taps && axis->stride == f.stride && axis->dilation == 1 &&
           axis->padding >= 0 && axis->padding < f.taps &&
           window_source(axis, axis->out - 1, 0) < axis->in;
}

static tn_status get_weights(const sliding *s, strips_job *job)
{
    const int64_t count = s->groups * s->filters * window_taps(&s->window);
    float *widened = NULL;
    if (needs_widening(s->dtype)) {
        if (count * 4 > SCRATCH_BYTES / 2) {
            return TN_DECLINED;
        }
        const tn_status status = sliding_scratch(s, count * 4, (void **)&widened);
        if (status != TN_OK) {
            return status;
        }
        span_widen(widened, s->weight, s->dtype, 1, count);
    }
    job->weights = widened ? widened : (const float *)s->weight;
    return are_finite(job->weights, count) ? TN_OK : TN_DECLINED;
}

tn_status slide_down_strips(const sliding *s)
{
    const window *w = &s->window;
    strips_job job = {.sliding = s};
    for (size_t i = 0; i < CPU_COUNT_OF(instances); i++) {
        const form f = instances[i].form;
        if (f.fold == s->fold && fits(&w->y, f) && fits(&w->x, f)) {
            job.slide = instances[i].slide;
        }
    }
    if (!job.slide || s->dtype == TN_F64 || w->x.in * 4 > RUN_BYTES) {
        return TN_DECLINED;
    }
    const tn_status status = s->weight ? get_weights(s, &job) : TN_OK;
    if (status != TN_OK) {
        return status;
    }
    const int64_t plane_bytes = 4 * window_inputs(w), planes = s->batch * s->groups * s->filters;
    const int64_t most_rows = cpu_max(4 * RUN_BYTES / (4 * w->x.in * w->y.stride), 16);
    job.bands = cpu_ceil_div(w->y.out, most_rows);
    job.band_rows = cpu_ceil_div(w->y.out, job.bands);
    job.bands = cpu_ceil_div(w->y.out, job.band_rows);
    const bool joins = s->filters == 1 && job.bands == 1;
    job.run_planes = joins ? cpu_max(cpu_min(RUN_BYTES / plane_bytes, planes / 8), 1) : 1;
    const int64_t rows = joins ? w->y.in : (job.band_rows - 1) * w->y.stride + w->y.taps;
    const int64_t results = job.run_planes * job.band_rows * w->x.out;
    job.staged_bytes = cpu_round_up(4 * (job.run_planes * rows * w->x.in + 2 * SLACK), 64);
    job.worker_bytes = job.staged_bytes + cpu_round_up(4 * (results + VF32_LANES), 64);
    const int64_t count = cpu_ceil_div(planes, job.run_planes) * job.bands;
    const int64_t vectors = job.run_planes * job.band_rows * cpu_ceil_div(w->x.out, VF32_LANES);
    return sliding_for(s, count, 1 + 4000 / vectors / window_taps(w), slide_range, &job,
                       job.worker_bytes, &job.scratch);
}
