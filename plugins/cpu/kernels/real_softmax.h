/* softmax, log_softmax and cross_entropy. See real.h. */
#ifndef CPU_REAL_SOFTMAX_H
#define CPU_REAL_SOFTMAX_H

#include <inttypes.h>

#include "convert.h"
#include "lines.h"
#include "real.h"

/* It passes over NaN, which reaches the result through the sum instead. */
CPU_INLINE real largest_of(const real *x, int64_t count)
{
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
    real largest = all[0];
    for (int64_t lane = 1; lane < REAL_LANES; lane++) {
        largest = all[lane] > largest ? all[lane] : largest;
    }
    return largest;
}

/* The sum of e^(x - largest). If `keep`, the terms go to the line's spare room. */
CPU_INLINE double sum_exp(const cpu_line *line, real largest, bool keep)
{
    const real *x = line->in;
    const real *upcoming = line->upcoming;
    real *terms = line->spare;
    const int64_t length = line->length;
    double total = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = cpu_min(i + REAL_RUN / 2, length);
        vreal sum = {0};
        for (; i + REAL_LANES <= end; i += REAL_LANES) {
            __builtin_prefetch(upcoming + i, 0, 2);
            const vreal term = vreal_exp_negative(vreal_load(x + i) - largest);
            sum += term;
            if (keep) {
                vreal_store(terms + i, term);
            }
        }
        if (i < end) {
            const vreal term =
                vreal_exp_negative(vreal_load_some(x + i, end - i, -INFINITY) - largest);
            sum += term;
            if (keep) {
                vreal_store_some(terms + i, end - i, term);
            }
        }
        total += vreal_sum_lanes(sum);
        i = end;
    }
    return total;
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

static void softmax_line(const cpu_line *line, const void *context CPU_UNUSED)
{
    const double sum = sum_exp(line, largest_of(line->in, line->length), true);
    const softmax_terms terms = {.x = line->spare, .factor = (real)(1 / sum)};
    real_write_line(line->out, line->length, line->stream, scaled_terms, &terms);
}

static double log_sum_exp(const cpu_line *line, real *largest)
{
    *largest = largest_of(line->in, line->length);
    return log(sum_exp(line, *largest, false));
}

static void log_softmax_line(const cpu_line *line, const void *context CPU_UNUSED)
{
    real largest = 0;
    const double logarithm = log_sum_exp(line, &largest);
    const softmax_terms terms = {line->in, largest, (real)logarithm};
    real_write_line(line->out, line->length, line->stream, shifted_terms, &terms);
}

static tn_status softmax(const tn_call *call)
{
    return cpu_each_line(call, true, call->op == TN_OP_SOFTMAX ? softmax_line : log_softmax_line,
                         NULL);
}

typedef struct loss_job {
    const int64_t *classes;
    double *losses;
} loss_job;

static void loss_line(const cpu_line *line, const void *context)
{
    const loss_job *job = context;
    const int64_t index = job->classes[line->number];
    const real chosen = ((const real *)line->in)[index < 0 ? index + line->length : index];
    real largest = 0;
    const double logarithm = log_sum_exp(line, &largest);
    job->losses[line->number] = logarithm + ((double)largest - chosen);
}

static tn_status check_classes(const int64_t *classes, int64_t rows, int64_t count)
{
    for (int64_t row = 0; row < rows; row++) {
        if (classes[row] < -count || classes[row] >= count) {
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
    if (status == TN_OK) {
        status = check_classes(classes, rows, call->inputs[0]->dims[1]);
    }
    if (status == TN_OK) {
        status = cpu_host->scratch(call, (size_t)rows * sizeof(double), &losses);
    }
    if (status == TN_OK) {
        status = cpu_each_line(call, false, loss_line, &(loss_job){classes, losses});
    }
    if (status != TN_OK) {
        return status;
    }
    double mean = 0;
    for (int64_t row = 0; row < rows; row++) {
        mean += ((const double *)losses)[row];
    }
    mean /= (double)rows;
    cpu_cast(tn_operand_data(call->outputs[0]), call->outputs[0]->dtype, &mean, TN_F64, 1, true);
    return TN_OK;
}

#endif
