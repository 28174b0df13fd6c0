/* Quantized weights, against a plain reading of <tenon/scheme.h>. It needs no other library, and so
 * also runs in a cross build. */
#include <math.h>
#include <string.h>

#include "samples.h"

/* Neither fills its last panel, step or record. */
enum { OUTPUTS = 21, LENGTH = 288, MOST_ROWS = 11 };

typedef struct stored_row {
    tn_quantization format;
    const uint8_t *values;
    const void *scales; /* f32, or the bytes of nested records */
} stored_row;

static int field(const uint8_t *bytes, int64_t index, int bits)
{
    int value = 0;
    for (int bit = 0; bit < bits; bit++) {
        value |= (bytes[(index * bits + bit) / 8] >> (index * bits + bit) % 8 & 1) << bit;
    }
    return value;
}

static int code_in_planes(const uint8_t *row, int64_t i, int bits)
{
    int code = 0;
    for (int plane = 8, done = 0; plane > 0; plane /= 2) {
        if (bits & plane) {
            code |= field(row, i, plane) << done;
            row += tn_scheme_row_bytes(plane, LENGTH);
            done += plane;
        }
    }
    return code;
}

static float mx_value(int code, int bits, int mantissa, int bias)
{
    const float size = small_float(code % (1 << (bits - 1)), mantissa, bias);
    return code >> (bits - 1) ? -size : size;
}

/* What the scale multiplies. */
static float value_at(const stored_row *row, int64_t i)
{
    static const float nl4[] = {TN_NL4_LEVELS};
    const int bits = row->format.bits, half = 1 << (bits - 1);
    switch (row->format.scheme) {
    case TN_SCHEME_Q8:
    case TN_SCHEME_Q4:
        return (float)((field(row->values, i, bits) ^ half) - half);
    case TN_SCHEME_MXFP8:
        return mx_value(field(row->values, i, 8), 8, 3, 7);
    case TN_SCHEME_MXFP6:
    case TN_SCHEME_MXFP4:
        return mx_value(field(row->values, i, bits), bits, bits - 3, 1);
    case TN_SCHEME_CENTERED:
        return (float)(code_in_planes(row->values, i, bits) - half);
    case TN_SCHEME_NL4:
        return nl4[field(row->values, i, 4)];
    default:
        return (float)code_in_planes(row->values, i, bits);
    }
}

static float element_at(const stored_row *row, int64_t i)
{
    const int64_t size = row->format.block, block = i / size;
    const float *scales = row->scales;
    if (row->format.scheme == TN_SCHEME_AFFINE) {
        return value_at(row, i) * scales[2 * block] + scales[2 * block + 1];
    }
    if (row->format.scheme != TN_SCHEME_NESTED) {
        return value_at(row, i) * scales[block];
    }
    const int64_t blocks = TN_NESTED_GROUP / size;
    const int8_t *record = (const int8_t *)row->scales + block / blocks * (8 + 2 * blocks);
    float steps[2];
    memcpy(steps, record, sizeof steps);
    return value_at(row, i) * (steps[0] * (float)record[8 + block % blocks]) +
           steps[1] * (float)record[8 + blocks + block % blocks];
}

static double *decoded(const tn_tensor *weight)
{
    stored_row row = {.format.size = sizeof row.format};
    assert_ok(tn_tensor_quantization(weight, &row.format));
    const tn_tensor *values = tn_quantized_values(weight), *scales = tn_quantized_scales(weight);
    scales = row.format.scheme == TN_SCHEME_NESTED ? scales : tn_cast(scales, TN_F32);
    const uint8_t *value_bytes = bytes_of(values), *scale_bytes = bytes_of(scales);
    double *elements = new_zeros((int64_t)OUTPUTS * LENGTH);
    for (int64_t r = 0; r < OUTPUTS; r++) {
        row.values = value_bytes + r * tn_tensor_bytes(values) / OUTPUTS;
        row.scales = scale_bytes + r * tn_tensor_bytes(scales) / OUTPUTS;
        for (int64_t i = 0; i < LENGTH; i++) {
            elements[r * LENGTH + i] = element_at(&row, i);
        }
    }
    return elements;
}

