#include "autodiff/step.h"
#include "autodiff/rules/table.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/compose/gradients/blocks.h"
#include "tensor/scope.h"

#include <string.h>

tn_dtype gradient_dtype(tn_dtype dtype)
{
    return dtype_in(dtype, TN_DTYPES_FLOAT) ? dtype : TN_F32;
}

/* The graph that records this step, or NULL. */
static recorder *recorder_of_step(const node *self, tn_tensor *const *gradients)
{
    recorder *graph = NULL;
    for (int32_t i = 0; i < self->output_count && !graph; i++) {
        graph = gradients[i] ? recorder_of(gradients[i]) : NULL;
    }
    return graph;
}

/* In a graph a rule gets traced values alone, even those of an op that ran at once. So it is
 * recorded whole, and `_like` of any of them is a local. */
static tn_status restore(const saved_value *saved, recorder *graph, const char *what, int32_t index,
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
    return !tensor || !graph || (*out = graph->lift(graph, tensor)) ? TN_OK : failed();
}

static tn_status restore_values(step *s, tn_tensor *const *gradients)
{
    const node *self = s->node;
    recorder *graph = recorder_of_step(self, gradients);
    for (int32_t i = 0; i < self->edge_count && i < TN_MAX_CUSTOM_INPUTS; i++) {
        TRY(restore(&self->edges[i].saved, graph, "input", i, &s->x[i]));
    }
    for (int32_t i = 0; i < self->output_count; i++) {
        TRY(restore(&self->outputs[i], graph, "result", i, &s->y[i]));
        s->gradients[i] = gradients[i] || !s->y[i] ? gradients[i] : tn_zeros_like(s->y[i]);
    }
    s->g = s->gradients[0];
    return s->g ? TN_OK : failed();
}

static tn_status widen(const step *s, const tn_tensor **value)
{
    if (*value && ((*value)->quantized || dtype_in((*value)->view.dtype, TN_DTYPES_HALF))) {
        *value = widened(s, *value);
        return *value ? TN_OK : failed();
    }
    return TN_OK;
}

/* Gives the values the form that the rule expects. */
static tn_status prepare(step *s, const gradient_rule *rule)
{
    if (rule->flags & WIDENS) {
        for (int32_t i = 0; i < RULE_OPERANDS; i++) {
            TRY(widen(s, &s->x[i]));
        }
        TRY(widen(s, &s->y[0]));
        TRY(widen(s, &s->g));
    }
    if (s->node->side) {
        s->x[s->node->side == TN_SIDE_RIGHT] = constant(s, s->args->value.real);
        TRY(s->x[s->node->side == TN_SIDE_RIGHT] ? TN_OK : failed());
    }
    return TN_OK;
}

/* Runs the rule for one operand. Only the gradient and the shared work outlive the call. */
static tn_tensor *operand_gradient(step *s, const gradient_rule *rule, int32_t index)
{
    tn_tensor *earlier[TN_MAX_OUTPUTS];
    memcpy((void *)earlier, (void *)s->shared, sizeof earlier);
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *gradient = sum_to_shape(rule->gradient(s, index), operand_shape(s, index));
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        if (s->shared[i] && s->shared[i] != earlier[i]) {
            tn_escape(s->shared[i]);
        }
    }
    return scope_leave(&temporaries, gradient);
}

/* Takes over the handle `gradient`. */
static tn_status hand_over(tn_tensor *gradient, const edge *to, gradient_sink sink, void *context)
{
    tn_dtype dtype = gradient_dtype(to->dtype);
    tn_dtype shown = to->narrowed ? TN_F32 : dtype;
    if (gradient && (gradient->view.dtype != dtype || gradient->device != to->device)) {
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *converted = tn_to_device(as_dtype(gradient, shown), to->device);
        tn_release(gradient);
        gradient = scope_leave(&temporaries, converted);
    }
    tensor_showing(gradient, shown);
    return gradient ? sink(context, to, gradient) : failed();
}

/* The first block of the job, which is all of it unless the rule gains by more. */
static block first_block(const step *s, const gradient_rule *rule)
{
    tn_shape shape = rule->flags & BY_ELEMENTS ? tn_tensor_shape(s->g) : operand_shape(s, 0);
    int64_t limit = block_limit(s->g->device, job_size(s, RULE_OPERANDS));
    uint32_t uncut = 0;
    if (rule->flags & BY_LINES) {
        uncut = 1U << s->args->axis;
    }
    if (rule->flags & BY_ROWS) {
        uncut = 1U << (shape.rank - 1);
    }
    if (rule->flags & BY_KEPT_AXES) {
        uncut = reduced_axes(s);
    }
    if (rule->flags & BY_PLANES) {
        uncut = 1U << 2 | 1U << 3;
    }
    if (rule->flags & BY_IMAGES) {
        /* Each block goes over all of the weight, which should not be most of its work. */
        int64_t weight = job_size(s, 2) - job_size(s, 1);
        limit = limit > weight ? limit : weight;
        uncut = ~1U;
    }
    if (rule->flags & BY_UNRESIZED) {
        if (s->g->view.count > shape_product(shape.dims, 0, shape.rank)) {
            shape = tn_tensor_shape(s->g);
        }
        uncut = ~0U << (shape.rank - s->args->axes.count);
    }
    return block_first(shape, uncut, limit);
}

