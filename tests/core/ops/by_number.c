/* The call by number: typed attributes, shapes without running, and the caller's own outputs. */
#include "core/ops/sample_calls.h"

#include <stdio.h>
#include <stdlib.h>

/* The value of an enum that has this word, or -1. */
static int64_t choice_named(const char *text)
{
    static const struct {
        const char *word;
        int64_t value;
    } choices[] = {{"linear", TN_INTERPOLATION_LINEAR},
                   {"cubic", TN_INTERPOLATION_CUBIC},
                   {"half_pixel", TN_COORDINATES_HALF_PIXEL},
                   {"constant", TN_BORDER_CONSTANT},
                   {"edge", TN_BORDER_EDGE},
                   {"max", TN_REDUCTION_MAX}};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (strcmp(text, choices[i].word) == 0) {
            return choices[i].value;
        }
    }
    return -1;
}

/* A text's value, as the type that the op declares for it. */
static tn_attribute typed(const tn_attribute_info *info, const char *text)
{
    bool none = strcmp(text, "none") == 0 || strcmp(text, "all") == 0;
    tn_list list = {.count = none ? -1 : 0};
    if (choice_named(text) >= 0) {
        return tn_attribute_scalar(info->name, TN_INT(choice_named(text)));
    }
    switch (info->type) {
    case TN_ATTRIBUTE_BOOL:
        return tn_attribute_scalar(info->name, tn_scalar_bool(strcmp(text, "true") == 0));
    case TN_ATTRIBUTE_DTYPE:
        return tn_attribute_dtype(info->name, none ? TN_DTYPE_NONE : tn_dtype_from_name(text));
    case TN_ATTRIBUTE_SCHEME:
        return tn_attribute_scheme(info->name, tn_scheme_from_name(text));
    case TN_ATTRIBUTE_LIST:
    case TN_ATTRIBUTE_PAIR:
    case TN_ATTRIBUTE_SHAPE:
        for (char *rest = (char *)text; !none && *rest; rest += *rest == ',') {
            list.values[list.count++] = strtoll(rest, &rest, 10);
        }
        return tn_attribute_list(info->name, list);
    default:
        return tn_attribute_scalar(info->name, none ? TN_NO_SCALAR
                                               : strpbrk(text, ".e")
                                                   ? TN_FLOAT(strtod(text, NULL))
                                                   : TN_INT(strtoll(text, NULL, 10)));
    }
}

/* The value after "NAME=" among these words, or "". */
static const char *value_among(const char *words, const char *name)
{
    static char value[64];
    char padded[256];
    char key[64];
    snprintf(padded, sizeof padded, " %s", words);
    snprintf(key, sizeof key, " %s=", name);
    const char *found = strstr(padded, key);
    found = found ? found + strlen(key) : "";
    snprintf(value, sizeof value, "%.*s", (int)strcspn(found, " "), found);
    return value;
}

/* The sample as a call that spells out every attribute, with the defaults of the op's public row.
 */
static tn_op_call call_of(const sample_call *sample, tn_attribute *attributes)
{
    static tn_options options;
    const tn_op_info *info = &sample->info;
    options = *TN_OPTIONS(.device = cpu);
    for (int32_t i = 0; i < info->attribute_count; i++) {
        const tn_attribute_info *each = &info->attribute_info[i];
        const char *text = value_among(sample->attributes, each->name);
        attributes[i] = typed(each, *text ? text : value_among(info->attributes, each->name));
    }
    return (tn_op_call){.size = sizeof(tn_op_call),
                        .op = info->op,
                        .inputs = sample->inputs,
                        .input_count = sample->count,
                        .attributes = attributes,
                        .attribute_count = info->attribute_count,
                        .options = &options};
}

static const tn_tensor *values_of(const tn_tensor *x)
{
    return tn_tensor_dtype(x) == TN_QFLOAT ? tn_dequantize(x, TN_F32) : x;
}

static uint64_t allocations(void)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(cpu, &stats));
    return stats.allocations;
}

TEST(every_ops_traits_agree_with_its_public_row)
{
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        tn_op_info info = sample_call_of(op).info;
        char words[256];
        int32_t count = 0;
        int32_t required = 0;
        snprintf(words, sizeof words, "%s", info.inputs);
        for (char *word = strtok(words, " "); word; word = strtok(NULL, " "), count++) {
            required += !strchr(word, '?');
        }
        assert_int_equal(info.min_inputs, required);
        assert_int_equal(info.max_inputs, strstr(info.inputs, "...") ? INT32_MAX : count);

        count = 0;
        snprintf(words, sizeof words, "%s", info.attributes);
        for (char *word = strtok(words, " "); word; word = strtok(NULL, " "), count++) {
            require(count < info.attribute_count && info.attribute_info[count].type);
            assert_int_equal(info.attribute_info[count].required, !strchr(word, '='));
            word[strcspn(word, "=")] = '\0';
            assert_string_equal(info.attribute_info[count].name, word);
        }
        assert_int_equal(info.attribute_count, count);
    }
}

