#include "tuples.h"

#include <string.h>

#include "indices.h"
#include "kernels/types.h"

enum { GRAIN_BYTES = 32768, TUPLE_COST = 32 };

typedef struct tuple_job {
    const tn_operand *indices;
    const int64_t *sizes; /* of the axes that a tuple indexes */
    int64_t length;       /* of a tuple */
    const char *from;
    char *to;
    int64_t row_bytes;
    _Atomic bool out_of_range;
} tuple_job;

/* The row that a tuple picks, where `row` is the number of its member of the batch; or -1. */
CPU_INLINE int64_t row_of(const tuple_job *job, int64_t tuple, int64_t row)
{
    const int64_t *indices = (int64_t *)tn_operand_data(job->indices) + tuple * job->length;
    for (int64_t i = 0; i < job->length; i++) {
        const uint64_t index = index_wrapped(indices[i], job->sizes[i]);
        if (index >= (uint64_t)job->sizes[i]) {
            return -1;
        }
        row = row * job->sizes[i] + (int64_t)index;
    }
    return row;
}

static tn_status report_range(const tuple_job *job)
{
    tn_operand column = *job->indices;
    tn_status status = TN_OK;
    column.rank = 1;
    column.dims[0] = column.count /= job->length;
    column.strides[0] = job->length;
    for (int64_t i = 0; i < job->length && status == TN_OK; i++, column.offset++) {
        status = indices_check_against(&column, job->sizes[i]);
    }
    return status;
}

CPU_INLINE void copy_row(char *to, const char *from, int64_t bytes)
{
    if (bytes == 4) {
        memcpy(to, from, 4);
    } else {
        memcpy(to, from, (size_t)bytes);
    }
}

static void gather_tuples(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    tuple_job *job = context;
    const int64_t per_member = job->indices->dims[1], bytes = job->row_bytes;
    for (int64_t tuple = begin, member = begin / per_member; tuple < end; tuple++) {
        member += tuple == (member + 1) * per_member;
        const int64_t row = row_of(job, tuple, member);
        if (row < 0) {
            job->out_of_range = true;
            return;
        }
        copy_row(job->to + tuple * bytes, job->from + row * bytes, bytes);
    }
}

static tuple_job job_of(const tn_call *call, const int64_t *sizes, const tn_operand *from)
{
    const tn_operand *indices = call->inputs[1];
    return (tuple_job){.indices = indices,
                       .sizes = sizes,
                       .length = indices->dims[indices->rank - 1],
                       .from = tn_operand_data(from),
                       .to = tn_operand_data(call->outputs[0]),
                       .row_bytes = from->dims[from->rank - 1] * cpu_dtype_size(from->dtype)};
}

tn_status cpu_gather_nd(const tn_call *call)
{
    tuple_job job = job_of(call, call->inputs[0]->dims + 1, call->inputs[0]);
    cpu_share_out(call, job.indices->count / job.length, job.row_bytes + TUPLE_COST, GRAIN_BYTES,
                  gather_tuples, &job);
    return job.out_of_range ? report_range(&job) : TN_OK;
}

typedef void (*row_reducer)(int64_t reduction, void *to, const void *from, int64_t bytes);

/* Ints add and multiply as u64, and so wrap. NaN wins a maximum or a minimum. */
/* NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression) */
#define REDUCE_ROW(type, wide)                                                                     \
    static void reduce_##type(int64_t reduction, void *to, const void *from, int64_t bytes)        \
    {                                                                                              \
        type *restrict a = to;                                                                     \
        const type *restrict b = from;                                                             \
        for (int64_t i = 0; i < bytes / (int64_t)sizeof *a; i++) {                                 \
            const bool wins =                                                                      \
                b[i] != b[i] || (reduction == TN_REDUCTION_MAX ? b[i] > a[i] : b[i] < a[i]);       \
            a[i] = reduction == TN_REDUCTION_ADD   ? (type)((wide)a[i] + (wide)b[i])               \
                   : reduction == TN_REDUCTION_MUL ? (type)((wide)a[i] * (wide)b[i])               \
                   : wins                          ? b[i]                                          \
                                                   : a[i];                                                                  \
        }                                                                                          \
    }
REDUCE_ROW(f32, f32)
REDUCE_ROW(f64, f64)
EACH_INT(REDUCE_ROW, u64)
/* NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression) */

static void copy_bytes(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    memcpy((char *)tn_operand_data(call->outputs[0]) + begin,
           (char *)tn_operand_data(call->inputs[0]) + begin, (size_t)(end - begin));
}

tn_status cpu_scatter_nd(const tn_call *call)
{
    static const row_reducer reducers[TN_DTYPE_COUNT] = {FOR_FLOATS(reduce), FOR_INTS(reduce)};
    const tn_operand *x = call->inputs[0];
    const int64_t reduction = call->attrs->reduction;
    if (reduction != TN_REDUCTION_NONE && !reducers[x->dtype]) {
        return TN_DECLINED;
    }
    cpu_share_out(call, x->count * cpu_dtype_size(x->dtype), 1, GRAIN_BYTES, copy_bytes,
                  (void *)call);
    const tuple_job job = job_of(call, x->dims, call->inputs[2]);
    const int64_t bytes = job.row_bytes;
    for (int64_t tuple = 0; tuple < job.indices->dims[0]; tuple++) {
        const int64_t row = row_of(&job, tuple, 0);
        if (row < 0) {
            return report_range(&job);
        }
        if (reduction == TN_REDUCTION_NONE) {
            copy_row(job.to + row * bytes, job.from + tuple * bytes, bytes);
        } else {
            reducers[x->dtype](reduction, job.to + row * bytes, job.from + tuple * bytes, bytes);
        }
    }
    return TN_OK;
}
