/* grid_sample. The taps of a block of points are found once, and serve all the channels. See
 * real.h. */
#ifndef CPU_REAL_GRID_SAMPLE_H
#define CPU_REAL_GRID_SAMPLE_H

#include "kernels/scratch.h"
#include "real_pick.h"

enum { GRID_BLOCK = 64, MOST_AXIS_TAPS = 4 };

#if REAL_BITS == 32
#define REAL_MATH(function) function##f
#else
#define REAL_MATH(function) function
#endif

/* One tap of each point of a block. An offset is negative where the tap is outside the image. */
typedef struct block_tap {
    int32_t offsets[GRID_BLOCK];
    real weights[GRID_BLOCK];
} block_tap;

typedef struct grid_job {
    const tn_call *call;
    int64_t axis_taps, taps, blocks;
    char *scratch;
} grid_job;

/* Turns the places into those of the first taps. */
static void weigh_taps(int64_t taps, real *restrict places, block_tap *restrict axis)
{
    const real a = (real)-0.75;
    for (int64_t i = 0; i < GRID_BLOCK && taps == 1; i++) {
        places[i] = REAL_MATH(rint)(places[i]);
        axis[0].weights[i] = 1;
    }
    for (int64_t i = 0; i < GRID_BLOCK && taps == 2; i++) {
        const real before = REAL_MATH(floor)(places[i]), t = places[i] - before;
        places[i] = before;
        axis[0].weights[i] = 1 - t;
        axis[1].weights[i] = t;
    }
    for (int64_t i = 0; i < GRID_BLOCK && taps == 4; i++) {
        const real before = REAL_MATH(floor)(places[i]), t = places[i] - before, u = 1 - t;
        places[i] = before - 1;
        axis[0].weights[i] = a * t * u * u;
        axis[1].weights[i] = ((a + 2) * t - (a + 3)) * t * t + 1;
        axis[2].weights[i] = ((a + 2) * u - (a + 3)) * u * u + 1;
        axis[3].weights[i] = a * u * t * t;
    }
}

static void locate_tap(const tn_attrs *attrs, int64_t size, const real *restrict firsts, real tap,
                       int32_t *restrict offsets)
{
    const real half = attrs->coordinates == TN_COORDINATES_CORNERS ? 0 : (real)0.5;
    const real last = (real)(size - 1), period = 2 * (last + 2 * half), per_period = 1 / period;
    const int32_t outside = attrs->border == TN_BORDER_CONSTANT ? -1 : 0;
    real indices[GRID_BLOCK];
    for (int64_t i = 0; i < GRID_BLOCK; i++) {
        indices[i] = firsts[i] + tap;
    }
    if (attrs->border == TN_BORDER_REFLECT && size > 1) {
        for (int64_t i = 0; i < GRID_BLOCK; i++) {
            const real periods = REAL_MATH(rint)((indices[i] + half) * per_period);
            indices[i] = REAL_MATH(fabs)(indices[i] + half - periods * period) - half;
        }
    }
    for (int64_t i = 0; i < GRID_BLOCK; i++) {
        real inside = indices[i] > 0 ? indices[i] : 0;
        inside = inside < last ? inside : last;
        offsets[i] = (int32_t)inside | (inside == indices[i] ? 0 : outside);
    }
}

/* `to` may be `so_far` itself. */
static void cross_taps(block_tap *to, const block_tap *so_far, const block_tap *next, int32_t size)
{
    for (int64_t i = 0; i < GRID_BLOCK; i++) {
        const int32_t outer = so_far->offsets[i], inner = next->offsets[i];
        to->offsets[i] = (outer | inner) < 0 ? -1 : outer * size + inner;
        to->weights[i] = so_far->weights[i] * next->weights[i];
    }
}

static void find_taps(const grid_job *job, const real *points, int64_t count, block_tap *taps)
{
    const tn_operand *x = job->call->inputs[0];
    const tn_attrs *attrs = job->call->attrs;
    const bool corners = attrs->coordinates == TN_COORDINATES_CORNERS;
    const int32_t axes = x->rank - 2;
    for (int64_t axis = 0, found = 1; axis < axes; axis++, found *= job->axis_taps) {
        const int64_t size = x->dims[2 + axis];
        const real scale = (real)(size - corners) / 2, shift = corners ? 0 : (real)0.5;
        real places[GRID_BLOCK] = {0};
        for (int64_t i = 0; i < count; i++) {
            places[i] = (points[i * axes + axes - 1 - axis] + 1) * scale - shift;
        }
        block_tap later[MOST_AXIS_TAPS], *own = axis == 0 ? taps : later;
        weigh_taps(job->axis_taps, places, own);
        for (int64_t tap = job->axis_taps - 1; tap >= 0; tap--) {
            locate_tap(attrs, size, places, (real)tap, own[tap].offsets);
            for (int64_t each = 0; each < found && axis > 0; each++) {
                cross_taps(&taps[tap * found + each], &taps[each], &own[tap], (int32_t)size);
            }
        }
    }
}

static void sample_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const grid_job *job = context;
    const tn_operand *x = job->call->inputs[0], *grid = job->call->inputs[1];
    const int64_t points = grid->dims[1], channels = x->dims[1];
    const int64_t plane = x->count / x->dims[0] / channels;
    block_tap *taps = (block_tap *)job->scratch + worker * job->taps;
    for (int64_t block = begin; block < end; block++) {
        const int64_t member = block / job->blocks, first = block % job->blocks * GRID_BLOCK;
        const int64_t count = cpu_min(GRID_BLOCK, points - first);
        find_taps(job, (real *)tn_operand_data(grid) + (member * points + first) * grid->dims[2],
                  count, taps);
        for (int64_t row = member * channels; row < (member + 1) * channels; row++) {
            const real *image = (real *)tn_operand_data(x) + row * plane;
            real *out = (real *)tn_operand_data(job->call->outputs[0]) + row * points + first;
            for (int64_t i = 0; i < count; i += REAL_LANES) {
                vreal sum = vreal_pick(image, taps->offsets + i) * vreal_load(taps->weights + i);
                for (const block_tap *tap = taps + 1; tap < taps + job->taps; tap++) {
                    sum = vreal_fma(vreal_pick(image, tap->offsets + i),
                                    vreal_load(tap->weights + i), sum);
                }
                vreal_store_some(out + i, cpu_min(REAL_LANES, count - i), sum);
            }
        }
    }
}

static tn_status grid_sample(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    grid_job job = {.call = call,
                    .axis_taps = 1 << call->attrs->interpolation,
                    .taps = 1,
                    .blocks = cpu_ceil_div(call->inputs[1]->dims[1], GRID_BLOCK)};
    bool fits = x->count / x->dims[0] / x->dims[1] <= INT32_MAX;
    for (int32_t axis = 2; axis < x->rank; axis++) {
        job.taps *= job.axis_taps;
        fits &= x->dims[axis] <= 1 << 24; /* so that f32 holds each index */
    }
    return fits ? parallel_for_with_scratch(
                      call, x->dims[0] * job.blocks, cpu_ceil_div(128, job.taps * (x->dims[1] + 4)),
                      sample_blocks, &job, job.taps * (int64_t)sizeof(block_tap), &job.scratch)
                : TN_DECLINED;
}

#endif
