/* A thread loads each of its elements at most once, and stores it after the last node that writes
 * it. In between, copies and writes in place only change which draft stands for the element. */
#include "graph/chain.h"

#include <string.h>

#include "graph/registers.h"
#include "ops/map.h"
#include "ops/operand.h"
#include "ops/ops.h"

enum { NO_PORT = -1 };

/* The elements of a value as some of the nodes see them. If the value is written, all do. */
typedef struct place {
    gpu_port elements;
    int32_t port;  /* NO_PORT until it is loaded or stored */
    int32_t draft; /* what it holds by now; GPU_NO_INPUT until it is loaded or written */
} place;

typedef struct translation {
    gpu_chain *chain;
    const tn_subgraph *graph;
    const int32_t *nodes;
    int32_t node_count, place_count, draft_count;
    bool is_full; /* a limit was met, and what has been made since means nothing */
    place places[GPU_FUSED_OPERANDS + TN_MAX_FUSED_NODES];
    gpu_draft drafts[GPU_MOST_DRAFTS];
} translation;

/* The kind of step that does what one of the eager functions does, or -1. */
static int32_t kind_of(tn_op op, tn_dtype dtype)
{
    static const struct {
        tn_kernel_fn function;
        gpu_step_kind kind;
    } kinds[] = {
        {gpu_op_arithmetic, GPU_STEP_ARITHMETIC},
        {gpu_op_common_function, GPU_STEP_COMMON},
        {gpu_op_rare_function, GPU_STEP_RARE},
        {gpu_op_compare, GPU_STEP_COMPARE},
        {gpu_op_clip, GPU_STEP_ARITHMETIC},
        {gpu_op_where, GPU_STEP_SELECT},
        {gpu_op_cast, GPU_STEP_CAST},
        {gpu_op_assign, GPU_STEP_STORE},
    };
    const tn_kernel_fn function = gpu_function_for(op, dtype);
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++) {
        if (kinds[i].function == function) {
            return (int32_t)kinds[i].kind;
        }
    }
    return -1;
}

bool gpu_chain_runs(tn_op op, tn_dtype dtype)
{
    const bool fits_a_step = op <= UINT8_MAX;
    return fits_a_step && kind_of(op, dtype) >= 0 &&
           (op != TN_OP_CAST || gpu_dtype_in(dtype, TN_DTYPES_ORDERED));
}

/* A step has one immediate. A large transposed view is left to the eager kernels' tiles. */
bool gpu_chain_takes(const tn_node *node)
{
    int32_t scalars = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        scalars += node->inputs[i]->value == TN_NO_VALUE;
        if (gpu_is_transposed(node->inputs[i]->layout)) {
            return false;
        }
    }
    return gpu_chain_runs(node->op, node->dtype) && !gpu_is_transposed(node->outputs[0]->layout) &&
           scalars <= (node->op == TN_OP_ASSIGN || node->input_count == 2);
}

static int32_t add_draft(translation *self, gpu_step step, int32_t first, int32_t second)
{
    if (self->draft_count == GPU_MOST_DRAFTS) {
        self->is_full = true;
        return 0;
    }
    self->drafts[self->draft_count] = (gpu_draft){step, {first, second}};
    return self->draft_count++;
}

static place *place_of(translation *self, const tn_node *node, const tn_view *view)
{
    const chain_space *space = &self->chain->space;
    place wanted = {
        {view->value, view->layout->bits, view->layout->offset, {0}}, NO_PORT, GPU_NO_INPUT};
    chain_find_strides(space, node, view, wanted.elements.strides);
    self->chain->is_wide |= view->layout->bits == 64;
    for (place *known = self->places; known < self->places + self->place_count; known++) {
        if (known->elements.value == view->value &&
            memcmp(&known->elements, &wanted.elements, sizeof wanted.elements) == 0) {
            return known;
        }
    }
    if (self->place_count == (int32_t)(sizeof self->places / sizeof self->places[0])) {
        self->is_full = true;
        return self->places;
    }
    self->places[self->place_count] = wanted;
    return &self->places[self->place_count++];
}

static int32_t add_access(translation *self, gpu_step_kind kind, place *at)
{
    gpu_chain *chain = self->chain;
    if (at->port == NO_PORT && chain->port_count < GPU_FUSED_OPERANDS) {
        at->port = chain->port_count++;
        chain->ports[at->port] = at->elements;
    }
    self->is_full |= at->port == NO_PORT;
    return add_draft(self, (gpu_step){.kind = kind, .op = (uint8_t)at->port}, at->draft,
                     GPU_NO_INPUT);
}

/* A selection between two immediates is the immediate. */
static int32_t add_fill(translation *self, uint64_t bits)
{
    return add_draft(self, (gpu_step){.kind = GPU_STEP_SELECT, .immediate = bits},
                     GPU_IMMEDIATE_INPUT, GPU_IMMEDIATE_INPUT);
}

static bool is_offer(const tn_subgraph *graph)
{
    return graph->input_count + graph->output_count == 0;
}

static int32_t read_view(translation *self, const tn_node *node, const tn_view *view)
{
    if (view->value == TN_NO_VALUE) {
        return GPU_IMMEDIATE_INPUT;
    }
    place *from = place_of(self, node, view);
    if (from->draft == GPU_NO_INPUT) {
        /* An internal value that nothing has written has no memory, and any contents will do. */
        const bool has_memory =
            is_offer(self->graph) || self->graph->values[view->value]->role != TN_VALUE_INTERNAL;
        from->draft = has_memory ? add_access(self, GPU_STEP_LOAD, from) : add_fill(self, 0);
    }
    return from->draft;
}

