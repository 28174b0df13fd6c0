/* sum, mean and var, and the sums that the norms use. See real.h. */
#ifndef CPU_REAL_SUM_H
#define CPU_REAL_SUM_H

#include "kernels/real/real.h"
#include "reduce.h"

/* The sum of at most REAL_RUN values. */
CPU_INLINE real run_sum(const real *x, int64_t count)
{
    vreal sums[4] = {0};
    int64_t i = 0;
    for (; i + 8 * REAL_LANES <= count; i += 8 * REAL_LANES) {
        for (int64_t k = 0; k < 4; k++) {
            const real *pair = x + i + 2 * k * REAL_LANES;
            sums[k] += vreal_load(pair) + vreal_load(pair + REAL_LANES);
        }
    }
    vreal rest = {0};
    for (; i + REAL_LANES <= count; i += REAL_LANES) {
        rest += vreal_load(x + i);
    }
    if (i < count) {
        rest += vreal_load_some(x + i, count - i, 0);
    }
    return vreal_sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]) + rest);
}

/* Sums of the distances from a centre, and of their squares. */
typedef struct deviations {
    double sum, squares;
} deviations;

CPU_INLINE void add_deviation(vreal distance, vreal *sum, vreal *squares)
{
    *sum += distance;
    *squares = vreal_fma(distance, distance, *squares);
}

CPU_INLINE deviations deviations_from(real centre, const real *x, int64_t count)
{
    deviations total = {0, 0};
    for (int64_t i = 0; i < count;) {
        const int64_t end = cpu_min(i + REAL_RUN, count);
        vreal sums[4] = {0};
        vreal squares[4] = {0};
        for (; i + 4 * REAL_LANES <= end; i += 4 * REAL_LANES) {
            for (int64_t k = 0; k < 4; k++) {
                add_deviation(vreal_load(x + i + k * REAL_LANES) - centre, &sums[k], &squares[k]);
            }
        }
        for (; i < end; i += REAL_LANES) {
            vreal some = vreal_load_some(x + i, cpu_min(REAL_LANES, end - i), centre);
            add_deviation(some - centre, &sums[0], &squares[0]);
        }
        total.sum += vreal_sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
        total.squares += vreal_sum_lanes((squares[0] + squares[1]) + (squares[2] + squares[3]));
    }
    return total;
}

/* The mean, as near as `real` gets. */
CPU_INLINE real centre_of(const real *x, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i += REAL_RUN) {
        sum += run_sum(x + i, cpu_min(REAL_RUN, count - i));
    }
    return (real)(sum * (1 / (double)count));
}

typedef struct moments {
    double shift;   /* from the centre to the mean */
    double squares; /* of the distances from the mean, summed */
} moments;

CPU_INLINE moments moments_about(real centre, const real *x, int64_t count)
{
    const deviations spread = deviations_from(centre, x, count);
    const double shift = spread.sum * (1 / (double)count);
    const double squares = spread.squares - (isinf(spread.squares) ? 0 : spread.sum * shift);
    return (moments){shift, squares < 0 ? 0 : squares};
}

/* A sum's value is an f64. That is ample for f32; for f64 the extra keeps each addition's error. */
CPU_INLINE void accumulate(double *value, double *error, double term)
{
    const double sum = *value + term;
    if (REAL_BITS == 64) {
        const double taken = sum - *value;
        *error += (*value - (sum - taken)) + (term - taken);
    }
    *value = sum;
}

static void sum_along(const reduce_state *state, const reduce_block *block)
{
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        const real *x = (const real *)block->data + lane * block->pitch;
        for (int64_t i = 0; i < block->steps; i += REAL_RUN) {
            accumulate((double *)state->values + lane, (double *)state->extras + lane,
                       run_sum(x + i, cpu_min(REAL_RUN, block->steps - i)));
        }
    }
}

static void add_eight_rows(double *restrict values, double *restrict errors, const real *x,
                           int64_t pitch, int64_t lanes)
{
    for (int64_t l = 0; l < lanes; l++) {
        const real *at = x + l;
        accumulate(&values[l], &errors[l],
                   ((at[0] + at[pitch]) + (at[2 * pitch] + at[3 * pitch])) +
                       ((at[4 * pitch] + at[5 * pitch]) + (at[6 * pitch] + at[7 * pitch])));
    }
}

