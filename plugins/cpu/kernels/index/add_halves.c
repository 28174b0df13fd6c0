/* The result is cut into blocks. A thread widens one block to f32, adds the values whose indices
 * fall in it, and rounds it back. Blocks that lie above one another each read the same indices. */
#include "add_halves.h"

#include <stdatomic.h>

#include "indices.h"
#include "kernels/cast/convert.h"
#include "kernels/product/span.h"

enum {
    BLOCK_SUMS = SCRATCH_BYTES / sizeof(float),
    SMALL_BLOCK = 4096, /* small matrices share a block of this many elements */
    FEWEST_COLUMNS = 16,
    MOST_READINGS = 32, /* of many indices; beyond that the blocks grow, to keep the time linear */
    RUN = 256,          /* values that are widened at a time */
};

/* A part of [O, N, I]. If it has several matrices, it has the whole of each. */
typedef struct block {
    int64_t matrix, matrices, row, rows, column, columns;
} block;

typedef struct halves_job {
    const tn_operand *values, *out;
    index_grid indices;
    block first;          /* the others are as large, except at the edges */
    int64_t down, across; /* how many blocks a matrix has */
    char *scratch;
    int64_t worker_bytes;
    atomic_bool out_of_range;
} halves_job;

/* Value j goes to sums[j * step], moved down to the row of its index if the block has that row.
 * Returns false if an index is out of range. */
CPU_INLINE bool add_each(const halves_job *job, block b, float *sums, int64_t step,
                         const uint16_t *values, int64_t value_step, const int64_t *indices,
                         int64_t index_step, int64_t count)
{
    const int64_t length = job->out->dims[1];
    float widened[RUN];
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t some = cpu_min(RUN, count - done);
        cpu_to_f32(widened, values + done * value_step, job->out->dtype, value_step, some);
        for (int64_t j = done; j < done + some; j++) {
            const uint64_t index = index_wrapped(indices[j * index_step], length);
            const uint64_t row = index - (uint64_t)b.row;
            if (row < (uint64_t)b.rows) {
                sums[(int64_t)row * b.columns + j * step] += widened[j - done];
            } else if (index >= (uint64_t)length) {
                return false;
            }
        }
    }
    return true;
}

static void add_row(const halves_job *job, float *sums, const uint16_t *values, int64_t count)
{
    const int64_t step = job->values->strides[2];
    float widened[RUN];
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t some = cpu_min(RUN, count - done);
        cpu_to_f32(widened, values + done * step, job->out->dtype, step, some);
        for (int64_t j = 0; j < some; j++) {
            sums[done + j] += widened[j];
        }
    }
}

/* Adds to the block's part of one matrix. Returns false if an index is out of range. */
static bool add_to_matrix(const halves_job *job, block b, int64_t number, float *sums)
{
    const index_grid grid = job->indices;
    const int64_t *strides = job->values->strides;
    const int64_t length = job->out->dims[1], count = job->values->dims[1];
    const int64_t *indices = grid.data + number * grid.outer + b.column * grid.inner;
    const uint16_t *values = tn_operand_data(job->values);
    values += number * strides[0] + b.column * strides[2];
    if (b.columns == 1) {
        return add_each(job, b, sums, 0, values, strides[1], indices, grid.count, count);
    }
    for (int64_t m = 0; m < count; m++) {
        const uint64_t index = index_wrapped(indices[m * grid.count], length);
        const uint64_t row = index - (uint64_t)b.row;
        if (grid.inner != 0) {
            if (!add_each(job, b, sums, 1, values + m * strides[1], strides[2],
                          indices + m * grid.count, grid.inner, b.columns)) {
                return false;
            }
        } else if (row < (uint64_t)b.rows) {
            add_row(job, sums + (int64_t)row * b.columns, values + m * strides[1], b.columns);
        } else if (index >= (uint64_t)length) {
            return false;
        }
    }
    return true;
}

/* For whole matrices of one column, with short and dense rows of values. Those of several matrices
 * are widened together. */
static bool add_to_small_matrices(const halves_job *job, block b, float *sums)
{
    const index_grid grid = job->indices;
    const int64_t count = job->values->dims[1];
    const uint16_t *values = tn_operand_data(job->values);
    float widened[RUN];
    for (int64_t first = 0; first < b.matrices; first += RUN / count) {
        const int64_t some = cpu_min(RUN / count, b.matrices - first);
        cpu_to_f32(widened, values + (b.matrix + first) * count, job->out->dtype, 1, some * count);
        for (int64_t i = 0; i < some; i++, sums += b.rows) {
            const int64_t *indices = grid.data + (b.matrix + first + i) * grid.outer;
            for (int64_t j = 0; j < count; j++) {
                const uint64_t index = index_wrapped(indices[j * grid.count], b.rows);
                if (index >= (uint64_t)b.rows) {
                    return false;
                }
                sums[index] += widened[i * count + j];
            }
        }
    }
    return true;
}

