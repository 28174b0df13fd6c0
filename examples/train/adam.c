#include "adam.h"

#include <math.h>

static const double DECAY = 0.9, SQUARES_DECAY = 0.999;

parameter parameter_make(tn_tensor *initial)
{
    return (parameter){.value = tn_keep(initial),
                       .sum = tn_keep(tn_zeros_like(initial)),
                       .sum_of_squares = tn_keep(tn_zeros_like(initial))};
}

void parameter_release(parameter *self)
{
    tn_release(self->value);
    tn_release(self->sum);
    tn_release(self->sum_of_squares);
}

/* Frees the old tensor at once, so that the next op writes to memory that is still in the cache. */
static void replace(tn_tensor **held, tn_tensor *next)
{
    tn_release(*held);
    *held = tn_keep(next);
}

/* The total weight of the terms in a decayed sum, which turns that sum into an unbiased mean. */
static double weight(double decay, int64_t steps)
{
    return (1 - pow(decay, (double)steps)) / (1 - decay);
}

/* value -= rate * mean / (sqrt(mean of squares) + epsilon). The divisions that make the means are
 * folded into the two scalars, which saves four passes over the tensors. */
tn_status adam_step(parameter *self, const tn_tensor *gradient, double rate, double epsilon)
{
    self->steps++;
    double root = sqrt(weight(SQUARES_DECAY, self->steps));
    double size = rate * root / weight(DECAY, self->steps);

    replace(&self->sum, tn_mul_scalar(self->sum, TN_FLOAT(DECAY)));
    replace(&self->sum, tn_add(self->sum, gradient));
    tn_tensor *work = tn_square(gradient);
    replace(&self->sum_of_squares, tn_mul_scalar(self->sum_of_squares, TN_FLOAT(SQUARES_DECAY)));
    replace(&self->sum_of_squares, tn_add(self->sum_of_squares, work));

    replace(&work, tn_sqrt(self->sum_of_squares));
    replace(&work, tn_add_scalar(work, TN_FLOAT(epsilon * root)));
    replace(&work, tn_div(self->sum, work));
    replace(&work, tn_mul_scalar(work, TN_FLOAT(size)));
    replace(&self->value, tn_sub(self->value, work));
    tn_release(work);
    return self->value ? TN_OK : tn_last_status();
}

parameter parameter_declare(tn_graph *graph, const parameter *self)
{
    return (parameter){.value = tn_graph_state(graph, self->value),
                       .sum = tn_graph_state(graph, self->sum),
                       .sum_of_squares = tn_graph_state(graph, self->sum_of_squares)};
}

/* The steps are counted twice, decayed as each sum is, which gives the two weights above. */
tn_tensor *adam_new_count(tn_device *device)
{
    return tn_zeros(TN_SHAPE(2), TN_OPTIONS(.device = device, .dtype = TN_F32));
}

/* total = total * decay + term. It gives the new total. */
static tn_tensor *accumulate(tn_tensor *total, double decay, const tn_tensor *term)
{
    tn_tensor *next = tn_add(tn_mul_scalar(total, TN_FLOAT(decay)), term);
    return tn_assign(total, next) == TN_OK ? next : NULL;
}

adam_scales adam_count_step(tn_tensor *count, double rate, double epsilon)
{
    tn_tensor *one =
        tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = tn_tensor_device(count), .dtype = TN_F32));
    tn_tensor *steps = accumulate(tn_slice(count, 0, 0, 1, 1), DECAY, one);
    tn_tensor *root = tn_sqrt(accumulate(tn_slice(count, 0, 1, 2, 1), SQUARES_DECAY, one));
    return (adam_scales){.size = tn_mul_scalar(tn_div(root, steps), TN_FLOAT(rate)),
                         .epsilon = tn_mul_scalar(root, TN_FLOAT(epsilon))};
}

/* A backend that fuses elementwise ops does all of this in one pass over the tensors. */
tn_status adam_update(const parameter *self, const tn_tensor *gradient, adam_scales scales)
{
    tn_tensor *sum = accumulate(self->sum, DECAY, gradient);
    tn_tensor *squares = accumulate(self->sum_of_squares, SQUARES_DECAY, tn_square(gradient));
    tn_tensor *direction = tn_div(sum, tn_add(tn_sqrt(squares), scales.epsilon));
    return tn_assign(self->value, tn_sub(self->value, tn_mul(direction, scales.size)));
}
