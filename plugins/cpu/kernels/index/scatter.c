/* scatter and index_add: a copy of x, then out[o, indices[o, m, i], i] set or added to, in the
 * order of m. Each place in the result belongs to one thread, so that order holds for any number of
 * them. */
#include <stdatomic.h>
#include <string.h>

#include "add_halves.h"
#include "indices.h"
#include "kernels/copy/copy.h"
#include "kernels/scratch.h"
#include "tuples.h"

typedef struct scatter_job scatter_job;

/* `count` values, `value_step` apart. Value j goes `j * to_step` from `to` and then along the axis.
 * The same is done in `matrices` matrices that follow each other. */
typedef struct scatter_run {
    char *to;
    const char *values;
    const int64_t *indices;
    int64_t to_step, value_step, index_step, count, matrices;
} scatter_run;

/* False if an index is out of range. */
typedef bool (*scatter_fn)(const scatter_job *job, const scatter_run *run);

struct scatter_job {
    const tn_operand *x, *values, *out;
    index_grid indices;
    scatter_fn apply;
    bool by_rows; /* a matrix of the result is shared out by rows, else by columns */
    int64_t strip_width, strips;
    atomic_bool out_of_range;
};

/* Sets or adds to the element at `to`. */
typedef void (*combine_fn)(char *to, const char *value);

CPU_INLINE void combine_row(combine_fn combine, int64_t size, char *restrict to,
                            const char *restrict values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        combine(to + i * size, values + i * size);
    }
}

/* A scatter_fn for elements of `size` bytes. */
CPU_INLINE bool scatter_with(combine_fn combine, int64_t size, const scatter_job *job,
                             scatter_run r)
{
    const int64_t length = job->out->dims[1], inner = job->out->dims[2];
    const int64_t next_values = job->values->strides[0] * size, next_indices = job->indices.outer;
    const bool is_row = r.index_step == 0 && r.to_step == 1 && r.value_step == 1;
    for (int64_t matrix = 0; matrix < r.matrices; matrix++) {
        char *to = r.to + matrix * length * inner * size;
        const char *values = r.values + matrix * next_values;
        const int64_t *indices = r.indices + matrix * next_indices;
        for (int64_t j = 0; j < (is_row ? 1 : r.count); j++) {
            const uint64_t index = index_wrapped(indices[j * r.index_step], length);
            if (index >= (uint64_t)length) {
                return false;
            }
            char *place = to + ((int64_t)index * inner + j * r.to_step) * size;
            if (is_row) {
                combine_row(combine, size, place, values, r.count);
            } else {
                combine(place, values + j * r.value_step * size);
            }
        }
    }
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SCATTER(name, Type, operator)                                                              \
    CPU_INLINE void name##_element(char *to, const char *value)                                    \
    {                                                                                              \
        *(Type *)to operator*(const Type *) value;                                                 \
    }                                                                                              \
    static bool name(const scatter_job *job, const scatter_run *run)                               \
    {                                                                                              \
        return scatter_with(name##_element, sizeof(Type), job, *run);                              \
    }
SCATTER(set_8, uint8_t, =)
SCATTER(set_16, uint16_t, =)
SCATTER(set_32, uint32_t, =)
SCATTER(set_64, uint64_t, =)
SCATTER(add_8, uint8_t, +=)
SCATTER(add_16, uint16_t, +=)
SCATTER(add_32, uint32_t, +=)
SCATTER(add_64, uint64_t, +=)
SCATTER(add_f32, float, +=)
SCATTER(add_f64, double, +=)
SCATTER(add_bool, uint8_t, |=)
/* NOLINTEND(bugprone-macro-parentheses) */

static scatter_fn choose_function(tn_dtype dtype, bool add)
{
    static const scatter_fn by_size[2][9] = {
        {[1] = set_8, [2] = set_16, [4] = set_32, [8] = set_64},
        {[1] = add_8, [2] = add_16, [4] = add_32, [8] = add_64}};
    if (add && cpu_dtype_in(dtype, TN_DTYPES_FLOAT)) {
        return dtype == TN_F64 ? add_f64 : add_f32;
    }
    return add && dtype == TN_BOOL ? add_bool : by_size[add][cpu_dtype_size(dtype)];
}

/* Several matrices are taken together only if each is a single strip, and not shared by rows. */
static bool apply_strip(const scatter_job *job, int64_t outer, int64_t matrices, int64_t first)
{
    const index_grid *grid = &job->indices;
    const int64_t *dims = job->out->dims, *strides = job->values->strides;
    const int64_t size = cpu_dtype_size(job->out->dtype), count = job->values->dims[1];
    const int64_t column = job->by_rows ? 0 : first;
    const int64_t *indices = grid->data + outer * grid->outer + column * grid->inner;
    const char *values = tn_operand_data(job->values);
    values += (outer * strides[0] + column * strides[2]) * size;
    char *to = (char *)tn_operand_data(job->out) + (outer * dims[1] * dims[2] + column) * size;
    if (dims[2] == 1) {
        return job->apply(
            job, &(scatter_run){to, values, indices, 0, strides[1], grid->count, count, matrices});
    }
    scatter_run run = {.to = to,
                       .to_step = 1,
                       .value_step = strides[2],
                       .index_step = grid->inner,
                       .count = job->by_rows ? dims[2] : cpu_min(job->strip_width, dims[2] - first),
                       .matrices = matrices};
    for (int64_t m = 0; m < count; m++) {
        const uint64_t row = index_wrapped(indices[m * grid->count], dims[1]);
        const bool is_anothers = job->by_rows && row < (uint64_t)dims[1] &&
                                 row - (uint64_t)first >= (uint64_t)job->strip_width;
        run.values = values + m * strides[1] * size;
        run.indices = indices + m * grid->count;
        if (!is_anothers && !job->apply(job, &run)) {
            return false;
        }
    }
    return true;
}

/* Small matrices go together, as many as stay in the first-level cache. */
static void apply_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    scatter_job *job = context;
    const int64_t elements = (job->out->count + job->values->count) / job->out->dims[0];
    const int64_t together = job->strips == 1 && !job->by_rows ? 1 + 2048 / elements : 1;
    for (int64_t strip = begin; strip < end; strip += together) {
        if (!apply_strip(job, strip / job->strips, cpu_min(together, end - strip),
                         strip % job->strips * job->strip_width)) {
            job->out_of_range = true;
        }
    }
}

/* [begin, end) counts rows of x across all its matrices. */
static void copy_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const scatter_job *job = context;
    const int64_t *dims = job->x->dims, *strides = job->x->strides;
    const int64_t size = cpu_dtype_size(job->x->dtype);
    /* Matrices that follow each other evenly are copied as one. */
    const int64_t height = dims[1] * (strides[0] == dims[1] * strides[1] ? dims[0] : 1);
    for (int64_t rows; begin < end; begin += rows) {
        const int64_t offset = begin / height * strides[0] + begin % height * strides[1];
        const char *from = (char *)tn_operand_data(job->x) + offset * size;
        char *to = (char *)tn_operand_data(job->out) + begin * dims[2] * size;
        rows = cpu_min(end - begin, height - begin % height);
        cpu_copy_matrix(to, dims[2], from, strides[1], dims[2] == 1 ? strides[1] : strides[2], rows,
                        dims[2], size);
    }
}

