/* The text of a composition: what it means, and what is refused. */
#include "core/remote/fixture.h"
#include "support/scarcity.h"

#include <stdio.h>
#include <stdlib.h>

static char name[32];

/* Defines an op under a new `name`, with the attributes a and b. */
static tn_status define(int32_t inputs, int32_t outputs, const char *text)
{
    static int count;
    snprintf(name, sizeof name, "test.op%d", ++count);
    const tn_custom_op op = {.size = sizeof op,
                             .name = name,
                             .input_count = inputs,
                             .output_count = outputs,
                             .attributes = "a=2 b=none",
                             .composition = text};
    return tn_define_op(runtime, &op);
}

static tn_tensor *evaluate(const char *text, const tn_tensor *x)
{
    assert_ok(define(1, 1, text));
    return by_name(name, INPUTS(x), "");
}

TEST(arithmetic_has_its_usual_order)
{
    tn_tensor *x = vector_of(cpu, TN_F32, VALUES(1, 2, 4));
    assert_values(evaluate("x->1+x*a-x/4", x), 2.75, 4.5, 8);
    assert_values(evaluate("x -> 8 / x / 2 - 1 - -x", x), 4, 3, 4);
    assert_values(evaluate("x -> (10 - x) * -(a + .5e0)", x), -22.5, -20, -15);
    assert_values(evaluate("x ->\n y = x * x;\n y = y + y;\n y * (1 / a) / sqrt(4)", x), 0.5, 2, 8);
    assert_values(evaluate("x -> pow(2, x) + maximum(3, x) + pow(x, a)", x), 6, 11, 36);
    assert_values(evaluate("x -> where(gt(x, 1), x, -1) + where(lt(1, x), 0, x)", x), 0, 2, 4);
    assert_values(evaluate("x -> clip(x, min=a, max=b)", x), 2, 2, 4);
    assert_values(evaluate("x -> x * (9223372036854775807 + 1) / 4611686018427387904", x), 2, 4, 8);
    assert_values(evaluate("x -> x * (6 / 3)", tn_cast(x, TN_I32)), 2, 4, 8);
}

TEST(shapes_and_dtypes_follow_the_inputs)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 4));
    assert_values(evaluate("x -> h = size(x, -1) / 2; slice(x, axis=-1, stop=h) * "
                           "slice(x, axis=1, start=h)",
                           x),
                  0, 3, 24, 35);
    assert_values(evaluate("x -> sum(reshape(x, shape=[a, -1, 2]), axes=[0, 2])", x), 10, 18);
    assert_values(evaluate("x -> sum(ones(shape=shape(x), dtype=i32), axes=all)", x), 8);
    assert_values(evaluate("x -> linear(x, x, none)", x), 14, 38, 38, 126);
    assert_values(evaluate("x -> concat(take(x, 1), take(x, 0))", x), 4, 5, 6, 7, 0, 1, 2, 3);
    tn_tensor *half = tn_cast(x, TN_BF16);
    assert_same(evaluate("x -> cast(cast(x, dtype=f64) + 0, dtype=dtype(x))", half), half);
    tn_tensor *phantom = evaluate("x -> argmax(x)", tn_phantom(TN_SHAPE(5, 7), ON(cpu, TN_F16)));
    require(tn_tensor_is_phantom(phantom) && tn_tensor_dtype(phantom) == TN_I64);
    assert_shape(phantom, TN_SHAPE(5));
    assert_shape(evaluate("x -> x + 1", tn_slice(x, 0, 0, 0, 1)), TN_SHAPE(0, 4));
}

TEST(a_quantized_input_reaches_the_parts_as_it_is)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 32));
    tn_tensor *w = by_name("quantize", INPUTS(x), "scheme=q8");
    assert_ok(define(2, 1, "x, w -> matmul(x, transpose(w, axis0=0, axis1=1))"));
    assert_same(by_name(name, INPUTS(x, w), ""), tn_linear(x, w, TN_NO_TENSOR));
    assert_same(evaluate("w -> w", w), tn_cast(w, TN_F32));
}

TEST(outputs_are_new_and_row_major)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2, 2)), *outputs[5];
    assert_ok(define(1, 5, "x -> y, at = topk(x, k=2); x, y, y, flip(x + 0), at"));
    tn_op_call call = {.size = sizeof call,
                       .custom_op = name,
                       .inputs = (const tn_tensor *[]){x},
                       .input_count = 1};
    assert_ok(tn_op_run(&call, outputs, 5));
    for (int i = 0; i < 2; i++) {
        assert_ok(tn_assign(outputs[i], tn_zeros_like(x)));
    }
    assert_values(x, 0, 1, 2, 3);
    assert_values(outputs[2], 1, 0, 3, 2);
    require(tn_tensor_is_contiguous(outputs[3]));
    assert_values(outputs[4], 1, 0, 1, 0);

    assert_ok(define(1, 1, "x -> flip(x) + x * x"));
    assert_ok(tn_op_run_into(&call, &x, 1));
    assert_values(x, 3, 3, 5, 9);
}

TEST(a_temporary_goes_after_its_last_use)
{
    tn_tensor *x = tn_zeros(TN_SHAPE(1 << 18), ON(cpu, TN_F32));
    assert_ok(tn_device_set_memory_limit(cpu, 4 << 20));
    assert_values(evaluate("x -> max(x + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1)", x), 8);
}

