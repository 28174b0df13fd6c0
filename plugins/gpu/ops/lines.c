#include "ops/lines.h"

enum {
    WARP_LOG2 = 5,           /* of the narrowest */
    BLOCKS_TO_FILL = 8,      /* per multiprocessor */
    MOST_SHARES = 64,        /* per thread: the longest chain of additions */
    LEAST_SHARES_TO_CUT = 8, /* with fewer, a second launch costs more than it gains */
};

/* Of the first power of two that is at least `count`, but no more than a block. */
static int32_t threads_log2(int64_t count)
{
    int32_t log2 = 0;
    while (log2 < GPU_BLOCK_LOG2 && (int64_t)1 << log2 < count) {
        log2++;
    }
    return log2;
}

/* Neighbouring threads read neighbouring elements: of one line if it is contiguous, else of lines
 * that lie side by side. */
static void share_out(gpu_lines *lines, int32_t share, int32_t most_lanes_log2)
{
    const bool contiguous = lines->step == 1 || lines->step == -1;
    if (!contiguous) {
        most_lanes_log2 = GPU_BLOCK_LOG2 - (int32_t)gpu_min(threads_log2(lines->count), WARP_LOG2);
    }
    lines->lanes.count_log2 =
        (int32_t)gpu_min(threads_log2(gpu_ceil_div(lines->length, share)), most_lanes_log2);
    lines->lanes.gap_log2 = contiguous ? 0 : GPU_BLOCK_LOG2 - lines->lanes.count_log2;
    lines->tasks = gpu_ceil_div(lines->count, GPU_BLOCK >> lines->lanes.count_log2);
}

gpu_lines gpu_whole_lines(const tn_operand *x, int32_t share)
{
    gpu_lines lines = {.x = gpu_array_of(x),
                       .count = x->dims[0] * x->dims[2],
                       .length = x->dims[1],
                       .inner = x->dims[2],
                       .outer_stride = x->strides[0],
                       .step = x->strides[1],
                       .inner_stride = x->strides[2],
                       .parts = 1,
                       .span = (int32_t)gpu_min(x->dims[1], INT32_MAX)};
    share_out(&lines, share, GPU_BLOCK_LOG2);
    return lines;
}

bool gpu_is_dense_row(const void *data, int64_t step)
{
    return !data || (step == 1 && (uintptr_t)data % GPU_VECTOR_BYTES == 0);
}

bool gpu_is_dense(const gpu_lines *lines)
{
    const int64_t width = GPU_VECTOR_BYTES * 8 / lines->x.bits;
    return gpu_dtype_in(lines->x.dtype, TN_DTYPES_FLOAT) && lines->inner == 1 &&
           gpu_is_dense_row(lines->x.data, lines->step) && lines->length % width == 0 &&
           (lines->count == 1 || lines->outer_stride % width == 0);
}

gpu_lines gpu_cut_lines(const tn_call *call, const tn_operand *x)
{
    const gpu_device *device = call->context->device;
    const int64_t enough = (int64_t)device->card.multiprocessors * BLOCKS_TO_FILL;
    gpu_lines lines = gpu_whole_lines(x, GPU_LINE_SHARE);
    if (lines.count >> (GPU_BLOCK_LOG2 - WARP_LOG2) >= 4 * enough) {
        share_out(&lines, GPU_LINE_SHARE, WARP_LOG2); /* a warp to a line needs no barrier */
    }
    const int64_t round = (int64_t)GPU_LINE_SHARE << lines.lanes.count_log2;
    const int64_t rounds = gpu_ceil_div(lines.length, round);
    int64_t parts = gpu_ceil_div(rounds, MOST_SHARES);
    if (rounds >= LEAST_SHARES_TO_CUT && parts * lines.tasks < enough) {
        parts = gpu_min(rounds, gpu_ceil_div(2 * enough, lines.tasks));
    }
    lines.span = (int32_t)(gpu_ceil_div(rounds, parts) * round);
    lines.parts = gpu_ceil_div(lines.length, lines.span);
    lines.tasks *= lines.parts;
    return lines;
}
