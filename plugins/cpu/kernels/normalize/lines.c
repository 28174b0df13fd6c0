#include "lines.h"

#include "kernels/copy/copy.h"
#include "kernels/reduce/lanes.h"
#include "kernels/scratch.h"

enum {
    GRAIN = 4096,              /* elements, and also those of a strip of short lines */
    TOGETHER = 4,              /* lines that share each pass */
    LONGEST_CACHED = 32 << 10, /* elements of a line that stays in a core's own cache */
};

typedef struct lines_job {
    const tn_call *call;
    const cpu_line_pass *passes;
    const void *context;
    cpu_lanes x;
    tn_dtype compute;
    bool writes, tiled_in, tiled_out, stream;
    bool tile_is_output; /* the lines are copied to where their results belong */
    int64_t width;
    /* Each worker has a tile, in which a strip's lines are worked on in place. Halves that must be
     * transposed on their way out are first narrowed into the room after it. */
    int64_t tile_bytes, worker_bytes;
    char *tiles;
} lines_job;

static void write_strip(const lines_job *job, const cpu_region *region, char *to, char *tile)
{
    const cpu_lanes *x = &job->x;
    if (x->dtype != job->compute) {
        char *narrowed = x->inner ? tile + job->tile_bytes : to;
        cpu_cast(narrowed, x->dtype, tile, job->compute, region->lanes * x->length, true);
        tile = narrowed;
    }
    if (x->inner) {
        cpu_copy_matrix(to, x->count, tile, 1, x->length, x->length, region->lanes, x->size);
    }
}

static void run_lines(const lines_job *job, const cpu_region *region, const char *in, char *out,
                      char *scratch)
{
    const cpu_lanes *x = &job->x;
    const int64_t line_bytes = x->length * cpu_dtype_size(job->compute);
    const int64_t pitch = job->tiled_in ? line_bytes : x->lane_stride * x->size;
    cpu_line lines[TOGETHER];
    for (int64_t first = 0; first < region->lanes; first += TOGETHER) {
        const int64_t count = cpu_min(TOGETHER, region->lanes - first);
        for (int64_t k = 0; k < count; k++) {
            const int64_t i = first + k;
            const bool more = !job->tiled_in && region->lane + i + count < x->count;
            cpu_line *line = &lines[k];
            line->in = in + i * pitch;
            line->out = out ? out + i * line_bytes : NULL;
            line->scratch = scratch ? scratch + i * line_bytes : NULL;
            line->upcoming = in + (more ? i + count : i) * pitch;
            line->length = x->length;
            line->number = region->lane + i;
            line->stream = job->stream;
        }
        for (const cpu_line_pass *pass = job->passes; *pass; pass++) {
            for (int64_t k = 0; k < count; k++) {
                (*pass)(&lines[k], job->context);
            }
        }
    }
}

static void run_strips(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const lines_job *job = context;
    const cpu_lanes *x = &job->x;
    char *tile = job->tiles ? job->tiles + job->worker_bytes * worker : NULL;
    char *output = tn_operand_data(job->call->outputs[0]);
    for (int64_t strip = begin; strip < end; strip++) {
        const cpu_region region = cpu_strip(x, job->width, strip);
        char *to = job->writes ? output + cpu_region_offset(x, &region) * x->size : NULL;
        char *out = job->tiled_out ? tile : to;
        tile = job->tile_is_output ? to : tile;
        if (job->tiled_in) {
            cpu_region_to_tile(tile, job->compute, x, &region, true);
        }
        run_lines(job, &region, job->tiled_in ? tile : cpu_region_data(x, &region), out,
                  job->stream ? tile : out);
        if (job->tiled_out) {
            write_strip(job, &region, to, tile);
        }
    }
    if (job->stream) {
        cpu_stream_end();
    }
}

static CPU_NOINLINE tn_status each_strip(const tn_call *call, bool writes,
                                         const cpu_line_pass *passes, const void *context)
{
    const cpu_lanes x = cpu_lanes_of(call->inputs[0]);
    lines_job job = {.call = call, .passes = passes, .context = context, .x = x, .writes = writes};
    job.compute = cpu_compute_dtype(x.dtype);
    job.tiled_in = job.compute != x.dtype || x.step_stride != 1;
    job.tiled_out = writes && (job.compute != x.dtype || x.inner);
    job.stream = writes && !job.tiled_out && x.length >= 256 && x.length <= LONGEST_CACHED &&
                 cpu_should_stream(2 * call->inputs[0]->count * x.size);
    const bool across = x.inner || x.step_stride != 1;
    job.width = cpu_min(x.count, cpu_max(GRAIN / x.length, across ? LINES_ACROSS : 1));
    const int64_t line_bytes = x.length * cpu_dtype_size(job.compute);
    const int64_t narrowed_bytes = x.inner && job.compute != x.dtype ? x.length * x.size : 0;
    job.tile_is_output = writes && !job.tiled_out && job.width * line_bytes > SCRATCH_BYTES;
    while (!job.tile_is_output && job.width > 1 &&
           job.width * (line_bytes + narrowed_bytes) > SCRATCH_BYTES) {
        job.width /= 2;
    }
    const int64_t strips = cpu_strip_count(&x, job.width);
    if ((job.tiled_in || job.tiled_out || job.stream) && !job.tile_is_output) {
        job.tile_bytes = cpu_round_up(job.width * line_bytes, 64);
        job.worker_bytes = job.tile_bytes + cpu_round_up(job.width * narrowed_bytes, 64);
        const tn_status status = scratch_per_worker(call, strips, GRAIN / (job.width * x.length),
                                                    job.worker_bytes, &job.tiles);
        if (status != TN_OK) {
            return status;
        }
    }
    cpu_share_out(call, strips, job.width * x.length, GRAIN, run_strips, &job);
    return TN_OK;
}

tn_status cpu_each_line(const tn_call *call, bool writes, const cpu_line_pass *passes,
                        const void *context)
{
    const cpu_lanes x = cpu_lanes_of(call->inputs[0]);
    if (call->inputs[0]->count > CPU_SMALL_COUNT || x.inner || x.step_stride != 1 ||
        cpu_compute_dtype(x.dtype) != x.dtype) {
        return each_strip(call, writes, passes, context);
    }
    /* A few short, dense lines need no tile, no thread and no overlap. */
    char *out = writes ? tn_operand_data(call->outputs[0]) : NULL;
    cpu_line line = {.length = x.length};
    for (; line.number < x.count; line.number++) {
        line.in = line.upcoming = x.data + line.number * x.lane_stride * x.size;
        line.out = line.scratch = out ? out + line.number * x.length * x.size : NULL;
        for (const cpu_line_pass *pass = passes; *pass; pass++) {
            (*pass)(&line, context);
        }
    }
    return TN_OK;
}

tn_status cpu_input_line(const tn_call *call, int32_t input, tn_dtype dtype, const void **line)
{
    const tn_operand *operand = input < call->input_count ? call->inputs[input] : NULL;
    *line = operand ? tn_operand_data(operand) : NULL;
    if (!operand || (operand->dtype == dtype && operand->strides[0] == 1)) {
        return TN_OK;
    }
    void *copy = NULL;
    tn_status status =
        cpu_host->scratch(call, (size_t)(operand->count * cpu_dtype_size(dtype)), &copy);
    if (status == TN_OK) {
        cpu_convert(copy, dtype, *line, operand->dtype, operand->strides[0], operand->count);
        *line = copy;
    }
    return status;
}
