#include "check/graphs/sketch.h"

#include "routes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 8 };

/* An op's name and attributes. */
typedef struct op_text {
    const char *words[MAX_WORDS];
    int32_t count;
} op_text;

static bool is_idle(sketch *s)
{
    s->abandoned |= s->status != TN_OK || s->value_count + TN_MAX_OUTPUTS > MAX_VALUES;
    return s->abandoned;
}

/* What an abandoned step goes on with. */
static value *nothing(sketch *s)
{
    return &s->values[0];
}

static value *fail_sketch(sketch *s)
{
    s->status = s->status == TN_OK ? tn_last_status() : s->status;
    s->abandoned = true;
    return nothing(s);
}

bool sketch_needs(sketch *s, tn_dtype dtype)
{
    s->abandoned |= !device_stores(s->spec->pair->device, dtype);
    return !is_idle(s);
}

value *adopt(sketch *s, tn_tensor *tensor, bool traced)
{
    if (!tensor || is_idle(s)) {
        return tensor ? nothing(s) : fail_sketch(s);
    }
    value *made = &s->values[s->value_count++];
    *made =
        (value){tensor, tn_tensor_dtype(tensor), tn_tensor_shape(tensor), traced, traced, false};
    return made;
}

static tn_tensor *next_input(sketch *s, tensor_spec spec)
{
    placed_tensor *port = &s->ports->inputs[s->ports->input_count++];
    port->spec = spec;
    return s->graph ? tn_graph_input(s->graph, spec.shape, spec.dtype) : tn_clone(port->view);
}

static tn_tensor *next_state(sketch *s, tensor_spec spec, layout kind, rng *data)
{
    placed_tensor *port = &s->ports->states[s->ports->state_count++];
    if (!port->view) {
        port->spec = spec;
        if (placed_make(port, s->device, kind, data) != TN_OK) {
            return NULL;
        }
        tn_escape(port->base);
        tn_escape(port->view);
    }
    return s->graph ? tn_graph_state(s->graph, port->view) : tn_clone(port->view);
}

static tn_tensor *source_tensor(sketch *s, role kind, tensor_spec spec)
{
    rng data = {rng_bits(&s->random)};
    layout lying = rng_one_in(&data, 3) ? layout_draw(&data, kind == ROLE_STATE) : LAYOUT_DENSE;
    if (kind == ROLE_INPUT || kind == ROLE_STATE) {
        return kind == ROLE_INPUT ? next_input(s, spec) : next_state(s, spec, lying, &data);
    }
    placed_tensor made = {.spec = spec};
    if (placed_make(&made, s->device, lying, &data) != TN_OK) {
        return NULL;
    }
    if (kind == ROLE_LOCAL) {
        return s->graph ? tn_graph_local(s->graph, made.view) : tn_cast(made.view, spec.dtype);
    }
    return made.view;
}

static bool is_coarse(const sketch *s)
{
    return tn_device_precision(s->spec->pair->device) == TN_PRECISION_REDUCED;
}

value *source(sketch *s, role kind, tensor_spec spec)
{
    spec.dtype = spec.dtype ? spec.dtype : s->dtype;
    spec.coarse = is_coarse(s);
    spec.special = s->special && kind == ROLE_INPUT;
    if (!sketch_needs(s, spec.dtype)) {
        return nothing(s);
    }
    if ((kind == ROLE_INPUT && s->ports->input_count == MAX_PORTS) ||
        (kind == ROLE_STATE && (s->stateless || s->ports->state_count == MAX_PORTS))) {
        kind = ROLE_LOCAL;
    }
    value *made = adopt(s, source_tensor(s, kind, spec), kind != ROLE_CONSTANT);
    made->writable &= kind != ROLE_INPUT || s->abandoned;
    return made;
}

static const char *attribute_of(const op_text *text, const char *start)
{
    for (int32_t i = 1; i < text->count; i++) {
        if (strncmp(text->words[i], start, strlen(start)) == 0) {
            return text->words[i] + strlen(start);
        }
    }
    return NULL;
}

/* Abandons the step unless the device under test offers this call. */
static bool is_offered(sketch *s, const tn_op_info *op, const op_text *text, const operands *inputs)
{
    const device_pair *pair = s->spec->pair;
    tn_dtype data = inputs->values[op->op == TN_OP_WHERE]->dtype;
    for (int32_t i = 0; i < inputs->count; i++) {
        data = inputs->values[i] && inputs->values[i]->dtype == TN_QFLOAT ? TN_QFLOAT : data;
    }
    const char *result = attribute_of(text, "dtype=");
    data = result && op->family == TN_FAMILY_RANDOM_FROM ? tn_dtype_from_name(result) : data;
    tn_route route = tn_device_route(pair->device, op->op, data);
    s->abandoned |=
        route == TN_ROUTE_NONE || (route == TN_ROUTE_FALLBACK && pair->forbids_fallback);

    bool adds_up = op->op == TN_OP_SUM || op->op == TN_OP_CUMSUM;
    if (op->family == TN_FAMILY_TEST || op->op == TN_OP_ANY || op->op == TN_OP_ALL) {
        return sketch_needs(s, TN_BOOL);
    }
    if (op->family == TN_FAMILY_ARG_REDUCE || op->op == TN_OP_ARGSORT || op->op == TN_OP_TOPK ||
        (adds_up && tn_dtype_kind(data) != TN_KIND_FLOAT)) {
        return sketch_needs(s,
                            adds_up && (TN_DTYPES_UNSIGNED & TN_DTYPE_BIT(data)) ? TN_U64 : TN_I64);
    }
    return sketch_needs(s, result ? tn_dtype_from_name(result) : data);
}

