/* RNN, GRU and LSTM. Each direction projects its whole input with one product, and then goes
 * through the steps. f16 and bf16 keep their state in f32. */
#include "ops/checks.h"
#include "ops/quantized.h"

#include <string.h>

typedef enum layer_kind { RNN, GRU, LSTM, QUANTIZED_LSTM } layer_kind;
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES, W_SCALE, W_ZERO, R_SCALE, R_ZERO };

#define ACTIVATION_NAMES                                                                           \
    "Sigmoid", "Tanh", "Relu", "Softsign", "Softplus", "LeakyRelu", "ThresholdedRelu", "Elu",      \
        "Affine", "ScaledTanh", "HardSigmoid"

/* In the order of the names. Those from LEAKY_RELU on take an alpha, and from AFFINE on a beta. */
typedef enum activation_kind {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    AFFINE,
    SCALED_TANH,
    HARD_SIGMOID
} activation_kind;

typedef struct activation {
    activation_kind kind;
    double alpha, beta;
} activation;

/* A weight [out, in], or with a scale the codes [in, out] of one. */
typedef struct projection {
    const tn_tensor *weight, *bias, *scale, *zero;
} projection;

typedef struct layer {
    node_call *call;
    layer_kind kind;
    int64_t steps, batch, hidden, directions;
    bool batch_first, linear_before_reset, input_forget;
    tn_scalar clip;
    activation activations[2][3];
    const tn_tensor *x;       /* [steps, batch, features] */
    const tn_tensor *running; /* bool [steps, batch, 1], or NULL without sequence_lens */
} layer;

/* What the steps of one direction use. */
typedef struct cell {
    const layer *layer;
    const activation *activations;
    projection recurrence;
    const tn_tensor *peepholes; /* [3 * hidden], or NULL */
} cell;

/* Each is [batch, hidden]. Only an LSTM has `c`. */
typedef struct cell_state {
    tn_tensor *h, *c;
} cell_state;

static int64_t gate_count(layer_kind kind)
{
    return kind == RNN ? 1 : kind == GRU ? 3 : 4;
}

static double next_float(const proto_attribute *list, int32_t *used, double otherwise)
{
    return list && *used < list->count ? list->floats[(*used)++] : otherwise;
}

static tn_status read_activations(layer *net)
{
    static const char *const known[] = {ACTIVATION_NAMES};
    const proto_attribute *names = find_attribute(net->call, "activations");
    const proto_attribute *alphas = find_attribute(net->call, "activation_alpha");
    const proto_attribute *betas = find_attribute(net->call, "activation_beta");
    int32_t each = net->kind == RNN ? 1 : net->kind == GRU ? 2 : 3;
    int32_t count = each * (int32_t)net->directions, given = names ? names->count : 0;
    /* The default of RNN has two names whatever the direction, and some files spell it out. */
    if (given && given != count && !(net->kind == RNN && given == 2)) {
        return misfit("activations has %d names, but must have %d", given, count);
    }
    int32_t alphas_used = 0, betas_used = 0;
    for (int32_t i = 0; i < count; i++) {
        activation made = {.kind = net->kind != RNN && i % each == 0 ? SIGMOID : TANH};
        for (int kind = SIGMOID; given && kind <= HARD_SIGMOID; kind++) {
            if (strcmp(names->strings[i], known[kind]) == 0) {
                made.kind = (activation_kind)kind;
            }
        }
        if (made.kind >= LEAKY_RELU) {
            double usual = made.kind == LEAKY_RELU ? 0.01 : made.kind == HARD_SIGMOID ? 0.2 : 1;
            made.alpha = next_float(alphas, &alphas_used, usual);
        }
        if (made.kind >= AFFINE) {
            double usual = made.kind == AFFINE ? 0 : made.kind == HARD_SIGMOID ? 0.5 : 1;
            made.beta = next_float(betas, &betas_used, usual);
        }
        net->activations[i / each][i % each] = made;
    }
    return TN_OK;
}

