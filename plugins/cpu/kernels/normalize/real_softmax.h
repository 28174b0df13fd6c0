/* softmax, log_softmax and cross_entropy. See real.h. */
#ifndef CPU_REAL_SOFTMAX_H
#define CPU_REAL_SOFTMAX_H

#include <inttypes.h>

#include "kernels/cast/convert.h"
#include "kernels/real/real.h"
#include "lines.h"
#include "parts.h"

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

/* Adds e^(x - largest) to `total`. The terms go to `terms`, unless that is NULL. */
static double add_terms(const cpu_line *line, real *terms, double total)
{
    const real *x = line->in;
    const real *upcoming = line->upcoming;
    const real largest = (real)line->statistics[STATISTIC_LARGEST];
    const int64_t length = line->length;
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
    return total;
}

static void sum_and_keep_terms(cpu_line *line, const void *context CPU_UNUSED)
{
    line->statistics[STATISTIC_SUM] = add_terms(line, line->scratch, 0);
}

static void sum_terms(cpu_line *line, const void *context CPU_UNUSED)
{
    line->statistics[STATISTIC_SUM] = add_terms(line, NULL, 0);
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

/* The three passes of softmax in one, with their bits, for a line that fits a vector. */
static void write_few_shares(cpu_line *line, const void *context CPU_UNUSED)
{
    const vreal x = vreal_load_some(line->in, line->length, -INFINITY);
    const real largest = vreal_max_lanes(vreal_max(x, vreal_splat(-INFINITY)));
    const vreal terms = vreal_exp_negative(x - largest);
    vreal_store_some(line->out, line->length, terms * (real)(1 / (double)vreal_sum_lanes(terms)));
}

static void write_logarithms(cpu_line *line, const void *context CPU_UNUSED)
{
    const softmax_terms terms = {line->in, (real)line->statistics[STATISTIC_LARGEST],
                                 (real)log(line->statistics[STATISTIC_SUM])};
    real_write_line(line, NULL, shifted_terms, &terms);
}

/* A line in parts is summed in the same runs as a whole one, and so gives the same bits. */
_Static_assert(PART_LENGTH % REAL_RUN == 0, "a part is a whole number of runs");

static void find_largest_so_far(cpu_line *part, const void *context)
{
    const double before = part->statistics[STATISTIC_LARGEST];
    find_largest(part, context);
    part->statistics[STATISTIC_LARGEST] = fmax(before, part->statistics[STATISTIC_LARGEST]);
}

static void sum_terms_so_far(cpu_line *part, const void *context CPU_UNUSED)
{
    part->statistics[STATISTIC_SUM] = add_terms(part, NULL, part->statistics[STATISTIC_SUM]);
}

static void write_shares_of_part(cpu_line *part, const void *context)
{
    add_terms(part, part->scratch, 0);
    write_shares(part, context);
}

/* The largest element of each of a vector of columns, and the sum of their e^(x - largest). Those
 * terms replace the elements if `keeps`. They are added in the order that a line's lanes would be,
 * so a line that fits a vector gives the same bits either way. */
CPU_INLINE vreal sum_columns(real *x, const cpu_columns *columns, bool keeps, vreal *largest)
{
    const int64_t length = columns->length, pitch = columns->pitch;
    vreal most = vreal_splat(-INFINITY), sums[REAL_LANES];
    for (int64_t i = 0; i < length; i++) {
        most = vreal_max(vreal_load(x + i * pitch), most);
    }
    sums[0] = (vreal){0};
    for (int64_t i = 0; i < length; i++) {
        const vreal term = vreal_exp_negative(vreal_load(x + i * pitch) - most);
        sums[i % REAL_LANES] = i < REAL_LANES ? term : sums[i % REAL_LANES] + term;
        if (keeps) {
            vreal_store(x + i * pitch, term);
        }
    }
    for (int64_t apart = REAL_LANES / 2; apart > 0; apart /= 2) {
        for (int64_t i = apart; i < cpu_min(length, 2 * apart); i++) {
            sums[i - apart] += sums[i];
        }
    }
    *largest = most;
    return sums[0];
}

static void share_columns(const cpu_columns *columns, const void *context CPU_UNUSED)
{
    for (real *x = columns->rows, *end = x + columns->pitch; x < end; x += REAL_LANES) {
        vreal largest;
        const vreal factor = 1 / sum_columns(x, columns, true, &largest);
        for (real *at = x; at < x + columns->length * columns->pitch; at += columns->pitch) {
            vreal_store(at, vreal_load(at) * factor);
        }
    }
}

static void take_logarithms_of_columns(const cpu_columns *columns, const void *context CPU_UNUSED)
{
    for (real *x = columns->rows, *end = x + columns->pitch; x < end; x += REAL_LANES) {
        vreal largest, logs = sum_columns(x, columns, false, &largest);
        for (int64_t lane = 0; lane < REAL_LANES; lane++) {
            logs[lane] = (real)log((double)logs[lane]);
        }
        for (real *at = x; at < x + columns->length * columns->pitch; at += columns->pitch) {
            vreal_store(at, (vreal_load(at) - largest) - logs);
        }
    }
}

static bool needs_parts(const tn_call *call)
{
    return call->inputs[0]->dims[1] > PART_LENGTH && cpu_lines_need_parts(call);
}

static tn_status run_in_parts(const tn_call *call, cpu_line_pass write)
{
    const cpu_line_pass passes[] = {find_largest_so_far, sum_terms_so_far, write, NULL};
    const cpu_line initial = {.statistics = {[STATISTIC_LARGEST] = -INFINITY}};
    return cpu_each_line_in_parts(call, passes, &initial);
}

static tn_status softmax(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_largest, sum_and_keep_terms, write_shares, NULL};
    static const cpu_line_pass one_pass[] = {write_few_shares, NULL};
    if (cpu_lines_suit_columns(call)) {
        cpu_each_column(call, true, share_columns, NULL);
        return TN_OK;
    }
    if (call->inputs[0]->dims[1] <= REAL_LANES) {
        return cpu_each_line(call, true, one_pass, NULL);
    }
    return needs_parts(call) ? run_in_parts(call, write_shares_of_part)
                             : cpu_each_line(call, true, passes, NULL);
}

