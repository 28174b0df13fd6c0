/* Casts, against the definitions of the formats. The tests in Python compare them with other
 * libraries; these need none, and so also run in a cross build. */
#include <math.h>

#include "samples.h"

typedef struct format {
    tn_dtype dtype;
    int bits, mantissa, bias;
    int finite; /* the codes without a sign that are numbers */
    bool has_infinity;
} format;

static const format formats[] = {
    {TN_F16, 16, 10, 15, 0x7c00, true}, {TN_BF16, 16, 7, 127, 0x7f80, true},
    {TN_F8E4M3, 8, 3, 7, 0x7f, false},  {TN_F8E5M2, 8, 2, 15, 0x7c, true},
    {TN_F6E2M3, 6, 3, 1, 0x20, false},  {TN_F6E3M2, 6, 2, 3, 0x20, false},
    {TN_F4E2M1, 4, 1, 1, 0x08, false},
};

static float value_of(const format *f, int code)
{
    const int sign = 1 << (f->bits - 1), magnitude = code % sign;
    const float size = magnitude < f->finite ? small_float(magnitude, f->mantissa, f->bias)
                       : magnitude == f->finite && f->has_infinity ? INFINITY
                                                                   : NAN;
    return code & sign ? -size : size;
}

static tn_tensor *tensor_of(const void *data, tn_dtype dtype, int64_t count, int64_t bits)
{
    return tn_from_bytes(data, (size_t)(count * bits / 8), TN_SHAPE(count),
                         TN_OPTIONS(.dtype = dtype));
}

static void assert_floats(const tn_tensor *x, const float *expected)
{
    const float *got = bytes_of(tn_cast(x, TN_F32));
    for (int64_t i = 0, count = tn_tensor_count(x); i < count; i++) {
        const bool same = got[i] == expected[i] && !signbit(got[i]) == !signbit(expected[i]);
        if (isnan(expected[i]) ? !isnan(got[i]) : !same) {
            fail_test(__FILE__, __LINE__, "%s element %lld: expected %a, got %a",
                      tn_dtype_name(tn_tensor_dtype(x)), (long long)i, expected[i], got[i]);
        }
    }
}

TEST(every_code_widens_to_its_value)
{
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++) {
        const int count = 1 << f->bits;
        uint8_t *codes = (uint8_t *)new_zeros(count);
        float *expected = (float *)new_zeros(count);
        for (int code = 0; code < count; code++) {
            for (int bit = 0, at = code * f->bits; bit < f->bits; bit++, at++) {
                codes[at / 8] |= (uint8_t)((code >> bit & 1) << at % 8);
            }
            expected[code] = value_of(f, code);
        }
        assert_floats(tensor_of(codes, f->dtype, count, f->bits), expected);
    }
}

TEST(narrowing_rounds_to_nearest_and_a_tie_to_even)
{
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++) {
        const int64_t count = 8 * ((int64_t)f->finite - 1);
        float *x = (float *)new_zeros(count), *expected = (float *)new_zeros(count);
        for (int64_t i = 0; i < count; i++) {
            const int code = (int)(i / 8) | (i / 4 % 2 ? 1 << (f->bits - 1) : 0);
            const float low = value_of(f, code), high = value_of(f, code + 1);
            const float tie = low + (high - low) / 2;
            x[i] = (float[]){low, nextafterf(tie, low), tie, nextafterf(tie, high)}[i % 4];
            expected[i] = i % 4 == 3 || (i % 4 == 2 && code % 2) ? high : low;
        }
        assert_floats(tn_cast(tensor_of(x, TN_F32, count, 32), f->dtype), expected);
    }
}

TEST(halves_overflow_and_smaller_floats_saturate)
{
    const float x[] = {0x1.fffffep127F, -INFINITY, NAN, INFINITY};
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++) {
        const float top = f->bits == 16 ? INFINITY : value_of(f, f->finite - 1);
        assert_floats(tn_cast(tensor_of(x, TN_F32, COUNT_OF(x), 32), f->dtype),
                      (float[]){top, -top, f->bits >= 8 ? NAN : 0, top});
    }
}

/* Processors disagree on these, and C leaves them open. */
TEST(a_float_becomes_an_int_by_truncating_and_saturating)
{
    enum { COUNT = 4 * 70 };
    float x[COUNT] = {NAN, INFINITY, -INFINITY, -0.75F};
    for (int i = 4; i < COUNT; i++) {
        x[i] = ldexpf(i % 2 ? 1.0F : 0x1.fffffep-1F, i / 4) * (i % 4 < 2 ? 1.0F : -1.0F);
    }
    for (size_t i = 0; i < 2 * (COUNT_OF(numeric_dtypes) - FLOAT_DTYPES); i++) {
        const tn_dtype dtype = numeric_dtypes[FLOAT_DTYPES + i / 2];
        const int bits = 8 << i / 2 % 4;
        const bool is_signed = TN_DTYPE_BIT(dtype) & TN_DTYPES_SIGNED;
        const uint64_t most = UINT64_MAX >> (64 - bits + is_signed), least = is_signed ? ~most : 0;
        const tn_tensor *floats = tn_cast(tensor_of(x, TN_F32, COUNT, 32), i % 2 ? TN_F64 : TN_F32);
        const uint64_t *got = bytes_of(tn_cast(tn_cast(floats, dtype), TN_U64));
        for (int j = 0; j < COUNT; j++) {
            const double whole = isnan(x[j]) ? 0 : trunc((double)x[j]);
            assert_int_equal(got[j], whole >= (double)most             ? most
                                     : whole <= (double)(int64_t)least ? least
                                     : whole < 0                       ? (uint64_t)(int64_t)whole
                                                                       : (uint64_t)whole);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_code_widens_to_its_value),
        SAMPLE_TEST(narrowing_rounds_to_nearest_and_a_tie_to_even),
        SAMPLE_TEST(halves_overflow_and_smaller_floats_saturate),
        SAMPLE_TEST(a_float_becomes_an_int_by_truncating_and_saturating),
    };
    return RUN_ON_EACH_ISA(tests);
}