static tn_tensor *activate(const layer *net, activation function, const tn_tensor *x)
{
    tn_scalar alpha = TN_FLOAT(function.alpha), beta = TN_FLOAT(function.beta);
    switch (function.kind) {
    case SIGMOID:
        return tn_sigmoid(x);
    case TANH:
        return tn_tanh(x);
    case RELU:
        return tn_relu(x);
    case SOFTSIGN:
        return tn_div(x, tn_add_scalar(tn_abs(x), TN_FLOAT(1)));
    case SOFTPLUS:
        return tn_softplus(x);
    case LEAKY_RELU:
        return tn_leaky_relu(x, function.alpha);
    case THRESHOLDED_RELU:
        return tn_where(tn_gt_scalar(x, alpha), x,
                        filled(net->call, TN_SHAPE_SCALAR, TN_FLOAT(0), tn_tensor_dtype(x)));
    case ELU:
        return tn_where(tn_lt_scalar(x, TN_FLOAT(0)), tn_mul_scalar(tn_expm1(x), alpha), x);
    case AFFINE:
        return tn_add_scalar(tn_mul_scalar(x, alpha), beta);
    case SCALED_TANH:
        return tn_mul_scalar(tn_tanh(tn_mul_scalar(x, beta)), alpha);
    default:
        return tn_clip(tn_add_scalar(tn_mul_scalar(x, alpha), beta), TN_FLOAT(0), TN_FLOAT(1));
    }
}

/* A gate's value, by the direction's activation with this index. */
static tn_tensor *open_gate(const cell *unit, int index, const tn_tensor *x)
{
    tn_scalar clip = unit->layer->clip;
    if (clip.type != TN_SCALAR_NONE) {
        x = tn_clip(x, TN_FLOAT(-clip.real), clip);
    }
    return activate(unit->layer, unit->activations[index], x);
}

/* Of the gates that lie side by side along the last axis, those in [first, end). */
static tn_tensor *gates_of(const layer *net, const tn_tensor *x, int64_t first, int64_t end)
{
    return tn_slice(x, -1, first * net->hidden, end * net->hidden, 1);
}

static tn_tensor *member(const tn_tensor *x, int axis, int64_t index)
{
    return tn_squeeze(tn_slice(x, axis, index, index + 1, 1), TN_AXES(axis));
}

static tn_tensor *project(node_call *call, const projection *by, const tn_tensor *x)
{
    if (!by->scale) {
        return tn_linear(x, by->weight, by->bias);
    }
    dynamic_codes in = quantize_dynamically(call, x);
    tn_tensor *sums = tn_matmul_int8(in.codes, by->weight, in.zero, by->zero);
    tn_tensor *y = sums_times(sums, tn_mul(in.scale, by->scale));
    return by->bias == TN_NO_TENSOR ? y : tn_add(y, by->bias);
}

static cell_state step_rnn(const cell *unit, const tn_tensor *x, cell_state before)
{
    return (cell_state){
        .h =
            open_gate(unit, 0, tn_add(x, project(unit->layer->call, &unit->recurrence, before.h)))};
}

/* The gates are in the order update, reset, hidden. */
static cell_state step_gru(const cell *unit, const tn_tensor *x, cell_state before)
{
    const layer *net = unit->layer;
    const tn_tensor *weight = unit->recurrence.weight;
    int64_t split = 2 * net->hidden;
    tn_tensor *carried = net->linear_before_reset
                             ? project(unit->layer->call, &unit->recurrence, before.h)
                             : tn_linear(before.h, tn_slice(weight, 0, 0, split, 1), TN_NO_TENSOR);
    tn_tensor *gates =
        open_gate(unit, 0, tn_add(gates_of(net, x, 0, 2), gates_of(net, carried, 0, 2)));
    tn_tensor *update = gates_of(net, gates, 0, 1), *reset = gates_of(net, gates, 1, 2);
    tn_tensor *recalled = net->linear_before_reset
                              ? tn_mul(reset, gates_of(net, carried, 2, 3))
                              : tn_linear(tn_mul(reset, before.h),
                                          tn_slice(weight, 0, split, INT64_MAX, 1), TN_NO_TENSOR);
    tn_tensor *fresh = open_gate(unit, 1, tn_add(gates_of(net, x, 2, 3), recalled));
    return (cell_state){.h = tn_add(fresh, tn_mul(update, tn_sub(before.h, fresh)))};
}