/* Whether what node number `writer` of the chain writes must go to memory. In an offer, roles are
 * those of the whole graph, so this errs toward yes. */
static bool must_store(const translation *self, int32_t writer)
{
    const int32_t number = self->graph->nodes[self->nodes[writer]]->outputs[0]->value;
    const tn_value *value = self->graph->values[number];
    int32_t reads = 0;
    for (int32_t later = writer + 1; later < self->node_count; later++) {
        const tn_node *node = self->graph->nodes[self->nodes[later]];
        if (node->outputs[0]->value == number) {
            return false;
        }
        for (int32_t i = 0; i < node->input_count; i++) {
            reads += node->inputs[i]->value == number;
        }
    }
    return value->role != TN_VALUE_INTERNAL ||
           (is_offer(self->graph) && (value->in_place || reads < value->read_count));
}

/* The machine computes ints in its whole word, so a signed immediate is extended. */
static uint64_t scalar_of(const tn_view *view)
{
    const uint64_t bits = gpu_immediate(view->layout),
                   sign = (uint64_t)1 << (view->layout->bits - 1);
    return gpu_dtype_in(view->layout->dtype, TN_DTYPES_SIGNED) ? (bits ^ sign) - sign : bits;
}

static int32_t add_map(translation *self, const tn_node *node, gpu_step step, const int32_t *inputs)
{
    const gpu_element_op form = gpu_element_op_of(node->op, node->dtype, node->attrs);
    step.op = (uint8_t)form.op;
    step.flag = form.flag;
    step.immediate = form.constant;
    for (int32_t i = 0; i < node->input_count; i++) {
        step.immediate |= inputs[i] == GPU_IMMEDIATE_INPUT ? scalar_of(node->inputs[i]) : 0;
    }
    self->chain->is_rare |= step.kind == GPU_STEP_RARE;
    const int32_t other = form.has_constant ? GPU_IMMEDIATE_INPUT : inputs[1];
    return form.constant_first ? add_draft(self, step, other, inputs[0])
                               : add_draft(self, step, inputs[0], other);
}

static int32_t add_bound(translation *self, gpu_step step, tn_op op, const tn_scalar *bound,
                         int32_t input)
{
    step.op = (uint8_t)op;
    step.immediate = gpu_scalar_bits(step.dtype, bound->real, bound->integer);
    return bound->type == TN_SCALAR_NONE ? input
                                         : add_draft(self, step, input, GPU_IMMEDIATE_INPUT);
}

/* Gives the draft that holds the node's result. */
static int32_t add_node(translation *self, const tn_node *node)
{
    int32_t inputs[] = {GPU_NO_INPUT, GPU_NO_INPUT, GPU_NO_INPUT};
    for (int32_t i = 0; i < node->input_count; i++) {
        inputs[i] = read_view(self, node, node->inputs[i]);
    }
    gpu_step step = {.kind = (uint8_t)kind_of(node->op, node->dtype),
                     .dtype = (uint8_t)node->dtype,
                     .bits = (uint8_t)gpu_dtype_bits(node->dtype)};
    switch (node->op) {
    case TN_OP_ASSIGN:
        return inputs[0] >= 0 ? inputs[0] : add_fill(self, gpu_immediate(node->inputs[0]->layout));
    case TN_OP_CAST:
        step.op = (uint8_t)node->outputs[0]->layout->dtype;
        step.flag = (uint8_t)node->outputs[0]->layout->bits;
        return add_draft(self, step, inputs[0], GPU_NO_INPUT);
    case TN_OP_WHERE:
        add_draft(self, (gpu_step){.kind = GPU_STEP_CONDITION}, inputs[0], GPU_NO_INPUT);
        return add_draft(self, step, inputs[1], inputs[2]);
    case TN_OP_CLIP:
        return add_bound(self, step, TN_OP_MINIMUM, &node->attrs->max,
                         add_bound(self, step, TN_OP_MAXIMUM, &node->attrs->min, inputs[0]));
    default:
        break;
    }
    return add_map(self, node, step, inputs);
}

bool gpu_chain_make(gpu_chain *chain, const tn_subgraph *graph, const int32_t *nodes, int32_t count)
{
    if (!chain_find_space(&chain->space, graph, nodes, count, CHAIN_NO_SOURCE)) {
        return false;
    }
    chain->is_wide = chain->is_rare = false;
    chain->port_count = 0;
    translation self; /* its arrays are long, and are filled as they are used */
    memset(&self, 0, offsetof(translation, places));
    self.chain = chain;
    self.graph = graph;
    self.nodes = nodes;
    self.node_count = count;
    for (int32_t i = 0; i < count && !self.is_full; i++) {
        const tn_node *node = graph->nodes[nodes[i]];
        const int32_t result = add_node(&self, node);
        place *to = place_of(&self, node, node->outputs[0]);
        to->draft = result;
        if (must_store(&self, i)) {
            add_access(&self, GPU_STEP_STORE, to);
        }
    }
    return !self.is_full && gpu_assign_registers(chain, self.drafts, self.draft_count);
}
