#include "autodiff/step.h"
#include "autodiff/rules/rules.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "ops/run/quantized_inputs.h"

tn_dtype gradient_dtype(tn_dtype dtype)
{
    return dtype_in(dtype, TN_DTYPES_FLOAT) ? dtype : TN_F32;
}

static tn_status restore(const saved_value *saved, bool widen, const char *what, int32_t index,
                         const tn_tensor **out)
{
    const tn_tensor *tensor = *out = saved->tensor;
    bool written = false;
    TRY(tensor ? tensor_compare_stamp(tensor, &saved->stamp, &written) : TN_OK);
    if (written) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "it needs its %s %d, %s %s, which was written to after the op ran; write to it "
                    "after tn_backward, or give the op a copy",
                    what, index + 1, tn_dtype_name(tensor->view.dtype), SHAPE_TEXT(tensor->view));
    }
    if (tensor && widen && dtype_in(tensor->view.dtype, TN_DTYPES_HALF)) {
        *out = tn_cast(tensor, TN_F32);
    }
    return *out || !tensor ? TN_OK : failed();
}

static tn_status gather_values(step *s, const gradient_rule *rule, tn_tensor *const *gradients)
{
    const node *self = s->node;
    for (int32_t i = 0; i < self->edge_count && i < TN_MAX_CUSTOM_INPUTS; i++) {
        TRY(restore(&self->edges[i].saved, rule->widens, "input", i, &s->x[i]));
    }
    for (int32_t i = 0; i < self->output_count; i++) {
        TRY(restore(&self->outputs[i], rule->widens, "result", i, &s->y[i]));
        s->gradients[i] = gradients[i] || !s->y[i] ? gradients[i] : tn_zeros_like(s->y[i]);
    }
    s->g = s->gradients[0];
    if (rule->widens && s->g) {
        s->g = as_dtype(s->g, dtype_compute(s->g->view.dtype));
    }
    if (!s->g) {
        return failed();
    }
    if (self->side) {
        s->x[self->side == SCALAR_RIGHT] = constant(s, s->args->value.real);
    }
    return TN_OK;
}

/* Sums over the axes along which the operand was broadcast. */
static tn_tensor *fit(tn_tensor *gradient, const edge *to)
{
    if (!gradient) {
        return NULL;
    }
    const tn_operand *view = &gradient->view;
    int32_t added = view->rank - to->shape.rank;
    tn_list axes = {0};
    bool fits = added >= 0;
    for (int32_t axis = 0; axis < view->rank && fits; axis++) {
        int64_t size = axis < added ? 1 : to->shape.dims[axis - added];
        fits = size == 1 || size == view->dims[axis];
        if (size != view->dims[axis]) {
            axes.values[axes.count++] = axis;
        }
    }
    if (!fits || dtype_table[view->dtype].kind != TN_KIND_FLOAT) {
        return fail_null(TN_ERR_SHAPE, "expected a float gradient of shape %s, got %s %s",
                         SHAPE_TEXT(to->shape), tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
    }
    gradient = axes.count ? tn_sum(gradient, axes, true) : gradient;
    gradient = added ? tn_reshape(gradient, to->shape) : gradient;
    return tn_to_device(as_dtype(gradient, gradient_dtype(to->dtype)), to->device);
}

tn_status step_back(const node *self, tn_tensor *const *gradients, gradient_sink sink,
                    void *context)
{
    static const op_args no_args;
    const gradient_rule *rule = gradient_rule_for(self->op);
    if (!rule) {
        return fail(TN_ERR_UNSUPPORTED_OP, "it has no gradient; use tn_detach on its input");
    }
    step s = {.node = self, .op = self->op, .args = self->args ? self->args : &no_args};
    TRY(gather_values(&s, rule, gradients));
    for (int32_t i = 0; i < self->edge_count; i++) {
        const edge *to = &self->edges[i];
        if (to->source) {
            tn_tensor *gradient = fit(rule->gradient(&s, i), to);
            TRY(gradient ? sink(context, to, gradient) : failed());
        }
    }
    return TN_OK;
}
