/* Nothing says which shapes a custom op takes, so a case draws calls at random until both the op's
 * shape rule and its composition accept one. */
#include "check/cases/custom_cases.h"

#include "check/graphs/tensors.h"
#include "check/harness/trail.h"
#include "shape_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tolerance.h>

enum { MOST_DRAWS = 6000, MOST_ELEMENTS = 1 << 12, MOST_OUTPUT_ELEMENTS = 1 << 14 };

const custom_sizes custom_size_table[] = {
    {"plain", {4, 8}, true},   {"plain-wide", {32, 64}, true}, {"plain-odd", {3, 131}, true},
    {"tiny", {2, 3}, false},   {"small", {4, 8}, false},       {"odd", {7, 33}, false},
    {"wide", {16, 64}, false}, {"long", {2, 1027}, false},     {NULL, {0, 0}, false},
};

typedef struct custom_call {
    tn_op_info info;
    tn_op_call call;
    tensor_spec specs[TN_MAX_CUSTOM_INPUTS];
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    tn_attribute attributes[TN_MAX_CUSTOM_ATTRIBUTES];
} custom_call;

static const char *op_name_at(const device_pair *pair, int32_t index)
{
    return tn_backend_op_name(tn_device_backend(pair->device), index);
}

static bool is_checked(const device_pair *pair, const char *name, tn_dtype dtype, tn_op_info *info)
{
    *info = (tn_op_info){.size = sizeof *info};
    return tn_device_op_describe(pair->device, name, info) == TN_OK && info->composition &&
           tn_device_custom_route(pair->device, name, dtype, NULL) != TN_ROUTE_NONE;
}

bool custom_case_applies(const device_pair *pair, const check_case *c)
{
    tn_op_info info;
    const char *name = NULL;
    for (int32_t i = 0; (name = op_name_at(pair, i)) != NULL; i++) {
        if (is_checked(pair, name, c->spec.dtype, &info)) {
            return true;
        }
    }
    return false;
}

/* Gives the reference each composition that it does not have yet, without the shape rules. */
static tn_status define_on_reference(const device_pair *pair)
{
    const char *name = NULL;
    for (int32_t i = 0; (name = op_name_at(pair, i)) != NULL; i++) {
        tn_op_info info = {.size = sizeof info};
        if (tn_device_op_describe(pair->device, name, &info) != TN_OK) {
            return tn_last_status();
        }
        const tn_custom_op op = {.size = sizeof op,
                                 .name = name,
                                 .input_count = info.min_inputs,
                                 .output_count = info.outputs,
                                 .attributes = info.attributes,
                                 .composition = info.composition};
        if (info.composition &&
            tn_define_op(pair->reference_runtime, &op) == TN_ERR_OUT_OF_MEMORY) {
            return tn_last_status();
        }
    }
    return TN_OK;
}

static tn_shape draw_shape(const custom_sizes *row, int32_t least_rank, rng *random)
{
    tn_shape shape = {0};
    do {
        shape.rank = least_rank + (int32_t)rng_below(random, 5 - least_rank);
        for (int32_t axis = 0; axis < shape.rank; axis++) {
            shape.dims[axis] = row->sizes[rng_below(random, 2)];
        }
    } while (shape_count(shape) > MOST_ELEMENTS);
    return shape;
}

/* The first draws are the likeliest: equal shapes, and then at least equal dtypes. */
static void draw_inputs(custom_call *to, const check_case *c, int draw, rng *random)
{
    const custom_sizes *row = c->row;
    const tn_dtype dtypes[] = {c->spec.dtype, c->spec.dtype, TN_I64, TN_BOOL, TN_F32};
    for (int32_t i = 0; i < to->info.min_inputs; i++) {
        tensor_spec *spec = &to->specs[i];
        bool repeats = i > 0 && ((row->is_plain && draw < 32) || rng_one_in(random, 2));
        spec->shape = repeats ? to->specs[rng_below(random, i)].shape
                              : draw_shape(row, i > 0 ? 0 : 1 + (draw < 16), random);
        spec->dtype = dtypes[i > 0 && draw > MOST_DRAWS / 3 ? rng_below(random, 5) : 0];
        spec->limit = i > 0 && spec->dtype == TN_I64 ? row->sizes[0] : 0;
    }
}