static tn_tensor *perturbed(const sketch *s, tn_op op, const op_text *text,
                            const tn_invocation *call, const tn_tensor *output)
{
    tn_list axes = {0};
    const char *listed = attribute_of(text, "axes=");
    for (char *end = NULL; listed && (!end || *end == ',');) {
        axes.values[axes.count++] = strtoll(end ? end + 1 : listed, &end, 10);
    }
    const tn_attrs adding = {.size = sizeof adding, .add = true};
    const tn_comparison how = {.size = sizeof how,
                               .op = op,
                               .inputs = call->inputs,
                               .input_count = call->input_count,
                               .attrs = attribute_of(text, "add=true") ? &adding : NULL,
                               .axes = listed ? &axes : NULL};
    return tn_perturb(s->noise, &how, output);
}

static value *apply_one(sketch *s, const operands *inputs, const op_text *text)
{
    tn_op_info op = {.size = sizeof op};
    if (is_idle(s) || tn_op_describe(text->words[0], &op) != TN_OK) {
        return s->abandoned ? nothing(s) : fail_sketch(s);
    }
    if (!is_offered(s, &op, text, inputs)) {
        return nothing(s);
    }
    const tn_tensor *tensors[sizeof inputs->values / sizeof(value *)];
    bool traced = false;
    for (int32_t i = 0; i < inputs->count; i++) {
        value *input = inputs->values[i];
        tensors[i] = input ? input->tensor : TN_NO_TENSOR;
        if (input) {
            traced |= input->traced;
            input->used = true;
        }
    }
    const tn_invocation call = {.size = sizeof call,
                                .name = text->words[0],
                                .inputs = tensors,
                                .input_count = inputs->count,
                                .attributes = text->words + 1,
                                .attribute_count = text->count - 1};
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    if (tn_invoke(&call, outputs, TN_MAX_OUTPUTS) != TN_OK) {
        return fail_sketch(s);
    }
    value *first = &s->values[s->value_count];
    for (int32_t i = 0; i < op.outputs; i++) {
        adopt(s, s->noise ? perturbed(s, op.op, text, &call, outputs[i]) : outputs[i], traced);
    }
    if (op.family == TN_FAMILY_VIEW || op.family == TN_FAMILY_COPY) {
        first->writable = inputs->values[0]->writable && op.op != TN_OP_BROADCAST_TO;
    }
    return s->abandoned ? nothing(s) : first;
}

value *apply(sketch *s, operands inputs, const char *format, ...)
{
    char line[400];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    for (char *rest = line, *part; (part = strsep(&rest, "|")) != NULL;) {
        op_text text = {0};
        for (char *word; (word = strsep(&part, " ")) != NULL && text.count < MAX_WORDS;) {
            text.words[text.count] = word;
            text.count += *word != '\0';
        }
        if (text.count > 0) {
            inputs = ON(apply_one(s, &inputs, &text));
        }
    }
    return inputs.values[0];
}

value *spells(sketch *s, value *result, tn_op op, operands inputs)
{
    if (!s->noise || is_idle(s)) {
        return result;
    }
    const tn_tensor *tensors[sizeof inputs.values / sizeof(value *)];
    for (int32_t i = 0; i < inputs.count; i++) {
        tensors[i] = inputs.values[i]->tensor;
    }
    const tn_comparison how = {
        .size = sizeof how, .op = op, .inputs = tensors, .input_count = inputs.count};
    result->tensor = tn_perturb(s->noise, &how, result->tensor);
    return result->tensor ? result : fail_sketch(s);
}

void emit(sketch *s, value *x)
{
    if (is_idle(s) || s->ports->output_count == MAX_PORTS) {
        return;
    }
    placed_tensor *port = &s->ports->outputs[s->ports->output_count++];
    port->spec = (tensor_spec){.dtype = x->dtype, .shape = x->shape, .coarse = is_coarse(s)};
    x->used = true;
    if (s->graph) {
        s->status = tn_graph_output(s->graph, x->tensor);
        return;
    }
    port->view = tn_empty(x->shape, TN_OPTIONS(.device = s->device, .dtype = x->dtype));
    s->status = tn_assign(tn_escape(port->view), x->tensor);
}

tn_status sketch_draw(sketch *s)
{
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return tn_last_status();
    }
    s->random.state = s->spec->seed;
    s->dtype = s->spec->dtype;
    s->ports->input_count = s->ports->state_count = s->ports->output_count = 0;
    s->values[s->value_count++] = (value){.dtype = s->dtype, .shape = TN_SHAPE(1, 1, 1, 1)};
    s->spec->draw(s);
    tn_scope_end(scope);
    return s->status;
}
