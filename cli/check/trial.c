#include "check/trial.h"

#include "check/tolerance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint8_t *trial_allocate(tn_dtype dtype, int64_t count)
{
    uint8_t *data = calloc(tn_dtype_bytes(dtype, count) + 1, 1);
    if (!data) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no host memory for %lld elements", (long long)count);
    }
    return data;
}

/* Word number `index` of a text, or its last word. */
static const char *word_at(const char *text, int32_t index)
{
    for (const char *space; index > 0 && (space = strchr(text, ' ')) != NULL; index--) {
        text = space + 1;
    }
    return text;
}

static int32_t word_count(const char *text)
{
    int32_t count = *text != '\0';
    for (; *text; text++) {
        count += *text == ' ';
    }
    return count;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static tn_shape parse_shape(const char *text)
{
    tn_shape shape = {0};
    while (*text >= '0' && *text <= '9') {
        char *end;
        shape.dims[shape.rank++] = strtoll(text, &end, 10);
        text = end + (*end == 'x');
    }
    return shape;
}

/* The axis of input 0 that indices point along. */
static int32_t indexed_axis(const trial *t)
{
    const char *attributes = t->spec->recipe->attributes;
    const char *axis = attributes ? strstr(attributes, "axis=") : NULL;
    return axis ? (int32_t)strtol(axis + strlen("axis="), NULL, 10)
                : t->op.family == TN_FAMILY_LOSS;
}

/* Whether the result would depend on the order of writes if two indices were equal. */
static bool needs_distinct_indices(const trial *t)
{
    const char *attributes = t->spec->recipe->attributes;
    return t->op.op == TN_OP_SCATTER && !(attributes && strstr(attributes, "add=true"));
}

static void fill_indices(const trial *t, trial_input *input, dice *d)
{
    tn_shape shape = input->place.shape;
    int32_t axis = indexed_axis(t);
    index_plan plan = {.dtype = input->dtype, .limit = t->inputs[0].place.shape.dims[axis]};
    if (input->base != input->dense) {
        values_fill_indices(&plan, d, input->base, shape_count(input->place.base));
    }
    plan.twist = t->spec->recipe->twist;
    if (needs_distinct_indices(t)) {
        plan.along = shape.dims[axis];
        plan.inner = shape_count(tn_shape_make(shape.rank - axis - 1, shape.dims + axis + 1));
    }
    values_fill_indices(&plan, d, input->dense, shape_count(shape));
}

static void fill_values(const trial *t, int32_t index, trial_input *input, dice *d)
{
    const recipe *row = t->spec->recipe;
    value_plan plan = {
        .dtype = input->dtype,
        .source = tolerance_of(&t->op).source,
        .run = row->run ? row->run : 1,
        .operand = index,
        .gated = t->op.op == TN_OP_SILU || t->op.op == TN_OP_GELU,
    };
    /* Even bools would give every long line the same largest and smallest value. */
    if (input->dtype == TN_BOOL && t->op.family == TN_FAMILY_REDUCE && !plan.source) {
        plan.source = t->op.op == TN_OP_MIN ? SOURCE_RARELY_FALSE : SOURCE_RARELY_TRUE;
    }
    if (input->base != input->dense) {
        values_fill(&plan, d, input->base, shape_count(input->place.base));
    }
    plan.twist = starts_with(word_at(t->op.inputs, index), "mask") ? TWIST_MASKED : row->twist;
    values_fill(&plan, d, input->dense, shape_count(input->place.shape));
}

static tn_status prepare_input(trial *t, int32_t index, dice *d)
{
    const recipe *row = t->spec->recipe;
    const char *shape = word_at(row->shapes, index), *role = word_at(t->op.inputs, index);
    if (*shape == '-') {
        return TN_OK;
    }
    trial_input *input = &t->inputs[index];
    bool indices = starts_with(role, "indices") || starts_with(role, "classes");
    bool flags = starts_with(role, "condition") ||
                 (starts_with(role, "mask") && (row->flags & RECIPE_BOOL_MASK));
    tn_dtype index_dtype = row->flags & RECIPE_I32_INDICES ? TN_I32 : TN_I64;
    input->dtype = indices ? index_dtype : flags ? TN_BOOL : t->spec->dtype;

    layout kind = t->spec->layout;
    if (kind == LAYOUT_MIXED) {
        kind = (layout)dice_below(d, LAYOUT_MIXED);
    }
    if (kind == LAYOUT_BROADCAST &&
        (starts_with(role, "destination") || (indices && needs_distinct_indices(t)))) {
        kind = LAYOUT_DENSE;
    }
    input->place = layout_place(kind, parse_shape(shape), (uint32_t)dice_bits(d));
    input->base = input->dense = trial_allocate(input->dtype, shape_count(input->place.shape));
    if (input->dense && input->place.kind != LAYOUT_DENSE) {
        input->base = trial_allocate(input->dtype, shape_count(input->place.base));
    }
    if (!input->base) {
        return TN_ERR_OUT_OF_MEMORY;
    }

    if (indices) {
        fill_indices(t, input, d);
    } else {
        fill_values(t, index, input, d);
    }
    if (input->base != input->dense) {
        layout_scatter(&input->place, tn_dtype_bits(input->dtype), input->dense, input->base);
    }
    return TN_OK;
}

tn_status trial_prepare(trial *t, const call_spec *spec, dice *d)
{
    *t = (trial){.spec = spec, .op.size = sizeof t->op};
    tn_status status = tn_op_describe(spec->name, &t->op);
    int32_t count = word_count(spec->recipe->shapes);
    count = count < t->op.min_inputs ? t->op.min_inputs : count;
    t->input_count = count > t->op.max_inputs ? t->op.max_inputs : count;
    for (int32_t i = 0; i < t->input_count && status == TN_OK; i++) {
        status = prepare_input(t, i, d);
    }
    return status;
}

void trial_free(trial *t)
{
    for (int32_t i = 0; i < TRIAL_MAX_INPUTS; i++) {
        if (t->inputs[i].base != t->inputs[i].dense) {
            free(t->inputs[i].base);
        }
        free(t->inputs[i].dense);
    }
    *t = (trial){0};
}

tn_status trial_upload(const trial *t, tn_device *device, bool dense, trial_tensors *on)
{
    *on = (trial_tensors){.device = device};
    for (int32_t i = 0; i < t->input_count; i++) {
        const trial_input *input = &t->inputs[i];
        if (!input->dtype) {
            continue;
        }
        tn_shape shape = dense ? input->place.shape : input->place.base;
        on->bases[i] = tn_from_bytes(dense ? input->dense : input->base,
                                     tn_dtype_bytes(input->dtype, shape_count(shape)), shape,
                                     TN_OPTIONS(.device = device, .dtype = input->dtype));
        on->views[i] = dense ? tn_clone(on->bases[i]) : layout_view(&input->place, on->bases[i]);
        if (!on->views[i]) {
            return tn_last_status();
        }
    }
    return TN_OK;
}

tn_status trial_invoke(const trial *t, trial_tensors *on)
{
    const call_spec *spec = t->spec;
    const tn_tensor *inputs[TRIAL_MAX_INPUTS];
    for (int32_t i = 0; i < t->input_count; i++) {
        inputs[i] = on->views[i] ? on->views[i] : TN_NO_TENSOR;
    }

    char text[160];
    snprintf(text, sizeof text, "%s%s %s", spec->to_dtype ? "dtype=" : "",
             spec->to_dtype ? tn_dtype_name(spec->to_dtype) : "",
             spec->recipe->attributes ? spec->recipe->attributes : "");
    const char *attributes[TRIAL_MAX_ATTRIBUTES];
    int32_t attribute_count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word && attribute_count < TRIAL_MAX_ATTRIBUTES;
         word = strtok_r(NULL, " ", &rest)) {
        attributes[attribute_count++] = word;
    }

    const tn_options *options = TN_OPTIONS(.device = on->device, .dtype = spec->dtype);
    tn_invocation invocation = {
        .size = sizeof invocation,
        .name = spec->name,
        .inputs = inputs,
        .input_count = t->input_count,
        .attributes = attributes,
        .attribute_count = attribute_count,
        .options = t->input_count ? NULL : options,
    };
    return tn_invoke(&invocation, on->outputs, TN_MAX_OUTPUTS);
}

void trial_release_inputs(trial_tensors *on)
{
    for (int32_t i = 0; i < TRIAL_MAX_INPUTS; i++) {
        tn_release(on->views[i]);
        tn_release(on->bases[i]);
        on->views[i] = on->bases[i] = NULL;
    }
}

void trial_release_outputs(trial_tensors *on)
{
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        tn_release(on->outputs[i]);
        on->outputs[i] = NULL;
    }
}
