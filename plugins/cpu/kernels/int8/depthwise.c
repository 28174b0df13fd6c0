/* Each plane is padded and widened once, so that every load gives two neighbouring taps for a
 * vector of outputs. With a stride of 2 its i16 rows have that form already. With a stride of 1,
 * each pixel is stored beside the one that the next tap reads. */
#include "depthwise.h"

#include "kernels/image/window.h"
#include "pairs.h"
#include "product.h"

enum { MOST_FILTERS = 4, MOST_TAPS = 32, ROWS_AT_ONCE = 4 };

typedef struct depthwise_job {
    const tn_call *call;
    window w;
    int64_t filters;       /* of each plane */
    int64_t height, width; /* of a padded plane, which has room for whole vectors */
    int64_t pitch;         /* of its rows of pairs */
    char *scratch;
    int64_t worker_bytes;
} depthwise_job;

/* The weights of one filter, less their zero point, with a 0 after the last tap of a row. */
typedef int16_t filter_taps[MOST_TAPS][MOST_TAPS];

/* Writes a row less its zero point, and then up to a vector of zeros. It may read up to `end`. */
CPU_INLINE void widen_row(int16_t *to, const uint8_t *from, int64_t count, const uint8_t *end,
                          bool is_signed, const uint8_t *zero_byte)
{
    const int16_t zero = byte_value(zero_byte ? *zero_byte : 0, is_signed);
    const vi16 lanes = (vi16)(vi32_iota() * 0x20002 + 0x10000);
    int64_t i = 0;
    for (; i < count && i + VI16_LANES <= end - from; i += VI16_LANES) {
        const vi16 is_inside = lanes < (int16_t)cpu_min(count - i, VI16_LANES);
        pairs_store(to + i, pairs_centred(from + i, is_signed, zero) & is_inside);
    }
    for (; i < count; i++) {
        to[i] = (int16_t)(byte_value(from[i], is_signed) - zero);
    }
    to[count] = 0;
}

static const uint8_t *end_of(const tn_operand *x)
{
    return (const uint8_t *)tn_operand_data(x) + x->count;
}

static void pair_pixels(int16_t *restrict to, const int16_t *restrict from, int64_t count,
                        int64_t apart)
{
    for (int64_t i = 0; i < count; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[i + apart];
    }
}

/* The padding of `padded` is 0 already. It returns the rows of pairs. */
static const int16_t *widen_plane(const depthwise_job *job, int64_t plane, int16_t *padded)
{
    const window *w = &job->w;
    const tn_operand *x = job->call->inputs[0];
    const uint8_t *zero = optional_data(job->call->inputs[3]);
    const uint8_t *pixels = (const uint8_t *)tn_operand_data(x) + plane * w->y.in * w->x.in;
    for (int64_t y = 0; y < w->y.in; y++) {
        widen_row(padded + (y + w->y.padding) * job->width + w->x.padding, pixels + y * w->x.in,
                  w->x.in, end_of(x), x->dtype == TN_I8, zero);
    }
    if (w->x.stride == 2) {
        return padded;
    }
    int16_t *pairs = padded + job->height * job->width;
    pair_pixels(pairs, padded, job->height * job->width - w->x.dilation, w->x.dilation);
    return pairs;
}

static void read_filter(const depthwise_job *job, int64_t filter, filter_taps taps)
{
    const window *w = &job->w;
    const tn_operand *weight = job->call->inputs[1], *zeros = job->call->inputs[4];
    const uint8_t *from = (const uint8_t *)tn_operand_data(weight) + filter * w->y.taps * w->x.taps;
    const uint8_t *zero = optional_data(zeros);
    for (int64_t y = 0; y < w->y.taps; y++) {
        widen_row(taps[y], from + y * w->x.taps, w->x.taps, end_of(weight), weight->dtype == TN_I8,
                  zero ? zero + filter * optional_stride(zeros, 0) : NULL);
    }
}