static tn_status log_softmax(const tn_call *call)
{
    static const cpu_line_pass passes[] = {find_largest, sum_terms, write_logarithms, NULL};
    if (cpu_lines_suit_columns(call)) {
        cpu_each_column(call, true, take_logarithms_of_columns, NULL);
        return TN_OK;
    }
    return needs_parts(call) ? run_in_parts(call, write_logarithms)
                             : cpu_each_line(call, true, passes, NULL);
}

/* The rows whose losses are held at a time. */
enum { LOSS_ROWS = SCRATCH_BYTES / sizeof(double) };

typedef struct loss_job {
    const int64_t *classes;
    int64_t class_stride;
    tn_scalar ignored;
    double *losses;
    double total;
    int64_t counted;
} loss_job;

static int64_t class_of(const loss_job *job, int64_t row)
{
    return job->classes[row * job->class_stride];
}

static bool is_padding(const loss_job *job, int64_t row)
{
    return job->ignored.type && class_of(job, row) == job->ignored.integer;
}

/* `logits` is a row's, which lie `step` apart. */
static void set_loss(const loss_job *job, int64_t row, const real *logits, int64_t length,
                     int64_t step, double largest, double sum)
{
    const int64_t index = is_padding(job, row) ? 0 : class_of(job, row);
    job->losses[row] = log(sum) + (largest - logits[(index < 0 ? index + length : index) * step]);
}

static void write_loss(cpu_line *line, const void *context)
{
    set_loss(context, line->number, line->in, line->length, 1, line->statistics[STATISTIC_LARGEST],
             line->statistics[STATISTIC_SUM]);
}

