/* The gradient of a convolution's weight is the patches times the transposed gradient of the
 * result: one product for each group, whose depth is all the outputs of the batch.
 *
 * A *section* of that product is summed in scratch. Where there are too few sections for the
 * threads, the depth is cut into *shares* too, which are added up in their order at the end. */
#include "conv2d.h"
#include "kernels/copy/copy.h"
#include "kernels/product/sums.h"
#include "patches.h"
#include "sheet.h"

#define SECTION_ROWS ((int64_t)576)
#define SECTION_BYTES ((int64_t)512) /* of a row */

/* The outputs that are multiplied at a time. */
#define BLOCK_BYTES ((int64_t)768)

/* Rows that are gathered and then multiplied while they are in the first-level cache. */
#define STRIP_ROWS ((int64_t)144)

typedef struct weight_job {
    sliding conv; /* whose `weight` is not there, and whose `out` is the result's gradient */
    char *gradient;
    int64_t depth, columns; /* the rows and the columns of the patches */
    int64_t section_rows, section_filters, down, across, shares;
    int64_t sums_row, sums_bytes, patches_row, patches_bytes, worker_bytes;
    char *scratch, *shared_sums;
} weight_job;

typedef struct section {
    int64_t group, row, rows, filter, filters;
} section;

static section section_at(const weight_job *job, int64_t index)
{
    section s = {.group = index / job->down / job->across,
                 .row = index / job->across % job->down * job->section_rows,
                 .filter = index % job->across * job->section_filters};
    s.rows = cpu_min(job->section_rows, job->depth - s.row);
    s.filters = cpu_min(job->section_filters, job->conv.filters - s.filter);
    return s;
}

static void pack_gradient(const sliding *conv, const section *s, int64_t column, int64_t columns,
                          char *panels)
{
    const int64_t area = window_outputs(&conv->window);
    for (int64_t done = 0, count; done < columns; done += count) {
        const int64_t image = (column + done) / area, pixel = (column + done) % area;
        const int64_t plane = (image * conv->groups + s->group) * conv->filters + s->filter;
        count = cpu_min(columns - done, area - pixel);
        sheet_pack(panels, columns, done,
                   matrix_from((matrix){conv->out, 1, area}, conv->dtype, pixel, plane),
                   conv->dtype, count, s->filters);
    }
}

static void add_block(const weight_job *job, const section *s, int64_t column, int64_t columns,
                      char *scratch, sheet sums)
{
    const sliding *conv = &job->conv;
    const int64_t size = sum_size(conv->dtype), lanes = VECTOR_BYTES / size;
    const int64_t strip_rows = patches_block_rows(conv, STRIP_ROWS);
    char *panels = scratch + job->patches_bytes;
    pack_gradient(conv, s, column, columns, panels);
    sums.a = scratch;
    sums.b = panels;
    sums.depth = columns;
    for (int64_t row = 0; row < s->rows; row += strip_rows, sums.c += strip_rows * job->sums_row) {
        sums.rows = cpu_min(strip_rows, s->rows - row);
        for (int64_t i = 0; i < columns; i += lanes) {
            const patch_block block = {s->group, s->row + row, sums.rows, column + i,
                                       cpu_min(lanes, columns - i)};
            patches_gather(conv, block, scratch + i * size, job->patches_row);
        }
        sheet_multiply(&sums);
    }
}

/* Transposes the sums into the gradient. */
static void write_section(const weight_job *job, const section *s, const char *sums, char *scratch)
{
    const tn_dtype dtype = job->conv.dtype;
    const int64_t size = sum_size(dtype), step = job->patches_bytes / size / s->rows;
    for (int64_t first = 0; first < s->filters; first += step) {
        const int64_t count = cpu_min(step, s->filters - first);
        const int64_t filter = s->group * job->conv.filters + s->filter + first;
        cpu_copy_matrix(scratch, s->rows, sums + first * size, 1, job->sums_row / size, count,
                        s->rows, size);
        matrix_narrow(job->gradient + (filter * job->depth + s->row) * cpu_dtype_size(dtype),
                      job->depth, dtype, scratch, s->rows, count, s->rows);
    }
}

