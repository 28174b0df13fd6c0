/* batch_norm and group_norm. See real.h. */
#ifndef CPU_REAL_CHANNEL_NORM_H
#define CPU_REAL_CHANNEL_NORM_H

#include "real_norm.h"

/* With fewer elements in a channel, the composition's loops across the channels are quicker. */
enum { LEAST_CHANNEL = 8, CHANNEL_GRAIN = 4096 };

typedef struct channel_job {
    const real *x, *mean, *variance, *weight, *bias;
    real *out;
    int64_t channels, length, group_size;
    double eps;
} channel_job;

/* ((x - centre) * scale + offset) * weight + bias, for one channel of one member of the batch. */
static void write_channel(const channel_job *job, int64_t row, real centre, double scale,
                          double offset)
{
    const int64_t channel = row % job->channels;
    const double weight = job->weight ? job->weight[channel] : 1;
    const double bias = job->bias ? job->bias[channel] : 0;
    const norm_terms terms = {.x = job->x + row * job->length,
                              .centre = centre,
                              .scale = (real)(scale * weight),
                              .offset = (real)(offset * weight + bias)};
    const cpu_line line = {.out = job->out + row * job->length, .length = job->length};
    real_write_line(&line, NULL, standardised, &terms);
}

static void batch_norm_rows(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const channel_job *job = context;
    for (int64_t row = begin; row < end; row++) {
        const int64_t channel = row % job->channels;
        write_channel(job, row, job->mean[channel], 1 / sqrt(job->variance[channel] + job->eps), 0);
    }
}

static void group_norm_groups(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const channel_job *job = context;
    const int64_t count = job->group_size * job->length;
    for (int64_t group = begin; group < end; group++) {
        const real *x = job->x + group * count;
        const real centre = centre_of(x, count);
        const moments spread = moments_about(centre, x, count);
        const double scale = 1 / sqrt(spread.squares / (double)count + job->eps);
        for (int64_t i = 0; i < job->group_size; i++) {
            write_channel(job, group * job->group_size + i, centre, scale, -spread.shift * scale);
        }
    }
}

static const real *optional_data(const tn_call *call, int32_t input)
{
    return call->inputs[input] ? tn_operand_data(call->inputs[input]) : NULL;
}

static tn_status channel_norm(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims;
    const bool is_grouped = call->op == TN_OP_GROUP_NORM;
    if (dims[2] < LEAST_CHANNEL) {
        return TN_DECLINED;
    }
    channel_job job = {.x = tn_operand_data(call->inputs[0]),
                       .mean = is_grouped ? NULL : tn_operand_data(call->inputs[1]),
                       .variance = is_grouped ? NULL : tn_operand_data(call->inputs[2]),
                       .weight = optional_data(call, call->input_count - 2),
                       .bias = optional_data(call, call->input_count - 1),
                       .out = tn_operand_data(call->outputs[0]),
                       .channels = dims[1],
                       .length = dims[2],
                       .group_size = is_grouped ? dims[1] / call->attrs->groups : 1,
                       .eps = call->attrs->eps};
    cpu_share_out(call, dims[0] * dims[1] / job.group_size, job.group_size * dims[2], CHANNEL_GRAIN,
                  is_grouped ? group_norm_groups : batch_norm_rows, &job);
    return TN_OK;
}

#endif
