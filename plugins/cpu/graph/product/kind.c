/* The kind of group that is a product or a convolution, and a chain that goes on with its result.
 * The node's own kernel runs, and hands each block to the chain as soon as that is written. So the
 * group gives eager's bits, and finds the weights that eager code packed. */
#include <stdlib.h>

#include "finish.h"
#include "form.h"
#include "graph/chain/chain.h"
#include "kernels/product/span.h"

enum { NO_OUTPUT = -1 };

/* Halves are widened for the chain this many at a time. */
enum { WIDENED = 2048 };

typedef struct product_group {
    cpu_group group;
    cpu_chain *chain;
    product_form form;
    tn_op op;
    tn_attrs attrs;
    int32_t output;   /* of the group, in which the kernel's result waits for the chain */
    int32_t residual; /* an input that the chain reads as it does that result, or TN_NO_VALUE */
    bool finishes;
    cpu_finish finish;
} product_group;

/* A transpose times something that is no weight is, as a rule, a weight's gradient. The optimiser
 * that follows it runs faster on its own, where each thread has whole rows of the state. */
static bool is_gradient(const tn_subgraph *offer, const tn_node *node)
{
    const tn_operand *a = node->inputs[0]->layout;
    const tn_value_role role = offer->values[node->inputs[1]->value]->role;
    return node->op == TN_OP_MATMUL && a->rank == 2 && a->strides[0] == 1 && a->strides[1] > 1 &&
           role != TN_VALUE_CONSTANT && role != TN_VALUE_STATE;
}

static bool takes(const tn_subgraph *offer, int32_t node)
{
    product_form form;
    return product_form_of(&form, offer->nodes[node]) && !is_gradient(offer, offer->nodes[node]);
}

static bool is_product(const tn_subgraph *graph, int32_t node)
{
    return product_form_dtypes(graph->nodes[node]->op) != 0;
}

static bool writes_in_place(const tn_subgraph *graph, int32_t node)
{
    return graph->values[graph->nodes[node]->outputs[0]->value]->in_place;
}

/* A chain that updates a value in place must not meet an element twice. */
static bool fuses(const tn_subgraph *offer, const int32_t *nodes, int32_t count)
{
    int32_t source = CHAIN_NO_SOURCE;
    bool in_place = false;
    for (int32_t i = 0; i < count; i++) {
        source = is_product(offer, nodes[i]) ? nodes[i] : source;
        in_place |= writes_in_place(offer, nodes[i]);
    }
    product_form form;
    return source != CHAIN_NO_SOURCE && product_form_of(&form, offer->nodes[source]) &&
           !(form.may_redo && in_place) && cpu_chain_fuses(offer, nodes, count, source);
}

/* An output that has each element where the source's result has it. That result itself comes first,
 * if it is one. */
static int32_t find_output(const tn_subgraph *group, int32_t source)
{
    const tn_dtype dtype = group->nodes[source]->outputs[0]->layout->dtype;
    for (int32_t i = source; i < group->node_count; i++) {
        const tn_view *view = group->nodes[i]->outputs[0];
        const tn_value *value = group->values[view->value];
        if (value->role == TN_VALUE_OUTPUT && !value->in_place && view->whole &&
            view->layout->dtype == dtype) {
            return view->value - group->input_count;
        }
    }
    return NO_OUTPUT;
}

static int32_t find_residual(const tn_subgraph *group, int32_t source)
{
    const tn_operand *result = group->nodes[source]->outputs[0]->layout;
    for (int32_t i = 0; i < group->node_count; i++) {
        for (int32_t j = 0; i != source && j < group->nodes[i]->input_count; j++) {
            const tn_view *view = group->nodes[i]->inputs[j];
            if (view && view->whole && view->value != TN_NO_VALUE &&
                view->value < group->input_count && view->layout->count == result->count &&
                view->layout->bits == result->bits) {
                return view->value;
            }
        }
    }
    return TN_NO_VALUE;
}

/* A lone product is a call of its kernel as it is. */
static tn_status compile(const tn_context *at CPU_UNUSED, const tn_subgraph *group,
                         cpu_group **compiled)
{
    int32_t source = 0;
    while (source < group->node_count && !is_product(group, source)) {
        source++;
    }
    if (source == group->node_count || group->node_count == 1) {
        return TN_DECLINED;
    }
    product_group *self = malloc(sizeof *self);
    if (!self) {
        return cpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to compile a group");
    }
    const tn_node *node = group->nodes[source];
    *self = (product_group){.op = node->op,
                            .attrs = *node->attrs,
                            .output = find_output(group, source),
                            .residual = find_residual(group, source)};
    self->finishes = self->output != NO_OUTPUT && finish_of(&self->finish, group, self->residual);
    const tn_status status = product_form_of(&self->form, node)
                                 ? cpu_chain_compile(group, source, &self->chain)
                                 : TN_DECLINED;
    if (status != TN_OK) {
        free(self);
        return status;
    }
    *compiled = &self->group;
    return TN_OK;
}

