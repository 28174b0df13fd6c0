#include "core/remote/fixture.h"

TEST(every_dtype_has_its_facts)
{
    static const struct {
        const char *name;
        tn_dtype dtype;
        tn_kind kind;
        int32_t bits;
        bool is_signed;
    } rows[] = {
        {"f64", TN_F64, TN_KIND_FLOAT, 64, true},
        {"f32", TN_F32, TN_KIND_FLOAT, 32, true},
        {"f16", TN_F16, TN_KIND_FLOAT, 16, true},
        {"bf16", TN_BF16, TN_KIND_FLOAT, 16, true},
        {"f8e4m3", TN_F8E4M3, TN_KIND_FLOAT, 8, true},
        {"f8e5m2", TN_F8E5M2, TN_KIND_FLOAT, 8, true},
        {"f8e8m0", TN_F8E8M0, TN_KIND_FLOAT, 8, false},
        {"f6e2m3", TN_F6E2M3, TN_KIND_FLOAT, 6, true},
        {"f6e3m2", TN_F6E3M2, TN_KIND_FLOAT, 6, true},
        {"f4e2m1", TN_F4E2M1, TN_KIND_FLOAT, 4, true},
        {"i8", TN_I8, TN_KIND_INT, 8, true},
        {"i16", TN_I16, TN_KIND_INT, 16, true},
        {"i32", TN_I32, TN_KIND_INT, 32, true},
        {"i64", TN_I64, TN_KIND_INT, 64, true},
        {"u8", TN_U8, TN_KIND_INT, 8, false},
        {"u16", TN_U16, TN_KIND_INT, 16, false},
        {"u32", TN_U32, TN_KIND_INT, 32, false},
        {"u64", TN_U64, TN_KIND_INT, 64, false},
        {"bool", TN_BOOL, TN_KIND_BOOL, 8, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tn_dtype dtype = rows[i].dtype;
        assert_string_equal(tn_dtype_name(dtype), rows[i].name);
        assert_int_equal(tn_dtype_from_name(rows[i].name), dtype);
        assert_int_equal(tn_dtype_kind(dtype), rows[i].kind);
        assert_int_equal(tn_dtype_bits(dtype), rows[i].bits);
        assert_int_equal(tn_dtype_is_signed(dtype), rows[i].is_signed);
        assert_int_equal(tn_dtype_bytes(dtype, 5), (5 * rows[i].bits + 7) / 8);
        assert_ok(tn_dtype_check_kind(dtype, rows[i].kind));
        assert_true(tn_device_dtype_usage(cpu, dtype) & TN_USAGE_STORAGE);
        assert_int_equal(!!(tn_device_dtype_usage(cpu, dtype) & TN_USAGE_ARITHMETIC),
                         rows[i].kind != TN_KIND_FLOAT || rows[i].bits > 8);
    }
}

TEST(only_a_typo_or_an_alias_gets_a_suggestion)
{
    static const char *const cases[][2] = {
        {"float32", "did you mean 'f32'?"},   {"Float", "did you mean 'f32'?"},
        {"int64", "did you mean 'i64'?"},     {"half", "did you mean 'f16'?"},
        {"bol", "did you mean 'bool'?"},      {"complex64", "; the dtypes are f64, f32, "},
        {"c64", "; the dtypes are f64, "},    {"i4", "; the dtypes are f64, "},
        {"float8", "; the dtypes are f64, "}, {"", "u64, bool, qfloat"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(tn_dtype_from_name(cases[i][0]), TN_DTYPE_NONE);
        assert_error(TN_ERR_INVALID_ARGUMENT, cases[i][1]);
    }
}

TEST(what_is_no_dtype_has_none)
{
    assert_string_equal(tn_dtype_name((tn_dtype)99), "none");
    assert_int_equal(tn_dtype_kind((tn_dtype)-1), TN_KIND_NONE);
    assert_int_equal(tn_device_dtype_usage(cpu, (tn_dtype)99), 0);
    assert_true(tn_dtype_bytes(TN_F64, INT64_MAX) == SIZE_MAX);
    assert_int_equal(tn_dtype_from_name("bf61"), TN_DTYPE_NONE);
    assert_error(TN_ERR_INVALID_ARGUMENT, "did you mean 'bf16'");
    assert_fails(tn_dtype_check_kind(TN_U8, TN_KIND_BOOL), TN_ERR_KIND_MISMATCH,
                 "expected kind Bool, got dtype u8");
    assert_refused(tn_zeros(TN_SHAPE(1), ON(cpu, (tn_dtype)99)), TN_ERR_INVALID_ARGUMENT, "99");
    assert_refused(tn_zeros(TN_SHAPE(1), ON(cpu, TN_QFLOAT)), TN_ERR_UNSUPPORTED_DTYPE, "qfloat");
}

TEST(a_device_refuses_what_it_cannot_store)
{
    fixture_open("fallback = allow", "few_dtypes = true");
    assert_int_equal(tn_device_dtype_usage(remote, TN_U16), 0);
    assert_int_equal(tn_device_dtype_usage(remote, TN_F64), TN_USAGE_STORAGE);
    assert_refused(tn_zeros(TN_SHAPE(1), ON(remote, TN_U16)), TN_ERR_UNSUPPORTED_DTYPE,
                   "remote:0 cannot store dtype u16");
    assert_refused(tn_cast(tn_ones(TN_SHAPE(1), ON(remote, TN_F32)), TN_U16),
                   TN_ERR_UNSUPPORTED_DTYPE, "u16");
    assert_refused(tn_to_device(tn_ones(TN_SHAPE(1), ON(cpu, TN_U16)), remote),
                   TN_ERR_UNSUPPORTED_DTYPE, "u16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_dtype_has_its_facts),
        FIXTURE_TEST(only_a_typo_or_an_alias_gets_a_suggestion),
        FIXTURE_TEST(what_is_no_dtype_has_none),
        FIXTURE_TEST(a_device_refuses_what_it_cannot_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
