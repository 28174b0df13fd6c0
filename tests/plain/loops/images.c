#include "loops/loops.h"

#include <math.h>

/* Where the window of one output element lies on a plane of the input. */
typedef struct window {
    const int64_t *dims, *dilation;
    int64_t top, left;
} window;

static window window_of(const tn_call *call, int64_t element)
{
    static const int64_t undilated[] = {1, 1};
    const int64_t *dims = call->outputs[0]->dims;
    const tn_attrs *attrs = call->attrs;
    return (window){call->inputs[0]->dims,
                    call->op == TN_OP_AVG_POOL2D ? undilated : attrs->dilation,
                    element / dims[3] % dims[2] * attrs->stride[0] - attrs->padding[0],
                    element % dims[3] * attrs->stride[1] - attrs->padding[1]};
}

static float pixel(const window *w, const float *plane, int64_t down, int64_t across, float outside)
{
    int64_t row = w->top + down * w->dilation[0], column = w->left + across * w->dilation[1];
    bool inside = row >= 0 && row < w->dims[2] && column >= 0 && column < w->dims[3];
    return inside ? plane[row * w->dims[3] + column] : outside;
}

tn_status loop_conv2d(const tn_call *call)
{
    const int64_t *x = call->inputs[0]->dims, *k = call->inputs[1]->dims;
    const int64_t *y = call->outputs[0]->dims;
    const float *bias = input(call, 2);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        window w = window_of(call, i);
        int64_t image = i / y[3] / y[2] / y[1], filter = i / y[3] / y[2] % y[1];
        int64_t first = image * x[1] + filter / (k[0] / call->attrs->groups) * k[1];
        const float *tap =
            (const float *)tn_operand_data(call->inputs[1]) + filter * k[1] * k[2] * k[3];
        const float *plane = (const float *)input(call, 0) + first * x[2] * x[3];
        float total = 0;
        for (int64_t channel = 0; channel < k[1]; channel++, plane += x[2] * x[3]) {
            for (int64_t down = 0; down < k[2]; down++) {
                for (int64_t across = 0; across < k[3]; across++) {
                    total += pixel(&w, plane, down, across, 0) * *tap++;
                }
            }
        }
        ((float *)output(call))[i] = total + (bias ? bias[filter] : 0);
    }
    return TN_OK;
}

tn_status loop_pool(const tn_call *call)
{
    const int64_t *x = call->inputs[0]->dims, *y = call->outputs[0]->dims, *k = call->attrs->kernel;
    bool averages = call->op == TN_OP_AVG_POOL2D;
    const float outside = averages ? 0 : -INFINITY;
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        window w = window_of(call, i);
        const float *plane = (const float *)input(call, 0) + i / y[3] / y[2] * x[2] * x[3];
        float result = outside;
        for (int64_t tap = 0; tap < k[0] * k[1]; tap++) {
            float value = pixel(&w, plane, tap / k[1], tap % k[1], outside);
            result = averages ? result + value : value > result || isnan(value) ? value : result;
        }
        ((float *)output(call))[i] = averages ? result / (float)(k[0] * k[1]) : result;
    }
    return TN_OK;
}
