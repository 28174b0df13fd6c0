/* layer_norm and rms_norm. See real.h. */
#ifndef CPU_REAL_NORM_H
#define CPU_REAL_NORM_H

#include "lines.h"
#include "real_sum.h"

typedef struct norm_job {
    const void *weight, *bias; /* either may be NULL */
    double eps;
    bool centred;
} norm_job;

/* ((x - centre) * scale + offset) * weight + bias */
typedef struct norm_terms {
    const real *x, *weight, *bias;
    real centre, scale, offset;
} norm_terms;

CPU_INLINE vreal normalised(const void *context, int64_t i, int64_t count)
{
    const norm_terms *terms = context;
    vreal value = vreal_fma(vreal_load_some(terms->x + i, count, 0) - terms->centre,
                            vreal_splat(terms->scale), vreal_splat(terms->offset));
    if (terms->weight) {
        value *= vreal_load_some(terms->weight + i, count, 0);
    }
    if (terms->bias) {
        value += vreal_load_some(terms->bias + i, count, 0);
    }
    return value;
}

static void norm_line(const cpu_line *line, const void *context)
{
    const norm_job *job = context;
    moments spread = {0};
    if (job->centred) {
        spread = moments_of(line->in, line->length, line->upcoming);
    } else {
        spread.squares = deviations_from(0, line->in, line->length, line->upcoming).squares;
    }
    const double scale = 1 / sqrt(spread.squares * (1 / (double)line->length) + job->eps);
    const norm_terms terms = {
        .x = line->in,
        .weight = job->weight,
        .bias = job->bias,
        .centre = spread.centre,
        .scale = (real)scale,
        .offset = job->centred ? (real)(-spread.shift * scale) : (real)-0.0,
    };
    real_write_line(line->out, line->length, line->stream, normalised, &terms);
}

static tn_status norm(const tn_call *call)
{
    norm_job job = {.eps = call->attrs->eps, .centred = call->op == TN_OP_LAYER_NORM};
    tn_status status = cpu_input_line(call, 1, REAL_DTYPE, &job.weight);
    if (status == TN_OK) {
        status = cpu_input_line(call, 2, REAL_DTYPE, &job.bias);
    }
    return status == TN_OK ? cpu_each_line(call, true, norm_line, &job) : status;
}

#endif
