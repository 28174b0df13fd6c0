#include "terms.h"

#include <string.h>

enum { MOST_VIEWS = 4 * TN_MAX_FUSED_NODES };

typedef struct translation {
    chain_terms *terms;
    cpu_chain *chain;
    int64_t cost; /* of an element, in light ops */
    /* What each port holds so far, and each internal value; or CHAIN_NONE. */
    int32_t in_ports[MOST_VIEWS], in_values[MOST_VIEWS];
    int32_t first_internal;
    int32_t newest; /* the last op, whose result is likely to be in the strip */
} translation;

static chain_term *term_at(const translation *self, int32_t number)
{
    return &self->terms->items[number];
}

static int32_t add_term(translation *self, chain_term term)
{
    term.widened = term.spread = CHAIN_NONE;
    *term_at(self, self->terms->count) = term;
    return self->terms->count++;
}

static int32_t add_unary(translation *self, chain_term term, int32_t input)
{
    term.input_count = 1;
    term.inputs[0] = input;
    return add_term(self, term);
}

static int32_t spread(translation *self, int32_t input)
{
    chain_term *x = term_at(self, input);
    if (x->uniform && x->spread == CHAIN_NONE) {
        x->spread = add_unary(self, (chain_term){.kind = TERM_SPREAD, .dtype = x->dtype}, input);
    }
    return x->uniform ? x->spread : input;
}

static int32_t add_conversion(translation *self, int32_t input, tn_dtype dtype, bool saturate)
{
    const chain_term *x = term_at(self, input);
    const chain_term conversion = {
        .kind = TERM_CONVERT, .dtype = dtype, .uniform = x->uniform, .saturate = saturate};
    const int32_t result = add_unary(self, conversion, input);
    /* The next op on a half takes it as f32, which can be rounded without leaving its register. */
    if (x->dtype == TN_F32 && cpu_dtype_in(dtype, TN_DTYPES_HALF) && !x->uniform) {
        const chain_term rounding = {
            .kind = TERM_ARITHMETIC,
            .dtype = TN_F32,
            .op = dtype == TN_F16 ? ARITHMETIC_ROUND_F16 : ARITHMETIC_ROUND_BF16,
        };
        term_at(self, result)->widened = add_unary(self, rounding, input);
    }
    return result;
}

static int32_t convert(translation *self, int32_t input, tn_dtype dtype)
{
    chain_term *x = term_at(self, input);
    if (x->dtype == dtype) {
        return input;
    }
    if (dtype != cpu_compute_dtype(x->dtype)) {
        return add_conversion(self, input, dtype, true);
    }
    if (x->widened == CHAIN_NONE) {
        x->widened = add_conversion(self, input, dtype, true);
    }
    return x->widened;
}

static int32_t *holder_of(translation *self, const tn_view *view, int32_t port)
{
    return port == CHAIN_NONE ? &self->in_values[view->value - self->first_internal]
                              : &self->in_ports[port];
}

static int32_t read_view(translation *self, const tn_view *view, int32_t number)
{
    chain_term term = {.kind = TERM_IMMEDIATE, .dtype = view->layout->dtype, .uniform = true};
    if (view->value == TN_NO_VALUE) {
        memcpy(&term.bits, view->layout->immediate, (size_t)cpu_dtype_size(term.dtype));
        return add_term(self, term);
    }
    int32_t *held = holder_of(self, view, number);
    if (*held == CHAIN_NONE) {
        if (number != CHAIN_NONE) { /* else nothing has written it, and zero will do */
            chain_port *port = &self->chain->ports[number];
            port->read = true;
            term.kind = port->dense || port->uniform ? TERM_PORT : TERM_GATHER;
            term.uniform = port->uniform;
            term.port = number;
        }
        *held = add_term(self, term);
    }
    return *held;
}

static arithmetic_op arithmetic_of(tn_op op)
{
#define OP_CODE(op) [TN_OP_##op] = ARITHMETIC_##op,
    static const uint8_t codes[] = {ARITHMETIC_BINARY_OPS(OP_CODE) ARITHMETIC_UNARY_OPS(OP_CODE)};
    return (size_t)op < CPU_COUNT_OF(codes) ? (arithmetic_op)codes[op] : ARITHMETIC_NONE;
}

static bool is_binary(const chain_term *term, arithmetic_op op)
{
    return term->kind == TERM_ARITHMETIC && term->op == op && term->input_count == 2;
}

/* Takes into a binary op its input on this side, if that is a block times a scalar. That saves
 * storing a product which would have to wait, or reading x twice for x + (y - x) * scalar. */
