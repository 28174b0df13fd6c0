#include "attention.h"

#include <math.h>

#include "kernels/product/gemv.h"
#include "kernels/product/tile.h"

static char *row_of(const tn_operand *x, int64_t batch, int64_t head, int64_t position)
{
    const int64_t offset = batch * x->strides[0] + head * x->strides[1] + position * x->strides[2];
    return (char *)tn_operand_data(x) + offset * cpu_dtype_size(x->dtype);
}

static int64_t keys_of(const tn_operand *k, const tn_operand *lengths, int64_t batch)
{
    if (!lengths) {
        return k->dims[2];
    }
    const int64_t length = ((const int64_t *)tn_operand_data(lengths))[batch * lengths->strides[0]];
    return cpu_max(0, cpu_min(length, k->dims[2]));
}

static int64_t most_keys(const tn_operand *k, const tn_operand *lengths)
{
    int64_t most = 1;
    for (int64_t batch = 0; batch < (lengths ? lengths->count : 1); batch++) {
        most = cpu_max(most, keys_of(k, lengths, batch));
    }
    return most;
}

query attention_query(const attention *job, int64_t group, int64_t index)
{
    const int64_t groups = job->k->dims[1], heads = job->q->dims[1] / groups;
    const int64_t batch = group / groups, head = group % groups * heads + index % heads;
    const int64_t position = index / heads, later = job->q->dims[2] - 1 - position;
    const int64_t keys = keys_of(job->k, job->lengths, batch);
    return (query){.q = row_of(job->q, batch, head, position),
                   .mask = job->mask ? row_of(job->mask, batch, head, position) : NULL,
                   .out = row_of(job->out, batch, head, position),
                   .visible = job->causal ? cpu_max(0, keys - later) : keys};
}

matrix attention_group(const tn_operand *x, int64_t group)
{
    return (matrix){row_of(x, group / x->dims[1], group % x->dims[1], 0), x->strides[2],
                    x->strides[3]};
}

void attention_mask(char *to, const attention *job, const query *of, int64_t first, int64_t count)
{
    const tn_dtype dtype = job->mask->dtype;
    const int64_t stride = job->mask->strides[3];
    const char *from = of->mask + first * stride * cpu_dtype_size(dtype);
    if (dtype != TN_BOOL) {
        span_widen(to, from, dtype, stride, count);
    } else if (job->dtype == TN_F64) {
        for (int64_t i = 0; i < count; i++) {
            ((double *)to)[i] = from[i * stride] ? 0 : -INFINITY;
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            ((float *)to)[i] = from[i * stride] ? 0 : -INFINITY;
        }
    }
}

static tn_status attend(const tn_call *call)
{
    const tn_operand *q = call->inputs[0], *k = call->inputs[1], *v = call->inputs[2];
    const tn_operand *lengths = call->op == TN_OP_ATTENTION_UP_TO ? call->inputs[3] : NULL;
    const int32_t mask = lengths ? 4 : 3;
    const attention job = {.q = q,
                           .k = k,
                           .v = v,
                           .lengths = lengths,
                           .mask = call->input_count > mask ? call->inputs[mask] : NULL,
                           .out = call->outputs[0],
                           .dtype = q->dtype,
                           .groups = k->dims[0] * k->dims[1],
                           .queries = q->dims[1] / k->dims[1] * q->dims[2],
                           .keys = most_keys(k, lengths),
                           .key_size = k->dims[3],
                           .value_size = v->dims[3],
                           .scale = call->attrs->scale,
                           .causal = call->attrs->causal};
    if (job.queries <= panel_columns(job.dtype) / 4 &&
        gemv_takes(k->dtype, attention_group(k, 0)) &&
        gemv_takes(v->dtype, attention_group(v, 0))) {
        return attend_by_rows(call, &job);
    }
    return attend_by_panels(call, &job);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_ATTENTION,
     .dtypes = TN_DTYPES_FLOAT,
     .flags = TN_KERNEL_STRIDED | TN_KERNEL_HALF_WEIGHTS,
     .function = attend,
     .abi_minor = 1},
    {.op = TN_OP_ATTENTION_UP_TO,
     .dtypes = TN_DTYPES_FLOAT,
     .flags = TN_KERNEL_STRIDED | TN_KERNEL_HALF_WEIGHTS,
     .function = attend,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(attention, kernels)
