/* nonzero: threads count the true elements of their chunks, and then each writes its own rows. */
#include <string.h>

#include "kernels/kernels.h"

#define MAX_CHUNKS 256

typedef struct nonzero_job {
    const tn_operand *x, *out;
    int64_t chunk;
    int64_t first_rows[MAX_CHUNKS + 1];
} nonzero_job;

static void count_chunks(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    nonzero_job *job = context;
    const uint8_t *x = tn_operand_data(job->x);
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const int64_t last = cpu_min((chunk + 1) * job->chunk, job->x->count);
        int64_t found = 0;
        for (int64_t i = chunk * job->chunk; i < last; i++) {
            found += x[i] != 0;
        }
        job->first_rows[chunk + 1] = found;
    }
}

/* A bit for each of up to 64 bools. */
static uint64_t gather_bits(const uint8_t *x, int64_t count)
{
    uint64_t bits = 0;
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t eight;
        memcpy(&eight, x + i, sizeof eight);
        /* The product moves the lowest bit of each byte into the top byte. */
        bits |= (eight & 0x0101010101010101) * 0x0102040810204080 >> 56 << i;
    }
    for (; i < count; i++) {
        bits |= (uint64_t)(x[i] & 1) << i;
    }
    return bits;
}

/* Moves a position on by `steps` elements in row-major order. */
static inline void advance(int64_t *position, const tn_operand *x, int64_t steps)
{
    int32_t axis = x->rank - 1;
    position[axis] += steps;
    for (; axis > 0 && position[axis] >= x->dims[axis]; axis--) {
        position[axis - 1] += position[axis] / x->dims[axis];
        position[axis] %= x->dims[axis];
    }
}

static void write_chunks(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const nonzero_job *job = context;
    const uint8_t *x = tn_operand_data(job->x);
    const int64_t rank = job->x->rank, last = cpu_min(end * job->chunk, job->x->count);
    int64_t *to = (int64_t *)tn_operand_data(job->out) + job->first_rows[begin] * rank;
    const int64_t *full = (int64_t *)tn_operand_data(job->out) + job->out->count;
    int64_t position[TN_MAX_RANK] = {0}, previous = 0;
    for (int64_t first = begin * job->chunk; first < last; first += 64) {
        uint64_t bits = gather_bits(x + first, cpu_min(64, last - first));
        for (; bits != 0 && to < full; bits &= bits - 1) {
            const int64_t found = first + __builtin_ctzll(bits);
            advance(position, job->x, found - previous);
            previous = found;
            for (int64_t axis = 0; axis < TN_MAX_RANK && axis < rank; axis++) {
                *to++ = position[axis];
            }
        }
    }
}

static tn_status nonzero(const tn_call *call)
{
    nonzero_job job = {.x = call->inputs[0], .out = call->outputs[0]};
    job.chunk = cpu_max(1 << 14, cpu_ceil_div(job.x->count, MAX_CHUNKS));
    const int64_t chunks = cpu_ceil_div(job.x->count, job.chunk);
    cpu_parallel_for(cpu_pool_of(call), chunks - 1, 1, count_chunks, &job);
    for (int64_t chunk = 1; chunk < chunks; chunk++) {
        job.first_rows[chunk] += job.first_rows[chunk - 1];
    }
    cpu_parallel_for(cpu_pool_of(call), chunks, 1, write_chunks, &job);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_NONZERO, .dtypes = TN_DTYPES_ORDERED, .function = nonzero},
};
CPU_KERNEL_GROUP(nonzero, kernels)