/* Gate `index` of an LSTM. It is one of `opened`, unless it looks at `c` through a peephole. */
static tn_tensor *lstm_gate(const cell *unit, const tn_tensor *opened, int64_t index,
                            const tn_tensor *c)
{
    tn_tensor *gate = gates_of(unit->layer, opened, index, index + 1);
    if (!unit->peepholes) {
        return gate;
    }
    tn_tensor *peephole = gates_of(unit->layer, unit->peepholes, index, index + 1);
    return open_gate(unit, 0, tn_add(gate, tn_mul(peephole, c)));
}

/* The gates are in the order input, output, forget, cell. */
static cell_state step_lstm(const cell *unit, const tn_tensor *x, cell_state before)
{
    const layer *net = unit->layer;
    tn_tensor *sums = tn_add(x, project(unit->layer->call, &unit->recurrence, before.h));
    tn_tensor *opened = unit->peepholes ? sums : open_gate(unit, 0, gates_of(net, sums, 0, 3));
    tn_tensor *fresh = open_gate(unit, 1, gates_of(net, sums, 3, 4));
    tn_tensor *admit = lstm_gate(unit, opened, 0, before.c);
    tn_tensor *forget = net->input_forget ? tn_scalar_sub(TN_FLOAT(1), admit)
                                          : lstm_gate(unit, opened, 2, before.c);
    tn_tensor *kept = tn_mul(forget, before.c);
    tn_tensor *c = tn_add(kept, tn_mul(admit, fresh));
    tn_tensor *emit = lstm_gate(unit, opened, 1, c);
    return (cell_state){.h = tn_mul(emit, activate(net, unit->activations[2], c)), .c = c};
}

/* One step, whose temporaries are freed. A sequence that is not running keeps its state. */
static cell_state advance(const cell *unit, const tn_tensor *projected, int64_t step,
                          cell_state before)
{
    const layer *net = unit->layer;
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return (cell_state){0};
    }
    tn_tensor *x = member(projected, 0, step);
    cell_state after = net->kind == RNN   ? step_rnn(unit, x, before)
                       : net->kind == GRU ? step_gru(unit, x, before)
                                          : step_lstm(unit, x, before);
    if (net->running) {
        tn_tensor *running = member(net->running, 0, step);
        after.h = tn_where(running, after.h, before.h);
        after.c = after.c ? tn_where(running, after.c, before.c) : NULL;
    }
    after.h = tn_escape(after.h);
    after.c = after.c ? tn_escape(after.c) : NULL;
    tn_scope_end(scope);
    return after;
}

static projection projection_of(const layer *net, int32_t index, int64_t direction)
{
    projection made = {.weight = member(input(net->call, index), 0, direction),
                       .bias = TN_NO_TENSOR};
    if (net->kind == QUANTIZED_LSTM) {
        made.scale = member(input(net->call, index == W ? W_SCALE : R_SCALE), 0, direction);
        made.zero = member(input(net->call, index == W ? W_ZERO : R_ZERO), 0, direction);
    }
    return made;
}

static tn_tensor *initial_state(const layer *net, int32_t index, int64_t direction)
{
    if (has_input(net->call, index)) {
        return widened(member(input(net->call, index), net->batch_first, direction));
    }
    return filled(net->call, TN_SHAPE(net->batch, net->hidden), TN_FLOAT(0),
                  tn_tensor_dtype(net->x));
}

