#include "graph/plugin/one_node.h"
#include "base/layout.h"
#include "base/op_table.h"

/* The value behind a strided operand is the stretch of its buffer that the operand reaches over. */
static void place_value(tn_operand *value, tn_operand *view, const tn_operand *operand, bool whole)
{
    if (whole) {
        layout_init(view, operand->dtype, operand->rank, operand->dims);
        layout_copy(value, view);
        value->offset = operand->offset;
    } else {
        size_t width = (size_t)operand->bits / 8;
        byte_range span = layout_span(operand);
        layout_init_flat(value, operand->dtype, (int64_t)(span.bytes / width));
        value->offset = (int64_t)(span.start / width);
        layout_copy(view, operand);
        view->buffer = NULL;
        view->offset -= value->offset;
    }
    value->buffer = operand->buffer;
}

static void add_value(one_node *self, int32_t place, const tn_operand *operand, tn_value value)
{
    int32_t index = self->group.value_count++;
    tn_operand *placed = &self->placed_values[index];
    bool whole = layout_is_dense(operand);
    place_value(placed, &self->view_layouts[place], operand, whole);
    layout_init(&self->value_layouts[index], placed->dtype, placed->rank, placed->dims);
    value.size = sizeof value;
    value.layout = &self->value_layouts[index];
    self->values[index] = value;
    self->value_list[index] = &self->values[index];
    self->operands[index] = placed;
    self->views[place] = (tn_view){sizeof(tn_view), index, &self->view_layouts[place], whole};
    self->view_list[place] = &self->views[place];
}

static void add_input(one_node *self, int32_t place, const tn_operand *operand)
{
    if (operand && !operand->immediate) {
        add_value(self, place, operand,
                  (tn_value){.role = TN_VALUE_INPUT, .producer = -1, .read_count = 1});
        return;
    }
    self->view_list[place] = operand ? &self->views[place] : NULL;
    if (operand) {
        tn_operand *scalar = &self->view_layouts[place];
        layout_init(scalar, operand->dtype, 0, NULL);
        scalar->immediate = operand->immediate;
        self->views[place] = (tn_view){sizeof(tn_view), TN_NO_VALUE, scalar, true};
    }
}

/* Only an assign that leaves no gap has no use for what its destination held. */
static bool writes_in_place(const tn_call *call)
{
    return op_has(call->op, OP_WRITES) &&
           (call->op != TN_OP_ASSIGN || !layout_is_dense(call->outputs[0]));
}

static void add_outputs(one_node *self, const tn_call *call)
{
    bool in_place = writes_in_place(call);
    const tn_value value = {.role = in_place ? TN_VALUE_INPUT : TN_VALUE_OUTPUT,
                            .in_place = in_place};
    for (int32_t i = 0; i < call->output_count; i++) {
        tn_operand output;
        layout_copy(&output, call->outputs[i]);
        if (op_table[call->op].family == TN_FAMILY_LOSS) {
            output.rank = 0;
        }
        add_value(self, call->input_count + i, &output, value);
    }
    self->group.output_count = in_place ? 0 : call->output_count;
    self->group.input_count = self->group.value_count - self->group.output_count;
}

/* Two views may interleave without sharing an element, but the values behind them then overlap. */
static bool last_value_overlaps(const one_node *self)
{
    const tn_operand *last = self->operands[self->group.value_count - 1];
    for (int32_t i = 0; i < self->group.value_count - 1; i++) {
        byte_range a = layout_span(last);
        byte_range b = layout_span(self->operands[i]);
        if (self->operands[i]->buffer == last->buffer && a.start < b.start + b.bytes &&
            b.start < a.start + a.bytes) {
            return true;
        }
    }
    return false;
}

bool one_node_init(one_node *self, const tn_call *call, tn_dtype dtype)
{
    tn_op_family family = op_table[call->op].family;
    bool reduces = family == TN_FAMILY_REDUCE || family == TN_FAMILY_ARG_REDUCE;
    /* Their kernels see [outer, length, inner]. */
    bool has_axis = family == TN_FAMILY_ARG_REDUCE || family == TN_FAMILY_ALONG ||
                    family == TN_FAMILY_TAKE || family == TN_FAMILY_GATHER;
    self->node = (tn_node){.size = sizeof(tn_node),
                           .op = call->op,
                           .name = op_table[call->op].name,
                           .offered = true,
                           .dtype = dtype,
                           .input_count = call->input_count,
                           .output_count = call->output_count,
                           .inputs = self->view_list,
                           .outputs = self->view_list + call->input_count,
                           .attrs = call->attrs,
                           .axis = has_axis ? 1 : 0,
                           .reduced_axes = reduces ? 1U << 1 : 0};
    self->node_list[0] = &self->node;
    self->group = (tn_subgraph){.size = sizeof(tn_subgraph),
                                .node_count = 1,
                                .nodes = self->node_list,
                                .values = self->value_list,
                                .is_eager = true};
    for (int32_t i = 0; i < call->input_count; i++) {
        add_input(self, i, call->inputs[i]);
    }
    add_outputs(self, call);
    return !op_has(call->op, OP_WRITES) || !last_value_overlaps(self);
}
