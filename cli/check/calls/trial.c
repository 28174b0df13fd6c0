/* The half of a trial that makes up its data. */
#include "check/calls/trial.h"

#include "check/data/schemes.h"
#include "check/tolerance.h"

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
    tn_shape indexed = t->quantized == 0 ? t->quantized_shape : t->inputs[0].place.shape;
    index_plan plan = {.dtype = input->dtype, .limit = indexed.dims[axis]};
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

/* Some operands would change their meaning if they were broadcast, and packed ones have no views.
 */
static tn_status make_room(const trial *t, trial_input *input, tn_dtype dtype, tn_shape shape,
                           bool may_broadcast, dice *d)
{
    layout kind = t->spec->layout;
    if (kind == LAYOUT_MIXED) {
        kind = (layout)dice_below(d, LAYOUT_MIXED);
    }
    if ((kind == LAYOUT_BROADCAST && !may_broadcast) || tn_dtype_bits(dtype) < 8) {
        kind = LAYOUT_DENSE;
    }
    input->dtype = dtype;
    input->place = layout_place(kind, shape, (uint32_t)dice_bits(d));
    input->base = input->dense = trial_allocate(dtype, shape_count(shape));
    if (input->dense && input->place.kind != LAYOUT_DENSE) {
        input->base = trial_allocate(dtype, shape_count(input->place.base));
    }
    return input->base ? TN_OK : TN_ERR_OUT_OF_MEMORY;
}

static tn_status prepare_quantized(trial *t, tn_shape shape, dice *d)
{
    tn_scheme scheme = t->spec->scheme;
    scheme_facts facts = scheme_facts_of(scheme);
    trial_input *values = &t->inputs[t->quantized], *scales = &t->inputs[t->operand_count++];
    tn_shape scales_shape = scheme_scales_shape(t->spec->recipe->block, shape);
    t->quantized_shape = shape;
    if (make_room(t, values, facts.values, scheme_values_shape(scheme, shape), false, d) != TN_OK ||
        make_room(t, scales, facts.scales, scales_shape, true, d) != TN_OK) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    scheme_fill_values(scheme, shape, d, values->dense);
    scheme_fill_scales(scheme, t->spec->recipe->twist == TWIST_SPRINKLED, d, scales->dense,
                       shape_count(scales_shape));
    return TN_OK;
}

static tn_status prepare_input(trial *t, int32_t index, dice *d)
{
    const recipe *row = t->spec->recipe;
    const char *shape = word_at(row->shapes, index), *role = word_at(t->op.inputs, index);
    if (*shape == '-') {
        return TN_OK;
    }
    if (index == t->quantized) {
        return prepare_quantized(t, parse_shape(shape), d);
    }
    trial_input *input = &t->inputs[index];
    bool indices = starts_with(role, "indices") || starts_with(role, "classes");
    bool flags = starts_with(role, "condition") ||
                 (starts_with(role, "mask") && (row->flags & RECIPE_BOOL_MASK));
    tn_dtype index_dtype = row->flags & RECIPE_I32_INDICES ? TN_I32 : TN_I64;
    tn_dtype dtype = indices ? index_dtype : flags ? TN_BOOL : t->spec->dtype;
    bool distinct = starts_with(role, "destination") || (indices && needs_distinct_indices(t));
    tn_status status = make_room(t, input, dtype, parse_shape(shape), !distinct, d);
    if (status == TN_OK && indices) {
        fill_indices(t, input, d);
    } else if (status == TN_OK) {
        fill_values(t, index, input, d);
    }
    return status;
}

tn_status trial_prepare(trial *t, const call_spec *spec, dice *d)
{
    *t = (trial){.spec = spec, .op.size = sizeof t->op, .quantized = -1};
    tn_status status = tn_op_describe(spec->name, &t->op);
    int32_t count = word_count(spec->recipe->shapes);
    count = count < t->op.min_inputs ? t->op.min_inputs : count;
    t->operand_count = t->input_count = count > t->op.max_inputs ? t->op.max_inputs : count;
    if (spec->scheme && t->op.op != TN_OP_QUANTIZE) {
        t->quantized = t->op.op == TN_OP_MATMUL || t->op.op == TN_OP_LINEAR;
    }
    for (int32_t i = 0; i < t->input_count && status == TN_OK; i++) {
        status = prepare_input(t, i, d);
    }
    for (int32_t i = 0; i < t->operand_count && status == TN_OK; i++) {
        trial_input *input = &t->inputs[i];
        if (input->base != input->dense) {
            layout_scatter(&input->place, tn_dtype_bits(input->dtype), input->dense, input->base);
        }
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
