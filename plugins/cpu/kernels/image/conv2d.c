/* conv2d: for each image and group, the filters times the matrix of patches, unless a special
 * method takes the call. */
#include "conv2d.h"

#include "kernels/product/blocked.h"
#include "kernels/product/grid.h"

typedef struct direct_job {
    const convolution *conv;
    product first;
    grid grid;
    char *scratch;
    int64_t worker_bytes;
} direct_job;

static void convolve_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const direct_job *job = context;
    const convolution *conv = job->conv;
    const tn_dtype dtype = job->first.dtype;
    for (int64_t index = begin; index < end; index++) {
        const piece part = grid_piece(&job->grid, index);
        const int64_t filter = part.batch % conv->groups * conv->filters;
        product whole = job->first;
        whole.a = matrix_from(whole.a, dtype, filter, 0);
        whole.c = (char *)whole.c + part.batch * whole.m * whole.n * cpu_dtype_size(dtype);
        blocked_product one = {.p = piece_of(whole, part)};
        one.row_bias = conv->bias ? conv->bias + (filter + part.row) * sum_size(dtype) : NULL;
        patches source;
        if (conv->image) {
            source = patches_of(conv, &conv->window, part.batch, part.column);
            one.source = patches_pack;
            one.context = &source;
        } else {
            one.p.b = matrix_from(one.p.b, dtype, part.batch * whole.k, 0);
        }
        blocked_multiply(&one, job->scratch + worker * job->worker_bytes);
    }
}

static tn_status convolve_directly(const tn_call *call, const convolution *conv)
{
    const int64_t depth = conv->channels * conv->window.y.taps * conv->window.x.taps;
    const int64_t outputs = conv->window.y.out * conv->window.x.out;
    direct_job job = {.conv = conv,
                      .first = {.dtype = conv->x->dtype,
                                .m = conv->filters,
                                .n = outputs,
                                .k = depth,
                                .a = {tn_operand_data(conv->weight), depth, 1},
                                .b = {tn_operand_data(conv->x), outputs, conv->image ? 0 : 1},
                                .c = tn_operand_data(conv->out),
                                .c_stride = outputs}};
    const int64_t threads = cpu_pool_threads(cpu_pool_of(call));
    job.grid = grid_cut(&job.first, conv->x->dims[0] * conv->groups, threads, 8);
    job.worker_bytes =
        blocked_scratch_bytes(job.first.dtype, job.grid.rows, job.grid.columns, depth);
    return parallel_for_with_scratch(call, job.grid.count, job.grid.grain, convolve_pieces, &job,
                                     job.worker_bytes, &job.scratch);
}

static bool is_pointwise(const window_axis *axis)
{
    return axis->taps == 1 && axis->stride == 1 && axis->padding == 0;
}

static tn_status convolve(const tn_call *call)
{
    const tn_operand *weight = call->inputs[1];
    convolution conv = {.x = call->inputs[0],
                        .weight = weight,
                        .out = call->outputs[0],
                        .window = window_of(call),
                        .groups = call->attrs->groups,
                        .channels = weight->dims[1],
                        .filters = weight->dims[0] / call->attrs->groups};
    tn_status status =
        conv.channels == 1 && conv.filters < 4 ? slide_over_planes(call) : TN_DECLINED;
    if (status != TN_DECLINED) {
        return status;
    }
    status = bias_widen(call, &conv.bias);
    if (status == TN_OK && !(is_pointwise(&conv.window.y) && is_pointwise(&conv.window.x))) {
        status = operand_as_sums(call, conv.x, (void **)&conv.image);
    }
    if (status == TN_OK) {
        status = convolve_by_winograd(call, &conv);
    }
    return status == TN_DECLINED ? convolve_directly(call, &conv) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D, .dtypes = TN_DTYPES_FLOAT, .function = convolve},
};
CPU_KERNEL_GROUP(conv2d, kernels)
