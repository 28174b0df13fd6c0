/* softmax, log_softmax and cross_entropy. See real.h. */
#ifndef CPU_REAL_SOFTMAX_H
#define CPU_REAL_SOFTMAX_H

#include <inttypes.h>

#include "kernels/cast/convert.h"
#include "kernels/real/real.h"
#include "lines.h"

enum { STATISTIC_LARGEST, STATISTIC_SUM };

/* It passes over NaN, which reaches the result through the sum instead. */
static void find_largest(cpu_line *line, const void *context CPU_UNUSED)
{
    const real *x = line->in;
    const int64_t count = line->length;
    const vreal lowest = vreal_splat(-INFINITY);
    vreal most[4] = {lowest, lowest, lowest, lowest};
    int64_t i = 0;
    for (; i + 4 * REAL_LANES <= count; i += 4 * REAL_LANES) {
        for (int64_t k = 0; k < 4; k++) {
            most[k] = vreal_max(vreal_load(x + i + k * REAL_LANES), most[k]);
        }
    }
    vreal all = vreal_max(vreal_max(most[0], most[1]), vreal_max(most[2], most[3]));
    for (; i < count; i += REAL_LANES) {
        all = vreal_max(vreal_load_some(x + i, cpu_min(REAL_LANES, count - i), -INFINITY), all);
    }
    line->statistics[STATISTIC_LARGEST] = vreal_max_lanes(all);
}

/* Sums e^(x - largest). The terms go to the line's scratch memory, if it has any. */
static void sum_terms(cpu_line *line, const void *context CPU_UNUSED)
{
    const real *x = line->in;
    const real *upcoming = line->upcoming;
    real *terms = line->scratch;
    const real largest = (real)line->statistics[STATISTIC_LARGEST];
    const int64_t length = line->length;
    double total = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = cpu_min(i + REAL_RUN, length);
        vreal sum = {0};
        for (; i + 4 * REAL_LANES <= end; i += 4 * REAL_LANES) {
            vreal four[4];
#pragma GCC unroll 4
            for (int64_t k = 0; k < 4; k++) {
                four[k] = vreal_exp_negative(vreal_load(x + i + k * REAL_LANES) - largest);
            }
            sum += (four[0] + four[1]) + (four[2] + four[3]);
            for (int64_t k = 0; k < 4 && terms; k++) {
                vreal_store(terms + i + k * REAL_LANES, four[k]);
            }
            cpu_prefetch(upcoming + i, sizeof four);
        }
        for (; i < end; i += REAL_LANES) {
            const int64_t count = cpu_min(REAL_LANES, end - i);
            const vreal term =
                vreal_exp_negative(vreal_load_some(x + i, count, -INFINITY) - largest);
            sum += term;
            if (terms) {
                vreal_store_some(terms + i, count, term);
            }
        }
        total += vreal_sum_lanes(sum);
    }
    line->statistics[STATISTIC_SUM] = total;
}

typedef struct softmax_terms {
    const real *x;
    real largest, factor;
} softmax_terms;

CPU_INLINE vreal scaled_terms(const void *context, int64_t i, int64_t count)
{
    const softmax_terms *terms = context;
    return vreal_load_some(terms->x + i, count, 0) * terms->factor;
}

CPU_INLINE vreal shifted_terms(const void *context, int64_t i, int64_t count)
{
    const softmax_terms *terms = context;
    return (vreal_load_some(terms->x + i, count, 0) - terms->largest) - terms->factor;
}

static void write_shares(cpu_line *line, const void *context CPU_UNUSED)
{
    const softmax_terms terms = {.x = line->scratch,
                                 .factor = (real)(1 / line->statistics[STATISTIC_SUM])};
    real_write_line(line, NULL, scaled_terms, &terms);
}

static void write_logarithms(cpu_line *line, const void *context CPU_UNUSED)
{
    const softmax_terms terms = {line->in, (real)line->statistics[STATISTIC_LARGEST],
                                 (real)log(line->statistics[STATISTIC_SUM])};
    real_write_line(line, NULL, shifted_terms, &terms);
}

static tn_status softmax(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_largest, sum_terms, write_shares, NULL};
    return cpu_each_line(call, true, passes, NULL);
}

static tn_status log_softmax(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_largest, sum_terms, write_logarithms, NULL};
    return cpu_each_line(call, true, passes, NULL);
}

typedef struct loss_job {
    const int64_t *classes;
    tn_scalar ignored;
    double *losses;
} loss_job;

static bool is_padding(const loss_job *job, int64_t row)
{
    return job->ignored.type && job->classes[row] == job->ignored.integer;
}

static void write_loss(cpu_line *line, const void *context)
{
    const loss_job *job = context;
    const int64_t index = is_padding(job, line->number) ? 0 : job->classes[line->number];
    const real chosen = ((const real *)line->in)[index < 0 ? index + line->length : index];
    job->losses[line->number] =
        log(line->statistics[STATISTIC_SUM]) + (line->statistics[STATISTIC_LARGEST] - chosen);
}

static tn_status check_classes(const loss_job *job, int64_t rows, int64_t count)
{
    const int64_t *classes = job->classes;
    for (int64_t row = 0; row < rows; row++) {
        if ((classes[row] < -count || classes[row] >= count) && !is_padding(job, row)) {
            return cpu_host->fail(TN_ERR_INDEX,
                                  "expected a class index from %" PRId64 " to %" PRId64
                                  ", got %" PRId64 " in row %" PRId64,
                                  -count, count - 1, classes[row], row);
        }
    }
    return TN_OK;
}

static tn_status cross_entropy(const tn_call *call)
{
    const int64_t rows = call->inputs[0]->dims[0];
    const void *classes = NULL;
    void *losses = NULL;
    tn_status status = cpu_input_line(call, 1, TN_I64, &classes);
    loss_job job = {.classes = classes, .ignored.type = TN_SCALAR_NONE};
    if (TN_HAS_FIELD(call->attrs, tn_attrs, ignore_index)) { /* an older host has none */
        job.ignored = call->attrs->ignore_index;
    }
    if (status == TN_OK) {
        status = check_classes(&job, rows, call->inputs[0]->dims[1]);
    }
    if (status == TN_OK) {
        status = cpu_host->scratch(call, (size_t)rows * sizeof(double), &losses);
    }
    if (status == TN_OK) {
        static const cpu_line_pass passes[] = {find_largest, sum_terms, write_loss, NULL};
        job.losses = losses;
        status = cpu_each_line(call, false, passes, &job);
    }
    if (status != TN_OK) {
        return status;
    }
    double mean = 0;
    int64_t counted = 0;
    for (int64_t row = 0; row < rows; row++) {
        mean += is_padding(&job, row) ? 0 : job.losses[row];
        counted += !is_padding(&job, row);
    }
    mean = counted ? mean / (double)counted : NAN;
    cpu_cast(tn_operand_data(call->outputs[0]), call->outputs[0]->dtype, &mean, TN_F64, 1, true);
    return TN_OK;
}

#endif
