#include "doctor_kernel.h"

#include <math.h>
#include <stdio.h>

/* Every element of an op's result, where each input is a 2 by 2 matrix or image of threes. They are
 * known, so that the host backend need not be loaded, which may be the broken one. */
static const struct known_answer {
    tn_op op;
    double value;
} answers[] = {
    {TN_OP_ADD, 6},       {TN_OP_MUL, 9},      {TN_OP_RELU, 3},        {TN_OP_NEG, -3},
    {TN_OP_DIV, 1},       {TN_OP_SUB, 0},      {TN_OP_EXP, 20.086},    {TN_OP_TANH, 0.995},
    {TN_OP_GELU, 2.996},  {TN_OP_SILU, 2.858}, {TN_OP_SIGMOID, 0.953}, {TN_OP_SUM, 12},
    {TN_OP_MAX, 3},       {TN_OP_MATMUL, 18},  {TN_OP_LINEAR, 18},     {TN_OP_CONV2D, 36},
    {TN_OP_SOFTMAX, 0.5}, {TN_OP_RMS_NORM, 1}, {TN_OP_LAYER_NORM, 0},  {TN_OP_ATTENTION, 3},
};

kernel_trial kernel_trial_choose(tn_device *device)
{
    const tn_dtype dtypes[] = {TN_F32, TN_F16, TN_BF16, TN_F64, TN_I32, TN_I8};
    for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
        for (size_t a = 0; a < sizeof answers / sizeof *answers; a++) {
            if (tn_device_route(device, answers[a].op, dtypes[d]) == TN_ROUTE_NATIVE) {
                kernel_trial trial = {&answers[a], dtypes[d], ""};
                snprintf(trial.name, sizeof trial.name, "%s on %s", tn_op_name(answers[a].op),
                         tn_dtype_name(dtypes[d]));
                return trial;
            }
        }
    }
    return (kernel_trial){0};
}

static tn_status run_and_judge(const kernel_trial *trial, tn_device *device)
{
    tn_op_info op = {.size = sizeof op};
    tn_status status = tn_op_describe(tn_op_name(trial->answer->op), &op);
    bool on_images = op.op == TN_OP_CONV2D || op.op == TN_OP_ATTENTION;
    const tn_tensor *x = tn_full(on_images ? TN_SHAPE(1, 1, 2, 2) : TN_SHAPE(2, 2), TN_INT(3),
                                 TN_OPTIONS(.device = device, .dtype = trial->dtype));
    const tn_op_call call = {.size = sizeof call,
                             .op = op.op,
                             .inputs = (const tn_tensor *[]){x, x, x},
                             .input_count = op.min_inputs};
    tn_tensor *y = NULL;
    if (status != TN_OK || !x || tn_op_run(&call, &y, 1) != TN_OK) {
        return tn_last_status();
    }
    tn_scalar last;
    status = tn_to_scalar(tn_slice(tn_reshape(y, TN_SHAPE(-1)), 0, -1, INT64_MAX, 1), &last);
    double expected = trial->answer->value;
    /* The bound is wide enough for every level of precision. */
    if (status == TN_OK && !(fabs(last.real - expected) <= 0.02 * fmax(fabs(expected), 1))) {
        return tn_set_error(TN_ERR_PLUGIN,
                            "%s gives %g where %g is right; 'tenon --device %s check' tells more",
                            trial->name, last.real, expected, tn_device_name(device));
    }
    return status;
}

tn_status kernel_trial_run(const kernel_trial *trial, tn_device *device)
{
    tn_scope *scope = tn_scope_begin();
    tn_status status = scope ? run_and_judge(trial, device) : tn_last_status();
    tn_scope_end(scope);
    return status;
}
