/* The calls that are not ops, under floating-point modes that are not the default. */
#include "core/remote/fixture.h"

#include <fenv.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static void flush_to_zero(void)
{
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
#endif
}

static void round_up(void)
{
    fesetround(FE_UPWARD);
}

static void round_down(void)
{
    fesetround(FE_DOWNWARD);
}

static void trap_everything(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
}

/* It holds no padding, so two can be compared as bytes. */
typedef struct results {
    double subnormal, large_int, large_uint, parsed;
    char text[128];
} results;

static results compute(const tn_tensor *subnormal, const tn_tensor *mixed, const tn_tensor *one)
{
    results out = {.large_int = TN_INT((INT64_C(1) << 53) + 1).real,
                   .large_uint = TN_UINT(UINT64_MAX).real};
    tn_scalar value;
    assert_ok(tn_to_scalar(subnormal, &value));
    out.subnormal = value.real;
    assert_ok(tn_to_scalar(by_name("clip", INPUTS(one), "max=0.3"), &value));
    out.parsed = value.real;
    char *text = tn_to_string(mixed);
    require(text && strlen(text) < sizeof out.text);
    memcpy(out.text, text, strlen(text));
    free(text);
    return out;
}

TEST(the_callers_modes_change_no_result_and_stay_as_they_were)
{
    static void (*const modes[])(void) = {flush_to_zero, round_up, round_down, trap_everything};
    const tn_tensor *subnormal = vector_of(cpu, TN_F32, VALUES(1e-40));
    const tn_tensor *mixed = vector_of(cpu, TN_F32, VALUES(1e-40, 0.1, 2.0 / 3));
    const tn_tensor *one = vector_of(cpu, TN_F64, VALUES(1));
    results expected = compute(subnormal, mixed, one);
    require(expected.subnormal == (double)1e-40F && expected.parsed == 0.3);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        femode_t before = {0}, after = {0};
        modes[i]();
        fegetmode(&before);
        results got = compute(subnormal, mixed, one);
        fegetmode(&after);
        fesetenv(FE_DFL_ENV);
        assert_string_equal(got.text, expected.text);
        assert_memory_equal(&got, &expected, sizeof got);
#ifdef __x86_64__ /* its register holds the flags of exceptions as well */
        before.__mxcsr |= 0x3f;
        after.__mxcsr |= 0x3f;
#endif
        assert_memory_equal(&after, &before, sizeof after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_callers_modes_change_no_result_and_stay_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
