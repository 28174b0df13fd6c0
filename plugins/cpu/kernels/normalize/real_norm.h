/* layer_norm and rms_norm. See real.h. */
#ifndef CPU_REAL_NORM_H
#define CPU_REAL_NORM_H

#include "kernels/reduce/real_sum.h"
#include "lines.h"

typedef struct norm_job {
    const void *weight, *bias; /* either may be NULL */
    double eps;
} norm_job;

/* ((x - centre) * scale + offset) * weight + bias */
typedef struct norm_terms {
    const real *x, *weight, *bias;
    real centre, scale, offset;
} norm_terms;

CPU_INLINE vreal standardised(const void *context, int64_t i, int64_t count)
{
    const norm_terms *terms = context;
    return vreal_fma(vreal_load_some(terms->x + i, count, 0) - terms->centre,
                     vreal_splat(terms->scale), vreal_splat(terms->offset));
}

CPU_INLINE vreal with_both(const void *context, int64_t i, int64_t count)
{
    const norm_terms *terms = context;
    return vreal_fma(standardised(context, i, count), vreal_load_some(terms->weight + i, count, 0),
                     vreal_load_some(terms->bias + i, count, 0));
}

CPU_INLINE vreal with_one_or_none(const void *context, int64_t i, int64_t count)
{
    const norm_terms *terms = context;
    const vreal value = standardised(context, i, count);
    return terms->weight ? value * vreal_load_some(terms->weight + i, count, 0)
           : terms->bias ? value + vreal_load_some(terms->bias + i, count, 0)
                         : value;
}

enum { STATISTIC_CENTRE, STATISTIC_SCALE, STATISTIC_OFFSET };

CPU_INLINE double scale_for(double squares, const cpu_line *line, const norm_job *job)
{
    return 1 / sqrt(squares * (1 / (double)line->length) + job->eps);
}

static void find_centre(cpu_line *line, const void *context CPU_UNUSED)
{
    line->statistics[STATISTIC_CENTRE] = centre_of(line->in, line->length);
}

static void find_spread(cpu_line *line, const void *context)
{
    const moments spread =
        moments_about((real)line->statistics[STATISTIC_CENTRE], line->in, line->length);
    line->statistics[STATISTIC_SCALE] = scale_for(spread.squares, line, context);
    line->statistics[STATISTIC_OFFSET] = -spread.shift * line->statistics[STATISTIC_SCALE];
}

static void find_rms(cpu_line *line, const void *context)
{
    const double squares = deviations_from(0, line->in, line->length).squares;
    line->statistics[STATISTIC_CENTRE] = 0;
    line->statistics[STATISTIC_SCALE] = scale_for(squares, line, context);
    line->statistics[STATISTIC_OFFSET] = -0.0;
}

static void write_normalised(cpu_line *line, const void *context)
{
    const norm_job *job = context;
    const norm_terms terms = {
        .x = line->in,
        .weight = job->weight,
        .bias = job->bias,
        .centre = (real)line->statistics[STATISTIC_CENTRE],
        .scale = (real)line->statistics[STATISTIC_SCALE],
        .offset = (real)line->statistics[STATISTIC_OFFSET],
    };
    if (terms.weight && terms.bias) {
        real_write_line(line, line->upcoming, with_both, &terms);
    } else {
        real_write_line(line, line->upcoming, with_one_or_none, &terms);
    }
}

static tn_status norm(const tn_call *call, const cpu_line_pass *passes)
{
    norm_job job = {.eps = call->attrs->eps};
    tn_status status = cpu_input_line(call, 1, REAL_DTYPE, &job.weight);
    if (status == TN_OK) {
        status = cpu_input_line(call, 2, REAL_DTYPE, &job.bias);
    }
    return status == TN_OK ? cpu_each_line(call, true, passes, &job) : status;
}

static tn_status layer_norm(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_centre, find_spread, write_normalised, NULL};
    return norm(call, passes);
}

static tn_status rms_norm(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_rms, write_normalised, NULL};
    return norm(call, passes);
}

#endif
