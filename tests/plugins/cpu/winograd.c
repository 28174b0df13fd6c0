/* The bound that the manual states for Winograd's method, and the key that turns it off. */
#include <math.h>

#include "cpu_device.h"

#define SIDE ((int64_t)24)

static tn_tensor *convolve(const tn_tensor *x, const tn_tensor *weight)
{
    return tn_conv2d(x, weight, TN_NO_TENSOR, TN_LIST(1), TN_LIST(0), TN_LIST(1), 1);
}

static double largest(const tn_tensor *x)
{
    tn_scalar value;
    assert_ok(tn_to_scalar(tn_max(x, TN_ALL_AXES, false), &value));
    return value.real;
}

static tn_tensor *error_of(const tn_tensor *x, const tn_tensor *weight)
{
    tn_tensor *exact = convolve(tn_cast(x, TN_F64), tn_cast(weight, TN_F64));
    return tn_abs(tn_sub(tn_cast(convolve(x, weight), TN_F64), exact));
}

/* The largest error, as a multiple of 2^-24 times the manual's scale. */
static double relative_error(const tn_tensor *x, const tn_tensor *weight)
{
    tn_tensor *windows =
        tn_max_pool2d(tn_abs(tn_cast(x, TN_F64)), TN_LIST(3), TN_LIST(1), TN_LIST(0), TN_LIST(1));
    tn_tensor *taps = tn_sum(tn_abs(tn_cast(weight, TN_F64)), TN_LIST(2, 3), true);
    return largest(tn_div(error_of(x, weight), convolve(windows, taps))) * 0x1p24;
}

/* Values of mixed signs, of one sign, or with magnitudes over many decades. */
static tn_tensor *draw(tn_device *device, tn_shape shape, int kind, uint64_t seed)
{
    tn_tensor *normal = tn_normal(shape, seed, TN_OPTIONS(.device = device));
    return kind == 0   ? normal
           : kind == 1 ? tn_abs(normal)
                       : tn_sinh(tn_mul_scalar(normal, TN_INT(6)));
}

TEST(the_error_follows_the_largest_input_of_each_window)
{
    tn_device *device = open_cpu("threads = 2");
    for (int64_t channels = 16; channels <= 256; channels *= 4) {
        double worst = 0;
        for (int kinds = 0; kinds < 9; kinds++) {
            tn_scope *scope = tn_scope_begin();
            const double error =
                relative_error(draw(device, TN_SHAPE(1, channels, SIDE, SIDE), kinds % 3, 1),
                               draw(device, TN_SHAPE(16, channels, 3, 3), kinds / 3, 2));
            require(error <= 3 * sqrt((double)channels));
            worst = error > worst ? error : worst;
            tn_scope_end(scope);
        }
        print_message("%d channels: %.1f\n", (int)channels, worst);
    }
}

/* Each filter passes on the centre of channel 0, in an image of ones with one pixel of 1e9. */
static double error_beside_an_outlier(tn_device *device)
{
    static float pixels[16][SIDE][SIDE], taps[16][16][3][3];
    for (int64_t i = 0; i < 16 * SIDE * SIDE; i++) {
        pixels[i / SIDE / SIDE][i / SIDE % SIDE][i % SIDE] = 1;
        taps[i % 16][0][1][1] = 1;
    }
    pixels[0][9][9] = 1e9F;
    tn_scope *scope = tn_scope_begin();
    const tn_options *f32 = TN_OPTIONS(.device = device, .dtype = TN_F32);
    const double error =
        largest(error_of(tn_from_bytes(pixels, sizeof pixels, TN_SHAPE(1, 16, SIDE, SIDE), f32),
                         tn_from_bytes(taps, sizeof taps, TN_SHAPE(16, 16, 3, 3), f32)));
    tn_scope_end(scope);
    return error;
}

TEST(with_the_key_off_an_outlier_under_a_zero_tap_changes_nothing)
{
    require(error_beside_an_outlier(open_cpu("winograd = true")) > 0);
    require(error_beside_an_outlier(open_cpu("winograd = false")) == 0);
    assert_refused(open_cpu("winograd = seldom"), TN_ERR_CONFIG, "winograd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_follows_the_largest_input_of_each_window),
        cmocka_unit_test(with_the_key_off_an_outlier_under_a_zero_tap_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
