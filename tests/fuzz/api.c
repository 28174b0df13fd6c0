/* Any sequence of calls gives results or errors, and leaves no memory in use. The tensors are on
 * the CPU, on a device without kernels, and on the autodiff twin of each. Some are traced. */
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/dlpack.h>

enum { SLOTS = 6, MAX_CALLS = 64, MAX_ELEMENTS = 2048, MAX_ATTRIBUTES = 8, TEXT = 128 };
enum { MAX_PORTS = MAX_CALLS + SLOTS };

typedef struct machine {
    choices input;
    tn_device *devices[4];
    tn_tensor *slots[SLOTS]; /* kept; NULL stands for a call that failed */
    /* Two graphs, so that their tensors can meet, and for each input a tensor that would fit. */
    tn_graph *graphs[2];
    tn_tensor *examples[2][MAX_PORTS];
    int32_t example_counts[2];
} machine;

static tn_tensor **any_slot(machine *state)
{
    return &state->slots[choose(&state->input, SLOTS)];
}

static tn_device *any_device(machine *state)
{
    return choose_from(&state->input, state->devices);
}

/* A view can be far larger than memory, and would make the next op slow. */
static void store(machine *state, tn_tensor *result)
{
    insist(result || *tn_last_error());
    bool stays_small = result && tn_tensor_is_phantom(result) && !tn_tensor_is_traced(result);
    if (result && (tn_tensor_count(result) <= MAX_ELEMENTS || stays_small)) {
        tn_tensor **slot = any_slot(state);
        tn_release(*slot);
        *slot = tn_keep(result);
    }
}

static void create(machine *state)
{
    static uint8_t bytes[MAX_ELEMENTS * 8];
    choices *input = &state->input;
    int pick = choose(input, (size_t)3 * TN_DTYPE_COUNT);
    tn_dtype dtype = pick <= TN_DTYPE_COUNT ? (tn_dtype)pick : pick % 3 ? TN_F32 : TN_I64;
    tn_shape shape = {.rank = choose(input, 5)};
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = choose_size(input);
    }
    const tn_options *options = TN_OPTIONS(.device = any_device(state), .dtype = dtype);
    tn_tensor *phantom = tn_phantom(shape, options);
    size_t size = tn_tensor_bytes(phantom);
    int way = choose(input, 8);
    if (way == 7 || size > sizeof bytes) {
        store(state, phantom);
    } else if (way >= 4) {
        store(state, tn_full(shape, TN_INT(choose_size(input)), options));
    } else {
        for (size_t i = 0; i < size; i++) {
            bytes[i] = i < 8 ? (uint8_t)choose(input, 256) : bytes[i * 5 % 7];
        }
        store(state, tn_from_bytes(bytes, size, shape, options));
    }
}

static bool is_among(const char *name, const char *names)
{
    char word[TEXT + 2];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(names, word) != NULL;
}

static void write_attribute(choices *input, const char *name, char text[TEXT])
{
    static const char *const odd[] = {"true",  "false", "none", "all", "0.5",
                                      "-1e30", "nan",   "inf",  ""};
    int used = snprintf(text, TEXT, "%.30s=", name);
    const char *word = NULL;
    if (strcmp(name, "dtype") == 0) {
        word = tn_dtype_name((tn_dtype)choose(input, TN_DTYPE_COUNT));
    } else if (strcmp(name, "scheme") == 0) {
        word = tn_scheme_name((tn_scheme)choose(input, TN_SCHEME_COUNT));
    } else if (is_among(name, " keepdims descending largest add causal approximate saturate ")) {
        word = odd[choose(input, 2)];
    } else if (choose(input, 8) == 7) {
        word = choose_from(input, odd);
    }
    if (word) {
        snprintf(text + used, (size_t)(TEXT - used), "%s", word);
        return;
    }
    bool is_list = is_among(name, " shape axes before after stride padding dilation kernel ");
    for (int i = 0, count = is_list ? 1 + choose(input, 4) : 1; i < count; i++) {
        used += snprintf(text + used, (size_t)(TEXT - used), "%s%" PRId64, i ? "," : "",
                         choose_size(input));
    }
}

