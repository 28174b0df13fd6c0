/* rope. Angles are f64, whatever the dtype. The rows that share a position, such as a token's
 * heads, are done one after another, and share its sines and cosines. */
#include <math.h>

#include "kernels/product/span.h"
#include "kernels/simd/libm.h"

enum { ROW_AXES = 3 };

typedef struct rope_job {
    const tn_operand *x, *positions, *out;
    int32_t axes[ROW_AXES]; /* in the order of the walk, the fastest first */
    int64_t pairs;
    double base;
    bool interleaved;
    char *scratch;
    int64_t row_bytes; /* of each of the four parts of a worker's scratch */
} rope_job;

static int64_t row_offset(const rope_job *job, const tn_operand *of, int64_t row)
{
    int64_t offset = 0;
    for (const int32_t *axis = job->axes; axis < job->axes + ROW_AXES; axis++) {
        offset += row % job->x->dims[*axis] * of->strides[*axis];
        row /= job->x->dims[*axis];
    }
    return offset;
}

CPU_INLINE void store(tn_dtype sum, char *to, int64_t index, vf64 values)
{
    typedef float narrow __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4)));
    if (sum == TN_F64) {
        vf64_store((double *)to + index, values);
    } else {
        *(narrow *)((float *)to + index) = __builtin_convertvector(values, narrow);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TURN(name, Type)                                                                           \
    CPU_INLINE void name(Type *restrict first, Type *restrict second, int64_t step,                \
                         const Type *cosines, const Type *sines, int64_t pairs)                    \
    {                                                                                              \
        for (int64_t i = 0; i < pairs; i++) {                                                      \
            const Type a = first[i * step], b = second[i * step];                                  \
            first[i * step] = a * cosines[i] - b * sines[i];                                       \
            second[i * step] = b * cosines[i] + a * sines[i];                                      \
        }                                                                                          \
    }
TURN(turn_f32, float)
TURN(turn_f64, double)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The second of a pair lies `apart` after the first, and the next pair `step` after it. */
CPU_INLINE void turn(tn_dtype sum, void *row, int64_t apart, int64_t step, const void *cosines,
                     const void *sines, int64_t pairs)
{
    if (sum == TN_F64) {
        turn_f64(row, (double *)row + apart, step, cosines, sines, pairs);
    } else {
        turn_f32(row, (float *)row + apart, step, cosines, sines, pairs);
    }
}

CPU_INLINE void turn_rows(tn_dtype sum, const rope_job *job, int64_t begin, int64_t end,
                          char *scratch)
{
    const tn_operand *x = job->x;
    const int64_t size = cpu_dtype_size(x->dtype), *positions = tn_operand_data(job->positions);
    double *frequencies = (double *)scratch;
    char *cosines = scratch + job->row_bytes, *sines = cosines + job->row_bytes;
    for (int64_t i = 0; i < cpu_round_up(job->pairs, VF64_LANES); i++) {
        frequencies[i] = i < job->pairs ? pow(job->base, -(double)i / (double)job->pairs) : 0;
    }
    for (int64_t row = begin, before = 0; row < end; row++) {
        const int64_t position = positions[row_offset(job, job->positions, row)];
        for (int64_t i = 0; (row == begin || position != before) && i < job->pairs;
             i += VF64_LANES) {
            const vf64 angles = (double)position * vf64_load(frequencies + i);
            store(sum, cosines, i, libm_cos_f64(angles));
            store(sum, sines, i, libm_sin_f64(angles));
        }
        before = position;
        char *out = (char *)tn_operand_data(job->out) + row_offset(job, job->out, row) * size;
        char *wide = needs_widening(x->dtype) ? sines + job->row_bytes : out;
        span_widen(wide, (char *)tn_operand_data(x) + row_offset(job, x, row) * size, x->dtype,
                   x->strides[ROW_AXES], x->dims[ROW_AXES]);
        if (job->interleaved) {
            turn(sum, wide, 1, 2, cosines, sines, job->pairs);
        } else {
            turn(sum, wide, job->pairs, 1, cosines, sines, job->pairs);
        }
        if (wide != out) {
            span_narrow(out, x->dtype, wide, x->dims[ROW_AXES]);
        }
    }
}

static void turn_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const rope_job *job = context;
    char *scratch = job->scratch + 4 * job->row_bytes * worker;
    if (job->x->dtype == TN_F64) {
        turn_rows(TN_F64, job, begin, end, scratch);
    } else {
        turn_rows(TN_F32, job, begin, end, scratch);
    }
}

static tn_status rope(const tn_call *call)
{
    const int64_t size = call->inputs[0]->dims[ROW_AXES];
    rope_job job = {.x = call->inputs[0],
                    .positions = call->inputs[1],
                    .out = call->outputs[0],
                    .pairs = call->attrs->rotary_size / 2,
                    .base = call->attrs->base,
                    .interleaved = call->attrs->interleaved,
                    .row_bytes = cpu_round_up(size * 4, 64)};
    int32_t *next = job.axes;
    for (int shared = 1; shared >= 0; shared--) {
        for (int32_t axis = ROW_AXES - 1; axis >= 0; axis--) {
            if ((job.positions->strides[axis] == 0) == shared) {
                *next++ = axis;
            }
        }
    }
    return parallel_for_with_scratch(call, job.positions->count, 64 + 16384 / size, turn_range,
                                     &job, 4 * job.row_bytes, &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_ROPE,
     .dtypes = TN_DTYPES_FLOAT,
     .flags = TN_KERNEL_STRIDED,
     .function = rope,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(rope, kernels)