/* Gives h after each step, as [steps, batch, hidden], and the last state. */
static tn_status run_direction(const layer *net, int64_t direction, const tn_tensor **y,
                               cell_state *state)
{
    node_call *call = net->call;
    projection entry = projection_of(net, W, direction);
    cell unit = {net, net->activations[direction], projection_of(net, R, direction), NULL};
    if (has_input(call, BIAS)) {
        int64_t gates = gate_count(net->kind);
        tn_tensor *both = widened(member(input(call, BIAS), 0, direction));
        entry.bias = gates_of(net, both, 0, gates);
        if (net->linear_before_reset) {
            unit.recurrence.bias = gates_of(net, both, gates, 2 * gates);
        } else {
            entry.bias = tn_add(entry.bias, gates_of(net, both, gates, 2 * gates));
        }
    }
    if (has_input(call, PEEPHOLES)) {
        unit.peepholes = widened(member(input(call, PEEPHOLES), 0, direction));
        TRY(unit.peepholes ? TN_OK : failed());
    }
    *state = (cell_state){initial_state(net, INITIAL_H, direction),
                          net->kind >= LSTM ? initial_state(net, INITIAL_C, direction) : NULL};
    if (net->steps == 0 || net->batch == 0) {
        *y = filled(call, TN_SHAPE(net->steps, net->batch, net->hidden), TN_FLOAT(0),
                    tn_tensor_dtype(net->x));
        return TN_OK;
    }
    tn_tensor *projected = project(call, &entry, net->x);
    const tn_tensor **hs = projected ? call_memory(call, (size_t)net->steps, sizeof(void *)) : NULL;
    TRY(hs ? TN_OK : failed());
    bool backwards = direction == 1 || choice_attribute(call, "direction") == REVERSE;
    for (int64_t i = 0; i < net->steps; i++) {
        int64_t step = backwards ? net->steps - 1 - i : i;
        cell_state after = advance(&unit, projected, step, *state);
        TRY(after.h ? TN_OK : failed());
        tn_release(state->c);
        *state = after;
        hs[step] = after.h;
    }
    *y = tn_stack(hs, (int32_t)net->steps, 0);
    return TN_OK;
}

/* A scale or a zero point is one for each direction, or one for each of its columns too. */
static tn_status check_quantization(const layer *net, int64_t columns)
{
    static const char *const names[] = {"W_scale", "W_zero_point", "R_scale", "R_zero_point"};
    for (int32_t index = W_SCALE; index <= R_ZERO; index++) {
        if (!has_input(net->call, index)) {
            return misfit("%s is left out", names[index - W_SCALE]);
        }
        tn_shape shape = TN_SHAPE(net->directions, columns);
        shape.rank = input_shape(net->call, index).rank == 1 ? 1 : 2;
        TRY(expect_shape(net->call, index, names[index - W_SCALE], shape));
    }
    return TN_OK;
}

static tn_status check_shapes(layer *net)
{
    node_call *call = net->call;
    bool quantized = net->kind == QUANTIZED_LSTM;
    TRY(expect_kind(call, X, "X", TN_KIND_FLOAT));
    TRY(expect_rank(call, X, "X", 3));
    TRY(expect_rank(call, R, "R", 3));
    tn_shape x = input_shape(call, X);
    net->steps = x.dims[net->batch_first];
    net->batch = x.dims[!net->batch_first];
    net->hidden = int_attribute(call, "hidden_size", input_shape(call, R).dims[quantized ? 1 : 2]);
    if (net->hidden < 1 || net->hidden > INT32_MAX || net->steps > INT32_MAX) {
        return misfit("hidden_size is %" PRId64 " and X has %" PRId64 " steps, but the first must "
                      "be positive, and both below 2^31",
                      net->hidden, net->steps);
    }
    int64_t count = net->directions, hidden = net->hidden, rows = gate_count(net->kind) * hidden;
    TRY(expect_shape(call, W, "W",
                     quantized ? TN_SHAPE(count, x.dims[2], rows)
                               : TN_SHAPE(count, rows, x.dims[2])));
    TRY(expect_shape(call, R, "R",
                     quantized ? TN_SHAPE(count, hidden, rows) : TN_SHAPE(count, rows, hidden)));
    TRY(expect_shape(call, BIAS, "B", TN_SHAPE(count, 2 * rows)));
    TRY(expect_shape(call, LENGTHS, "sequence_lens", TN_SHAPE(net->batch)));
    tn_shape state = net->batch_first ? TN_SHAPE(net->batch, count, hidden)
                                      : TN_SHAPE(count, net->batch, hidden);
    TRY(expect_shape(call, INITIAL_H, "initial_h", state));
    TRY(expect_shape(call, INITIAL_C, "initial_c", state));
    TRY(expect_shape(call, PEEPHOLES, "P", TN_SHAPE(count, 3 * hidden)));
    return quantized ? check_quantization(net, rows) : TN_OK;
}

