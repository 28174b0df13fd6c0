/* The steps of one node. The op's own plan decides the kernel's operands, as in eager code. It is
 * made on handles whose buffers are the numbers of values. */
#include "base/layout.h"
#include "graph/compile/routes.h"
#include "graph/compile/steps.h"
#include "graph/ir/node_call.h"
#include "ops/infer.h"
#include "ops/run/fallback.h"
#include "ops/run/launch.h"
#include "ops/run/splitting/pieces.h"
#include "tensor/copy/copy.h"

typedef struct lowering {
    tn_program *program;
    tn_graph *graph;
    const graph_node *node;
    int32_t place;
    scalar_buffers *scalars;
} lowering;

/* A scalar that is spread over more than this is filled anew in each run. */
enum { MOST_SCALAR_BYTES = 4096 };

static tn_status add_eager(const lowering *self)
{
    const graph_node *node = self->node;
    program_step *step = step_add(self->program, STEP_EAGER, self->place, 0, 0);
    if (step) {
        step->op = node->op;
    }
    return step ? TN_OK : failed();
}

/* The first kernel that view_copy would call with these operands as they are, or NULL. */
static const kernel *copy_kernel(const tn_device *device, const tn_operand *to,
                                 const tn_operand *from)
{
    const kernel *first = device->hardware->kernels.first[TN_OP_ASSIGN][to->dtype];
    bool dense = to->rank == 1 && to->strides[0] == 1 && from->strides[0] == 1;
    bool fits = first && to->bits >= 8 && (dense || first->flags & TN_KERNEL_STRIDED) &&
                (!from->immediate || first->flags & TN_KERNEL_IMMEDIATE);
    return fits ? first : NULL;
}

static tn_status add_copy(const lowering *self, const tn_view *to, const tn_view *from)
{
    tn_operand out = *to->layout;
    tn_operand in = *from->layout;
    layout_broadcast(&in, out.rank, out.dims);
    layouts_merge((tn_operand *[]){&out, &in}, 2);
    program_step *step = step_add(self->program, STEP_COPY, self->place, 1, 1);
    TRY(step ? TN_OK : failed());
    const kernel *chosen = copy_kernel(self->graph->device, &out, &in);
    step->op = TN_OP_ASSIGN;
    step->function = chosen ? chosen->function : NULL;
    step->data = chosen ? chosen->data : NULL;
    TRY(graph_view(self->graph, from->value, &in, &step->views[0]));
    return graph_view(self->graph, to->value, &out, &step->views[1]);
}

typedef struct scalar_key {
    const scalar_buffers *scalars;
    const tn_operand *layout;
} scalar_key;

static bool is_same_scalar(const void *key, int32_t entry)
{
    return ((const scalar_key *)key)->scalars->views.items[entry].layout ==
           ((const scalar_key *)key)->layout;
}

static tn_status scalar_constant(const lowering *self, const tn_view *scalar, int32_t *number)
{
    scalar_buffers *scalars = self->scalars;
    const tn_operand *layout = scalar->layout;
    uint64_t hash = hash_mix(0, (uintptr_t)layout);
    int32_t found =
        hash_find(&scalars->table, hash, is_same_scalar, &(scalar_key){scalars, layout});
    if (found != NOT_FOUND) {
        *number = scalars->views.items[found].value;
        return TN_OK;
    }
    *number =
        graph_add_value(self->graph, VALUE_CONSTANT, layout->dtype, layout->rank, layout->dims);
    tn_tensor *tensor = *number == TN_NO_VALUE ? NULL : tensor_copy_of(self->graph->device, layout);
    TRY(tensor ? TN_OK : failed());
    tensor_move(tensor, NULL);
    self->graph->values.items[*number].tensor = tensor;
    TRY(LIST_PUSH(scalars->views, (tn_view){.value = *number, .layout = layout}));
    return hash_add(&scalars->table, hash, scalars->views.count - 1);
}

/* Gives the number of a value that holds a row-major copy of the view when the next step runs. */
static tn_status dense_copy(const lowering *self, const tn_view *source, int32_t *number)
{
    const tn_operand *layout = source->layout;
    if (layout->immediate && layout_bytes(layout) <= MOST_SCALAR_BYTES) {
        return scalar_constant(self, source, number);
    }
    *number =
        graph_add_value(self->graph, VALUE_TEMPORARY, layout->dtype, layout->rank, layout->dims);
    TRY(*number == TN_NO_VALUE ? failed() : TN_OK);
    tn_view copy = graph_whole_view(self->graph, *number);
    return add_copy(self, &copy, source);
}

static tn_status add_call(const lowering *self, const kernel *chosen, const tn_attrs *attrs,
                          const tn_view *views, int32_t input_count, int32_t output_count)
{
    program_step *step =
        step_add(self->program, STEP_KERNEL, self->place, input_count, output_count);
    TRY(step ? TN_OK : failed());
    step->op = self->node->op;
    step->function = chosen->function;
    step->data = chosen->data;
    step->attrs = attrs;
    for (int32_t i = 0; i < input_count + output_count; i++) {
        step->views[i] = views[i];
    }
    return TN_OK;
}