/* One vector of each of `rows` rows of the output, which is a constant. */
CPU_INLINE void filter_vectors(const depthwise_job *job, const int16_t *pairs, filter_taps taps,
                               int32_t bias, int32_t *out, int64_t count, int rows)
{
    const window *w = &job->w;
    const int64_t tap_step = w->x.stride == 2 ? 1 : 2 * w->x.dilation;
    vu32 sums[ROWS_AT_ONCE];
    for (int r = 0; r < rows; r++) {
        sums[r] = (vu32)vi32_splat(bias);
    }
    for (int64_t y = 0; y < w->y.taps; y++) {
        for (int64_t x = 0; x < w->x.taps; x += 2) {
            const vi16 weights = pairs_repeat(&taps[y][x]);
            const int16_t *from = pairs + y * w->y.dilation * job->pitch + x * tap_step;
#pragma GCC unroll 4
            for (int r = 0; r < rows; r++) {
                const vi16 pixels = pairs_load(from + r * w->y.stride * job->pitch);
                sums[r] = pairs_multiply_add(sums[r], weights, pixels);
            }
        }
    }
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) {
        sums_store(out + r * w->x.out, count, sums[r]);
    }
}

/* The last rows and columns are computed together with some before them, where there are enough. */
CPU_INLINE void filter_plane(const depthwise_job *job, const int16_t *pairs, filter_taps taps,
                             int32_t bias, int32_t *out, int rows)
{
    const window *w = &job->w;
    for (int64_t next_row = 0; next_row < w->y.out; next_row += rows) {
        const int64_t y = cpu_min(next_row, w->y.out - rows);
        for (int64_t next = 0; next < w->x.out; next += VF32_LANES) {
            const int64_t x = cpu_max(0, cpu_min(next, w->x.out - VF32_LANES));
            filter_vectors(job, pairs + y * w->y.stride * job->pitch + 2 * x, taps, bias,
                           out + y * w->x.out + x, w->x.out - x, rows);
        }
    }
}

static void filter_planes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const depthwise_job job = *(const depthwise_job *)context;
    const tn_operand *y = job.call->outputs[0];
    const int32_t *biases = optional_data(job.call->inputs[2]);
    int16_t *padded = memset(job.scratch + worker * job.worker_bytes, 0, (size_t)job.worker_bytes);
    _Alignas(4) filter_taps taps = {0};
    for (int64_t plane = begin; plane < end; plane++) {
        const int16_t *pairs = widen_plane(&job, plane, padded);
        for (int64_t i = plane * job.filters; i < (plane + 1) * job.filters; i++) {
            const int64_t filter = i % y->dims[1];
            const int32_t bias = biases ? biases[filter] : 0;
            int32_t *out = (int32_t *)tn_operand_data(y) + i * job.w.y.out * job.w.x.out;
            read_filter(&job, filter, taps);
            if (job.w.y.out >= ROWS_AT_ONCE) {
                filter_plane(&job, pairs, taps, bias, out, ROWS_AT_ONCE);
            } else {
                filter_plane(&job, pairs, taps, bias, out, 1);
            }
        }
    }
}

tn_status int8_depthwise(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *weight = call->inputs[1];
    const window w = window_of(call);
    depthwise_job job = {.call = call,
                         .w = w,
                         .filters = weight->dims[0] / x->dims[1],
                         .height = w.y.in + 2 * w.y.padding,
                         .width = w.x.in + 2 * w.x.padding + 2 * w.x.dilation + VI16_LANES};
    const int64_t copies = w.x.stride == 1 ? 3 : 1; /* the plane, and its pairs */
    const double bytes = (double)job.height * (double)job.width * (double)copies * sizeof(int16_t);
    if (weight->dims[1] != 1 || job.filters > MOST_FILTERS || w.y.taps >= MOST_TAPS ||
        w.x.taps >= MOST_TAPS || bytes > SCRATCH_BYTES ||
        !(w.x.stride == 1 || (w.x.stride == 2 && w.x.dilation == 1))) {
        return TN_DECLINED;
    }
    job.pitch = job.width * 2 / w.x.stride;
    job.worker_bytes = cpu_round_up((int64_t)bytes, 64);
    /* A range starts by clearing the padding, so it should have several planes. */
    const int64_t planes = x->dims[0] * x->dims[1];
    const int64_t grain = cpu_max(1 + 4096 / (job.height * job.width),
                                  planes / 8 / cpu_pool_threads(cpu_pool_of(call)));
    return parallel_for_with_scratch(call, planes, grain, filter_planes, &job, job.worker_bytes,
                                     &job.scratch);
}
