#include "parts.h"

#include "kernels/copy/copy.h"
#include "kernels/reduce/lanes.h"

/* A worker has room for a strip's parts in f64, or in f32 and again as halves. */
enum { WORKER_BYTES = sizeof(double) * LINES_ACROSS * PART_LENGTH };

typedef struct parts_job {
    const cpu_line_pass *passes;
    const cpu_line *initial;
    cpu_lanes x;
    int64_t width;
    char *out, *tiles;
} parts_job;

static void write_parts(const cpu_lanes *x, const cpu_region *region, char *out, char *tile)
{
    const tn_dtype compute = cpu_compute_dtype(x->dtype);
    char *to = out + cpu_region_offset(x, region) * x->size;
    if (compute != x->dtype) {
        cpu_cast(tile + WORKER_BYTES / 2, x->dtype, tile, compute, region->lanes * region->steps,
                 true);
        tile += WORKER_BYTES / 2;
    }
    if (x->inner) {
        cpu_copy_matrix(to, x->count, tile, 1, region->steps, region->steps, region->lanes,
                        x->size);
    } else {
        cpu_copy_matrix(to, x->length, tile, region->steps, 1, region->lanes, region->steps,
                        x->size);
    }
}

static void run_pass(const parts_job *job, const cpu_line_pass *pass, cpu_region region,
                     cpu_line *lines, char *tile)
{
    const cpu_lanes *x = &job->x;
    const tn_dtype compute = cpu_compute_dtype(x->dtype);
    for (; region.step < x->length; region.step += PART_LENGTH) {
        region.steps = cpu_min(PART_LENGTH, x->length - region.step);
        cpu_region_to_tile(tile, compute, x, &region, true);
        for (int64_t i = 0; i < region.lanes; i++) {
            cpu_line *line = &lines[i];
            line->out = line->scratch = tile + i * region.steps * cpu_dtype_size(compute);
            line->in = line->upcoming = line->out;
            line->length = region.steps;
            (*pass)(line, NULL);
        }
        if (!pass[1]) {
            write_parts(x, &region, job->out, tile);
        }
    }
}

static void run_strips(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const parts_job *job = context;
    cpu_line lines[LINES_ACROSS];
    for (int64_t strip = begin; strip < end; strip++) {
        const cpu_region region = cpu_strip(&job->x, job->width, strip);
        for (int64_t i = 0; i < LINES_ACROSS; i++) {
            lines[i] = *job->initial;
        }
        for (const cpu_line_pass *pass = job->passes; *pass; pass++) {
            run_pass(job, pass, region, lines, job->tiles + (int64_t)worker * WORKER_BYTES);
        }
    }
}

static int64_t strip_width(const cpu_lanes *x)
{
    return x->inner || x->step_stride != 1 ? cpu_min(x->count, LINES_ACROSS) : 1;
}

bool cpu_lines_need_parts(const tn_call *call)
{
    const cpu_lanes x = cpu_lanes_of(call->inputs[0]);
    const tn_dtype compute = cpu_compute_dtype(x.dtype);
    const int64_t bytes = cpu_dtype_size(compute) + (x.inner && compute != x.dtype ? x.size : 0);
    return (x.inner || x.step_stride != 1 || compute != x.dtype) &&
           strip_width(&x) * x.length > SCRATCH_BYTES / bytes;
}

tn_status cpu_each_line_in_parts(const tn_call *call, const cpu_line_pass *passes,
                                 const cpu_line *initial)
{
    parts_job job = {.passes = passes,
                     .initial = initial,
                     .x = cpu_lanes_of(call->inputs[0]),
                     .out = tn_operand_data(call->outputs[0])};
    job.width = strip_width(&job.x);
    return parallel_for_with_scratch(call, cpu_strip_count(&job.x, job.width), 1, run_strips, &job,
                                     WORKER_BYTES, &job.tiles);
}
