/* cross_entropy's ignore_index, which is also the first attribute that is newer than some kernels.
 * The fixture fails a test in which a kernel is given an attribute that it does not know. */
#include "core/remote/fixture.h"

#include <math.h>

enum { ROWS = 5, CLASSES = 120 };

/* The remote backend composes the op, has an old kernel for it, or has a new one. */
static const char *const settings[] = {"kernels = true", "kernels = true\nminor = 0",
                                       "kernels = true\nminor = 1"};

static tn_tensor *logits_on(tn_device *device)
{
    return tn_to_device(tn_normal(TN_SHAPE(ROWS, CLASSES), 3, ON(cpu, TN_F32)), device);
}

static void assert_near(const tn_tensor *got, const tn_tensor *expected)
{
    tn_scalar error;
    tn_tensor *difference = tn_abs(tn_sub(tn_to_device(got, cpu), expected));
    assert_ok(tn_to_scalar(tn_max(difference, TN_ALL_AXES, false), &error));
    require(error.real < 2e-6);
}

static tn_tensor *leaf_of(const tn_tensor *x)
{
    return tn_require_grad(tn_to_device(x, tn_device_autodiff(tn_tensor_device(x))));
}

/* Rows 0, 2 and 3 are padding, with this class. */
static void check_padding(tn_device *device, tn_dtype dtype, int padding)
{
    tn_tensor *kept = vector_of(cpu, TN_I64, VALUES(1, 4));
    tn_tensor *alone = leaf_of(tn_take(logits_on(cpu), kept, 0));
    tn_tensor *expected = tn_cross_entropy_with(
        alone, vector_of(tn_tensor_device(alone), TN_I64, VALUES(7, 20)), TN_NO_SCALAR);

    tn_tensor *logits = leaf_of(logits_on(device));
    tn_tensor *classes =
        vector_of(tn_tensor_device(logits), dtype, VALUES(padding, 7, padding, padding, 20));
    tn_tensor *loss = padding == -100 ? tn_cross_entropy(logits, classes)
                                      : tn_cross_entropy_with(logits, classes, TN_INT(padding));
    assert_near(loss, tn_to_device(expected, cpu));
    assert_near(gradient_of(loss, logits),
                tn_index_add(tn_zeros_like(logits_on(cpu)), kept, gradient_of(expected, alone), 0));
}

TEST(padding_is_left_out_of_the_loss_its_count_and_the_gradient)
{
    check_padding(cpu, TN_I64, -100);
    check_padding(cpu, TN_I8, -100);
    check_padding(cpu, TN_U8, 255);
    check_padding(cpu, TN_U64, 0);
}

TEST(whatever_a_kernel_knows_the_result_is_right_and_nothing_falls_back)
{
    for (size_t i = 1; i < COUNT_OF(settings); i++) {
        fixture_open("fallback = error", settings[i]);
        check_padding(remote, TN_I64, -100);
        check_padding(remote, TN_I32, 999);
    }
    fixture_open("fallback = allow", settings[0]); /* the gradient needs a scatter */
    check_padding(remote, TN_I64, -100);
    assert_int_equal(tn_device_route_count(remote, TN_OP_CROSS_ENTROPY, TN_ROUTE_FALLBACK), 0);
    fixture_open("fallback = allow", "");
    check_padding(remote, TN_I16, -100);
}

TEST(a_kernel_that_knows_the_attribute_gets_the_call_as_it_is)
{
    fixture_open("fallback = error", settings[2]);
    tn_tensor *logits = logits_on(remote);
    tn_tensor *classes = vector_of(remote, TN_I64, VALUES(-100, 7, -100, -100, 20));
    seen->largest_transfer = 0;
    require(tn_cross_entropy(logits, classes));
    assert_int_equal(seen->largest_transfer, 0);
    assert_int_equal(seen->kernel_calls, 1);
}

TEST(other_negative_classes_count_from_the_end)
{
    tn_tensor *logits = logits_on(cpu);
    tn_tensor *wrapped = vector_of(cpu, TN_I64, VALUES(119, 21, 19, 0, 20));
    assert_same(tn_cross_entropy(logits, vector_of(cpu, TN_I64, VALUES(-1, -99, -101, 0, 20))),
                tn_cross_entropy(logits, wrapped));
    assert_same(tn_cross_entropy_with(logits, vector_of(cpu, TN_I64, VALUES(-1, 21, 19, 0, -100)),
                                      TN_NO_SCALAR),
                tn_cross_entropy(logits, wrapped));
}

TEST(padding_alone_gives_nan_and_no_gradient_however_few_the_classes)
{
    for (size_t i = 0; i <= COUNT_OF(settings); i++) {
        fixture_open("fallback = allow", settings[i % COUNT_OF(settings)]);
        tn_device *device = i < COUNT_OF(settings) ? remote : cpu;
        tn_tensor *logits = leaf_of(counting(device, TN_F32, TN_SHAPE(2, 2)));
        tn_tensor *loss = tn_cross_entropy(
            logits, vector_of(tn_tensor_device(logits), TN_I32, VALUES(-100, -100)));
        assert_values(loss, NAN);
        assert_values(gradient_of(loss, logits), 0, 0, 0, 0);
    }
}

TEST(wrong_classes_are_still_refused)
{
    tn_tensor *logits = counting(cpu, TN_F32, TN_SHAPE(2, 3));
    assert_refused(tn_cross_entropy(logits, vector_of(cpu, TN_I64, VALUES(-100, -99))),
                   TN_ERR_INDEX, "-99");
    tn_tensor *huge = tn_cast(vector_of(cpu, TN_I64, VALUES(0, -100)), TN_U64);
    assert_refused(tn_cross_entropy(logits, huge), TN_ERR_INDEX, "18446744073709551516");
    assert_refused(tn_cross_entropy_with(logits, huge, TN_FLOAT(0.5)), TN_ERR_INVALID_ARGUMENT,
                   "an int or none for ignore_index");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(padding_is_left_out_of_the_loss_its_count_and_the_gradient),
        FIXTURE_TEST(whatever_a_kernel_knows_the_result_is_right_and_nothing_falls_back),
        FIXTURE_TEST(a_kernel_that_knows_the_attribute_gets_the_call_as_it_is),
        FIXTURE_TEST(other_negative_classes_count_from_the_end),
        FIXTURE_TEST(padding_alone_gives_nan_and_no_gradient_however_few_the_classes),
        FIXTURE_TEST(wrong_classes_are_still_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