TEST(every_op_gives_by_number_what_it_gives_by_name_and_has_a_pure_shape_rule)
{
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        sample_call sample = sample_call_of(op);
        tn_attribute attributes[TN_MAX_ATTRIBUTES];
        tn_op_call call = call_of(&sample, attributes);
        tn_output_type types[3];
        types[0] = types[1] = types[2] = (tn_output_type){.size = sizeof types[0]};
        assert_ok(tn_device_trim(cpu));
        uint64_t before = allocations();
        tn_status inferred =
            tn_op_infer(&call, (tn_output_type *[]){&types[0], &types[1], &types[2]}, 3);
        assert_int_equal(inferred, op == TN_OP_NONZERO ? TN_ERR_PHANTOM : TN_OK);
        assert_int_equal(allocations(), before);

        tn_tensor *outputs[3];
        assert_ok(tn_op_run(&call, outputs, 3));
        assert_same(values_of(outputs[0]), values_of(by_name(tn_op_name(op), sample.inputs,
                                                             sample.count, sample.attributes)));
        for (int32_t i = 0; i < sample.info.outputs && inferred == TN_OK; i++) {
            assert_shape(outputs[i], types[i].shape);
            assert_int_equal(tn_tensor_dtype(outputs[i]), types[i].dtype);
        }
    }
}

/* Of the shape and dtype of `like`, with a gap after each element if `gapped`. */
static tn_tensor *place_for(const tn_tensor *like, bool gapped)
{
    tn_shape shape = tn_tensor_shape(like);
    if (!gapped || tn_dtype_bits(tn_tensor_dtype(like)) < 8) {
        return tn_ones_like(like);
    }
    shape.dims[shape.rank++] = 2;
    tn_tensor *pairs = tn_ones(shape, ON(cpu, tn_tensor_dtype(like)));
    return tn_squeeze(tn_slice(pairs, -1, 1, 2, 1), TN_AXES(-1));
}

TEST(every_op_writes_through_the_callers_tensors)
{
    int checked = 0;
    for (int i = 0; i < 2 * (TN_OP_COUNT - 1); i++) {
        sample_call sample = sample_call_of(1 + i / 2);
        tn_attribute attributes[TN_MAX_ATTRIBUTES];
        tn_op_call call = call_of(&sample, attributes);
        tn_tensor *expected[3];
        tn_tensor *places[3];
        assert_ok(tn_op_run(&call, expected, 3));
        if (call.op == TN_OP_NONZERO || tn_tensor_dtype(expected[0]) == TN_QFLOAT) {
            continue;
        }
        for (int32_t output = 0; output < sample.info.outputs; output++) {
            places[output] = place_for(expected[output], i % 2);
        }
        assert_ok(tn_op_run_into(&call, places, sample.info.outputs));
        for (int32_t output = 0; output < sample.info.outputs; output++) {
            assert_same(places[output], expected[output]);
        }
        checked++;
    }
    assert_int_equal(checked,
                     2 * (TN_OP_COUNT - 4)); /* but nonzero, quantize and one view of that */
}

#define CALL(its_op, ...)                                                                          \
    (&(tn_op_call){sizeof(tn_op_call), its_op, INPUTS(__VA_ARGS__), .side = 0})

TEST(a_kernel_writes_straight_to_a_dense_output)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(1 << 16));
    tn_tensor *y = tn_zeros_like(x);
    tn_tensor *expected = tn_add(x, x);
    assert_ok(tn_device_trim(cpu));
    uint64_t before = allocations();
    assert_ok(tn_op_run_into(CALL(TN_OP_ADD, x, x), &y, 1));
    assert_int_equal(allocations(), before);
    assert_same(y, expected);
}

TEST(an_output_may_overlap_an_input_on_every_route)
{
    static const char *const settings[] = {"kernels = true", "kernels = false"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        fixture_open("fallback = allow", settings[i]);
        tn_tensor *x = counting(remote, TN_F32, TN_SHAPE(2, 2));
        assert_ok(tn_op_run_into(CALL(TN_OP_MATMUL, x, x), &x, 1));
        assert_values(x, 2, 3, 6, 11);
        assert_ok(tn_op_run_into(CALL(TN_OP_SQUARE, tn_transpose(x, 0, 1)), &x, 1));
        assert_values(x, 4, 36, 9, 121);
    }
}