static tn_status read_layer(node_call *call, layer *net)
{
    *net = (layer){
        .call = call,
        .kind = (layer_kind)call_variant(call),
        .directions = choice_attribute(call, "direction") == BIDIRECTIONAL ? 2 : 1,
        .batch_first = int_attribute(call, "layout", 0) != 0,
        .linear_before_reset = int_attribute(call, "linear_before_reset", 0) != 0,
        .input_forget = int_attribute(call, "input_forget", 0) != 0,
    };
    if (find_attribute(call, "clip")) {
        net->clip = TN_FLOAT(float_attribute(call, "clip", 0));
        if (!(net->clip.real > 0)) {
            return misfit("clip is %g, but must be positive", net->clip.real);
        }
    }
    TRY(read_activations(net));
    TRY(check_shapes(net));
    net->x = widened(net->batch_first ? tn_transpose(input(call, X), 0, 1) : input(call, X));
    return net->x ? TN_OK : failed();
}

/* Joins the directions, and zeroes what is not `valid` (NULL for everything). */
static tn_status give_joined(const layer *net, int32_t index, const tn_tensor *const *parts,
                             const tn_tensor *valid)
{
    if (!has_output(net->call, index)) {
        return TN_OK;
    }
    tn_tensor *joined =
        net->directions == 1 ? tn_unsqueeze(parts[0], TN_AXES(-3)) : tn_stack(parts, 2, -3);
    if (valid) {
        tn_tensor *zero = filled(net->call, TN_SHAPE_SCALAR, TN_FLOAT(0), tn_tensor_dtype(net->x));
        joined = tn_where(tn_unsqueeze(valid, TN_AXES(-3)), joined, zero);
    }
    if (net->batch_first) {
        joined = tn_permute(joined, index == 0 ? TN_AXES(2, 0, 1, 3) : TN_AXES(1, 0, 2));
    }
    return give(net->call, index, as_dtype(joined, onnx_type_dtype(input_type(net->call, X))));
}

static tn_status map_recurrent(node_call *call)
{
    layer net;
    TRY(read_layer(call, &net));
    const tn_tensor *started = NULL;
    if (has_input(call, LENGTHS)) {
        tn_tensor *lengths = bounded_input(call, LENGTHS, "sequence_lens", net.steps);
        lengths = tn_unsqueeze(lengths, TN_AXES(1));
        net.running = tn_lt(along_axis(counting(call, net.steps, TN_I64), 3, 0), lengths);
        started = tn_gt_scalar(lengths, TN_INT(0));
        TRY(net.running && started ? TN_OK : failed());
    }
    const tn_tensor *ys[2] = {0}, *hs[2] = {0}, *cs[2] = {0};
    for (int64_t direction = 0; direction < net.directions; direction++) {
        cell_state last = {0};
        TRY(run_direction(&net, direction, &ys[direction], &last));
        hs[direction] = last.h;
        cs[direction] = last.c;
    }
    TRY(give_joined(&net, 0, ys, net.running));
    TRY(give_joined(&net, 1, hs, started));
    return give_joined(&net, 2, cs, started);
}

#define LAYER_ATTRIBUTES                                                                           \
    INT("hidden_size"), CHOICE("direction", "forward", "reverse", "bidirectional"), FLOAT("clip"), \
        CHOICES("activations", ACTIVATION_NAMES), FLOATS("activation_alpha"),                      \
        FLOATS("activation_beta"), INT("layout")

const op_mapping recurrent_mappings[] = {
    {"RNN", map_recurrent, INPUTS(3, 6), OUTPUTS(2), ATTRIBUTES(LAYER_ATTRIBUTES), .variant = RNN},
    {"GRU", map_recurrent, INPUTS(3, 6), OUTPUTS(2),
     ATTRIBUTES(LAYER_ATTRIBUTES, INT("linear_before_reset")), .variant = GRU},
    {"LSTM", map_recurrent, INPUTS(3, 8), OUTPUTS(3),
     ATTRIBUTES(LAYER_ATTRIBUTES, INT("input_forget")), .variant = LSTM},
    {"com.microsoft.DynamicQuantizeLSTM", map_recurrent, INPUTS(3, 12), OUTPUTS(3),
     ATTRIBUTES(LAYER_ATTRIBUTES, INT("input_forget")), .variant = QUANTIZED_LSTM},
    {0},
};