static bool may_gain_by_blocks(const step *s, const gradient_rule *rule)
{
    const unsigned by_any =
        BY_ELEMENTS | BY_LINES | BY_ROWS | BY_KEPT_AXES | BY_PLANES | BY_IMAGES | BY_UNRESIZED;
    if (rule->flags & FEW_TEMPORARIES && !dtype_in(s->g->view.dtype, TN_DTYPES_HALF)) {
        return false;
    }
    if (rule->flags & BY_ELEMENTS && recorder_of(s->g)) {
        return false; /* a backend that fuses the whole needs no temporaries at all */
    }
    return rule->flags & by_any && job_size(s, 1) > block_limit(s->g->device, 0);
}

static bool stays_whole(const gradient_rule *rule, int32_t index)
{
    return rule->flags & BY_IMAGES && index > 0;
}

/* An operand that stays whole is to the blocks as a scalar is: each of them has all of it. */
static tn_shape shape_to_cut(const step *s, const gradient_rule *rule, int32_t index)
{
    return stays_whole(rule, index) ? TN_SHAPE_SCALAR : operand_shape(s, index);
}

static tn_status narrow(const block *at, const tn_tensor **value)
{
    return !*value || (*value = block_part(at, *value)) ? TN_OK : failed();
}

/* Lines a reduction's result up with its operand, so that one block cuts both. */
static tn_status keep_axes(const step *s, const tn_tensor **value)
{
    return !*value || (*value = tn_reshape(*value, reduced_shape(s))) ? TN_OK : failed();
}

static tn_status run_block(const step *s, const gradient_rule *rule, const block *at,
                           tn_tensor *const *totals)
{
    tn_shape shapes[RULE_OPERANDS];
    step part = *s;
    part.part_shapes = shapes;
    for (int32_t i = 0; i < s->node->edge_count; i++) {
        shapes[i] = operand_shape(s, i);
        if (!stays_whole(rule, i)) {
            shapes[i] = block_part_shape(at, shapes[i]);
            TRY(narrow(at, &part.x[i]));
        }
    }
    TRY(narrow(at, &part.y[0]));
    TRY(narrow(at, &part.g));
    TRY(prepare(&part, rule));
    for (int32_t i = 0; i < s->node->edge_count; i++) {
        if (totals[i]) {
            tn_tensor *place = stays_whole(rule, i) ? totals[i] : block_part(at, totals[i]);
            TRY(deposit(place, operand_gradient(&part, rule, i),
                        block_repeats_part(at, shape_to_cut(s, rule, i))));
        }
    }
    return TN_OK;
}

/* Makes the gradient of each tracked operand in `totals`. */
static tn_status run_in_blocks(step *s, const gradient_rule *rule, block *at, tn_tensor **totals)
{
    if (rule->flags & BY_KEPT_AXES) {
        TRY(keep_axes(s, &s->y[0]));
        TRY(keep_axes(s, &s->g));
    }
    for (int32_t i = 0; i < s->node->edge_count; i++) {
        /* Some slices of a quantized tensor would expand all of it, again for each block. */
        TRY(s->x[i] && s->x[i]->quantized ? widen(s, &s->x[i]) : TN_OK);
        if (is_tracked(s, i)) {
            tn_dtype dtype = s->g->view.dtype;
            bool sums = block_shares_part(at, shape_to_cut(s, rule, i));
            totals[i] = new_total(s, operand_shape(s, i), sums ? wide_dtype(s) : dtype);
            TRY(totals[i] ? TN_OK : failed());
        }
    }
    tn_status status = TN_OK;
    do {
        scope temporaries;
        scope_enter(&temporaries);
        status = run_block(s, rule, at, totals);
        scope_leave(&temporaries, NULL);
    } while (status == TN_OK && block_next(at));
    return status;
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
    TRY(restore_values(&s, gradients));
    const gradient_rule whole = {.gradient = rule->gradient};
    if (rule->flags & (BY_PLANES | BY_IMAGES) && image_rule_runs_whole(&s)) {
        rule = &whole;
    }
    block at;
    tn_tensor *totals[RULE_OPERANDS] = {0};
    bool in_blocks = may_gain_by_blocks(&s, rule);
    if (in_blocks) {
        at = first_block(&s, rule);
        in_blocks = !block_is_whole(&at);
    }
    TRY(in_blocks ? run_in_blocks(&s, rule, &at, totals) : prepare(&s, rule));
    for (int32_t i = 0; i < self->edge_count; i++) {
        if (is_tracked(&s, i)) {
            tn_tensor *gradient = in_blocks ? totals[i] : operand_gradient(&s, rule, i);
            TRY(hand_over(gradient, &self->edges[i], sink, context));
        }
    }
    return TN_OK;
}
