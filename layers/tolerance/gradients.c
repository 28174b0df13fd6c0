#include "tolerance/gradients.h"
#include "base/error.h"
#include "tolerance/floats.h"
#include "tolerance/sums.h"

#include <math.h>
#include <stdlib.h>

static int64_t area_of(const measured_input *x)
{
    return x->values.length / (x->shape.dims[0] * x->shape.dims[1]);
}

/* What `combine` makes of the magnitudes in `count` planes that lie `step` planes apart. */
static double over_planes(const measured_input *x, int64_t first, int64_t count, int64_t step,
                          double (*combine)(double, double))
{
    double size = 0;
    for (int64_t plane = first, area = area_of(x); count > 0; count--, plane += step) {
        for (int64_t i = plane * area; i < (plane + 1) * area; i++) {
            size = combine(size, fabs(view_finite(x->values, i)));
        }
    }
    return size;
}

/* The result has `runs` runs of one length, and this is for one of them. */
static void set_run(const measurement *m, int64_t runs, int64_t run, double count, double size)
{
    int64_t length = m->expected.length / runs;
    for (int64_t i = run * length; i < (run + 1) * length; i++) {
        set_dot_error(m, i, count, size);
    }
}

/* As for conv2d, every pixel counts as the largest of its plane. The bias of conv_transpose is one
 * more term. */
static tn_status input_gradient(const measurement *m, int64_t groups)
{
    const measured_input *g = &m->inputs[0], *weight = &m->inputs[1];
    int64_t filters = weight->shape.dims[0] / groups, channels = weight->shape.dims[1];
    if (g->shape.dims[1] != filters * groups) {
        return inputs_mismatch();
    }
    int64_t planes = g->shape.dims[0] * groups * channels;
    if (m->expected.length % planes != 0) {
        return inputs_mismatch();
    }
    tn_host_view bias = m->inputs[2].values;
    double taps = (double)area_of(weight);
    for (int64_t group = 0; group < g->shape.dims[0] * groups; group++) {
        double patch = 0;
        for (int64_t plane = group * filters; plane < (group + 1) * filters; plane++) {
            patch = hypot(patch, over_planes(g, plane, 1, 1, fmax));
        }
        for (int64_t channel = 0; channel < channels; channel++) {
            int64_t first = group % groups * filters * channels + channel;
            double length = over_planes(weight, first, filters, channels, hypot);
            int64_t place = group % groups * channels + channel;
            double added = place < bias.length ? fabs(view_finite(bias, place)) : 0;
            set_run(m, planes, group * channels + channel, (double)filters * taps + (added > 0),
                    patch * sqrt(taps) * length + added);
        }
    }
    return TN_OK;
}

/* The magnitudes of a dot product's terms add up to no more than the product of the lengths. */
static tn_status weight_gradient(const measurement *m, int64_t groups)
{
    const measured_input *g = &m->inputs[0], *x = &m->inputs[1];
    int64_t batch = g->shape.dims[0], filters = g->shape.dims[1], planes = x->shape.dims[1];
    int64_t channels = planes / groups;
    if (x->shape.dims[0] != batch || planes % groups != 0 || filters % groups != 0 ||
        m->expected.length % (filters * channels) != 0) {
        return inputs_mismatch();
    }
    double *lengths = calloc((size_t)planes, sizeof *lengths);
    if (!lengths) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    for (int64_t plane = 0; plane < planes; plane++) {
        lengths[plane] = over_planes(x, plane, batch, planes, hypot);
    }
    for (int64_t filter = 0; filter < filters; filter++) {
        double length = over_planes(g, filter, batch, filters, hypot);
        for (int64_t channel = 0; channel < channels; channel++) {
            set_run(m, filters * channels, filter * channels + channel,
                    (double)(batch * area_of(g)),
                    length * lengths[filter / (filters / groups) * channels + channel]);
        }
    }
    free(lengths);
    return TN_OK;
}

/* A pixel gets a term from each window that covers it. */
static tn_status pool_gradient(const measurement *m)
{
    const measured_input *g = &m->inputs[0];
    int64_t planes = g->shape.dims[0] * g->shape.dims[1];
    if (m->expected.length % planes != 0) {
        return inputs_mismatch();
    }
    double windows = 1, taps = 1;
    for (int axis = 0; axis < 2; axis++) {
        double kernel = fmax(1, (double)m->attrs.kernel[axis]);
        windows *= fmin(kernel, (double)g->shape.dims[2 + axis]);
        taps *= m->op == TN_OP_AVG_POOL2D_GRADIENT ? kernel : 1;
    }
    for (int64_t plane = 0; plane < planes; plane++) {
        set_run(m, planes, plane, windows, windows * over_planes(g, plane, 1, 1, fmax) / taps);
    }
    return TN_OK;
}

tn_status measure_window_gradient(const measurement *m)
{
    bool spreads = m->op == TN_OP_CONV2D_INPUT_GRADIENT || m->op == TN_OP_CONV_TRANSPOSE;
    bool is_conv = spreads || m->op == TN_OP_CONV2D_WEIGHT_GRADIENT;
    for (int32_t i = 0; i <= is_conv; i++) {
        if (m->op == TN_OP_CONV_TRANSPOSE ? m->inputs[i].shape.rank < 3
                                          : m->inputs[i].shape.rank != 4) {
            return inputs_mismatch();
        }
        if (m->inputs[i].values.length == 0) {
            return TN_OK;
        }
    }
    int64_t groups = m->attrs.groups > 1 ? m->attrs.groups : 1;
    if (!is_conv) {
        return pool_gradient(m);
    }
    return spreads ? input_gradient(m, groups) : weight_gradient(m, groups);
}
