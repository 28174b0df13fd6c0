#include "dots.h"

#include <stdatomic.h>

#include "methods.h"

/* A batch has about this many granules, unless that is fewer than DOT_ROWS rows. */
enum { BATCH_GRANULES = 512 };

/* The sums of a row of the result that are made before they are stored, and their room. */
enum { MOST_SUMS = 512, SUMS_ROOM = MOST_SUMS + VF32_LANES };

typedef struct dots_job {
    const dots *method;
    int64_t rows, batch_rows;
    char *x, *scratch;
    int64_t worker_bytes;
    atomic_bool not_finite;
} dots_job;

dots dots_of(const tn_call *call, const quantized *weight, const char *bias)
{
    const int64_t granule = quantized_granule(weight);
    return (dots){.call = call,
                  .weight = weight,
                  .bias = bias,
                  .reader = code_reader_of(weight),
                  .granule = granule,
                  .granules = cpu_ceil_div(weight->length, granule),
                  .steps = cpu_ceil_div(weight->length, CODE_STEP)};
}

static void multiply_batch(const dots_job *job, float *y, int64_t column, int64_t count,
                           float *scales)
{
    const dots *method = job->method;
    const quantized *q = method->weight;
    const int64_t granules = method->granules, whole = count / DOT_ROWS * DOT_ROWS;
    float *offsets = scales + job->batch_rows * granules + SCALES_SPILL;
    quantized_fetch(q, column + 2 * job->batch_rows, job->batch_rows, false);
    scales_widen(scales, offsets, q, (row_span){column, count, 0, granules}, method->granule,
                 level_unit(q->scheme));
    for (int64_t done = 0; done < count; done = cpu_max(done + 1, whole)) {
        const dot_batch batch = {q->bytes + (column + done) * q->row_bytes,
                                 scales + done * granules,
                                 scheme_has_offsets(q->scheme) ? offsets + done * granules : NULL,
                                 done < whole ? whole : 1};
        for (int64_t row = 0; row < job->rows; row++) {
            method->multiply(method, y + row * SUMS_ROOM + done, job->x + row * method->x_bytes,
                             batch);
        }
    }
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    dots_job *job = context;
    const dots *method = job->method;
    float *y = (float *)(job->scratch + worker * job->worker_bytes);
    for (; begin < end; begin += MOST_SUMS) {
        const int64_t count = cpu_min(MOST_SUMS, end - begin);
        for (int64_t done = 0; done < count; done += job->batch_rows) {
            multiply_batch(job, y + done, begin + done, cpu_min(job->batch_rows, count - done),
                           y + job->rows * SUMS_ROOM);
        }
        for (int64_t row = 0; row < job->rows; row++) {
            if (method->must_be_finite && !are_finite(y + row * SUMS_ROOM, count)) {
                job->not_finite = true;
            }
            finish_sums(method->call, method->bias, y + row * SUMS_ROOM, row, begin, count);
        }
    }
}

tn_status dots_run(const dots *self)
{
    cpu_pool *pool = cpu_pool_of(self->call);
    const int64_t n = self->call->outputs[0]->dims[1];
    dots_job job = {.method = self,
                    .rows = self->call->inputs[0]->dims[0],
                    .batch_rows =
                        cpu_max(1, BATCH_GRANULES / DOT_ROWS / self->granules) * DOT_ROWS};
    /* Long ranges run on through memory. */
    const int64_t share = n / (4 * (int64_t)cpu_pool_threads(pool)) / 16;
    const int64_t grain = cpu_max(share, 1 + 4096 / self->weight->length) * 16;
    const int64_t floats =
        job.rows * SUMS_ROOM + 2 * (job.batch_rows * self->granules + SCALES_SPILL);
    job.worker_bytes = cpu_round_up(cpu_max(4 * floats, self->scratch_bytes), 64);
    const int64_t bytes =
        job.rows * self->x_bytes + cpu_pool_width(pool, n, grain) * job.worker_bytes;
    const tn_status status = cpu_scratch(self->call, (size_t)bytes, (void **)&job.x);
    if (status != TN_OK) {
        return status;
    }
    job.scratch = job.x + job.rows * self->x_bytes;
    for (int64_t row = 0; row < job.rows; row++) {
        self->prepare(self, job.x + row * self->x_bytes, row, job.scratch);
    }
    cpu_parallel_for(pool, n, grain, multiply_range, &job);
    return job.not_finite ? TN_DECLINED : TN_OK;
}
