#include "ops/ops.h"

bool convolution_fits(const operation *self)
{
    const array *x = &self->in[0];
    const array *weight = &self->in[1];
    const tn_attrs *attrs = self->attrs;
    bool fits = x->rank == 4 && weight->rank == 4 && self->out->rank == 4 &&
                self->out->dims[0] == x->dims[0] && self->out->dims[1] == weight->dims[0] &&
                weight->dims[1] * attrs->groups == x->dims[1] &&
                (!self->in[2].dtype || self->in[2].count == weight->dims[0]);
    for (int i = 0; fits && i < 2; i++) {
        int64_t window = attrs->dilation[i] * (weight->dims[2 + i] - 1) + 1;
        int64_t steps = (x->dims[2 + i] + 2 * attrs->padding[i] - window) / attrs->stride[i];
        fits = attrs->kernel[i] == weight->dims[2 + i] && self->out->dims[2 + i] == steps + 1;
    }
    return fits;
}

static double convolve(const operation *self, int64_t image, int64_t filter, int64_t top,
                       int64_t left)
{
    const array *x = &self->in[0];
    const array *weight = &self->in[1];
    const tn_attrs *attrs = self->attrs;
    int64_t area = attrs->kernel[0] * attrs->kernel[1];
    int64_t taps = weight->dims[1] * area;
    int64_t group = filter / (weight->dims[0] / attrs->groups);
    double sum = self->in[2].dtype ? array_real(&self->in[2], filter) : 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t plane = image * x->dims[1] + group * weight->dims[1] + tap / area;
        int64_t row = top + tap % area / attrs->kernel[1] * attrs->dilation[0];
        int64_t column = left + tap % attrs->kernel[1] * attrs->dilation[1];
        bool inside = row >= 0 && row < x->dims[2] && column >= 0 && column < x->dims[3];
        double pixel = inside ? array_real(x, (plane * x->dims[2] + row) * x->dims[3] + column) : 0;
        sum += pixel * array_real(weight, filter * taps + tap);
    }
    return sum;
}

tn_status convolution_run(const operation *self)
{
    const int64_t *dims = self->out->dims;
    const tn_attrs *attrs = self->attrs;
    for (int64_t i = 0; i < self->out->count; i++) {
        int64_t plane = i / dims[3] / dims[2];
        int64_t top = i / dims[3] % dims[2] * attrs->stride[0] - attrs->padding[0];
        int64_t left = i % dims[3] * attrs->stride[1] - attrs->padding[1];
        array_put(self->out, i, convolve(self, plane / dims[1], plane % dims[1], top, left));
    }
    return TN_OK;
}
