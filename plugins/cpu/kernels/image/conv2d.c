/* conv2d. Unless a special method takes the call, each image and group is a product of the filters
 * and the matrix of *patches*, with a row for each channel and tap and a column for each output.
 * That matrix exists only as the blocks that the product asks for. */
#include "conv2d.h"

#include "kernels/product/blocked.h"
#include "kernels/product/grid.h"

typedef struct direct_job {
    const convolution *conv;
    product first;
    grid grid;
    bool pointwise; /* the image is already the matrix of patches */
    padded_layout layout;
    int64_t band_columns; /* outputs that are padded together */
    bool within_rows;     /* the image is so wide that those are only a part of one row */
    char *scratch;
    int64_t copy_bytes, worker_bytes;
} direct_job;

typedef struct patches {
    const padded_layout *layout;
    const char *padded;
    int64_t first_output; /* of column 0, counted from the first padded row */
} patches;

/* Half a panel's row. */
typedef char half_row __attribute__((vector_size(PANEL_BYTES / 2), aligned(1)));

typedef struct move {
    int64_t from, to;
} move;

/* Every row of a panel is made by the same few moves, each of which may spill into the next. */
CPU_INLINE void pack_panel(const patches *p, char *to, int64_t k, int64_t depth, const move *moves,
                           int64_t move_count)
{
    const int64_t *taps = p->layout->taps, tap_count = p->layout->tap_count;
    const int64_t plane_bytes = p->layout->plane_bytes;
    const char *plane = p->padded + k / tap_count * plane_bytes;
    for (int64_t tap = k % tap_count; depth > 0; tap = 0, plane += plane_bytes) {
        const int64_t end = cpu_min(tap_count, tap + depth);
        for (depth -= end - tap; tap < end; tap++, to += PANEL_BYTES) {
            const char *from = plane + taps[tap];
            for (int64_t i = 0; i < move_count; i++) {
                *(half_row *)(to + moves[i].to) = *(const half_row *)(from + moves[i].from);
            }
        }
    }
}

static void pack_patches(const void *context, char *to, int64_t k, int64_t depth, int64_t column,
                         int64_t columns)
{
    const patches *p = context;
    const int64_t size = sum_size(p->layout->image->dtype), width = p->layout->x.window.out;
    const int64_t whole = PANEL_BYTES / size;
    for (int64_t done = 0; done < columns; done += whole, to += depth * PANEL_BYTES) {
        move moves[PANEL_BYTES / 4];
        int64_t count = 0;
        for (int64_t lane = 0; lane < whole; count++) {
            /* Lanes past the last column repeat the panel's first. */
            const bool used = done + lane < columns;
            const int64_t output = p->first_output + column + done + (used ? lane : 0);
            moves[count] =
                (move){output / width * p->layout->row_bytes + output % width * size, lane * size};
            lane += used ? cpu_min(whole / 2, width - output % width) : whole / 2;
        }
        if (count == 2) {
            pack_panel(p, to, k, depth, (const move[]){moves[0], moves[1]}, 2);
        } else if (count == 3) {
            pack_panel(p, to, k, depth, (const move[]){moves[0], moves[1], moves[2]}, 3);
        } else {
            pack_panel(p, to, k, depth, moves, count);
        }
    }
}

static void convolve_piece(const direct_job *job, piece part, char *scratch)
{
    const convolution *conv = job->conv;
    const tn_dtype dtype = job->first.dtype;
    const int64_t filter = part.batch % conv->groups * conv->filters, width = conv->window.x.out;
    product whole = job->first;
    whole.a = matrix_from(whole.a, dtype, filter, 0);
    whole.b = matrix_from(whole.b, dtype, part.batch * whole.k, 0);
    whole.c = (char *)whole.c + part.batch * whole.m * whole.n * cpu_dtype_size(dtype);
    blocked_product one = {.p = piece_of(whole, part), .call = conv->call};
    one.row_bias = conv->bias ? conv->bias + (filter + part.row) * sum_size(dtype) : NULL;
    const int64_t skipped = job->within_rows ? part.column % width : 0;
    const padded_layout layout = padded_from_column(job->layout, skipped);
    const patches source = {&layout, scratch, part.column % width - skipped};
    if (!job->pointwise) {
        pad_planes(&layout, scratch, part.batch * conv->channels, conv->channels,
                   part.column / width, 0);
        one.source = pack_patches;
        one.context = &source;
    }
    blocked_multiply(&one, scratch + job->copy_bytes);
}