static bool add_to_matrices(const halves_job *job, block b, float *sums)
{
    const tn_operand *values = job->values;
    if (b.matrices > 1 && b.columns == 1 && values->dims[1] <= RUN && values->strides[1] == 1 &&
        values->strides[0] == values->dims[1]) {
        return add_to_small_matrices(job, b, sums);
    }
    for (int64_t i = 0; i < b.matrices; i++) {
        if (!add_to_matrix(job, b, b.matrix + i, sums + i * b.rows * b.columns)) {
            return false;
        }
    }
    return true;
}

static void add_to_block(halves_job *job, block b, float *sums)
{
    const tn_dtype dtype = job->out->dtype;
    const int64_t length = job->out->dims[1], inner = job->out->dims[2];
    uint16_t *out = tn_operand_data(job->out);
    out += (b.matrix * length + b.row) * inner + b.column;
    const int64_t runs = b.columns == inner ? 1 : b.rows;
    const int64_t run = b.matrices * b.rows * b.columns / runs;
    for (int64_t i = 0; i < runs; i++) {
        cpu_to_f32(sums + i * run, out + i * inner, dtype, 1, run);
    }
    if (!add_to_matrices(job, b, sums)) {
        job->out_of_range = true;
    }
    for (int64_t i = 0; i < runs; i++) {
        cpu_from_f32(out + i * inner, dtype, sums + i * run, run);
    }
}

static void add_to_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    halves_job *job = context;
    const int64_t *dims = job->out->dims;
    for (int64_t number = begin; number < end; number++) {
        block b = job->first;
        b.matrix = number / job->across / job->down * b.matrices;
        b.row = number / job->across % job->down * b.rows;
        b.column = number % job->across * b.columns;
        b.matrices = cpu_min(b.matrices, dims[0] - b.matrix);
        b.rows = cpu_min(b.rows, dims[1] - b.row);
        b.columns = cpu_min(b.columns, dims[2] - b.column);
        add_to_block(job, b, (float *)(job->scratch + worker * job->worker_bytes));
    }
}

/* Where an index stands for a long row, reading it again costs little, so the rows are cut.
 * Otherwise the columns are cut first. */
static block first_block(const halves_job *job, int64_t threads)
{
    const int64_t length = job->out->dims[1], inner = job->out->dims[2];
    const int64_t count = job->values->dims[1], shares = cpu_ceil_div(threads, job->out->dims[0]);
    block b = {.matrices = 1, .rows = length, .columns = cpu_min(inner, BLOCK_SUMS)};
    if (job->indices.inner == 0 && inner >= FEWEST_COLUMNS) {
        b.rows = cpu_ceil_div(length, shares);
    } else {
        b.columns = cpu_min(inner, cpu_round_up(cpu_ceil_div(inner, shares), 64));
        b.columns = cpu_min(b.columns, cpu_max(BLOCK_SUMS / length, FEWEST_COLUMNS));
    }
    const int64_t indices_per_row = job->indices.inner == 0 ? 1 : b.columns;
    const int64_t sums = cpu_min(length, count) / MOST_READINGS * indices_per_row;
    b.rows = cpu_min(b.rows, cpu_max(sums, BLOCK_SUMS) / b.columns);
    if (b.rows == length && b.columns == inner) {
        b.matrices = cpu_max(SMALL_BLOCK / (cpu_max(length, count) * inner), 1);
        b.matrices = cpu_min(b.matrices, job->out->dims[0]);
    }
    return b;
}

tn_status add_halves(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    halves_job job = {
        .values = call->inputs[2], .out = out, .indices = index_grid_of(call->inputs[1])};
    const block b = first_block(&job, cpu_pool_threads(cpu_pool_of(call)));
    job.first = b;
    job.down = cpu_ceil_div(out->dims[1], b.rows);
    job.across = cpu_ceil_div(out->dims[2], b.columns);
    job.worker_bytes = cpu_round_up(b.matrices * b.rows * b.columns * (int64_t)sizeof(float), 64);
    const int64_t blocks = cpu_ceil_div(out->dims[0], b.matrices) * job.down * job.across;
    const int64_t grain = 1 + 4096 * blocks / (job.values->count + out->count / 4);
    const tn_status status = parallel_for_with_scratch(call, blocks, grain, add_to_blocks, &job,
                                                       job.worker_bytes, &job.scratch);
    return status == TN_OK && job.out_of_range ? indices_check(call) : status;
}
