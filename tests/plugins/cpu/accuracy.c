/* The f32 math functions against the C library's f64 ones, over the whole range and for each
 * instruction set. `accuracy STEP [OP]` takes every STEPth bit pattern, so 1 takes them all. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_device.h"

enum { BATCH = 1 << 15 };

static uint64_t step = 32749;
static const char *only_op;

static const float specials[] = {
    0,       FLT_TRUE_MIN,  FLT_MIN,  1e-20F,  0x1.fffffep-1F, 0.5F,
    1,       0x1.000002p0F, 2,        3,       1.5707964F,     10,
    87.336F, 88.72283F,     88.7229F, 89.415F, 103.97F,        0x1p22F + 1,
    127,     0x1p23F + 1,   0x1p24F,  1e30F,   FLT_MAX,        INFINITY,
    NAN,
};

static double rsqrt(double x)
{
    return 1 / sqrt(x);
}

static double recip(double x)
{
    return 1 / x;
}

static double cube(double x)
{
    return pow(x, 3);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double silu(double x)
{
    return x * sigmoid(x);
}

static double softplus(double x)
{
    return x > 40 ? x : log1p(exp(x));
}

static double gelu(double x)
{
    return x * erfc(-x / sqrt(2)) / 2;
}

static double gelu_tanh(double x)
{
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

typedef struct function {
    const char *op;
    double (*unary)(double);
    double (*binary)(double, double);
    double limit;
    bool activation; /* its error is relative or absolute, whichever is less, and not in ULP */
    const char *attribute;
} function;

/* clang-format off */
#define ULP(name) {.op = #name, .unary = (name), .limit = 4}
#define EXACT(name, reference) {.op = #name, .unary = (reference)}
#define ACTIVATION(name, reference, text) \
    {.op = #name, .unary = (reference), .limit = 1e-6, .activation = true, .attribute = (text)}

static const function functions[] = {
    ULP(exp), ULP(expm1), ULP(log), ULP(log1p), ULP(log2), ULP(sqrt), ULP(rsqrt), ULP(recip),
    ULP(sin), ULP(cos), ULP(tan), ULP(asin), ULP(acos), ULP(atan), ULP(sinh), ULP(cosh), ULP(tanh),
    ULP(asinh), ULP(acosh), ULP(atanh), ULP(erf), ULP(log10),
    EXACT(floor, floor), EXACT(ceil, ceil), EXACT(round, rint), EXACT(trunc, trunc),
    {.op = "pow", .binary = pow, .limit = 4}, {.op = "atan2", .binary = atan2, .limit = 4},
    {.op = "hypot", .binary = hypot, .limit = 4},
    {.op = "pow_scalar", .unary = cube, .limit = 4, .attribute = "value=3"},
    ACTIVATION(sigmoid, sigmoid, NULL), ACTIVATION(silu, silu, NULL),
    ACTIVATION(softplus, softplus, NULL), ACTIVATION(gelu, gelu, NULL),
    ACTIVATION(gelu, gelu_tanh, "approximate=true"),
};
/* clang-format on */

static double error_of(const function *f, float got, double exact)
{
    if (isnan(exact) || isnan(got)) {
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    }
    if (isinf(got) || isinf((float)exact)) {
        return got == (float)exact ? 0 : INFINITY;
    }
    if (f->activation) {
        return fabs(got - exact) / fmax(1, fabs(exact));
    }
    if (exact == 0) {
        return got == 0 && !signbit(got) == !signbit(exact) ? 0 : INFINITY;
    }
    return ldexp(fabs(got - exact), FLT_MANT_DIG - 1 - ilogb(fmax(fabs(exact), FLT_MIN)));
}

/* Returns the batch's largest error. */
static double check_batch(const function *f, tn_device *device, const float *a, const float *b,
                          int64_t count)
{
    static float got[BATCH];
    const size_t bytes = (size_t)count * sizeof(float);
    const tn_options *options = TN_OPTIONS(.device = device, .dtype = TN_F32);
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = tn_from_bytes(a, bytes, TN_SHAPE(count), options);
    tn_tensor *y = f->binary ? tn_from_bytes(b, bytes, TN_SHAPE(count), options) : NULL;
    assert_ok(tn_to_bytes(run_op(f->op, x, y, f->attribute), got, bytes));
    tn_scope_end(scope);
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        const double exact = f->binary ? f->binary(a[i], b[i]) : f->unary(a[i]);
        const double error = error_of(f, got[i], exact);
        if (error > f->limit) {
            fail_test(__FILE__, __LINE__, "%s: %s of %a (and %a): expected %a, got %a, off by %g",
                      model_of(device), f->op, a[i], b[i], exact, got[i], error);
        }
        worst = error > worst ? error : worst;
    }
    return worst;
}

/* A second operand that keeps most results in range, and is often a whole number. */
static float partner(const function *f, float a, uint32_t bits)
{
    const double spread = (double)(bits * 2654435761U) / 0x1p31 - 1;
    if (f->binary != pow) {
        return (float)(a * tan(spread * 1.57));
    }
    const double power = spread * 155 / log2(fabs((double)a));
    return (float)(bits % 3 == 0 ? rint(power) : power);
}

static double sweep(const function *f, tn_device *device)
{
    static float a[BATCH];
    static float b[BATCH];
    const size_t signed_specials = 2 * COUNT_OF(specials);
    int64_t count = 0;
    for (size_t i = 0; i < signed_specials; i++) {
        for (size_t k = 0; k < signed_specials; k++, count++) {
            a[count] = i % 2 ? -specials[i / 2] : specials[i / 2];
            b[count] = k % 2 ? -specials[k / 2] : specials[k / 2];
        }
    }
    double worst = check_batch(f, device, a, b, count);
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
        for (count = 0; count < BATCH && bits <= UINT32_MAX; count++, bits += step) {
            memcpy(&a[count], &(uint32_t){(uint32_t)bits}, sizeof(float));
            /* C leaves a signalling NaN's results open. */
            a[count] = isnan(a[count]) ? NAN : a[count];
            b[count] = f->binary ? partner(f, a[count], (uint32_t)bits) : 0;
        }
        worst = fmax(worst, check_batch(f, device, a, b, count));
    }
    return worst;
}

TEST(every_function_is_within_its_limit)
{
    for (size_t isa = 0; isa < COUNT_OF(cpu_isas); isa++) {
        tn_device *device = open_cpu("isa = %s\nthreads = 1", cpu_isas[isa]);
        if (!device && isa > 0) {
            assert_error(TN_ERR_CONFIG, "lacks");
            break;
        }
        for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
            if (!only_op || strcmp(only_op, f->op) == 0) {
                printf("%-8s %-8s %.3g\n", cpu_isas[isa], f->op, sweep(f, device));
            }
        }
    }
}

int main(int argc, char **argv)
{
    step = argc > 1 ? strtoull(argv[1], NULL, 10) : step;
    only_op = argc > 2 ? argv[2] : NULL;
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_function_is_within_its_limit)};
    return step > 0 ? cmocka_run_group_tests(tests, NULL, NULL) : 2;
}
