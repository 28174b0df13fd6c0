/* The gradient of a custom op: a program's function, or another custom op. */
#include "autodiff/custom_gradient.h"
#include "autodiff/rules/rules.h"
#include "ops/run/dispatch.h"
#include "runtime/loader/op_search.h"

static tn_tensor *by_function(const step *s, const custom_gradient *gradient, int32_t index)
{
    tn_gradient_call call = {.size = sizeof call,
                             .input_count = s->node->edge_count,
                             .output_count = s->node->output_count,
                             .inputs = s->x,
                             .outputs = s->y,
                             .output_gradients = s->gradients,
                             .attributes = s->args->custom,
                             .context = gradient->context};
    uint32_t serial = error_serial();
    tn_tensor *result = gradient->function(&call, index);
    if (!result && error_serial() == serial) {
        error_set(TN_ERR_INVALID_ARGUMENT, "its function returned NULL and gave no reason");
    }
    return result ? tn_detach(result) : NULL;
}

static tn_tensor *by_op(step *s, const char *name, int32_t index)
{
    const node *self = s->node;
    if (s->shared[index]) {
        return s->shared[index];
    }
    const custom_op *op = custom_op_for(s->g->device, name);
    if (!op) {
        return NULL;
    }
    int32_t count = self->edge_count + self->output_count;
    if (op->spec.input_count != count || op->spec.output_count != self->edge_count) {
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "expected %s to take %d inputs and give %d outputs, got %d and %d", name,
                         count, self->edge_count, op->spec.input_count, op->spec.output_count);
    }
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    for (int32_t i = 0; i < count; i++) {
        inputs[i] = i < self->edge_count ? s->x[i] : s->gradients[i - self->edge_count];
    }
    op_args args = *s->args;
    op_request request;
    request_init(&request, TN_OP_NONE, inputs, count, &args);
    request.custom = op;
    if (op_apply(&request) != TN_OK) {
        return NULL;
    }
    for (int32_t i = 0; i < self->edge_count; i++) {
        s->shared[i] = request.outputs[i];
    }
    return s->shared[index];
}

static tn_tensor *custom(step *s, int32_t index)
{
    const custom_op *op = s->node->custom;
    const custom_gradient *gradient = custom_gradient_of(op);
    if (gradient) {
        return by_function(s, gradient, index);
    }
    return op->spec.gradient
               ? by_op(s, op->spec.gradient, index)
               : fail_null(TN_ERR_UNSUPPORTED_OP,
                           "it has no gradient; give it one with tn_register_gradient, "
                           "or use tn_detach on its inputs");
}

const gradient_rule custom_rules[] = {{TN_OP_NONE, custom, {~0U, ~0U, ~0U, ~0U}, false}, {0}};