static void sum_shares(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const weight_job *job = context;
    const int64_t size = sum_size(job->conv.dtype), block = BLOCK_BYTES / size;
    const int64_t blocks = cpu_ceil_div(job->columns, block);
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t index = begin; index < end; index++) {
        const int64_t sections = job->conv.groups * job->down * job->across;
        const int64_t share = index / sections;
        const section s = section_at(job, index % sections);
        sheet sums = {.terms = sheet_terms_of(job->conv.dtype),
                      .columns = cpu_round_up(s.filters, VECTOR_BYTES / size),
                      .a_row = job->patches_row,
                      .c = job->shares > 1 ? job->shared_sums + index * job->sums_bytes
                                           : scratch + job->worker_bytes - job->sums_bytes,
                      .c_row = job->sums_row};
        const int64_t last = part_start(blocks, job->shares, share + 1);
        for (int64_t i = part_start(blocks, job->shares, share); i < last; i++, sums.add = true) {
            add_block(job, &s, i * block, cpu_min(block, job->columns - i * block), scratch, sums);
        }
        if (job->shares == 1) {
            write_section(job, &s, sums.c, scratch);
        }
    }
}

static void join_shares(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const weight_job *job = context;
    const tn_dtype sum = sum_dtype(job->conv.dtype);
    const int64_t sections = job->conv.groups * job->down * job->across;
    for (int64_t index = begin; index < end; index++) {
        const section s = section_at(job, index);
        char *sums = job->shared_sums + index * job->sums_bytes;
        for (int64_t n = s.rows; n < job->shares * s.rows; n++) {
            char *row = sums + n % s.rows * job->sums_row;
            span_add(row, row + n / s.rows * sections * job->sums_bytes, sum, s.filters);
        }
        write_section(job, &s, sums, job->scratch + worker * job->worker_bytes);
    }
}

static tn_status sum_by_sections(const sliding *forward, char *gradient)
{
    weight_job job = {.conv = patches_simplified(forward), .gradient = gradient};
    const sliding *conv = &job.conv;
    const int64_t size = sum_size(conv->dtype), lanes = VECTOR_BYTES / size;
    const int64_t strip_rows = patches_block_rows(conv, STRIP_ROWS);
    job.depth = conv->channels * window_taps(&conv->window);
    job.columns = conv->batch * window_outputs(&conv->window);
    const int64_t strips = cpu_ceil_div(job.depth, strip_rows);
    job.section_rows =
        strip_rows * cpu_ceil_div(strips, cpu_ceil_div(strips, SECTION_ROWS / strip_rows));
    job.down = cpu_ceil_div(job.depth, job.section_rows);
    const int64_t least_across = cpu_ceil_div(conv->filters * size, 2 * SECTION_BYTES);
    job.section_filters = cpu_round_up(cpu_ceil_div(conv->filters, least_across), lanes);
    job.across = cpu_ceil_div(conv->filters, job.section_filters);

    const int64_t sections = conv->groups * job.down * job.across;
    const int64_t threads = cpu_pool_threads(cpu_pool_of(conv->call));
    const int64_t affordable = threads * SCRATCH_BYTES / 2 / (2 * SECTION_BYTES * SECTION_ROWS);
    job.shares = cpu_min(parts_for_threads(sections, threads), cpu_max(affordable / sections, 1));
    job.shares = cpu_min(job.shares, cpu_ceil_div(job.columns * size, BLOCK_BYTES));
    job.sums_row = uncrowded_row_bytes(job.section_filters * size);
    job.sums_bytes = job.section_rows * job.sums_row;
    job.patches_row = uncrowded_row_bytes(BLOCK_BYTES);
    job.patches_bytes = strip_rows * job.patches_row;
    job.worker_bytes = job.patches_bytes + BLOCK_BYTES * job.section_filters +
                       (job.shares > 1 ? 0 : job.sums_bytes);
    const int64_t count = sections * job.shares;
    tn_status status = job.shares > 1 ? cpu_scratch(conv->call, (size_t)(count * job.sums_bytes),
                                                    (void **)&job.shared_sums)
                                      : TN_OK;
    if (status == TN_OK) {
        status = parallel_for_with_scratch(conv->call, count, 1, sum_shares, &job, job.worker_bytes,
                                           &job.scratch);
    }
    if (status == TN_OK && job.shares > 1) {
        cpu_parallel_for(cpu_pool_of(conv->call), sections, 1, join_shares, &job);
    }
    return status;
}

static tn_status weight_gradient(const tn_call *call)
{
    const sliding forward =
        convolution_of(call, call->inputs[1], call->outputs[0], call->inputs[0]);
    char *gradient = tn_operand_data(call->outputs[0]);
    tn_status status = depthwise_weight_gradient(&forward, gradient);
    status = status == TN_DECLINED ? winograd_weight_gradient(&forward, gradient) : status;
    return status == TN_DECLINED ? sum_by_sections(&forward, gradient) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D_WEIGHT_GRADIENT,
     .dtypes = TN_DTYPES_FLOAT,
     .function = weight_gradient,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(conv2d_weight_gradient, kernels)