static tn_status add_custom(const lowering *self)
{
    const graph_node *node = self->node;
    const tn_custom_op *spec = &node->custom->spec;
    tn_view views[TN_MAX_CUSTOM_INPUTS + TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < node_view_count(node); i++) {
        int32_t value = node->views[i].value;
        tn_operand layout = *node->views[i].layout;
        if (layout_is_dense(&layout)) { /* whatever the strides of its axes of size 1 were */
            layout_reshape(&layout, layout.rank, node->views[i].layout->dims);
        } else if (!(spec->flags & TN_KERNEL_STRIDED)) {
            TRY(dense_copy(self, &node->views[i], &value));
            layout = *self->graph->values.items[value].layout;
        }
        TRY(graph_view(self->graph, value, &layout, &views[i]));
    }
    const kernel own = {.function = spec->function, .data = spec->data};
    return add_call(self, &own, node_attrs(node), views, node->input_count, node->output_count);
}

static int32_t value_of(const tn_operand *operand)
{
    return (int32_t)(uintptr_t)operand->buffer - 1;
}

/* A plan's own attributes end with it. */
static const tn_attrs *lasting_attrs(const lowering *self, const op_plan *plan)
{
    if (plan->run.call.attrs != &plan->own_attrs) {
        return node_attrs(self->node);
    }
    tn_attrs *copy = arena_zeroed(&self->graph->memory, sizeof *copy);
    if (copy) {
        *copy = plan->own_attrs;
    }
    return copy;
}

static tn_status add_planned(const lowering *self, const kernel *chosen, const op_plan *plan)
{
    const tn_call *call = &plan->run.call;
    tn_view views[MAX_KERNEL_INPUTS + MAX_KERNEL_OUTPUTS];
    for (int32_t i = 0; i < call->input_count; i++) {
        const tn_operand *operand = call->inputs[i];
        int32_t value = operand && !operand->immediate ? value_of(operand) : TN_NO_VALUE;
        if (plan->copies >> i & 1) {
            const tn_operand *source = &plan->sources[i];
            TRY(graph_view(self->graph, source->immediate ? TN_NO_VALUE : value_of(source), source,
                           &views[i]));
            TRY(dense_copy(self, &views[i], &value));
        }
        views[i] = (tn_view){.value = TN_NO_VALUE};
        TRY(operand ? graph_view(self->graph, value, operand, &views[i]) : TN_OK);
    }
    for (int32_t i = 0; i < call->output_count; i++) {
        TRY(graph_view(self->graph, node_outputs(self->node)[i].value, call->outputs[i],
                       &views[call->input_count + i]));
    }
    const tn_attrs *attrs = lasting_attrs(self, plan);
    return attrs ? add_call(self, chosen, attrs, views, call->input_count, call->output_count)
                 : failed();
}

/* Eager code cuts such a call into pieces, which need less memory. */
static bool copies_too_much(const tn_device *device, const op_plan *plan)
{
    for (int32_t i = 0; i < plan->run.call.input_count; i++) {
        if (plan->copies >> i & 1 && layout_bytes(&plan->sources[i]) > copy_limit(device)) {
            return true;
        }
    }
    return false;
}

static tn_status add_first_kernel(const lowering *self, op_request *request)
{
    TRY(op_infer(request));
    request->dtype = self->node->dtype;
    for (const kernel *each = NULL; (each = launch_next_kernel(request, each));) {
        op_plan plan;
        plan_init(&plan, request, each->flags);
        tn_status status = family_of(request->op)->plan(request, &plan);
        if (status != TN_DECLINED) {
            TRY(status);
            return copies_too_much(request->device, &plan) ? TN_DECLINED
                                                           : add_planned(self, each, &plan);
        }
    }
    return TN_DECLINED;
}

static tn_tensor *numbered_handle(void *device, const tn_view *view)
{
    storage *none = storage_new_empty(device);
    if (!none) {
        return NULL;
    }
    tn_tensor *tensor = tensor_adopt(device, none, view->layout);
    if (tensor) {
        tensor->view.buffer = (void *)(uintptr_t)(view->value + 1); /* NOLINT: never followed */
    }
    return tensor;
}

/* TN_DECLINED if no one call serves the node. */
static tn_status add_resolved(const lowering *self)
{
    const graph_node *node = self->node;
    tn_device *device = self->graph->device;
    if (node->op == TN_OP_ASSIGN) {
        return add_copy(self, &node->views[1], &node->views[0]);
    }
    if (node->is_irregular || op_has_effect(node->custom) ||
        !node_has_own_route(device, node, true)) {
        return TN_DECLINED;
    }
    if (node->custom) {
        return add_custom(self);
    }
    node_call call;
    tn_status status = node_call_open(&call, device, node, (handle_maker){numbered_handle, device});
    status = status == TN_OK ? add_first_kernel(self, &call.request) : status;
    node_call_close(&call);
    return status;
}

/* Layers see ops, so with any of them each node runs as one. */
tn_status steps_add_node(tn_program *program, int32_t place, scalar_buffers *scalars)
{
    lowering self = {program, program->graph, program->graph->nodes.items[place], place, scalars};
    tn_status status = program->has_layers ? TN_DECLINED : add_resolved(&self);
    return named_status(status == TN_DECLINED ? add_eager(&self) : status, node_name(self.node));
}
