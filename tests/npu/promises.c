#include "promises.h"
#include "buffers.h"
#include "ops/ops.h"

#include <stdlib.h>

/* What the nodes so far have done with a value. */
typedef struct use {
    int32_t reads, writes, first_writer;
    bool written_in_part;
} use;

typedef struct inspection {
    instance *npu;
    const tn_subgraph *graph;
    use *uses;
} inspection;

static tn_status check_layout(instance *npu, const tn_operand *layout)
{
    PROMISED(npu, layout && layout->size >= sizeof *layout);
    PROMISED(npu, layout->rank >= 0 && layout->rank <= TN_MAX_RANK);
    PROMISED(npu, TN_DTYPE_BIT(layout->dtype) & TN_DTYPES_PLAIN && layout->bits > 0);
    int64_t count = 1;
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        count *= layout->dims[axis];
    }
    PROMISED(npu, layout->count == count);
    return TN_OK;
}

static bool is_inside(const tn_operand *view, int64_t count)
{
    int64_t lowest = view->offset;
    int64_t highest = view->offset;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        *(view->strides[axis] < 0 ? &lowest : &highest) +=
            view->strides[axis] * (view->dims[axis] - 1);
    }
    return lowest >= 0 && highest < count;
}

static tn_status check_scalar(instance *npu, const tn_node *node, const tn_operand *scalar)
{
    bool widened = TN_DTYPE_BIT(node->dtype) & TN_DTYPES_HALF && node->op != TN_OP_ASSIGN;
    PROMISED(npu, scalar->rank == 0 && scalar->immediate);
    PROMISED(npu, scalar->dtype == (widened ? TN_F32 : node->dtype));
    return TN_OK;
}

/* Scales and the sums of int8 products come in their own dtypes, whatever the device stores. */
static tn_dtype_set dtypes_for(const instance *npu, const tn_node *node)
{
    return stored_dtypes(npu) | (node->dtype == TN_QFLOAT ? TN_DTYPE_BIT(TN_F32) : 0) |
           (node->op == TN_OP_MATMUL_INT8 ? TN_DTYPE_BIT(TN_I32) : 0);
}

static tn_status check_view(const inspection *self, const tn_node *node, const tn_view *view)
{
    instance *npu = self->npu;
    PROMISED(npu, view->size >= sizeof *view);
    TRY(check_layout(npu, view->layout));
    PROMISED(npu, !view->layout->buffer && view->layout->count > 0);
    if (view->value == TN_NO_VALUE) {
        return check_scalar(npu, node, view->layout);
    }
    PROMISED(npu, view->value >= 0 && view->value < self->graph->value_count);
    const tn_operand *value = self->graph->values[view->value]->layout;
    if (!node->offered && view->layout->dtype != value->dtype) {
        return TN_OK;
    }
    PROMISED(npu, !node->offered || TN_DTYPE_BIT(value->dtype) & dtypes_for(npu, node));
    PROMISED(npu, view->layout->dtype == value->dtype && !view->layout->immediate);
    PROMISED(npu, is_inside(view->layout, value->count));
    PROMISED(npu,
             view->whole == (layout_is_dense(view->layout) && view->layout->count == value->count));
    return TN_OK;
}

static bool comes_after(const tn_node *node, int32_t earlier)
{
    for (int32_t i = 0; i < node->after_count; i++) {
        if (node->after[i] == earlier) {
            return true;
        }
    }
    return false;
}

static tn_status check_input(const inspection *self, const tn_node *node, const tn_view *view)
{
    TRY(check_view(self, node, view));
    if (view->value == TN_NO_VALUE) {
        return TN_OK;
    }
    const tn_value *value = self->graph->values[view->value];
    use *so_far = &self->uses[view->value];
    bool may_be_strided =
        npu_table.flags & TN_GRAPH_STRIDED || node->op == TN_OP_ASSIGN || !node->offered;
    bool is_made_here = value->role == TN_VALUE_OUTPUT || value->role == TN_VALUE_INTERNAL;
    PROMISED(self->npu, view->whole || may_be_strided);
    PROMISED(self->npu, !is_made_here || so_far->writes > 0);
    PROMISED(self->npu, value->in_place || !is_made_here || comes_after(node, value->producer));
    so_far->reads++;
    return TN_OK;
}

/* Marks each element of `written`, and looks for a mark under `read`. */
static bool views_overlap(const tn_operand *written, const tn_operand *read, int64_t count)
{
    bool *marks = calloc((size_t)count, sizeof *marks);
    bool found = false;
    array a = {0};
    array b = {0};
    array_init(&a, written);
    array_init(&b, read);
    for (int64_t i = 0; marks && i < a.count; i++) {
        marks[written->offset + array_place(&a, i)] = true;
    }
    for (int64_t i = 0; marks && i < b.count; i++) {
        found |= marks[read->offset + array_place(&b, i)];
    }
    free(marks);
    return found;
}