static void absorb_scaling(const translation *self, chain_term *term, int32_t side)
{
    const int32_t own = term->inputs[1 - side];
    const chain_term *product = term_at(self, term->inputs[side]);
    if (!is_binary(product, ARITHMETIC_MUL) || term_at(self, own)->uniform) {
        return;
    }
    const bool scalar_first = term_at(self, product->inputs[0])->uniform;
    const int32_t block = product->inputs[scalar_first], scalar = product->inputs[!scalar_first];
    const chain_term *gap = term_at(self, block);
    const bool lerps = term->op == ARITHMETIC_ADD && is_binary(gap, ARITHMETIC_SUB) &&
                       gap->inputs[1] == own && !term_at(self, gap->inputs[0])->uniform;
    if (term_at(self, scalar)->uniform && (lerps || term->inputs[side] != self->newest)) {
        term->op = lerps ? ARITHMETIC_LERP : term->op;
        term->swapped = side == 0 && !lerps;
        term->input_count = 3;
        term->inputs[0] = lerps ? gap->inputs[0] : own;
        term->inputs[1] = lerps ? own : block;
        term->inputs[2] = scalar;
    }
}

/* Adds a term whose inputs have the dtypes that it takes. */
static int32_t add_op(translation *self, chain_term term)
{
    term.uniform = true;
    for (int32_t i = 0; i < term.input_count; i++) {
        term.uniform &= term_at(self, term.inputs[i])->uniform;
    }
    const bool real = term.dtype == TN_F32 || term.dtype == TN_F64;
    term.kind = real && term.op != ARITHMETIC_NONE && !term.uniform ? TERM_ARITHMETIC : TERM_LOOP;
    for (int32_t i = 0; i < term.input_count && term.kind == TERM_LOOP && !term.uniform; i++) {
        term.inputs[i] = spread(self, term.inputs[i]);
    }
    const bool absorbs = term.kind == TERM_ARITHMETIC && arithmetic_takes_scaled(term.op);
    for (int32_t side = 0; absorbs && side < 2 && term.input_count == 2; side++) {
        absorb_scaling(self, &term, side);
    }
    return self->newest = add_term(self, term);
}

/* Adds one op of a node, whose result has the dtype that the op is computed in, or is a bool. */
static int32_t add_wide(translation *self, const tn_node *node, tn_op op, const int32_t *inputs,
                        int32_t count)
{
    const cpu_kernel *kernel = cpu_find_kernel(op, node->dtype);
    if (!kernel) {
        return CHAIN_NONE;
    }
    const cpu_loops *loops = kernel->data;
    const tn_dtype dtype = loops->by_dtype[node->dtype] ? node->dtype : cpu_map_dtype(node->dtype);
    chain_term term = {
        .dtype = chain_role_of(op) == CHAIN_TEST ? TN_BOOL : dtype,
        .input_count = count,
        .op = arithmetic_of(op),
        .loop = loops->by_dtype[dtype],
        .node = node,
    };
    const bool swapped = op == TN_OP_GT || op == TN_OP_GE; /* these have the loops of lt and le */
    for (int32_t i = 0; i < count; i++) {
        term.inputs[i] = convert(self, inputs[i ^ swapped], dtype);
    }
    self->cost += GRAIN_LIGHT / loops->grain;
    return add_op(self, term);
}

static bool has_exponent(const tn_node *node, float exponent)
{
    if (node->op != TN_OP_POW || node->inputs[1]->value != TN_NO_VALUE) {
        return false;
    }
    const tn_operand *x = node->inputs[1]->layout;
    return (x->dtype == TN_F32 && *(const f32 *)x->immediate == exponent) ||
           (x->dtype == TN_F64 && *(const f64 *)x->immediate == exponent);
}

/* Squares and cubes are products, as they are in pow's kernel. */
static int32_t add_map(translation *self, const tn_node *node, const int32_t *inputs)
{
    const bool cubes = has_exponent(node, 3);
    const bool squares =
        cubes || has_exponent(node, 2) || (node->op == TN_OP_MUL && inputs[0] == inputs[1]);
    int32_t result = squares ? add_wide(self, node, TN_OP_SQUARE, inputs, 1)
                             : add_wide(self, node, node->op, inputs, node->input_count);
    if (cubes) {
        result = add_wide(self, node, TN_OP_MUL, (const int32_t[]){result, inputs[0]}, 2);
    }
    return result == CHAIN_NONE ? result : convert(self, result, node->outputs[0]->layout->dtype);
}