static void draw_attributes(custom_call *to, const custom_sizes *row, rng *random)
{
    const tn_scalar values[] = {TN_FLOAT(0.5), TN_INT(2), TN_INT(1), TN_TRUE};
    to->call.attribute_count = 0;
    for (int32_t i = 0; i < to->info.attribute_count; i++) {
        const tn_attribute_info *attribute = &to->info.attribute_info[i];
        if (attribute->required || (!row->is_plain && !rng_one_in(random, 4))) {
            to->attributes[to->call.attribute_count++] =
                tn_attribute_scalar(attribute->name, values[rng_below(random, 4)]);
        }
    }
}

static bool accepts(tn_device *device, custom_call *call)
{
    tn_output_type types[TN_MAX_OUTPUTS], *outputs[TN_MAX_OUTPUTS];
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        types[i].size = sizeof types[i];
        outputs[i] = &types[i];
    }
    tn_scope *scope = tn_scope_begin();
    for (int32_t i = 0; i < call->call.input_count; i++) {
        const tensor_spec *spec = &call->specs[i];
        call->inputs[i] =
            tn_phantom(spec->shape, TN_OPTIONS(.device = device, .dtype = spec->dtype));
    }
    bool accepted = tn_op_infer(&call->call, outputs, TN_MAX_OUTPUTS) == TN_OK;
    tn_scope_end(scope);
    for (int32_t i = 0; i < call->info.outputs && accepted; i++) {
        accepted = shape_count(types[i].shape) <= MOST_OUTPUT_ELEMENTS;
    }
    return accepted;
}

static tn_status draw_call(const device_pair *pair, const check_case *c, rng *random,
                           custom_call *to)
{
    const custom_sizes *row = c->row;
    for (int draw = 0; draw < MOST_DRAWS; draw++) {
        draw_inputs(to, c, draw, random);
        draw_attributes(to, row, random);
        if (!accepts(pair->reference, to) || !accepts(pair->device, to)) {
            continue;
        }
        for (int32_t i = 0; i < to->call.input_count; i++) {
            placed_tensor input = {.spec = to->specs[i]};
            layout kind = row->is_plain ? LAYOUT_DENSE : layout_draw(random, false);
            if (placed_make(&input, pair->device, kind, random) != TN_OK) {
                return tn_last_status();
            }
            to->inputs[i] = input.view;
        }
        return TN_OK;
    }
    return tn_set_error(TN_DECLINED, "no call with these sizes was found that it accepts");
}

static tn_status run_eagerly(tn_device *device, const custom_call *drawn, tn_tensor **outputs)
{
    tn_status status = tn_device_set_guards(device, true);
    status = status == TN_OK ? tn_op_run(&drawn->call, outputs, TN_MAX_OUTPUTS) : status;
    tn_status restored = tn_device_set_guards(device, false);
    return status == TN_OK ? restored : status;
}

static tn_status run_in_program(tn_device *device, const custom_call *drawn, tn_tensor **outputs)
{
    const tn_tensor *traced[TN_MAX_CUSTOM_INPUTS];
    tn_op_call call = drawn->call;
    call.inputs = traced;
    tn_graph *graph = tn_graph_new(device);
    for (int32_t i = 0; i < call.input_count; i++) {
        traced[i] = tn_graph_input(graph, drawn->specs[i].shape, drawn->specs[i].dtype);
    }
    tn_status status = tn_op_run(&call, outputs, TN_MAX_OUTPUTS);
    for (int32_t i = 0; i < drawn->info.outputs && status == TN_OK; i++) {
        status = tn_graph_output(graph, outputs[i]);
    }
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    status = program
                 ? tn_program_run(program, drawn->inputs, call.input_count, outputs, TN_MAX_OUTPUTS)
                 : tn_last_status();
    tn_program_release(program);
    tn_graph_release(graph);
    return status;
}