static void run_op(machine *state)
{
    choices *input = &state->input;
    tn_op op = (tn_op)(1 + choose(input, TN_OP_COUNT - 1));
    char name[TEXT];
    /* `empty` may give a bool that is neither 0 nor 1. */
    snprintf(name, sizeof name, "%s%s", tn_op_name(op == TN_OP_EMPTY ? TN_OP_ZEROS : op),
             choose(input, 16) == 15 ? "_scalar" : "");
    tn_op_info info = {.size = sizeof info};
    if (tn_op_describe(name, &info) != TN_OK) {
        return;
    }
    const tn_tensor *inputs[SLOTS];
    char texts[MAX_ATTRIBUTES][TEXT];
    const char *attributes[MAX_ATTRIBUTES];
    tn_invocation call = {.size = sizeof call,
                          .name = name,
                          .inputs = inputs,
                          .attributes = attributes,
                          .options = TN_OPTIONS(.device = any_device(state))};
    int32_t count = info.min_inputs + choose(input, 3);
    while (call.input_count < count && call.input_count < info.max_inputs) {
        inputs[call.input_count++] = choose(input, 16) == 15 ? TN_NO_TENSOR : *any_slot(state);
    }
    char known[TEXT];
    snprintf(known, sizeof known, "%s", info.attributes);
    for (char *rest = known, *word = NULL; (word = strsep(&rest, " ")) && *word;) {
        if (!strchr(word, '=') || choose(input, 2)) {
            write_attribute(input, strsep(&word, "="), texts[call.attribute_count]);
            attributes[call.attribute_count] = texts[call.attribute_count];
            call.attribute_count++;
        }
    }
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    tn_status status = tn_invoke(&call, outputs, TN_MAX_OUTPUTS);
    for (int32_t i = 0; i < info.outputs; i++) {
        insist((status == TN_OK) == (outputs[i] != NULL));
        store(state, outputs[i]);
    }
}

static tn_attribute any_value(choices *input, const tn_attribute_info *info)
{
    /* Now and then it is of the wrong type. */
    switch (choose(input, 16) == 15 ? (tn_attribute_type)choose(input, 11) : info->type) {
    case TN_ATTRIBUTE_BOOL:
        return tn_attribute_scalar(info->name, choose(input, 2) ? TN_TRUE : TN_FALSE);
    case TN_ATTRIBUTE_DTYPE:
        return tn_attribute_dtype(info->name, (tn_dtype)choose(input, TN_DTYPE_COUNT + 1));
    case TN_ATTRIBUTE_SCHEME:
        return tn_attribute_scheme(info->name, (tn_scheme)choose(input, TN_SCHEME_COUNT + 1));
    case TN_ATTRIBUTE_LIST:
    case TN_ATTRIBUTE_PAIR:
    case TN_ATTRIBUTE_SHAPE: {
        tn_list list = {.count = choose(input, 6) - 1};
        for (int32_t i = 0; i < list.count; i++) {
            list.values[i] = choose_size(input);
        }
        return tn_attribute_list(info->name, list);
    }
    default:
        return tn_attribute_scalar(info->name, TN_INT(choose_size(input)));
    }
}

static bool has_type(const tn_tensor *tensor, const tn_output_type *type)
{
    tn_shape shape = tn_tensor_shape(tensor);
    return tn_tensor_dtype(tensor) == type->dtype && shape.rank == type->shape.rank &&
           memcmp(shape.dims, type->shape.dims, (size_t)shape.rank * sizeof *shape.dims) == 0;
}

/* Whatever runs has the types that the shape rule alone gives. */
static void run_by_number(machine *state)
{
    choices *input = &state->input;
    tn_op op = (tn_op)(1 + choose(input, TN_OP_COUNT - 1));
    tn_op_info info = {.size = sizeof info};
    if (op == TN_OP_EMPTY || tn_op_describe(tn_op_name(op), &info) != TN_OK) {
        return;
    }
    const tn_tensor *inputs[SLOTS];
    tn_attribute attributes[TN_MAX_ATTRIBUTES];
    tn_op_call call = {.size = sizeof call,
                       .op = op,
                       .inputs = inputs,
                       .attributes = attributes,
                       .options = TN_OPTIONS(.device = any_device(state))};
    int32_t count = info.min_inputs + choose(input, 3);
    while (call.input_count < count && call.input_count < info.max_inputs) {
        inputs[call.input_count++] = *any_slot(state);
    }
    for (int32_t i = 0; i < info.attribute_count; i++) {
        if (info.attribute_info[i].required || choose(input, 2)) {
            attributes[call.attribute_count++] = any_value(input, &info.attribute_info[i]);
        }
    }
    tn_output_type types[] = {{.size = sizeof *types}, {.size = sizeof *types}};
    tn_status inferred = tn_op_infer(&call, (tn_output_type *[]){&types[0], &types[1]}, 2);
    tn_tensor *outputs[2];
    if (tn_op_run(&call, outputs, 2) != TN_OK) {
        return;
    }
    insist(inferred == TN_OK || op == TN_OP_NONZERO);
    tn_tensor *places[2];
    for (int32_t i = 0; i < info.outputs; i++) {
        insist(inferred != TN_OK || has_type(outputs[i], &types[i]));
        places[i] = choose(input, 2) ? outputs[i] : *any_slot(state);
    }
    insist(tn_op_run_into(&call, places, info.outputs) == TN_OK || *tn_last_error());
    store(state, outputs[0]);
}

