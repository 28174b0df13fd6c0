#include "ops/ops.h"

#include <math.h>

/* The shape of x without its last axis. */
static array rows_of(const array *x)
{
    array rows = array_resized(x, x->rank - 1, 1);
    rows.rank--;
    return rows;
}

bool rope_fits(const operation *self)
{
    const array *x = &self->in[0];
    int64_t turned = self->attrs->rotary_size;
    if (x->rank == 0 || turned < 2 || turned % 2 || turned > array_dim(x, -1)) {
        return false;
    }
    const array rows = rows_of(x);
    return arrays_have_one_shape(x, self->out) && self->in[1].dtype == TN_I64 &&
           array_spreads(&self->in[1], &rows);
}

tn_status rope_run(const operation *self)
{
    const array *x = &self->in[0];
    const array rows = rows_of(x);
    const array positions = array_spread(&self->in[1], &rows);
    const tn_attrs *attrs = self->attrs;
    int64_t size = array_dim(x, -1);
    int64_t pairs = attrs->rotary_size / 2;
    for (int64_t row = 0; row < rows.count; row++) {
        for (int64_t pair = 0; pair < pairs; pair++) {
            int64_t first = row * size + (attrs->interleaved ? 2 * pair : pair);
            int64_t second = first + (attrs->interleaved ? 1 : pairs);
            double angle =
                array_real(&positions, row) * pow(attrs->base, -(double)pair / (double)pairs);
            double a = array_real(x, first);
            double b = array_real(x, second);
            array_put(self->out, first, a * cos(angle) - b * sin(angle));
            array_put(self->out, second, a * sin(angle) + b * cos(angle));
        }
        for (int64_t i = row * size + 2 * pairs; i < (row + 1) * size; i++) {
            array_move(self->out, i, x, i);
        }
    }
    return TN_OK;
}