static tn_status check_output(const inspection *self, int32_t index, const tn_view *view)
{
    const tn_node *node = self->graph->nodes[index];
    PROMISED(self->npu, view && view->value != TN_NO_VALUE);
    TRY(check_view(self, node, view));
    PROMISED(self->npu, view->whole || !node->offered || rule_of(node->op)->in_place);
    int64_t count = self->graph->values[view->value]->layout->count;
    for (int32_t i = 0; i < node->input_count; i++) {
        const tn_view *input = node->inputs[i];
        PROMISED(self->npu, !input || input->value != view->value ||
                                !views_overlap(view->layout, input->layout, count));
    }
    use *so_far = &self->uses[view->value];
    so_far->first_writer = so_far->writes++ ? so_far->first_writer : index;
    so_far->written_in_part |= !view->whole;
    return TN_OK;
}

static tn_status check_node(const inspection *self, int32_t index)
{
    instance *npu = self->npu;
    const tn_node *node = self->graph->nodes[index];
    PROMISED(npu, node->size >= sizeof *node && node->name && node->output_count >= 1);
    PROMISED(npu, node->attrs && node->attrs->size >= sizeof *node->attrs && node->axis >= 0);
    PROMISED(npu, !node->offered || rule_of(node->op)->dtypes & TN_DTYPE_BIT(node->dtype));
    for (int32_t i = 0; i < node->after_count; i++) {
        PROMISED(npu, node->after[i] >= 0 && node->after[i] < index);
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        TRY(node->inputs[i] ? check_input(self, node, node->inputs[i]) : TN_OK);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        TRY(check_output(self, index, node->outputs[i]));
    }
    PROMISED(npu, !node->offered || node->op != TN_OP_CAST ||
                      rule_of(node->op)->dtypes & TN_DTYPE_BIT(node->outputs[0]->layout->dtype));
    return TN_OK;
}

static tn_status check_value(instance *npu, const tn_value *value)
{
    PROMISED(npu, value->size >= sizeof *value);
    PROMISED(npu, value->role >= TN_VALUE_INPUT && value->role <= TN_VALUE_INTERNAL);
    TRY(check_layout(npu, value->layout));
    PROMISED(npu, layout_is_dense(value->layout) && !value->layout->immediate);
    if (value->role == TN_VALUE_CONSTANT) {
        PROMISED(npu, !value->in_place && operand_find(npu, value->layout));
    } else {
        PROMISED(npu, !value->layout->buffer && value->layout->offset == 0);
    }
    return TN_OK;
}

static tn_status check_use(instance *npu, const tn_value *value, const use *all)
{
    bool is_made_here = value->role == TN_VALUE_OUTPUT || value->role == TN_VALUE_INTERNAL;
    PROMISED(npu, value->read_count == all->reads);
    PROMISED(npu, value->producer == (all->writes ? all->first_writer : -1));
    PROMISED(npu, value->in_place ? all->writes > 0
                                  : all->writes == is_made_here && !all->written_in_part);
    return TN_OK;
}

static tn_status inspect(const inspection *self)
{
    const tn_subgraph *graph = self->graph;
    for (int32_t i = 0; i < graph->value_count; i++) {
        TRY(check_value(self->npu, graph->values[i]));
    }
    for (int32_t i = 0; i < graph->node_count; i++) {
        TRY(check_node(self, i));
    }
    for (int32_t i = 0; i < graph->value_count; i++) {
        TRY(check_use(self->npu, graph->values[i], &self->uses[i]));
    }
    return TN_OK;
}

static tn_status check_subgraph(instance *npu, const tn_subgraph *graph)
{
    PROMISED(npu, graph->size >= sizeof *graph && graph->value_count >= 0);
    inspection self = {npu, graph, calloc((size_t)graph->value_count + 1, sizeof(use))};
    tn_status status = self.uses ? inspect(&self) : out_of_memory();
    free(self.uses);
    return status;
}

tn_status check_offer(instance *npu, const tn_subgraph *offer)
{
    PROMISED(npu, offer->input_count == 0 && offer->output_count == 0);
    return check_subgraph(npu, offer);
}

tn_status check_group(instance *npu, const tn_subgraph *group)
{
    int32_t operands = group->input_count + group->output_count;
    PROMISED(npu, group->node_count > 0 && operands > 0 && operands <= group->value_count);
    for (int32_t i = 0; i < group->value_count; i++) {
        tn_value_role role = group->values[i]->role;
        PROMISED(npu, (i < group->input_count) == (role <= TN_VALUE_STATE));
        PROMISED(npu, (i >= operands) == (role == TN_VALUE_INTERNAL));
    }
    for (int32_t i = 0; i < group->node_count; i++) {
        PROMISED(npu, group->nodes[i]->offered);
    }
    return check_subgraph(npu, group);
}