static int32_t add_where(translation *self, const tn_node *node, const int32_t *inputs)
{
    const tn_dtype dtype = node->outputs[0]->layout->dtype;
    chain_term term = {
        .dtype = dtype, .input_count = 3, .loop = cpu_where_loop(dtype), .node = node};
    for (int32_t i = 0; i < 3; i++) {
        term.inputs[i] = convert(self, inputs[i], i == 0 ? TN_BOOL : dtype);
    }
    self->cost++;
    return add_op(self, term);
}

static int32_t add_cast(translation *self, const tn_node *node, int32_t input)
{
    const tn_dtype dtype = node->outputs[0]->layout->dtype;
    self->cost++;
    return cpu_dtype_in(dtype, TN_DTYPES_FLOAT8)
               ? add_conversion(self, input, dtype, node->attrs->saturate)
               : convert(self, input, dtype);
}

static int32_t add_reduction(translation *self, const tn_node *node, int32_t input)
{
    const cpu_kernel *kernel = cpu_find_kernel(node->op, node->dtype);
    if (!kernel) {
        return CHAIN_NONE;
    }
    chain_reduction *reduction = &self->chain->reduction;
    reduction->reducer = kernel->data;
    reduction->input = reduction->reducer->input ? reduction->reducer->input : node->dtype;
    reduction->value = reduction->reducer->value ? reduction->reducer->value : reduction->input;
    self->cost++;
    return self->terms->reduced = spread(self, convert(self, input, reduction->input));
}

static int32_t add_node(translation *self, const tn_node *node, const node_ports *ports)
{
    int32_t inputs[3] = {0};
    for (int32_t i = 0; i < node->input_count; i++) {
        inputs[i] = read_view(self, node->inputs[i], ports->inputs[i]);
    }
    switch (chain_role_of(node->op)) {
    case CHAIN_COPY:
        return inputs[0];
    case CHAIN_CAST:
        return add_cast(self, node, inputs[0]);
    case CHAIN_WHERE:
        return add_where(self, node, inputs);
    case CHAIN_REDUCTION:
        return add_reduction(self, node, inputs[0]);
    default:
        return add_map(self, node, inputs);
    }
}

static int32_t add_source(translation *self, const tn_node *node)
{
    const tn_dtype dtype = node->outputs[0]->layout->dtype;
    const chain_term term = {.kind = TERM_SOURCE, .dtype = cpu_compute_dtype(dtype)};
    return convert(self, add_term(self, term), dtype);
}

/* What is read after the writes have begun must not lie in a port that is written. */
static int32_t out_of_the_way(translation *self, int32_t input)
{
    const chain_term *x = term_at(self, input);
    if (x->kind == TERM_SOURCE || (x->kind == TERM_PORT && self->chain->ports[x->port].written)) {
        return add_conversion(self, input, x->dtype, false);
    }
    return spread(self, input);
}

static void add_writes(translation *self)
{
    if (self->terms->reduced != CHAIN_NONE) {
        self->terms->reduced = out_of_the_way(self, self->terms->reduced);
    }
    for (int32_t i = 0; i < self->chain->port_count; i++) {
        const chain_port *port = &self->chain->ports[i];
        if (port->written) {
            add_unary(self, (chain_term){.kind = TERM_WRITE, .dtype = port->dtype, .port = i},
                      out_of_the_way(self, self->in_ports[i]));
        }
    }
}

bool chain_find_terms(chain_terms *terms, cpu_chain *chain, const tn_subgraph *group,
                      int32_t source, const node_ports *of_nodes)
{
    translation self = {.terms = terms,
                        .chain = chain,
                        .cost = 1,
                        .first_internal = group->input_count + group->output_count};
    memset(self.in_ports, CHAIN_NONE, sizeof self.in_ports);
    memset(self.in_values, CHAIN_NONE, sizeof self.in_values);
    terms->count = 0;
    terms->reduced = CHAIN_NONE;
    for (int32_t n = 0; n < group->node_count; n++) {
        const tn_node *node = group->nodes[n];
        const int32_t result =
            n == source ? add_source(&self, node) : add_node(&self, node, &of_nodes[n]);
        if (result == CHAIN_NONE) {
            return false;
        }
        *holder_of(&self, node->outputs[0], of_nodes[n].output) = result;
    }
    add_writes(&self);
    chain->grain = cpu_max(GRAIN_LIGHT / self.cost * 2, chain->grid.block_size);
    return true;
}