static tn_status judge(const device_pair *pair, const custom_call *drawn, tn_tensor **outputs)
{
    int32_t wrong = -1;
    tn_difference found = {.size = sizeof found};
    tn_status status = tn_compare_composition(&drawn->call, outputs, drawn->info.outputs,
                                              pair->reference, &wrong, &found);
    if (status != TN_OK || wrong < 0) {
        return status;
    }
    return tn_set_error(TN_ERR_PLUGIN,
                        "wrong value in output %d, at element %" PRId64
                        ": its composition gives %.9g, got %.9g; %" PRId64 " of %" PRId64
                        " are wrong",
                        wrong, found.first, found.expected.real, found.got.real, found.count,
                        tn_tensor_count(outputs[wrong]));
}

/* Puts the call before the last error's message. */
static tn_status blame(const custom_call *drawn, const char *way, tn_status status)
{
    char text[512] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    for (int32_t i = 0; out && i < drawn->call.input_count; i++) {
        const tensor_spec *spec = &drawn->specs[i];
        char *shape = shape_text(spec->shape.rank, spec->shape.dims);
        fprintf(out, "%s%s %s", i ? ", " : "", tn_dtype_name(spec->dtype), shape);
        free(shape);
    }
    for (int32_t i = 0; out && i < drawn->call.attribute_count; i++) {
        fprintf(out, ", %s=%g", drawn->attributes[i].name, drawn->attributes[i].scalar.real);
    }
    if (out) {
        fclose(out);
    }
    return tn_set_error(status, "%s(%s)%s: %s", drawn->call.custom_op, text, way, tn_last_error());
}

/* TN_DECLINED if the call could run in neither way. */
static tn_status try_both_ways(const device_pair *pair, const custom_call *drawn)
{
    tn_status outcome = TN_DECLINED;
    for (int recorded = 0; recorded < 2; recorded++) {
        tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
        tn_status status = (recorded ? run_in_program : run_eagerly)(pair->device, drawn, outputs);
        /* The indices were guessed, and a part may have neither a kernel nor a fallback. */
        if (status == TN_ERR_INDEX || (status == TN_ERR_UNSUPPORTED_OP && pair->forbids_fallback)) {
            continue;
        }
        outcome = status == TN_OK ? judge(pair, drawn, outputs) : status;
        if (outcome != TN_OK) {
            return blame(drawn, recorded ? " in a program" : "",
                         outcome == TN_ERR_INDEX ? TN_DECLINED : outcome);
        }
    }
    return outcome;
}

/* A case in which one op could not be tried counts as skipped, so that this is not hidden. */
tn_status case_custom(const device_pair *pair, const check_case *c, rng *random)
{
    char untried[256] = "";
    tn_status status = define_on_reference(pair);
    const char *name = NULL;
    for (int32_t i = 0; status == TN_OK && (name = op_name_at(pair, i)) != NULL; i++) {
        custom_call drawn = {.call = {.size = sizeof drawn.call, .custom_op = name}};
        if (!is_checked(pair, name, c->spec.dtype, &drawn.info)) {
            continue;
        }
        drawn.call.inputs = drawn.inputs;
        drawn.call.input_count = drawn.info.min_inputs;
        drawn.call.attributes = drawn.attributes;
        trail_keep_alive();
        rng own = rng_seeded(name, random->state);
        tn_scope *scope = tn_scope_begin();
        status = draw_call(pair, c, &own, &drawn);
        status = status == TN_OK ? try_both_ways(pair, &drawn) : status;
        tn_scope_end(scope);
        if (status == TN_DECLINED) {
            snprintf(untried, sizeof untried, "%s was not tried: %s", name, tn_last_error());
            status = TN_OK;
        }
    }
    return status == TN_OK && *untried ? tn_set_error(TN_DECLINED, "%s", untried) : status;
}