TEST(a_wrong_output_is_refused_and_left_alone)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(3));
    tn_tensor *tracked = tn_require_grad(tn_to_device(x, tn_device_autodiff(cpu)));
    const struct {
        const tn_tensor *input;
        tn_tensor *output;
        tn_status status;
        const char *message;
    } rows[] = {
        {x, tn_ones(TN_SHAPE(1, 3), ON(cpu, TN_F32)), TN_ERR_SHAPE,
         "neg: expected output 1 to be f32 [3], got f32 [1, 3]"},
        {x, tn_ones(TN_SHAPE(3), ON(cpu, TN_F64)), TN_ERR_DTYPE_MISMATCH, "got f64 [3]"},
        {x, tn_ones(TN_SHAPE(3), ON(remote, TN_F32)), TN_ERR_BACKEND_MISMATCH, "got remote"},
        {x, tn_broadcast_to(tn_ones(TN_SHAPE(1), ON(cpu, TN_F32)), TN_SHAPE(3)), TN_ERR_READ_ONLY,
         "overlaps itself"},
        {tn_phantom(TN_SHAPE(3), ON(cpu, TN_F32)), tn_ones_like(x), TN_ERR_PHANTOM, "phantom"},
        {tracked, tn_ones_like(tracked), TN_ERR_INVALID_ARGUMENT, "gradient would be lost"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_fails(tn_op_run_into(CALL(TN_OP_NEG, rows[i].input), &rows[i].output, 1),
                     rows[i].status, rows[i].message);
        assert_same(rows[i].output, tn_ones_like(rows[i].output));
    }
    assert_fails(tn_op_run_into(CALL(TN_OP_NONZERO, x), &x, 1), TN_ERR_INVALID_ARGUMENT,
                 "depends on values");
    assert_fails(tn_op_run_into(CALL(TN_OP_NEG, x), (tn_tensor *[]){x, x}, 2),
                 TN_ERR_INVALID_ARGUMENT, "expected 1 outputs, got 2");

    tn_tensor *ints = counting(cpu, TN_I64, TN_SHAPE(3));
    tn_attribute k = tn_attribute_scalar("k", TN_INT(3));
    tn_op_call topk = *CALL(TN_OP_TOPK, tn_cast(ints, TN_I64));
    topk.attributes = &k;
    topk.attribute_count = 1;
    assert_fails(tn_op_run_into(&topk, (tn_tensor *[]){ints, ints}, 2), TN_ERR_INVALID_ARGUMENT,
                 "outputs 1 and 2 may overlap");
}

TEST(writing_to_an_output_is_a_write_that_a_gradient_notices)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(3));
    tn_tensor *leaf = tn_require_grad(tn_to_device(x, tn_device_autodiff(cpu)));
    tn_tensor *loss = tn_sum(tn_square(leaf), TN_ALL_AXES, false);
    assert_ok(tn_op_run_into(CALL(TN_OP_EXP, tn_ones_like(x)), &x, 1));
    assert_refused(tn_backward(loss), TN_ERR_INVALID_ARGUMENT, "written to");
}

TEST(what_cannot_run_is_refused_by_the_shape_rule_and_is_no_write)
{
    tn_tensor *weight = counting(cpu, TN_F32, TN_SHAPE(2, 2));
    tn_tensor *leaf = tn_require_grad(tn_to_device(weight, tn_device_autodiff(cpu)));
    tn_tensor *loss = tn_sum(tn_square(leaf), TN_ALL_AXES, false);
    const tn_tensor *inputs[] = {tn_broadcast_to(tn_slice(weight, 0, 0, 1, 1), TN_SHAPE(2, 2)),
                                 weight};
    tn_op_call call = {.size = sizeof call, .op = TN_OP_ASSIGN, .inputs = inputs, .input_count = 2};
    tn_output_type type = {.size = sizeof type};
    assert_fails(tn_op_infer(&call, (tn_output_type *[]){&type}, 1), TN_ERR_READ_ONLY, "itself");
    assert_fails(tn_op_run_into(&call, &weight, 1), TN_ERR_READ_ONLY, "itself");
    require(gradient_of(loss, leaf));

    inputs[0] = tn_cast(weight, TN_F4E2M1);
    call.op = TN_OP_FLIP;
    call.input_count = 1;
    assert_fails(tn_op_infer(&call, (tn_output_type *[]){&type}, 1), TN_ERR_UNSUPPORTED_DTYPE,
                 "f4e2m1");
}

