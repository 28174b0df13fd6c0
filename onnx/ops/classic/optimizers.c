/* The optimizers of ai.onnx.preview.training. After the rate and the step count, a node takes all
 * its parameters, then all their gradients, and then each kind of state. It gives the new
 * parameters and states in the same order. */
#include "ops/checks.h"

typedef enum optimizer { MOMENTUM, ADAGRAD, ADAM } optimizer;

typedef struct parameter {
    const tn_tensor *rate, *step; /* scalars of the parameter's dtype */
    const tn_tensor *value, *gradient, *states[2];
} parameter;

static tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

/* `later` after the first step, and 1 in it. */
static tn_tensor *after_first_step(node_call *call, const parameter *p, const tn_tensor *later)
{
    return tn_where(tn_gt_scalar(p->step, TN_FLOAT(0)), later,
                    filled(call, TN_SHAPE_SCALAR, TN_FLOAT(1), tn_tensor_dtype(p->step)));
}

static void apply_momentum(node_call *call, parameter *p)
{
    double alpha = float_attribute(call, "alpha", 0);
    tn_tensor *beta = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(float_attribute(call, "beta", 0)),
                             tn_tensor_dtype(p->step));
    p->states[0] =
        tn_add(times(p->states[0], alpha), tn_mul(after_first_step(call, p, beta), p->gradient));
    bool nesterov = choice_attribute(call, "mode") == 1;
    const tn_tensor *change =
        nesterov ? tn_add(p->gradient, times(p->states[0], alpha)) : p->states[0];
    p->value = tn_sub(p->value, tn_mul(p->rate, change));
}

/* Moves against `direction`, divided by the root of `squares`. */
static tn_tensor *descend(node_call *call, const parameter *p, const tn_tensor *rate,
                          const tn_tensor *direction, const tn_tensor *squares)
{
    tn_scalar epsilon = TN_FLOAT(float_attribute(call, "epsilon", 1e-6));
    tn_tensor *change = tn_div(direction, tn_add_scalar(tn_sqrt(squares), epsilon));
    return tn_sub(p->value, tn_mul(rate, change));
}

static void apply_adagrad(node_call *call, parameter *p)
{
    tn_tensor *decay = times(p->step, float_attribute(call, "decay_factor", 0));
    p->states[0] = tn_add(p->states[0], tn_square(p->gradient));
    p->value = descend(call, p, tn_div(p->rate, tn_add_scalar(decay, TN_FLOAT(1))), p->gradient,
                       p->states[0]);
}

/* 1 - decay^step */
static tn_tensor *warmed_up(const parameter *p, double decay)
{
    return tn_scalar_sub(TN_FLOAT(1), tn_scalar_pow(TN_FLOAT(decay), p->step));
}

static void apply_adam(node_call *call, parameter *p)
{
    double alpha = float_attribute(call, "alpha", 0.9), beta = float_attribute(call, "beta", 0.999);
    p->states[0] = tn_add(times(p->states[0], alpha), times(p->gradient, 1 - alpha));
    p->states[1] = tn_add(times(p->states[1], beta), times(tn_square(p->gradient), 1 - beta));
    tn_tensor *correction = tn_div(tn_sqrt(warmed_up(p, beta)), warmed_up(p, alpha));
    tn_tensor *rate = tn_mul(p->rate, after_first_step(call, p, correction));
    p->value = times(descend(call, p, rate, p->states[0], p->states[1]),
                     1 - float_attribute(call, "norm_coefficient_post", 0));
}

static tn_status map_optimizer(node_call *call)
{
    static void (*const apply[])(node_call *, parameter *) = {
        [MOMENTUM] = apply_momentum, [ADAGRAD] = apply_adagrad, [ADAM] = apply_adam};
    optimizer kind = (optimizer)call_variant(call);
    int32_t states = kind == ADAM ? 2 : 1, count = (input_count(call) - 2) / (2 + states);
    if (input_count(call) != 2 + count * (2 + states) ||
        output_count(call) > count * (1 + states)) {
        return misfit("each parameter needs %d inputs, and has %d outputs", 2 + states, 1 + states);
    }
    for (int32_t i = 0; i < count; i++) {
        parameter p = {.value = input(call, 2 + i)};
        TRY(p.value ? expect_kind(call, 2 + i, "a parameter", TN_KIND_FLOAT) : failed());
        p.rate = tn_reshape(as_dtype(input(call, 0), tn_tensor_dtype(p.value)), TN_SHAPE_SCALAR);
        p.step = tn_reshape(as_dtype(input(call, 1), tn_tensor_dtype(p.value)), TN_SHAPE_SCALAR);
        p.gradient = tn_add(input(call, 2 + count + i),
                            times(p.value, float_attribute(call, "norm_coefficient", 0)));
        for (int32_t state = 0; state < states; state++) {
            p.states[state] = input(call, 2 + (2 + state) * count + i);
        }
        TRY(p.rate && p.step ? TN_OK : failed());
        apply[kind](call, &p);
        TRY(give(call, i, p.value));
        for (int32_t state = 0; state < states; state++) {
            TRY(give(call, (1 + state) * count + i, p.states[state]));
        }
    }
    return TN_OK;
}

const op_mapping optimizers_mappings[] = {
    {"ai.onnx.preview.training.Momentum", map_optimizer, INPUTS(5, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(REQUIRED(FLOAT, "alpha"), REQUIRED(FLOAT, "beta"), FLOAT("norm_coefficient"),
                CHOICE("mode", "standard", "nesterov")),
     .variant = MOMENTUM},
    {"ai.onnx.preview.training.Adagrad", map_optimizer, INPUTS(5, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(FLOAT("decay_factor"), FLOAT("epsilon"), FLOAT("norm_coefficient")),
     .variant = ADAGRAD},
    {"ai.onnx.preview.training.Adam", map_optimizer, INPUTS(6, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(FLOAT("alpha"), FLOAT("beta"), FLOAT("epsilon"), FLOAT("norm_coefficient"),
                FLOAT("norm_coefficient_post")),
     .variant = ADAM},
    {0},
};