static void apply_to_halves(const cpu_chain *chain, const tn_call *call, tn_dtype dtype,
                            cpu_chain_tile whole)
{
    float widened[WIDENED];
    const int64_t columns = cpu_min(whole.columns, WIDENED), rows = WIDENED / columns;
    for (int64_t row = 0; row < whole.rows; row += rows) {
        for (int64_t column = 0; column < whole.columns; column += columns) {
            const int64_t length = cpu_min(columns, whole.columns - column);
            const cpu_chain_tile part = {.data = widened,
                                         .rows = cpu_min(rows, whole.rows - row),
                                         .columns = length,
                                         .pitch = length,
                                         .first = whole.first + row * whole.step + column,
                                         .step = whole.step};
            const matrix halves = {whole.data, whole.pitch, 1};
            matrix_widen(widened, length, matrix_from(halves, dtype, row, column), dtype, part.rows,
                         length);
            cpu_chain_apply(chain, call, &part);
        }
    }
}

static void apply_chain(const cpu_inner_call *inner, const void *block, int64_t rows,
                        int64_t columns, int64_t stride)
{
    const product_group *self = inner->outer->data;
    const tn_operand *result = inner->call.outputs[0];
    const int64_t bytes_before = (const char *)block - (const char *)tn_operand_data(result);
    const cpu_chain_tile tile = {.data = block,
                                 .rows = rows,
                                 .columns = columns,
                                 .pitch = stride,
                                 .first = bytes_before / cpu_dtype_size(result->dtype),
                                 .step = stride};
    if (needs_widening(result->dtype)) {
        apply_to_halves(self->chain, inner->outer, result->dtype, tile);
    } else {
        cpu_chain_apply(self->chain, inner->outer, &tile);
    }
}

static const tn_operand *place(tn_operand *operand, const tn_operand *view, const tn_operand *value)
{
    *operand = *view;
    operand->buffer = value->buffer;
    operand->offset += value->offset;
    return operand;
}

static tn_status place_result(tn_operand *result, const product_group *self, const tn_call *call)
{
    if (self->output != NO_OUTPUT) {
        place(result, &self->form.output, call->outputs[self->output]);
        return TN_OK;
    }
    *result = self->form.output;
    return cpu_scratch(call, (size_t)(result->count * result->bits / 8), &result->buffer);
}

static tn_status run(const tn_call *call)
{
    const product_group *self = call->data;
    const product_form *form = &self->form;
    tn_operand inputs[FORM_MOST_INPUTS], result;
    const tn_operand *given[FORM_MOST_INPUTS] = {NULL}, *output = &result;
    for (int32_t i = 0; i < form->input_count; i++) {
        if (form->values[i] != TN_NO_VALUE) {
            given[i] = place(&inputs[i], &form->inputs[i], call->inputs[form->values[i]]);
        }
    }
    const tn_status status = place_result(&result, self, call);
    if (status != TN_OK) {
        return status;
    }
    const tn_operand *residual =
        self->residual == TN_NO_VALUE ? &result : call->inputs[self->residual];
    cpu_finish finish = self->finish;
    finish.residual_distance =
        (intptr_t)tn_operand_data(residual) - (intptr_t)tn_operand_data(&result);
    const cpu_inner_call inner = {.call = {.op = self->op,
                                           .context = call->context,
                                           .attrs = &self->attrs,
                                           .input_count = form->input_count,
                                           .output_count = 1,
                                           .inputs = given,
                                           .outputs = &output},
                                  .outer = call,
                                  .epilogue = apply_chain,
                                  .residual_distance = finish.residual_distance,
                                  .finish = self->finishes ? &finish : NULL};
    return form->kernel(&inner.call);
}

static void release(const tn_context *at CPU_UNUSED, cpu_group *compiled)
{
    cpu_chain_release(((product_group *)compiled)->chain);
    free(compiled);
}

const cpu_group_kind CPU_PER_ISA(cpu_kind_product) = {
    .dtypes = product_form_dtypes,
    .takes = takes,
    .fuses = fuses,
    .compile = compile,
    .run = run,
    .release = release,
};