static void move(machine *state)
{
    const tn_tensor *tensor = *any_slot(state);
    store(state, tn_to_device(tensor, any_device(state)));
}

static void convert(machine *state)
{
    tn_tensor *tensor = tn_clone(*any_slot(state));
    tn_backend *backend = tn_device_backend(any_device(state));
    tn_primitive *primitive =
        tn_into_primitive(tensor, backend, (tn_bridge_kind)choose(&state->input, 6));
    tn_kind kind = (tn_kind)choose(&state->input, 5);
    store(state, primitive ? tn_from_primitive(primitive, backend, kind)
                           : tn_from_bridge(tn_into_bridge(tensor), kind));
}

static void share(machine *state)
{
    const tn_tensor *tensor = *any_slot(state);
    store(state, tn_from_dlpack(tn_to_dlpack(tensor), TN_OPTIONS(.device = any_device(state))));
}

static void track(machine *state)
{
    const tn_tensor *tensor = *any_slot(state);
    tn_tensor *twin = tn_to_device(tensor, tn_device_autodiff(tn_tensor_device(tensor)));
    store(state, tn_require_grad(twin));
}

static void differentiate(machine *state)
{
    tn_gradients *gradients = tn_backward(tn_sum(*any_slot(state), TN_ALL_AXES, false));
    const tn_tensor *leaf = *any_slot(state);
    tn_tensor *gradient = tn_grad(gradients, leaf);
    insist(!gradient || tn_tensor_count(gradient) == tn_tensor_count(leaf));
    store(state, gradient);
    tn_gradients_release(gradients);
}

static void read_out(machine *state)
{
    const tn_tensor *tensor = *any_slot(state);
    char *text = tn_to_string(tensor);
    insist(text || *tn_last_error());
    free(text);
    tn_scalar value;
    insist(tn_to_scalar(tensor, &value) != TN_OK || tn_tensor_count(tensor) == 1);
}

static void trim(machine *state)
{
    insist(tn_device_trim(any_device(state)) == TN_OK);
}

static void drop_graph(machine *state, int which)
{
    tn_graph_release(state->graphs[which]);
    state->graphs[which] = NULL;
    while (state->example_counts[which] > 0) {
        tn_release(state->examples[which][--state->example_counts[which]]);
    }
}

static int any_graph(machine *state)
{
    return choose(&state->input, 8) == 7;
}

/* Puts a traced tensor in the place of another: an input, state or a local. */
static void declare(machine *state)
{
    int which = any_graph(state), way = choose(&state->input, 4);
    tn_tensor **slot = any_slot(state), *traced;
    if (!state->graphs[which]) {
        state->graphs[which] = tn_graph_new(tn_tensor_device(*slot));
    }
    tn_graph *graph = state->graphs[which];
    if (way < 2) {
        traced = tn_graph_input(graph, tn_tensor_shape(*slot), tn_tensor_dtype(*slot));
        if (traced) {
            state->examples[which][state->example_counts[which]++] = tn_keep(tn_clone(*slot));
        }
    } else {
        traced = way == 2 ? tn_graph_state(graph, *slot) : tn_graph_local(graph, *slot);
    }
    insist(traced ? tn_tensor_is_traced(traced) : *tn_last_error());
    if (traced && tn_tensor_count(traced) <= MAX_ELEMENTS) {
        tn_release(*slot);
        *slot = tn_keep(traced);
    }
}