static void add_row(double *restrict values, double *restrict errors, const real *x, int64_t lanes)
{
    for (int64_t l = 0; l < lanes; l++) {
        accumulate(&values[l], &errors[l], x[l]);
    }
}

static void sum_across(const reduce_state *state, const reduce_block *block)
{
    int64_t step = 0;
    const real *x = block->data;
    for (; step + 8 <= block->steps; step += 8) {
        add_eight_rows(state->values, state->extras, x + step * block->pitch, block->pitch,
                       block->lanes);
    }
    for (; step < block->steps; step++) {
        add_row(state->values, state->extras, x + step * block->pitch, block->lanes);
    }
}

static void sum_merge(const reduce_state *state, const reduce_state *later,
                      const reduce_block *block)
{
    double *values = state->values;
    double *errors = state->extras;
    for (int64_t l = 0, lanes = block->lanes; l < lanes; l++) {
        accumulate(&values[l], &errors[l], ((const double *)later->values)[l]);
        if (REAL_BITS == 64) {
            errors[l] += ((const double *)later->extras)[l];
        }
    }
}

/* An infinite sum's error is NaN. */
static void sum_finish(const reduce_state *state, int64_t lanes, int64_t steps)
{
    double *values = state->values;
    for (int64_t l = 0; REAL_BITS == 64 && l < lanes; l++) {
        const double error = ((const double *)state->extras)[l];
        values[l] += isfinite(error) ? error : 0;
    }
    if (state->call->op == TN_OP_MEAN) {
        for (int64_t l = 0; l < lanes; l++) {
            values[l] /= (double)steps;
        }
    }
}

/* var's value is the sum of squared distances from the mean, and its extra is the mean. This adds
 * `count` more steps to the `before` that they describe. */
CPU_INLINE void pool_moments(double *squares, double *mean, int64_t before, double more_squares,
                             double more_mean, int64_t count)
{
    const double share = (double)count / (double)(before + count);
    const double gap = more_mean - *mean;
    *mean += gap * share;
    *squares += more_squares + gap * (share * (double)before) * gap;
}

static void var_along(const reduce_state *state, const reduce_block *block)
{
    for (int64_t lane = 0; lane < block->lanes; lane++) {
        const real *x = (const real *)block->data + lane * block->pitch;
        for (int64_t i = 0; i < block->steps; i += 2 * REAL_RUN) {
            const int64_t count = cpu_min(2 * REAL_RUN, block->steps - i);
            const real centre = centre_of(x + i, count);
            const moments run = moments_about(centre, x + i, count);
            pool_moments((double *)state->values + lane, (double *)state->extras + lane,
                         block->before + i, run.squares, centre + run.shift, count);
        }
    }
}

static void pool_row(double *restrict squares, double *restrict means, const real *x, int64_t lanes,
                     int64_t before)
{
    for (int64_t l = 0; l < lanes; l++) {
        /* The spread of one value is 0, or NaN if it is not finite. */
        pool_moments(&squares[l], &means[l], before, x[l] * 0.0, x[l], 1);
    }
}

static void var_across(const reduce_state *state, const reduce_block *block)
{
    for (int64_t step = 0; step < block->steps; step++) {
        pool_row(state->values, state->extras, (const real *)block->data + step * block->pitch,
                 block->lanes, block->before + step);
    }
}

static void var_merge(const reduce_state *state, const reduce_state *later,
                      const reduce_block *block)
{
    for (int64_t l = 0; l < block->lanes; l++) {
        pool_moments((double *)state->values + l, (double *)state->extras + l, block->before,
                     ((const double *)later->values)[l], ((const double *)later->extras)[l],
                     block->steps);
    }
}

static void var_finish(const reduce_state *state, int64_t lanes, int64_t steps)
{
    const double freedom = (double)steps - state->call->attrs->correction;
    for (int64_t l = 0; l < lanes; l++) {
        ((double *)state->values)[l] /= freedom < 0 ? 0 : freedom;
    }
}

#define REAL_REDUCER(name)                                                                         \
    {                                                                                              \
        .input = REAL_DTYPE, .value = TN_F64, .along = name##_along, .across = name##_across,      \
        .merge = name##_merge, .finish = name##_finish                                             \
    }

static const cpu_reducer sum_reducer = REAL_REDUCER(sum);
static const cpu_reducer var_reducer = REAL_REDUCER(var);

#endif