static void write_losses_of_columns(const cpu_columns *columns, const void *context)
{
    for (int64_t first = 0; first < columns->count; first += REAL_LANES) {
        real *x = (real *)columns->rows + first;
        vreal largest;
        const vreal sums = sum_columns(x, columns, false, &largest);
        for (int64_t lane = 0; lane < cpu_min(REAL_LANES, columns->count - first); lane++) {
            set_loss(context, columns->number + first + lane, x + lane, columns->length,
                     columns->pitch, largest[lane], sums[lane]);
        }
    }
}

static tn_status check_classes(const loss_job *job, int64_t rows, int64_t count)
{
    for (int64_t row = 0; row < rows; row++) {
        const int64_t index = class_of(job, row);
        if ((index < -count || index >= count) && !is_padding(job, row)) {
            return cpu_host->fail(TN_ERR_INDEX,
                                  "expected a class index from %" PRId64 " to %" PRId64
                                  ", got %" PRId64 " in row %" PRId64,
                                  -count, count - 1, index, row);
        }
    }
    return TN_OK;
}

/* Adds the losses of the call's rows to the total, in order. */
static tn_status add_losses(const tn_call *call, loss_job *job)
{
    static const cpu_line_pass passes[] = {find_largest, sum_terms, write_loss, NULL};
    const int64_t rows = call->inputs[0]->dims[0];
    tn_status status = TN_OK;
    if (cpu_lines_suit_columns(call)) {
        cpu_each_column(call, false, write_losses_of_columns, job);
    } else {
        status = cpu_each_line(call, false, passes, job);
    }
    for (int64_t row = 0; status == TN_OK && row < rows; row++) {
        job->total += is_padding(job, row) ? 0 : job->losses[row];
        job->counted += !is_padding(job, row);
    }
    return status;
}

static CPU_NOINLINE tn_status add_losses_in_batches(const tn_call *call, loss_job *job)
{
    const tn_operand *logits = call->inputs[0];
    const int64_t *classes = job->classes;
    tn_operand some = *logits;
    const tn_call batch = {.context = call->context,
                           .inputs = (const tn_operand *[]){&some},
                           .outputs = call->outputs};
    tn_status status = TN_OK;
    for (int64_t first = 0; status == TN_OK && first < logits->dims[0]; first += LOSS_ROWS) {
        some.offset = logits->offset + first * logits->strides[0];
        some.dims[0] = cpu_min(LOSS_ROWS, logits->dims[0] - first);
        some.count = some.dims[0] * some.dims[1];
        job->classes = classes + first * job->class_stride;
        status = add_losses(&batch, job);
    }
    return status;
}

static tn_status cross_entropy(const tn_call *call)
{
    const int64_t rows = call->inputs[0]->dims[0];
    loss_job job = {.classes = tn_operand_data(call->inputs[1]),
                    .class_stride = call->inputs[1]->strides[0],
                    .ignored.type = TN_SCALAR_NONE};
    if (TN_HAS_FIELD(call->attrs, tn_attrs, ignore_index)) { /* an older host has none */
        job.ignored = call->attrs->ignore_index;
    }
    tn_status status = check_classes(&job, rows, call->inputs[0]->dims[1]);
    if (status == TN_OK) {
        const size_t bytes = (size_t)cpu_min(rows, LOSS_ROWS) * sizeof(double);
        status = cpu_host->scratch(call, bytes, (void **)&job.losses);
    }
    if (status == TN_OK) {
        status = rows <= LOSS_ROWS ? add_losses(call, &job) : add_losses_in_batches(call, &job);
    }
    if (status != TN_OK) {
        return status;
    }
    const double mean = job.counted ? job.total / (double)job.counted : NAN;
    cpu_cast(tn_operand_data(call->outputs[0]), call->outputs[0]->dtype, &mean, TN_F64, 1, true);
    return TN_OK;
}

#endif