static void add_output(machine *state)
{
    tn_graph *graph = state->graphs[any_graph(state)];
    const tn_tensor *tensor = *any_slot(state);
    if (tn_tensor_count(tensor) <= MAX_ELEMENTS) {
        insist(tn_graph_output(graph, tensor) == TN_OK || *tn_last_error());
    }
}

static void run_program(machine *state, tn_program *program, int which, int32_t output_count)
{
    const tn_tensor *inputs[MAX_PORTS];
    tn_tensor *outputs[MAX_PORTS];
    int32_t count = state->example_counts[which];
    for (int32_t i = 0; i < count; i++) {
        bool is_odd = choose(&state->input, 16) == 15;
        inputs[i] = is_odd ? tn_clone(*any_slot(state)) : state->examples[which][i];
    }
    tn_status status = tn_program_run(program, inputs, count, outputs, MAX_PORTS);
    insist(status == TN_OK || *tn_last_error());
    for (int32_t i = 0; i < output_count; i++) {
        insist((status == TN_OK) == (outputs[i] && !tn_tensor_is_phantom(outputs[i])));
        store(state, tn_clone(outputs[i]));
        outputs[i] = choose(&state->input, 4) == 3 ? tn_clone(*any_slot(state)) : outputs[i];
    }
    status = tn_program_run_into(program, inputs, count, outputs, output_count);
    insist(status == TN_OK || *tn_last_error());
}

/* The graph may go before its program runs, or stay to be misused. */
static void compile_and_run(machine *state)
{
    int which = any_graph(state);
    add_output(state);
    const tn_compile_options options = {sizeof options, (uint32_t)choose(&state->input, 17)};
    tn_program *program = tn_graph_compile(state->graphs[which], &options);
    tn_program_info info = {.size = sizeof info};
    if (!program) {
        insist(*tn_last_error());
        return;
    }
    insist(tn_program_describe(program, &info) == TN_OK);
    insist(info.input_count == state->example_counts[which]);
    char *texts[] = {tn_program_to_string(program), tn_program_to_dot(program)};
    insist(texts[0] && texts[1]);
    free(texts[0]);
    free(texts[1]);
    bool stays = choose(&state->input, 4) == 3;
    if (!stays) {
        tn_graph_release(state->graphs[which]);
        state->graphs[which] = NULL;
    }
    run_program(state, program, which, info.output_count);
    tn_program_release(program);
    if (!stays) {
        drop_graph(state, which);
    }
}

static void abandon(machine *state)
{
    drop_graph(state, any_graph(state));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const calls[])(machine *) = {
        run_op,   run_op,  run_op,        run_op,        run_op,          create,
        create,   move,    convert,       share,         track,           differentiate,
        read_out, trim,    run_by_number, run_by_number, run_op,          run_by_number,
        declare,  declare, declare,       add_output,    compile_and_run, abandon};
    tn_device *cpu = tn_runtime_device(computing_runtime(), "cpu");
    tn_device *mock = tn_runtime_device(computing_runtime(), "m");
    machine state = {.input = {data, data + size},
                     .devices = {cpu, tn_device_autodiff(cpu), mock, tn_device_autodiff(mock)}};
    /* Operands that many ops accept, so that the fuzzer need not find them first. */
    const tn_options *start = TN_OPTIONS(.device = any_device(&state));
    state.slots[0] = tn_uniform(TN_SHAPE(3, 3), 1, start);
    state.slots[1] = tn_normal(TN_SHAPE(2, 2, 3, 3), 2, start);
    state.slots[2] = tn_arange(TN_INT(0), TN_INT(3), TN_INT(1), start);
    state.slots[3] = tn_ones(TN_SHAPE(3), start);
    for (int i = 0; i < MAX_CALLS && state.input.at < state.input.end; i++) {
        tn_clear_error();
        tn_scope *scope = tn_scope_begin();
        choose_from(&state.input, calls)(&state);
        insist(tn_scope_end(scope) == TN_OK);
    }
    for (int i = 0; i < SLOTS; i++) {
        tn_release(state.slots[i]);
    }
    drop_graph(&state, 0);
    drop_graph(&state, 1);
    for (int i = 0; i < 4; i += 2) {
        tn_memory_stats stats = {.size = sizeof stats};
        insist(tn_device_memory_stats(state.devices[i], &stats) == TN_OK && stats.in_use == 0);
    }
    return 0;
}
