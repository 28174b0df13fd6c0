/* Reductions, and the ops that normalise lines. */
#include "ops/ops.h"

#include <math.h>

/* The input with its reduced axes moved to the end, so that each result has a run of it. */
static array reduced_last(const operation *self)
{
    const array *x = &self->in[0];
    array moved = *x;
    int32_t placed = 0;
    for (uint32_t reduced = 0; reduced < 2; reduced++) {
        for (int32_t axis = 0; axis < x->rank; axis++) {
            if ((self->reduced_axes >> axis & 1) == reduced) {
                moved.dense = moved.dense && placed == axis;
                moved.dims[placed] = x->dims[axis];
                moved.strides[placed++] = x->strides[axis];
            }
        }
    }
    return moved;
}

bool reduce_fits(const operation *self)
{
    const array *x = &self->in[0];
    int64_t kept = 1;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        kept *= self->reduced_axes >> axis & 1 ? 1 : x->dims[axis];
    }
    return self->input_count == 1 && kept == self->out->count &&
           (self->op != TN_OP_ARGMAX || x->rank == 0 || self->reduced_axes == 1U << self->axis);
}

static bool beats(const array *x, int64_t i, int64_t best)
{
    if (!array_is_real(x)) {
        return array_int(x, i) > array_int(x, best);
    }
    return !isnan(array_real(x, best)) && !(array_real(x, i) <= array_real(x, best));
}

static void add_up(const array *x, int64_t start, int64_t length, const array *out, int64_t place)
{
    double real = 0;
    uint64_t whole = 0;
    for (int64_t i = start; i < start + length; i++) {
        real += array_real(x, i);
        whole += array_is_real(x) ? 0 : (uint64_t)array_int(x, i);
    }
    if (array_is_real(x)) {
        array_put(out, place, real);
    } else {
        array_set_int(out, place, (int64_t)whole);
    }
}

tn_status reduce_run(const operation *self)
{
    const array x = reduced_last(self);
    int64_t length = x.count / self->out->count;
    for (int64_t place = 0, start = 0; place < self->out->count; place++, start += length) {
        if (self->op == TN_OP_SUM) {
            add_up(&x, start, length, self->out, place);
            continue;
        }
        int64_t best = start;
        for (int64_t i = start + 1; i < start + length; i++) {
            best = beats(&x, i, best) ? i : best;
        }
        if (self->op == TN_OP_MAX) {
            array_move(self->out, place, &x, best);
        } else {
            array_set_int(self->out, place, best - start);
        }
    }
    return TN_OK;
}

/* The largest of a line, and the sum of the exponentials once that is taken off. */
typedef struct exponentials {
    double largest, sum;
} exponentials;

static exponentials exponentials_of(const array *x, int64_t start, int64_t length, int64_t step)
{
    exponentials line = {-INFINITY, 0};
    for (int64_t i = 0; i < length; i++) {
        line.largest = fmax(line.largest, array_real(x, start + i * step));
    }
    for (int64_t i = 0; i < length; i++) {
        line.sum += exp(array_real(x, start + i * step) - line.largest);
    }
    return line;
}

bool softmax_fits(const operation *self)
{
    return self->input_count == 1 && arrays_have_one_shape(&self->in[0], self->out);
}

tn_status softmax_run(const operation *self)
{
    const array *x = &self->in[0];
    lines sizes = array_lines(x, self->axis);
    for (int64_t each = 0; each < sizes.outer * sizes.inner; each++) {
        int64_t start = each / sizes.inner * sizes.length * sizes.inner + each % sizes.inner;
        exponentials line = exponentials_of(x, start, sizes.length, sizes.inner);
        for (int64_t i = 0, at = start; i < sizes.length; i++, at += sizes.inner) {
            array_put(self->out, at, exp(array_real(x, at) - line.largest) / line.sum);
        }
    }
    return TN_OK;
}

static bool is_absent_or_vector(const array *input, int64_t length)
{
    return !input->dtype || (input->rank == 1 && input->count == length);
}

bool layer_norm_fits(const operation *self)
{
    int64_t length = array_dim(self->out, -1);
    return arrays_have_one_shape(&self->in[0], self->out) &&
           is_absent_or_vector(&self->in[1], length) && is_absent_or_vector(&self->in[2], length);
}

tn_status layer_norm_run(const operation *self)
{
    const array *x = &self->in[0];
    const array *weight = &self->in[1];
    const array *bias = &self->in[2];
    int64_t length = array_dim(x, -1);
    for (int64_t start = 0; start < x->count; start += length) {
        double sum = 0;
        double squares = 0;
        for (int64_t i = 0; i < length; i++) {
            sum += array_real(x, start + i);
        }
        double mean = sum / (double)length;
        for (int64_t i = 0; i < length; i++) {
            squares += pow(array_real(x, start + i) - mean, 2);
        }
        double deviation = sqrt(squares / (double)length + self->attrs->eps);
        for (int64_t i = 0; i < length; i++) {
            double y = (array_real(x, start + i) - mean) / deviation;
            y *= weight->dtype ? array_real(weight, i) : 1;
            array_put(self->out, start + i, y + (bias->dtype ? array_real(bias, i) : 0));
        }
    }
    return TN_OK;
}

bool cross_entropy_fits(const operation *self)
{
    return self->in[0].rank == 2 && self->in[1].dtype == TN_I64 &&
           is_absent_or_vector(&self->in[1], self->in[0].dims[0]) && self->out->rank == 0;
}

tn_status cross_entropy_run(const operation *self)
{
    const array *logits = &self->in[0];
    const tn_scalar *ignored = &self->attrs->ignore_index;
    int64_t length = logits->dims[1];
    double total = 0;
    double counted = 0;
    for (int64_t row = 0; row < logits->dims[0]; row++) {
        if (ignored->type && array_int(&self->in[1], row) == ignored->integer) {
            continue;
        }
        int64_t label = 0;
        TRY(index_read(&self->in[1], row, length, &label));
        exponentials line = exponentials_of(logits, row * length, length, 1);
        total += log(line.sum) - (array_real(logits, row * length + label) - line.largest);
        counted++;
    }
    array_put(self->out, 0, total / counted);
    return TN_OK;
}