TEST(a_faulty_text_is_refused_when_it_is_added)
{
    static const char *const cases[][2] = {
        {"x", "expected the names of 1 inputs"},
        {"x, y -> x", "expected the names of 1 inputs"},
        {"a -> a", "'a' names two"},
        {"x -> ", "after 5 bytes: expected a name"},
        {"x -> y", "'y' is no input"},
        {"x -> x, x", "expected 1 outputs"},
        {"x -> x;", "and then the end"},
        {"x -> y = x y", "expected ';'"},
        {"x -> (x", "expected ')'"},
        {"x -> a + 1", "expected a tensor as an output, got a number"},
        {"x -> p, q = exp(x); p", "expected a call with 2 outputs"},
        {"x -> add(x)", "add: expected the inputs (a b), got 1"},
        {"x -> exp(2)", "expected a tensor among its inputs"},
        {"x -> x + f32", "expected a tensor as an input, got a dtype"},
        {"x -> x + none", "expected a tensor as an input"},
        {"x -> sum(x axes=0)", "expected ',' or ')'"},
        {"x -> sum(axes=0, x)", "inputs before the attributes"},
        {"x -> sum(x, axis=0)", "unknown attribute 'axis'"},
        {"x -> sum(x, axes=0, axes=1)", "given twice"},
        {"x -> sum(x, axes=x)", "axes: expected a list as its value, got a tensor"},
        {"x -> sum(x, keepdims=1)", "expected true or false for keepdims"},
        {"x -> sum(x, axes=[x])", "expected a number in a list"},
        {"x -> cast(x)", "expected the attribute dtype"},
        {"x -> x * size(x)", "size: expected (TENSOR, AXIS)"},
        {"x -> assign(x, x)", "cannot write in place"},
        {"x -> nonzero(x)", "depends on values"},
        {"x -> test.later(x)", "was added before"},
        {"x -> \xff", "expected a name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(define(1, 1, cases[i][0]), TN_ERR_INVALID_ARGUMENT, cases[i][1]);
    }
    assert_fails(define(1, 1, NULL), TN_ERR_INVALID_ARGUMENT, "and a composition");
    assert_null(tn_device_custom_op_name(cpu, 0));
}

TEST(what_only_a_call_shows_is_refused_then)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(3));
    assert_refused(evaluate("x -> x * size(x, 1)", x), TN_ERR_SHAPE, "rank 1 has no axis 1");
    assert_refused(evaluate("x -> x * (b + 1)", x), TN_ERR_INVALID_ARGUMENT, "got none");
    assert_refused(evaluate("x -> reshape(x, shape=[size(x, 0) / 2])", x), TN_ERR_INVALID_ARGUMENT,
                   "expected an int as an item of a list, got 1.5");
    assert_refused(evaluate("x -> softmax(x, axis=a / 0)", x), TN_ERR_INVALID_ARGUMENT,
                   "softmax: expected an int for axis");
}

static void assert_too_long(const char *piece, int count, const char *part)
{
    static char text[8192];
    char *end = stpcpy(text, "x -> ");
    for (int i = 0; i < count; i++) {
        end = stpcpy(end, piece);
    }
    stpcpy(end, "x");
    assert_fails(define(1, 1, text), TN_ERR_INVALID_ARGUMENT, part);
}

/* Each op calls the one before it `width` times. Gives how many could be defined. */
static int tower_height(int width)
{
    assert_ok(define(1, 1, "x -> x + 1"));
    for (int height = 1;; height++) {
        char text[1024], *end = stpcpy(text, "x -> ");
        for (int i = 0; i < width; i++) {
            end += sprintf(end, "x = %s(x);", name);
        }
        stpcpy(end, "x");
        if (define(1, 1, text) != TN_OK) {
            assert_error(TN_ERR_INVALID_ARGUMENT, "at most 8 deep, with at most 4096 calls");
            return height;
        }
    }
}

TEST(every_size_is_bounded)
{
    assert_too_long(" ", 4096, "at most 4096 bytes");
    assert_too_long("(", 4000, "at most 32 deep");
    assert_too_long("-", 4000, "at most 32 deep");
    assert_too_long("x+", 300, "at most 255 names, numbers and calls");
    assert_too_long("y=x;", 300, "at most 255 names");
    assert_fails(define(1, 1, "x -> concat(x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x)"),
                 TN_ERR_INVALID_ARGUMENT, "at most 16 operands");
    assert_int_equal(tower_height(1), 8);
    assert_int_equal(tower_height(16), 4);
}

TEST(a_want_of_memory_is_only_an_error)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2)), *result = NULL;
    for (long count = 0; !result; count++) {
        fail_allocation_after(count);
        tn_status status = define(1, 1, "x -> where(gt(x, 0), x, 7) * a");
        result = status == TN_OK ? by_name(name, INPUTS(x), "") : NULL;
        require((allocation_failed() && tn_last_status() == TN_ERR_OUT_OF_MEMORY) || result);
    }
    assert_values(result, 14, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(arithmetic_has_its_usual_order),
        FIXTURE_TEST(shapes_and_dtypes_follow_the_inputs),
        FIXTURE_TEST(a_quantized_input_reaches_the_parts_as_it_is),
        FIXTURE_TEST(outputs_are_new_and_row_major),
        FIXTURE_TEST(a_temporary_goes_after_its_last_use),
        FIXTURE_TEST(a_faulty_text_is_refused_when_it_is_added),
        FIXTURE_TEST(what_only_a_call_shows_is_refused_then),
        FIXTURE_TEST(every_size_is_bounded),
        FIXTURE_TEST(a_want_of_memory_is_only_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