TEST(scalar_forms_and_custom_ops_go_by_number_too)
{
    const tn_tensor *x = counting(remote, TN_F32, TN_SHAPE(2));
    tn_attribute value = tn_attribute_scalar("value", TN_INT(5));
    tn_op_call call = {sizeof call, TN_OP_SUB, &x, 1, 1, &value, .side = TN_SIDE_LEFT};
    tn_tensor *y = NULL;
    assert_ok(tn_op_run(&call, &y, 1));
    assert_values(y, 5, 4);
    call.op = TN_OP_ADD;
    assert_fails(tn_op_run(&call, &y, 1), TN_ERR_UNSUPPORTED_OP, "add has no form");

    value.name = "factor";
    call = (tn_op_call){sizeof call, TN_OP_NONE, &x, 1, 1, &value, .custom_op = "remote.twice"};
    assert_ok(tn_op_run(&call, &y, 1));
    assert_values(y, 0, 10);

    tn_op_info info = {.size = sizeof info};
    assert_ok(tn_device_op_describe(remote, "remote.twice", &info));
    assert_int_equal(info.attribute_count, 1);
    assert_string_equal(info.attribute_info[0].name, "factor");
    assert_int_equal(info.attribute_info[0].type, TN_ATTRIBUTE_SCALAR);
    assert_ok(tn_op_describe("pow_scalar", &info));
    assert_int_equal(info.side, TN_SIDE_RIGHT);
}

TEST(a_wrong_call_is_refused_by_name)
{
    const tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 3));
    const struct {
        tn_op op;
        tn_attribute attribute;
        const char *message;
    } rows[] = {
        {TN_OP_SOFTMAX, tn_attribute_scalar("axis", TN_FLOAT(1)),
         "softmax: expected an int scalar"},
        {TN_OP_SOFTMAX, tn_attribute_scalar("axis", TN_UINT(UINT64_MAX)), "an int scalar for axis"},
        {TN_OP_SOFTMAX, tn_attribute_list("axis", TN_AXES(1)), "an int scalar for axis"},
        {TN_OP_SOFTMAX, tn_attribute_scalar("dim", TN_INT(1)), "'dim'; it takes axis=-1"},
        {TN_OP_SOFTMAX, tn_attribute_scalar(NULL, TN_INT(1)), "unknown attribute ''"},
        {TN_OP_SUM, tn_attribute_scalar("keepdims", TN_INT(1)), "TN_TRUE or TN_FALSE"},
        {TN_OP_CAST, tn_attribute_scalar("dtype", TN_INT(TN_F16)), "tn_attribute_dtype"},
        {TN_OP_CAST, tn_attribute_dtype("dtype", 999), "expected a dtype, got the number 999"},
        {TN_OP_CAST, tn_attribute_scalar("saturate", TN_TRUE), "the attribute dtype"},
        {TN_OP_RESHAPE, tn_attribute_list("shape", TN_ALL_AXES), "a list of sizes"},
        {TN_OP_ADD, tn_attribute_scalar("value", TN_INT(1)), "expected the inputs (a b), got 1"},
    };
    tn_tensor *y = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tn_op_call call = {sizeof call, rows[i].op, &x, 1, 1, &rows[i].attribute, .side = 0};
        assert_fails(tn_op_run(&call, &y, 1), TN_ERR_INVALID_ARGUMENT, rows[i].message);
        assert_null(y);
    }
    assert_fails(tn_op_run(CALL(TN_OP_COUNT, x), &y, 1), TN_ERR_UNSUPPORTED_OP, "an op number");
    assert_fails(tn_op_run(CALL(TN_OP_EXP, x), &y, 0), TN_ERR_INVALID_ARGUMENT, "room for 1");
    assert_fails(tn_op_run(NULL, &y, 1), TN_ERR_INVALID_ARGUMENT, "tn_op_run: expected a call");
}

TEST(a_program_built_against_the_first_release_gets_its_shorter_description)
{
    tn_op_info info = {.size = 56, .attribute_count = -7};
    assert_ok(tn_op_describe("topk", &info));
    assert_int_equal(info.outputs, 2);
    assert_null(info.attribute_info[0].name);
    assert_int_equal(info.attribute_count, -7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_ops_traits_agree_with_its_public_row),
        FIXTURE_TEST(every_op_gives_by_number_what_it_gives_by_name_and_has_a_pure_shape_rule),
        FIXTURE_TEST(every_op_writes_through_the_callers_tensors),
        FIXTURE_TEST(a_kernel_writes_straight_to_a_dense_output),
        FIXTURE_TEST(an_output_may_overlap_an_input_on_every_route),
        FIXTURE_TEST(a_wrong_output_is_refused_and_left_alone),
        FIXTURE_TEST(writing_to_an_output_is_a_write_that_a_gradient_notices),
        FIXTURE_TEST(what_cannot_run_is_refused_by_the_shape_rule_and_is_no_write),
        FIXTURE_TEST(scalar_forms_and_custom_ops_go_by_number_too),
        FIXTURE_TEST(a_wrong_call_is_refused_by_name),
        FIXTURE_TEST(a_program_built_against_the_first_release_gets_its_shorter_description),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