static tn_status scatter(const tn_call *call)
{
    const tn_operand *out = call->outputs[0], *values = call->inputs[2];
    const bool add = call->op == TN_OP_INDEX_ADD || call->attrs->add;
    cpu_pool *pool = cpu_pool_of(call);
    if (add && cpu_dtype_in(out->dtype, TN_DTYPES_FLOAT8)) {
        return cpu_host->fail(TN_ERR_UNSUPPORTED_DTYPE,
                              "cannot add 8-bit floats; cast them to f16 or f32 first");
    }
    scatter_job job = {.x = call->inputs[0],
                       .values = values,
                       .out = out,
                       .indices = index_grid_of(call->inputs[1]),
                       .apply = choose_function(out->dtype, add)};
    cpu_parallel_for(pool, out->count / out->dims[2], 1 + 16384 / out->dims[2], copy_range, &job);
    if (add && cpu_dtype_in(out->dtype, TN_DTYPES_HALF)) {
        return add_halves(call);
    }
    const int64_t wanted = cpu_ceil_div(cpu_pool_threads(pool), out->dims[0]);
    job.by_rows = job.indices.inner == 0 && out->dims[2] >= 16;
    job.strip_width = job.by_rows ? cpu_ceil_div(out->dims[1], wanted)
                                  : cpu_round_up(cpu_ceil_div(out->dims[2], wanted), 64);
    job.strips = cpu_ceil_div(out->dims[job.by_rows ? 1 : 2], job.strip_width);
    const int64_t strips = out->dims[0] * job.strips;
    cpu_parallel_for(pool, strips, 1 + 4096 * strips / values->count, apply_range, &job);
    return job.out_of_range ? indices_check(call) : TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_SCATTER,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = scatter},
    {.op = TN_OP_INDEX_ADD,
     .dtypes = TN_DTYPES_NUMERIC,
     .flags = TN_KERNEL_STRIDED,
     .function = scatter},
    {.op = TN_OP_GATHER_ND,
     .dtypes = TN_DTYPES_UNPACKED,
     .function = cpu_gather_nd,
     .abi_minor = 1},
    {.op = TN_OP_SCATTER_ND,
     .dtypes = TN_DTYPES_UNPACKED,
     .function = cpu_scatter_nd,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(scatter, kernels)
