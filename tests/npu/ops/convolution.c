#include "ops/ops.h"

#include <stdlib.h>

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

/* The pixels under one window of a group's planes, in the order of a filter's taps. */
static void read_window(const operation *self, const double *planes, int64_t top, int64_t left,
                        double *window)
{
    const int64_t height = self->in[0].dims[2], width = self->in[0].dims[3];
    const int64_t *filter = self->in[1].dims;
    const tn_attrs *attrs = self->attrs;
    for (int64_t plane = 0; plane < filter[1]; plane++) {
        for (int64_t i = 0, row = top; i < filter[2]; i++, row += attrs->dilation[0]) {
            for (int64_t j = 0, column = left; j < filter[3]; j++, column += attrs->dilation[1]) {
                bool inside = row >= 0 && row < height && column >= 0 && column < width;
                *window++ = inside ? planes[(plane * height + row) * width + column] : 0;
            }
        }
    }
}

tn_status convolution_run(const operation *self)
{
    const array *x = &self->in[0];
    const array *weight = &self->in[1];
    const tn_attrs *attrs = self->attrs;
    const int64_t *dims = self->out->dims;
    const int64_t taps = weight->count / dims[1], filters = dims[1] / attrs->groups;
    const int64_t area = dims[2] * dims[3], pixels = x->count / dims[0] / attrs->groups;
    double *weights = calloc((size_t)(weight->count + pixels + taps), sizeof *weights);
    if (!weights) {
        return out_of_memory();
    }
    double *planes = weights + weight->count, *window = planes + pixels;
    array_read(weight, 0, 1, weight->count, weights);
    /* A part is one group of one image. */
    for (int64_t part = 0; part < dims[0] * attrs->groups; part++) {
        array_read(x, part * pixels, 1, pixels, planes);
        const int64_t first = part % attrs->groups * filters;
        for (int64_t at = 0; at < area; at++) {
            read_window(self, planes, at / dims[3] * attrs->stride[0] - attrs->padding[0],
                        at % dims[3] * attrs->stride[1] - attrs->padding[1], window);
            for (int64_t i = 0; i < filters; i++) {
                double bias = self->in[2].dtype ? array_real(&self->in[2], first + i) : 0;
                array_put(self->out, (part * filters + i) * area + at,
                          bias + dot(window, weights + (first + i) * taps, taps));
            }
        }
    }
    free(weights);
    return TN_OK;
}