static void convolve_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const direct_job *job = context;
    for (int64_t index = begin; index < end; index++) {
        piece part = grid_piece(&job->grid, index);
        for (int64_t left = part.columns; left > 0;
             left -= part.columns, part.column += part.columns) {
            part.columns = cpu_min(left, job->band_columns);
            if (job->within_rows) {
                const int64_t width = job->conv->window.x.out;
                part.columns = cpu_min(part.columns, width - part.column % width);
            }
            convolve_piece(job, part, job->scratch + worker * job->worker_bytes);
        }
    }
}

static bool is_pointwise(const window_axis *axis)
{
    return axis->taps == 1 && axis->stride == 1 && axis->padding == 0;
}

static tn_status plan_bands(const tn_call *call, direct_job *job)
{
    const window *w = &job->conv->window;
    const int64_t channels = job->conv->channels, columns = job->grid.columns;
    const int64_t rows = BAND_BYTES / sum_size(job->first.dtype) / channels / w->x.in / w->y.stride;
    const int64_t bands =
        cpu_ceil_div(columns, cpu_min(cpu_max(rows, 4), w->y.out) * w->x.out + 128);
    job->band_columns = cpu_min(columns, cpu_round_up(cpu_ceil_div(columns, bands), 128));
    const int64_t spanned = cpu_ceil_div(job->band_columns - 1, w->x.out) + 1;
    tn_status status = padded_plan(call, *w, cpu_min(spanned, w->y.out), &job->layout);
    job->within_rows = padded_bytes(&job->layout, channels) > SCRATCH_BYTES;
    if (status == TN_OK && job->within_rows) {
        window part = *w;
        part.x.out = padded_columns(w, job->first.dtype, channels, w->y.taps);
        job->band_columns = part.x.out;
        status = padded_plan(call, part, 1, &job->layout);
    }
    job->copy_bytes = padded_bytes(&job->layout, channels);
    return status;
}

static tn_status convolve_directly(const tn_call *call, const convolution *conv)
{
    const window *w = &conv->window;
    const int64_t depth = conv->channels * w->y.taps * w->x.taps, outputs = w->y.out * w->x.out;
    direct_job job = {.conv = conv,
                      .first = {.dtype = conv->x->dtype,
                                .m = conv->filters,
                                .n = outputs,
                                .k = depth,
                                .a = {tn_operand_data(conv->weight), depth, 1},
                                .b = {tn_operand_data(conv->x), 0, 0},
                                .c = tn_operand_data(conv->out),
                                .c_stride = outputs},
                      .pointwise = is_pointwise(&w->y) && is_pointwise(&w->x),
                      .band_columns = outputs};
    const int64_t threads = cpu_pool_threads(cpu_pool_of(call));
    job.grid = grid_cut(&job.first, conv->x->dims[0] * conv->groups, threads, (read_costs){1, 8});
    if (job.pointwise) {
        job.first.b = (matrix){job.first.b.data, outputs, 1};
    } else {
        const tn_status status = plan_bands(call, &job);
        if (status != TN_OK) {
            return status;
        }
    }
    job.worker_bytes = job.copy_bytes + blocked_scratch_bytes(job.first.dtype, job.grid.rows,
                                                              job.grid.columns, depth);
    return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, convolve_pieces, &job,
                                     job.worker_bytes, &job.scratch);
}

tn_status cpu_conv2d(const tn_call *call)
{
    const tn_operand *weight = call->inputs[1];
    convolution conv = {.call = call,
                        .x = call->inputs[0],
                        .weight = weight,
                        .out = call->outputs[0],
                        .window = window_of(call),
                        .groups = call->attrs->groups,
                        .channels = weight->dims[1],
                        .filters = weight->dims[0] / call->attrs->groups};
    if (conv.channels == 1 && conv.filters < 4) {
        return slide_over_planes(call);
    }
    tn_status status = bias_widen(call, 2, &conv.bias);
    if (status == TN_OK) {
        status = cpu_instance_of(call)->winograd ? convolve_by_winograd(call, &conv) : TN_DECLINED;
    }
    return status == TN_DECLINED ? convolve_directly(call, &conv) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D, .dtypes = TN_DTYPES_FLOAT, .function = cpu_conv2d},
};
CPU_KERNEL_GROUP(conv2d, kernels)
