/* The driver for short lines. See cpu_columns in lines.h. */
#include <stdalign.h>

#include "kernels/copy/copy.h"
#include "kernels/reduce/lanes.h"
#include "kernels/simd/vector.h"
#include "lines.h"

enum {
    TILE_BYTES = 16 << 10,
    GRAIN = 4096,
    FEWEST_LINES = 16,
    LONGEST_ACROSS = TILE_BYTES / 128, /* if the lines lie side by side already */
};

typedef struct columns_job {
    const tn_call *call;
    cpu_columns_pass pass;
    const void *context;
    cpu_lanes x;
    tn_dtype compute;
    bool writes;
    int64_t width;
} columns_job;

bool cpu_lines_suit_columns(const tn_call *call)
{
    const tn_operand *input = call->inputs[0];
    if (input->count <= CPU_SMALL_COUNT) {
        return false;
    }
    const cpu_lanes x = cpu_lanes_of(input);
    const int64_t lanes = VECTOR_BYTES / cpu_dtype_size(cpu_compute_dtype(x.dtype));
    return x.count >= FEWEST_LINES && x.length <= (x.inner ? LONGEST_ACROSS : lanes);
}

static void read_strip(const columns_job *job, const cpu_region *region, const cpu_columns *to)
{
    const cpu_lanes *x = &job->x;
    const int64_t size = cpu_dtype_size(job->compute);
    if (region->lanes == to->pitch) {
        cpu_region_to_tile(to->rows, job->compute, x, region, false);
        return;
    }
    memset(to->rows, 0, (size_t)(to->length * to->pitch * size));
    for (int64_t i = 0; i < to->length; i++) {
        cpu_convert((char *)to->rows + i * to->pitch * size, job->compute,
                    cpu_region_data(x, region) + i * x->step_stride * x->size, x->dtype,
                    x->lane_stride, region->lanes);
    }
}

static void write_strip(const columns_job *job, const cpu_region *region, const cpu_columns *from)
{
    const cpu_lanes *x = &job->x;
    alignas(64) char narrowed[TILE_BYTES / 2];
    const void *rows = from->rows;
    if (x->dtype != job->compute) {
        cpu_cast(narrowed, x->dtype, rows, job->compute, from->length * from->pitch, true);
        rows = narrowed;
    }
    char *to =
        (char *)tn_operand_data(job->call->outputs[0]) + cpu_region_offset(x, region) * x->size;
    if (x->inner) {
        cpu_copy_matrix(to, x->count, rows, from->pitch, 1, x->length, region->lanes, x->size);
    } else {
        cpu_copy_matrix(to, x->length, rows, 1, from->pitch, region->lanes, x->length, x->size);
    }
}

static void run_strips(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const columns_job *job = context;
    const int64_t lanes = VECTOR_BYTES / cpu_dtype_size(job->compute);
    alignas(64) char tile[TILE_BYTES];
    for (int64_t strip = begin; strip < end; strip++) {
        const cpu_region region = cpu_strip(&job->x, job->width, strip);
        const cpu_columns columns = {tile, cpu_ceil_div(region.lanes, lanes) * lanes, region.steps,
                                     region.lanes, region.lane};
        read_strip(job, &region, &columns);
        job->pass(&columns, job->context);
        if (job->writes) {
            write_strip(job, &region, &columns);
        }
    }
}

void cpu_each_column(const tn_call *call, bool writes, cpu_columns_pass pass, const void *context)
{
    columns_job job = {call, pass, context, cpu_lanes_of(call->inputs[0]), .writes = writes};
    job.compute = cpu_compute_dtype(job.x.dtype);
    job.width = TILE_BYTES / job.x.length / 64 * 64 / cpu_dtype_size(job.compute);
    cpu_share_out(call, cpu_strip_count(&job.x, job.width),
                  cpu_min(job.width, job.x.count) * job.x.length, GRAIN, run_strips, &job);
}
