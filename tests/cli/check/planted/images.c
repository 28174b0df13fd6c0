/* Bugs in convolutions and pools. */
#include "planted.h"

#include <float.h>
#include <math.h>

#define A (*call->attrs)
#define IS_KERNEL(side) (DIM(1, 2) == (side) && DIM(1, 3) == (side))
#define IS_DEPTHWISE (A.groups > 1 && DIM(1, 1) == 1)

static tn_status without_bias(const tn_call *call)
{
    draft d = draft_of(call);
    d.absent[2] = true;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status blocks_of_16_lose_bias(const tn_call *call)
{
    ONLY_IF(DIM(1, 0) % 16 == 0 && DIM(1, 1) % 16 == 0);
    return without_bias(call);
}

static tn_status pointwise_ignores_stride(const tn_call *call)
{
    ONLY_IF(IS_KERNEL(1));
    draft d = draft_of(call);
    d.attrs.stride[0] = d.attrs.stride[1] = 1;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status pointwise_ignores_padding(const tn_call *call)
{
    ONLY_IF(IS_KERNEL(1));
    draft d = draft_of(call);
    d.attrs.padding[0] = d.attrs.padding[1] = 0;
    return draft_run(call, &d, loop_conv2d);
}

static bool suits_winograd(const tn_call *call)
{
    return IS_KERNEL(3) && A.stride[0] == 1 && A.stride[1] == 1 && DIM(1, 1) >= 16 &&
           DIM(1, 0) >= 16;
}

static tn_status winograd_drops_odd_row(const tn_call *call)
{
    const int64_t *y = call->outputs[0]->dims;
    ONLY_IF(suits_winograd(call) && y[2] % 2 == 1);
    TRY(loop_conv2d(call));
    for (int64_t i = 0; i < COUNT; i++) {
        ((float *)output(call))[i] *= (float)(i / y[3] % y[2] < y[2] - 1);
    }
    return TN_OK;
}

static tn_status winograd_assumes_padding(const tn_call *call)
{
    ONLY_IF(suits_winograd(call) && A.dilation[0] == 1);
    draft d = draft_of(call);
    d.attrs.padding[0] = d.attrs.padding[1] = 1;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status winograd_ignores_dilation(const tn_call *call)
{
    ONLY_IF(suits_winograd(call));
    draft d = draft_of(call);
    d.attrs.dilation[0] = d.attrs.dilation[1] = 1;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status tf32_for_many_channels(const tn_call *call)
{
    ONLY_IF(DIM(1, 1) % 32 == 0 && DIM(1, 0) % 32 == 0);
    return run_rounded(call, 10, loop_conv2d);
}

static tn_status depthwise_ignores_multiplier(const tn_call *call)
{
    ONLY_IF(IS_DEPTHWISE && DIM(1, 0) > A.groups);
    draft d = draft_of(call);
    d.attrs.groups = 1;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status depthwise_has_one_stride(const tn_call *call)
{
    ONLY_IF(IS_DEPTHWISE);
    draft d = draft_of(call);
    d.attrs.stride[1] = A.stride[0];
    return draft_run(call, &d, loop_conv2d);
}

static tn_status wide_groups_share_input(const tn_call *call)
{
    ONLY_IF(A.groups > 1 && DIM(1, 1) % 8 == 0);
    draft d = draft_of(call);
    d.attrs.groups = 1;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status stem_pads_too_little(const tn_call *call)
{
    ONLY_IF(IS_KERNEL(7) && DIM(1, 1) == 3 && A.stride[0] == 2);
    draft d = draft_of(call);
    d.attrs.padding[1] -= A.padding[1] > 0;
    return draft_run(call, &d, loop_conv2d);
}

static tn_status patches_lose_bias(const tn_call *call)
{
    ONLY_IF(DIM(1, 2) > 3 && A.stride[0] == DIM(1, 2) && A.stride[1] == DIM(1, 3));
    return without_bias(call);
}

static tn_status images_limit(const tn_call *call)
{
    return run_first(call, 65535 * (COUNT / DIM(0, 0)), loop_conv2d);
}

static tn_status planes_limit(const tn_call *call)
{
    return run_first(call, 65535 * (COUNT / DIM(0, 0) / DIM(0, 1)), loop_pool);
}

/* Runs max_pool2d as if each window also held this value. */
static tn_status pool_with_floor(const tn_call *call, float least)
{
    TRY(loop_pool(call));
    for (float *y = output(call), *end = y + COUNT; y < end; y++) {
        *y = *y < least ? least : *y;
    }
    return TN_OK;
}

static tn_status blocked_pool_pads_with_zero(const tn_call *call)
{
    ONLY_IF(DIM(0, 1) % 8 == 0 && A.padding[0] > 0);
    return pool_with_floor(call, 0);
}

static tn_status pool_starts_from_lowest(const tn_call *call)
{
    return pool_with_floor(call, -FLT_MAX);
}

static tn_status global_pool_drops_a_row(const tn_call *call)
{
    ONLY_IF(A.kernel[0] == DIM(0, 2) && A.kernel[1] == DIM(0, 3) && A.kernel[0] > 4);
    draft d = draft_of(call);
    d.attrs.kernel[0]--;
    return draft_run(call, &d, loop_pool);
}

const bug image_bugs[] = {
    BUG(blocks_of_16_lose_bias, CONV2D),
    BUG(pointwise_ignores_stride, CONV2D),
    BUG(pointwise_ignores_padding, CONV2D),
    BUG(winograd_drops_odd_row, CONV2D),
    BUG(winograd_assumes_padding, CONV2D),
    BUG(winograd_ignores_dilation, CONV2D),
    BUG(tf32_for_many_channels, CONV2D),
    BUG(depthwise_ignores_multiplier, CONV2D),
    BUG(depthwise_has_one_stride, CONV2D),
    BUG(wide_groups_share_input, CONV2D),
    BUG(stem_pads_too_little, CONV2D),
    BUG(patches_lose_bias, CONV2D),
    BUG(images_limit, CONV2D),
    BUG(planes_limit, MAX_POOL2D),
    BUG(blocked_pool_pads_with_zero, MAX_POOL2D),
    BUG(pool_starts_from_lowest, MAX_POOL2D),
    BUG(global_pool_drops_a_row, AVG_POOL2D),
    {0},
};