/* Runs `check` on whole numbers from -100 to 100 in each scheme, width and size of block. */
static void for_each_format(void (*check)(const tn_tensor *weight, const double *original))
{
    for (int i = 0; i < TN_SCHEME_COUNT * 7 * 2; i++) {
        const tn_scheme scheme = (tn_scheme)(i / 14);
        const int32_t bits = 2 + i / 2 % 7;
        const bool has_widths = scheme >= TN_SCHEME_CENTERED && scheme <= TN_SCHEME_NESTED;
        if (scheme != TN_SCHEME_NONE && (has_widths || bits == 2)) {
            const tn_quantization format = {.size = sizeof format,
                                            .scheme = scheme,
                                            .block = i % 2 ? 32 : 16,
                                            .bits = has_widths ? bits : 0};
            const sample x = draw_sample(TN_F32, TN_SHAPE(OUTPUTS, LENGTH), -100, 100);
            const tn_tensor *weight = tn_quantize_with(x.tensor, &format);
            require(weight);
            check(weight, x.values);
            forget_samples();
        }
    }
}

static void check_decoding(const tn_tensor *weight, const double *original)
{
    tn_quantization format = {.size = sizeof format};
    assert_ok(tn_tensor_quantization(weight, &format));
    const tn_tensor *expanded = tn_dequantize(weight, TN_F32);
    assert_values(expanded, decoded(weight), 0);
    /* The widest gap between two levels. The steps of a nested record add a little to it. */
    const double gap = format.scheme == TN_SCHEME_MXFP4   ? 32
                       : format.scheme == TN_SCHEME_MXFP6 ? 8
                       : format.scheme == TN_SCHEME_MXFP8 ? 8
                       : format.scheme == TN_SCHEME_NL4   ? 24 * 100.0 / 127
                                                          : 200.0 / ((1 << format.bits) - 2);
    assert_values(expanded, original, gap + (format.scheme == TN_SCHEME_NESTED ? 1.5 : 0.1));
}

TEST(a_weight_decodes_as_its_scheme_says_and_is_near_its_original)
{
    for_each_format(check_decoding);
}

/* Every 16 elements of x hold a 127, so `relaxed` rounds none of them. */
static void check_products(const tn_tensor *weight, const double *original)
{
    (void)original;
    const double *w = decoded(weight);
    double *x = new_zeros((int64_t)MOST_ROWS * LENGTH),
           *y = new_zeros((int64_t)MOST_ROWS * OUTPUTS);
    for (int64_t i = 0; i < (int64_t)MOST_ROWS * LENGTH; i++) {
        x[i] = i % 16 == 5 ? 127 : (double)draw_int(-127, 127);
        for (int64_t j = 0; j < OUTPUTS; j++) {
            y[i / LENGTH * OUTPUTS + j] += x[i] * w[j * LENGTH + i % LENGTH];
        }
    }
    /* A few f32 roundings of a sum whose terms' magnitudes add up to about 10^6. */
    const double tolerance = 0.5;
    const int64_t rows[] = {1, 3, MOST_ROWS};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const tn_tensor *input = sample_of(x, TN_F32, TN_SHAPE(rows[i], LENGTH)).tensor;
        assert_values(tn_linear(input, weight, TN_NO_TENSOR), y, tolerance);
    }
}

TEST(a_product_is_that_with_the_decoded_weight)
{
    for_each_format(check_products);
}

TEST(it_is_the_same_with_x_in_bytes)
{
    require(tn_device_precision(tn_runtime_device(tn_runtime_default(), NULL)) ==
            TN_PRECISION_RELAXED);
    for_each_format(check_products);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_weight_decodes_as_its_scheme_says_and_is_near_its_original),
        SAMPLE_TEST(a_product_is_that_with_the_decoded_weight),
    };
    const struct CMUnitTest relaxed[] = {SAMPLE_TEST(it_is_the_same_with_x_in_bytes)};
    return RUN_ON_EACH_ISA(tests) + RUN_WITH_KEYS("[device.cpu]\nprecision = relaxed", relaxed);
}
